"""What the estimators take and give."""

import _thread
import datetime
import gzip
import inspect
import pickle
import re
import signal
import struct
import tempfile
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn

import fseb

pytestmark = pytest.mark.filterwarnings("ignore::fseb.ModelWarning")


def test_every_library_and_spelling_of_a_table_gives_the_same(classifier, X, table):
    expected = classifier.predict_proba(X)
    assert (classifier.classes_[expected.argmax(1)] == table["kind"]).mean() > 0.9
    tables = [
        pl.from_pandas(X),
        pl.from_pandas(X).with_columns(pl.col("shop").cast(pl.Categorical), pl.col("day").dt.date()),
        pa.table(X),
        pl.from_pandas(X).lazy(),
        type("Stream", (), {"__arrow_c_stream__": staticmethod(pa.table(X).__arrow_c_stream__)})(),
        X.astype({"shop": "category", "weight": "Float64", "member": "boolean"}),
        X.astype(str),
        X.assign(day=X["day"].dt.tz_localize("Asia/Tokyo")),
        X.iloc[:, ::-1].assign(extra=[[1]] * len(X)),
        X.to_numpy(),
        X.to_dict("records"),
    ]
    for number, other in enumerate(tables):
        np.testing.assert_allclose(classifier.predict_proba(other), expected, atol=1e-6, err_msg=f"table {number}")
    assert isinstance(classifier.predict_frame(tables[0]), pl.DataFrame)
    assert isinstance(classifier.predict_frame(tables[2]), pa.Table)
    assert list(classifier.predict_frame(X.iloc[[7, 3]]).index) == [7, 3]


def test_odd_rows_abstain_with_their_reason(classifier, X):
    rows = X.head(3).copy()
    rows.loc[0, "size"] = 1e6
    rows.loc[1, "shop"] = "moon"
    rows.loc[2, "day"] = pd.NaT
    reasons = classifier.predict_frame(rows)["reason"]
    assert [reason.split(" in ")[0] for reason in reasons] == ["out of range", "unseen category", "missing value"]


def test_strings_that_hold_numbers_or_dates_are_trained_on_as_such(X, table):
    model = fseb.Regressor(epochs=40).fit(X[["size", "day"]].astype(str), table["price"])
    lower, upper = model.predict_interval(X, coverage=0.8).T
    assert 0.7 < np.mean((lower <= table["price"]) & (table["price"] <= upper)) < 0.92
    assert model.score(X, table["price"]) > 0.98
    later = model.predict_frame({"size": [5.0], "day": [datetime.date(2030, 1, 1)]}, quantiles=[0.1, 0.9])
    assert later["q_0.1"][0] < 10 < later["q_0.9"][0]


@pytest.mark.parametrize("labels", [[10, 2], [True, False], ["b", "B"], [1.0, 0.0]])
def test_labels_keep_their_type_through_a_pickle_and_a_folder(labels, tmp_path):
    X = np.c_[np.linspace(0, 1, 60), np.full(60, np.nan)]
    y = np.array(labels)[(X[:, 0] > 0.5).astype(int)]
    model = fseb.Classifier(epochs=60).fit(X, y)
    model.save(tmp_path / "model")
    for copy in [model, pickle.loads(pickle.dumps(model)), fseb.load(tmp_path / "model")]:
        assert copy.predict(X[[5, 55]]).tolist() == labels
        assert copy.classes_.tolist() == sorted(labels)
        assert copy.report_ == model.report_ and "<svg" in copy.report_
        np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


def test_large_codes_and_ranges_are_categories_and_names_need_not_be_strings(X):
    codes = 2**60 + X.index % 2
    frame = pd.DataFrame({"code": codes, "range": pd.cut(X["size"], [0, 5, 10]), 0: X["weight"]})
    y = pd.Series((codes % 2 == 1) & (X["size"] > 5), dtype="boolean")
    model = fseb.Classifier(categorical="code", epochs=40).fit(frame, y)
    assert model.classes_.dtype == bool and model.score(frame.iloc[:, ::-1], y.astype(bool)) == 1
    row = {"code": 2**60 + 1, "range": "(5, 10]", "0": 0.0}
    assert "range = (5, 10] raises True" in model.predict_frame(row, explain=True)["because"][0]


