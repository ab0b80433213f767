"""A classifier of tags."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import fseb

pytestmark = pytest.mark.filterwarnings("ignore::fseb.ModelWarning")

NAMES = ["drama", "action", "salt, coarse"]


def examples(seed):
    """Each column decides one tag, so an eighth of the rows have none."""
    x = np.random.default_rng(seed).normal(size=(200, 3))
    x += np.sign(x) / 2
    return pd.DataFrame(x, columns=["a", "b", "c"]), pd.DataFrame(x > 0, columns=NAMES).astype(int)


def as_lists(matrix):
    return [[name for name in NAMES if row[name]] for _, row in matrix.iterrows()]


@pytest.fixture(scope="module")
def tagger():
    X, matrix = examples(0)
    return fseb.Classifier(task="tags", epochs=60).fit(X, as_lists(matrix))


def test_lists_of_tags_are_predicted_as_lists(tagger):
    X, matrix = examples(1)
    truths = as_lists(matrix)
    assert tagger.classes_.tolist() == sorted(NAMES)
    accuracy = np.mean([answer == sorted(truth) for answer, truth in zip(tagger.predict(X), truths, strict=True)])
    assert accuracy > 0.95
    assert tagger.score(X, truths) == tagger.score(X, ["|".join(truth) for truth in truths]) == accuracy
    assert np.abs(tagger.predict_proba(X) - matrix[tagger.classes_].to_numpy()).mean() < 0.05
    assert pickle.loads(pickle.dumps(tagger)).predict(X).tolist() == tagger.predict(X).tolist()
    assert list(tagger.audit().columns) == ["row", "label", "prediction", "suspicion", "tag"]
    assert tagger.recalibrate(X, truths).summary_["scores"]["micro_f1"] > 0.95


def test_a_matrix_keeps_its_columns_even_if_one_is_empty():
    X, matrix = examples(0)
    y = np.insert(matrix.to_numpy(), 1, 0, axis=1)
    model = fseb.Classifier(task="tags", epochs=60).fit(X, y)
    assert model.classes_.tolist() == [0, 1, 2, 3]
    assert f1_score(y, model.predict(X), average="micro") > 0.95
    assert not model.predict_proba(X)[:, 1].any()
    assert set(model.predict_frame(X)["prediction"]) >= {"", "0", "0|2|3"}


def test_python_the_command_and_the_server_give_the_same_tags(tagger, run, served, tmp_path):
    X, matrix = examples(1)
    folder, data = tmp_path / "model", tmp_path / "data.parquet"
    tagger.save(folder)
    X.assign(target=as_lists(matrix)).to_parquet(data)
    by_command = pd.DataFrame(
        map(json.loads, run("predict", folder, data, "--explain", "--format", "jsonl").splitlines())
    )
    by_server = pd.DataFrame(served(folder, json.dumps({"rows": X.to_dict("records")})))
    pd.testing.assert_frame_equal(by_server, by_command, atol=1e-5)
    pd.testing.assert_frame_equal(fseb.load(folder).predict_frame(X, explain=True), by_command, atol=1e-5)

    expected = f1_score(matrix[tagger.classes_], tagger.predict_proba(X) > 0.5, average="micro")
    assert json.loads(run("evaluate", folder, data, "--json"))["micro_f1"] == pytest.approx(expected)


def test_what_does_not_suit_tags_is_refused(tagger):
    X, matrix = examples(0)
    with pytest.raises(ValueError, match="this one predicts tags"):
        tagger.predict_frame(X, cost={"drama": 2})
    with pytest.raises(ValueError, match="only 0 and 1"):
        fseb.Classifier(task="tags").fit(X, matrix * 2)
    with pytest.raises(ValueError, match="must be 'classify' or 'tags'"):
        fseb.Classifier(task="regress").fit(X, matrix["drama"])
