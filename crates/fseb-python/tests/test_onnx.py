"""Exported graphs in ONNX Runtime, against the command."""

import io
import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import fseb


def run_graph(path, rows):
    session = onnxruntime.InferenceSession(path)
    inputs = {}
    for column in session.get_inputs():
        cells = rows[column.name]
        is_number = column.type == "tensor(double)"
        inputs[column.name] = cells.to_numpy(float) if is_number else cells.fillna("").astype(str).to_numpy(object)
    outputs = dict(zip((output.name for output in session.get_outputs()), session.run(None, inputs), strict=True))
    classes = json.loads(session.get_modelmeta().custom_metadata_map.get("classes", "[]"))
    probabilities = outputs.pop("probabilities", None)
    return pd.DataFrame(outputs | {f"p_{name}": probabilities[:, index] for index, name in enumerate(classes)})


@pytest.fixture
def compare(run, tmp_path):
    def assert_same(model, rows, *flags):
        """Check that the graph gives the command's outputs, and return all of those."""
        graph, data = tmp_path / "model.onnx", tmp_path / "rows.csv"
        run("export", model, "--format", "onnx", "--out", graph, "--force", *flags)
        onnx.checker.check_model(graph, full_check=True)
        rows.to_csv(data, index=False)
        printed = run("predict", model, data, "--format", "jsonl", "--abstain-on-bad-cells", *flags)
        expected = pd.read_json(io.StringIO(printed), lines=True, dtype=False)
        for name, found in run_graph(graph, rows).items():
            if found.dtype == float:
                np.testing.assert_allclose(found, expected[name], atol=1e-3, rtol=1e-4, err_msg=name)
            else:
                assert list(found) == list(expected[name]), name
        return expected

    return assert_same


def sales(count, days, seed):
    """The sales grow with the date, and depend on every column."""
    random = np.random.default_rng(seed)
    minutes = random.integers(0, days * 24 * 60, count)
    rows = pd.DataFrame(
        {
            "when": (pd.Timestamp("2023-06-01") + pd.to_timedelta(minutes, unit="min")).strftime("%Y-%m-%d %H:%M"),
            "opens": [f"{hour:02}:30" for hour in random.integers(0, 24, count)],
            "shop": random.choice(["North", "South", "East"], count),
            "size": random.lognormal(0, 1, count).round(3),
            "staff": np.where(random.random(count) < 0.1, np.nan, random.normal(size=count).round(3)),
            "colour": random.choice(["red", "dark blue", None], count),
        }
    )
    effects = minutes / 20_000 + 3 * (rows["shop"] == "North") + rows["size"].clip(0, 5)
    rows["amount"] = (effects + random.normal(0, 1 + (rows["shop"] == "East"), count)).round(3)
    rows["level"] = np.select([rows["amount"] < 15, rows["amount"] < 30], ["low", "middle"], "high")
    return rows


@pytest.fixture(scope="module")
def new_sales():
    """Half of these are later than those of training, and the first have odd values."""
    rows = sales(400, 1000, seed=1)
    odd = {
        "when": [None, "NA", "1990-01-01", "2024-02-29T23:59:59.5", "2023-02-29", "soon", "2024-12-01"],
        "opens": [None, "7:05:09", "noon"],
        "shop": [None, "north", "SOUTH", "West", "N/A", "East ", " North", "  ", "North East", "No rth"],
        "size": [np.nan, -1, 150, 1e6, 1e300, 0],
        "staff": [15, -1e9],
        "colour": ["green", "Red", "dark  blue ", "dark", "dark blue sky"],
    }
    cells = [(column, value) for column, values in odd.items() for value in values]
    for row, (column, value) in enumerate(cells):
        rows.loc[row, column] = value
    return rows


@pytest.fixture(scope="module")
def train(run, tmp_path_factory):
    def model_of(rows, *flags):
        folder = tmp_path_factory.mktemp("training")
        rows.to_csv(folder / "rows.csv", index=False)
        run("train", folder / "rows.csv", "--epochs", "20", "--out", folder / "model", *flags)
        return folder / "model"

    return model_of


def kinds_of_reasons(expected):
    return {reason.split()[0].rstrip(":") for reason in expected["reason"].dropna()}