def test_a_decision_can_be_changed_after_training_and_is_saved(classifier, X, tmp_path):
    costly = pickle.loads(pickle.dumps(classifier)).set_params(cost={"big": 50})
    assert (costly.predict(X) == "big").sum() > (classifier.predict(X) == "big").sum() + 10
    assert list(classifier.predict_frame(X, cost={"big": 50})["prediction"]) == list(costly.predict(X))
    assert list(costly.predict_frame(X, cost={})["prediction"]) == list(classifier.predict(X))
    costly.save(tmp_path / "model")
    assert fseb.load(tmp_path / "model").cost == {"big": 50}
    assert classifier.predict_frame(X, max_error=0.03)["reason"].str.startswith("risky").any()
    with pytest.warns(fseb.ModelWarning, match="cannot keep"):
        assert classifier.predict_frame(X, max_error=0.001)["abstain"].all()
    assert max(map(len, classifier.predict_set(X, coverage=0.99))) == 2


def test_reasons_drift_and_wrong_labels(classifier, X, table):
    assert classifier.predict_frame(X.head(40), explain=True)["because"].str.contains("size|shop").all()
    assert not classifier.monitor(X)["drift"]
    assert classifier.monitor(X.assign(shop="south"))["columns"] == ["shop"]
    labels = table["kind"].copy()
    position = int(X.query("shop == 'south' and 2 < size < 3").index[0])
    labels[position] = "big"
    worst = fseb.Classifier(epochs=40).fit(X, labels).audit().head(1)
    assert list(worst.index) == [position]
    assert worst.iloc[0].tolist()[:3] == [position + 1, "big", "small"]


def test_text(crates):
    topics = {"billing": ["bill", "charge", "refund", "invoice"], "access": ["password", "login", "account", "reset"]}
    random = np.random.default_rng(0)
    labels = list(topics) * 50
    texts = [" ".join(random.choice(topics[label], 5)) for label in labels]
    model = fseb.Classifier(model=crates / "fseb-models/tests/encoders/bert", epochs=100).fit(texts, labels)
    assert model.predict(["refund bill charge", "reset login password"]).tolist() == ["billing", "access"]
    assert model.predict_frame(pd.Series(["rain song pizza joke", None, "refund bill"]))["abstain"][:2].all()
    assert model.predict_frame([None])["reason"][0].startswith("missing value")


def test_a_regression_on_text_can_be_fine_tuned_or_run_in_int8(crates):
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(["bill", "parcel", "login"], 5)) for _ in range(100)]
    counts = [text.count("bill") + random.random() for text in texts]
    for setting, note in [("fine_tune", "fine-tuning the encoder"), ("int8", "in int8")]:
        model = fseb.Regressor(model=crates / "fseb-models/tests/encoders/bert", **{setting: True}).fit(texts, counts)
        assert note in str(model.summary_) and model.score(texts, counts) > 0.7


def bitmap(channel, level):
    pixel = bytes(level if index == channel else 40 for index in range(3))
    return struct.pack("<2sI4xIIiiHH24x", b"BM", 54 + 192, 54, 40, 8, 8, 1, 24) + pixel * 64


