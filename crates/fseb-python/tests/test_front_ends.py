"""Python, the command and the server give the same predictions from one model."""

import io
import json

import pandas as pd
import pytest

import fseb

pytestmark = pytest.mark.filterwarnings("ignore::fseb.ModelWarning")


@pytest.mark.parametrize("trainer", ["python", "command"])
def test_one_model_predicts_the_same_everywhere(trainer, classifier, table, X, run, served, tmp_path):
    folder, data = tmp_path / "model", tmp_path / "data.csv"
    table.to_csv(data, index=False)
    if trainer == "python":
        classifier.save(folder)
    else:
        run("train", data, "--target", "price", "--epochs", "10", "--out", folder)

    lines = run("predict", folder, data, "--explain", "--format", "jsonl")
    by_command = pd.DataFrame(map(json.loads, io.StringIO(lines)))
    rows = table.to_json(orient="records", date_format="iso")
    by_server = pd.DataFrame(served(folder, f'{{"rows": {rows}}}'))
    assert len(by_command) == len(X)
    # An explanation quotes a cell as it was written, and JSON writes booleans in lower case.
    by_server["because"] = by_server["because"].str.replace("false", "False").str.replace("true", "True")
    pd.testing.assert_frame_equal(by_server, by_command, atol=1e-5)
    for frame in [table, pd.read_csv(data)]:
        pd.testing.assert_frame_equal(fseb.load(folder).predict_frame(frame, explain=True), by_command, atol=1e-5)


def test_marks_of_missing_values_mean_the_same_in_python_and_in_files(table, run, tmp_path):
    data = tmp_path / "data.csv"

    def assert_same(folder, frame):
        lines = run("predict", folder, data, "--format", "jsonl")
        expected = [json.loads(line)["uncertainty"] for line in io.StringIO(lines)]
        assert fseb.load(folder).predict_frame(frame)["uncertainty"].tolist() == pytest.approx(expected, abs=1e-5)

    frame = table[["shop", "size", "kind"]].replace("north", "NA")
    frame.to_csv(data, index=False)
    fseb.Classifier(epochs=5).fit(frame[["shop", "size"]], frame["kind"]).save(tmp_path / "with-na")
    assert_same(tmp_path / "with-na", frame)
    assert "missing value" not in run("predict", tmp_path / "with-na", data)

    frame = table[["weight", "size", "kind"]].fillna(-200)
    frame.to_csv(data, index=False)
    run("train", data, "--target", "kind", "--missing=-200", "--epochs", "5", "--out", tmp_path / "with-mark")
    assert_same(tmp_path / "with-mark", frame)