def test_classes_under_every_decision(train, compare, new_sales):
    model = train(sales(1200, 500, seed=0), "--target", "level", "--ignore", "amount", "--time", "when")
    reasons = kinds_of_reasons(compare(model, new_sales))
    assert reasons >= {"ambiguous", "missing", "out", "too", "unreadable", "unseen"}
    assert "risky" in kinds_of_reasons(compare(model, new_sales, "--max-error", "0.05"))
    assert "costly" in kinds_of_reasons(compare(model, new_sales, "--cost", "high=5", "--abstain-cost", "0.1"))
    for flags in [
        ["--abstain-rate", "0"],
        ["--cost", "low=3", "--abstain-rate", "0.2"],
        ["--min-recall", "middle=0.95"],
        ["--min-recall", "low=0.9", "--cost", "high=4"],
        ["--base-rate", "low=0.8"],
    ]:
        compare(model, new_sales, *flags)


def test_a_number_with_a_trend(train, compare, new_sales):
    model = train(sales(1200, 500, seed=0), "--target", "amount", "--ignore", "level", "--time", "when")
    assert json.loads((model / "calibration.json").read_text())["later"]["trend"]["slope"] > 0
    compare(model, new_sales)
    compare(model, new_sales, "--coverage", "0.99", "--abstain-rate", "0.3")
    assert "risky" in kinds_of_reasons(compare(model, new_sales, "--max-error", "0.1", "--tolerance", "2"))


@pytest.mark.parametrize("name_of", [lambda subject: subject * 0.37 - 5, "subject {}".format])
def test_known_and_new_subjects(train, compare, name_of):
    random = np.random.default_rng(0)
    subjects = np.repeat(np.arange(100), 12)
    rows = pd.DataFrame({"patient": map(name_of, subjects), "dose": random.normal(size=len(subjects)).round(3)})
    rows["effect"] = (10 * random.normal(size=100)[subjects] + rows["dose"]).round(3)
    kind = "--categorical" if rows["patient"].dtype != float else "--numeric"
    model = train(rows[subjects < 60], "--target", "effect", kind, "patient")
    assert "new_keys" in json.loads((model / "calibration.json").read_text())
    compare(model, rows[::4].assign(patient=lambda rows: rows["patient"].mask(rows.index == 0)))


def test_rows_that_repeat_the_held_out_row_at_a_threshold(train, compare, tmp_path):
    """The final networks score a validation file, so every threshold is the score of one of these 24 rows."""
    random = np.random.default_rng(0)
    shops, colours = random.integers(0, 6, 4000), random.integers(0, 4, 4000)
    rows = pd.DataFrame({"shop": [f"shop {shop}" for shop in shops], "colour": [f"hue {hue}" for hue in colours]})
    rows["sold"] = np.where(shops + colours + random.logistic(size=4000) > 4, "yes", "no")
    rows[2000:].to_csv(tmp_path / "held.csv", index=False)
    model = train(rows[:2000], "--target", "sold", "--validation", tmp_path / "held.csv")
    for share in ["0.05", "0.1", "0.15", "0.2"]:
        compare(model, rows[:400], "--abstain-rate", share)
        compare(model, rows[:400], "--max-error", share)
        compare(model, rows[:400], "--min-recall", f"yes={1 - float(share)}")


TABLES = {1: ["classes", "values", "variational"], 2: ["table", "embedded"], 3: ["table", "shops", "hashed"]}


@pytest.mark.parametrize("name", [f"format-{version}/{name}" for version, names in TABLES.items() for name in names])
def test_stored_models(compare, crates, name):
    fixtures = crates / "fseb-predict/tests"
    compare(fixtures / name, pd.read_csv(fixtures / "format-1/rows.csv"))


def test_an_estimator_exports_itself_and_says_what_differs(classifier, X, tmp_path):
    with pytest.warns(fseb.ModelWarning, match="the graph"):
        classifier.export(tmp_path / "model.onnx", format="onnx")
    found = run_graph(tmp_path / "model.onnx", X)
    np.testing.assert_allclose(found[["p_big", "p_small"]], classifier.predict_proba(X), atol=1e-3)
    assert run_graph(tmp_path / "model.onnx", X[:0]).empty
    with pytest.raises(ValueError, match="`format` must be"):
        classifier.export(tmp_path / "other", format="pmml")