def test_photos_as_bytes_and_as_paths(tmp_path):
    photos = [bitmap(index % 2, 150 + index) for index in range(40)]
    labels = [index % 2 for index in range(40)]
    model = fseb.Classifier(model="mlp", image_size=8, epochs=60).fit(photos, labels)
    path = tmp_path / "photo.bmp"
    path.write_bytes(photos[1])
    assert model.predict([photos[0], path, str(path)]).tolist() == [0, 1, 1]
    frame = model.predict_frame([path, b"no photo"])
    assert frame["path"][0] == str(path) and frame["reason"][1].startswith("unreadable")
    with pytest.raises(ValueError, match="position 1 is unreadable"):
        model.predict([path, b"no photo"])
    assert model.monitor(photos)["n"] == 40
    assert all(labels[position] == label for position, label in model.audit()["label"].items())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epochs": -1}, "`epochs` cannot be -1"),
        ({"max_error": 2}, "`max_error` must be between 0 and 1"),
        ({"cost": {"huge": 2}}, '`cost` names "huge"'),
        ({"method": "magic"}, "`method` cannot be"),
        ({"ignore": "colour"}, 'no column "colour"'),
        ({"numeric": "shop"}, "must hold numbers"),
        ({"backend": "abacus"}, "abacus"),
    ],
)
def test_errors_name_keywords_and_not_flags(settings, message, X, table):
    with pytest.raises(ValueError, match=message) as error:
        fseb.Classifier(**settings).fit(X, table["kind"])
    assert "--" not in str(error.value)


def test_bad_inputs_and_folders_are_named(classifier, X, tmp_path):
    with pytest.raises(ValueError, match='no column "shop"'):
        classifier.predict(X.drop(columns="shop"))
    with pytest.raises(ValueError, match='"size" must hold numbers, but has the value "large"'):
        classifier.predict(X.assign(size="large"))
    with pytest.raises(OSError, match="nowhere"):
        fseb.load(tmp_path / "nowhere")
    classifier.save(tmp_path / "model")
    with pytest.raises(OSError, match="force=True"):
        classifier.save(tmp_path / "model")


def test_training_shows_progress_lets_other_threads_run_and_stops_on_ctrl_c(X, table, monkeypatch):
    # A process that a shell started in the background ignores Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    has_progress = threading.Event()

    class Log:
        def write(self, text):
            if text.endswith("%"):
                has_progress.set()

    monkeypatch.setattr("sys.stderr", Log())
    threading.Thread(target=lambda: has_progress.wait() and _thread.interrupt_main(), daemon=True).start()
    model = fseb.Classifier(ensemble=20, verbose=True)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, table["kind"])
    assert not hasattr(model, "classes_")


def test_one_odd_path_does_not_make_photos_text_and_no_folder_is_saved(tmp_path):
    paths = [tmp_path / f"photos/{index % 2}/{index}.{'jfif' if index == 4 else 'bmp'}" for index in range(40)]
    for index, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bitmap(index % 2, 150 + index))
    labels = [index % 2 for index in range(42)]
    as_paths = [*map(str, paths), None, str(tmp_path / "photos/1/phone.heic")]
    as_bytes = [*(path.read_bytes() for path in paths), None, b""]
    of_paths = [f"{path.parent.name}/{path.name}" for path in paths]
    for photos, names in [(as_paths, of_paths), (as_bytes, [f"photo-{index}" for index in range(40)])]:
        model = fseb.Classifier(model="mlp", image_size=8, epochs=5).fit(photos, labels)
        assert {names[position] == name for position, name in model.audit()["path"].items()} == {True}
        model.save(tmp_path / "model", force=True)
        for file in (tmp_path / "model").iterdir():
            assert f"{tempfile.gettempdir()}/".encode() not in file.read_bytes(), file


def test_numbers_stay_numbers_however_they_are_stored(table):
    values = table[["size", "weight"]].to_numpy()
    frame = pd.DataFrame(values)
    masked = np.ma.masked_equal(np.nan_to_num(values, nan=-7), -7)

    def predictions(X):
        return fseb.Regressor(epochs=2).fit(X, table["price"]).predict(X)

    for other in [frame.astype(pd.SparseDtype(float)), pd.DataFrame(values.astype(">f8")), masked]:
        np.testing.assert_array_equal(predictions(other), predictions(values))


def test_an_identifier_is_no_input_and_is_not_saved(X, table, tmp_path):
    people = X.assign(number=range(977_000, 977_000 + len(X)), email=[f"secret{row}@example.org" for row in X.index])
    model = fseb.Classifier(epochs=2).fit(people, table["kind"])
    np.testing.assert_array_equal(model.predict_proba(people), model.predict_proba(people.assign(number=1)))
    model.save(tmp_path / "model")
    assert not any(b"secret" in file.read_bytes() for file in (tmp_path / "model").iterdir())
    assert b"secret" not in pickle.dumps(model)


def test_coverage_abstain_rate_and_sets_are_saved(classifier, X, run, tmp_path):
    settings = {"coverage": 0.99, "abstain_rate": 0.3, "sets": "per-class"}
    model = pickle.loads(pickle.dumps(classifier)).set_params(**settings)
    model.save(tmp_path / "model")
    assert settings.items() <= fseb.load(tmp_path / "model").get_params().items()
    X.to_csv(tmp_path / "X.csv", index=False)
    assert (
        run("predict", tmp_path / "model", tmp_path / "X.csv").count(",true,")
        == model.predict_frame(X)["abstain"].sum()
    )


def test_a_pickle_of_model_format_2_predicts_as_it_did():
    model, rows, expected = pickle.loads(gzip.decompress((Path(__file__).parent / "format-2.pickle.gz").read_bytes()))
    np.testing.assert_allclose(model.predict_proba(rows), expected, atol=1e-4)
    assert sklearn.clone(model).get_params()["missing"] is None


def test_every_setting_that_a_message_can_name_is_a_keyword_or_is_said_to_be_the_commands(crates):
    libraries = [crates / f"fseb-{name}" for name in ("decide", "inputs", "pipeline", "predict", "prepare", "table")]
    sources = "".join(path.read_text() for library in libraries for path in library.glob("src/**/*.rs"))
    named = set(re.findall(r'(?:Message::setting\w*|wording\s*\.\w+|only_for_tables)\(\s*"(\w+)"', sources))
    of_bindings = (crates / "fseb-python/src/settings.rs").read_text()
    of_command = re.findall(r'"(\w+)"', re.search(r"OF_THE_COMMAND.*?= \[(.*?)\]", of_bindings, re.DOTALL)[1])
    keywords = {*fseb.Classifier().get_params(), *fseb.Regressor().get_params(), "force", "target", "task", "out"}
    keywords |= {*inspect.signature(fseb.Regressor.predict_frame).parameters}
    keywords |= {*inspect.signature(fseb.Regressor.export).parameters}
    keywords |= {name.removesuffix("_model") for name in inspect.signature(fseb.Regressor.fit).parameters}
    assert len(named) > 20 and named - keywords - set(of_command) == set()


def test_the_settings_that_messages_suggest_work(X, table, tmp_path):
    def categories(**settings):
        shops = np.where(X.index % 2, X["shop"], X["shop"].str.upper())
        model = fseb.Classifier(epochs=1, **settings).fit(X.assign(shop=shops), table["kind"])
        return next(note for note in model.summary_["notes"] if "shop: " in note and "categories" in note)

    assert "6 categories" in categories(case_sensitive="shop") and "3 categories" in categories(case_insensitive="shop")

    marked = X.fillna({"weight": -200})
    model = fseb.Classifier(epochs=2, missing=-200).fit(marked, table["kind"])
    np.testing.assert_array_equal(model.predict_proba(marked), model.predict_proba(X))

    is_odd = (X["shop"] == "east") & (X["size"] > 6)
    X[is_odd].to_csv(tmp_path / "odd.csv", index=False)
    model = fseb.Classifier(epochs=20, context=tmp_path / "odd.csv").fit(X[~is_odd], table["kind"][~is_odd])
    assert model.predict_frame(X[is_odd])["abstain"].mean() > 0.7
