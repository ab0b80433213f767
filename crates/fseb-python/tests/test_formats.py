"""One table gives the same predictions however it is saved, and through the server and in Python."""

import datetime
import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fseb

pytestmark = pytest.mark.filterwarnings("ignore::fseb.ModelWarning")

ROWS = 240


@pytest.fixture(scope="module")
def typed():
    """The target depends on every column, so a misreading of any of them shows."""
    random = np.random.default_rng(0)
    at = pd.Timestamp("2024-03-01", tz="Europe/Berlin") + pd.to_timedelta(random.integers(0, 24 * 60, ROWS), "h")
    frame = pd.DataFrame(
        {
            "at": at,
            "born": pd.Timestamp("1950-01-01") + pd.to_timedelta(random.integers(0, 20_000, ROWS), "D"),
            "wait": pd.to_timedelta(random.integers(1, 200_000, ROWS), "s"),
            "bytes": random.integers(10**12, 2 * 10**12, ROWS),
            "key": 2**62 + random.integers(0, 3, ROWS),
            "size": np.where(random.random(ROWS) < 0.1, np.nan, random.uniform(1, 9, ROWS).round(3)),
            "shop": random.choice(["north", "süd"], ROWS),
        }
    )
    y = at.hour / 8 + frame["born"].dt.year / 20 + frame["wait"].dt.total_seconds() / 1e5 + frame["bytes"] / 5e11
    return frame.assign(y=(y + frame["key"] % 4 + frame["size"].fillna(0) / 4 + (frame["shop"] == "north")).round(3))


def for_spreadsheet(frame):
    """A workbook has no zones, and keeps 15 digits of a number, so such cells are text."""
    return frame.astype({"at": str, "key": str})


def in_parts(frame, path):
    path.mkdir()
    frame[:100].to_parquet(path / "part-0.parquet", index=False)
    frame[100:].to_parquet(path / "part-1.parquet", index=False)
    (path / "_SUCCESS").touch()


WRITERS = {
    "pandas.csv": lambda frame, path: frame.to_csv(path, index=False),
    "pandas.csv.zip": lambda frame, path: frame.to_csv(path, index=False),
    "pandas.parquet": lambda frame, path: frame.to_parquet(path),
    "pandas.xlsx": lambda frame, path: for_spreadsheet(frame).to_excel(path, index=False),
    "pandas.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "pandas.json": lambda frame, path: frame.to_json(path, orient="records", date_format="iso", indent=2),
    "polars.parquet": lambda frame, path: pl.from_pandas(frame).write_parquet(path),
    "polars.jsonl": lambda frame, path: pl.from_pandas(frame).write_ndjson(path),
    "utc.parquet": lambda frame, path: frame.assign(at=frame["at"].dt.tz_convert("UTC")).to_parquet(path),
    "spark.parquet": lambda frame, path: pq.write_table(pa.table(frame), path, use_deprecated_int96_timestamps=True),
    "parts": in_parts,
}


@pytest.fixture(scope="module")
def predict(run):
    def of_file(folder, path):
        return pd.read_json(io.StringIO(run("predict", folder, path, "--format", "jsonl")), lines=True)

    return of_file


@pytest.fixture(scope="module", params=["pandas.csv", "polars.parquet", "python"])
def trained(request, typed, run, predict, tmp_path_factory):
    """A model's folder, and its predictions for the CSV file."""
    folder = tmp_path_factory.mktemp("trained")
    for name in ["pandas.csv", "polars.parquet"]:
        WRITERS[name](typed, folder / name)
    if request.param == "python":
        fseb.Regressor(epochs=60).fit(typed.drop(columns="y"), typed["y"]).save(folder / "model")
    else:
        run("train", folder / request.param, "--target", "y", "--epochs", "60", "--out", folder / "model")
    expected = predict(folder / "model", folder / "pandas.csv")
    assert (expected["prediction"] - typed["y"]).std() < 0.3 * typed["y"].std()
    return folder / "model", expected


def assert_same(found, expected):
    np.testing.assert_allclose(found["prediction"], expected["prediction"], atol=1e-3)
    assert list(found["abstain"]) == list(expected["abstain"])


@pytest.mark.parametrize("name", WRITERS)
def test_a_file(name, trained, typed, predict, tmp_path):
    folder, expected = trained
    WRITERS[name](typed, tmp_path / name)
    assert_same(predict(folder, tmp_path / name), expected)


def test_the_server_and_python(trained, typed, served):
    folder, expected = trained
    rows = typed.to_json(orient="records", date_format="iso")
    assert_same(pd.DataFrame(served(folder, f'{{"rows": {rows}}}')), expected)
    in_tokyo = typed.assign(at=typed["at"].dt.tz_convert("Asia/Tokyo"))
    for frame in [typed, in_tokyo, pl.from_pandas(typed), typed.astype(str)]:
        assert_same(fseb.load(folder).predict_frame(frame), expected)


def test_a_clock_without_a_zone_is_that_of_the_zone_in_the_file(run, predict, tmp_path):
    at = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400) * 7, "h")
    pd.DataFrame({"at": at, "y": np.where(at.hour // 6 == 2, "day", "other")}).to_csv(tmp_path / "old.csv", index=False)
    run("train", tmp_path / "old.csv", "--target", "y", "--out", tmp_path / "model")
    new = pl.DataFrame({"at": [datetime.datetime(2024, 2, 5, hour) for hour in (14, 23)]})
    new.with_columns(pl.col("at").dt.replace_time_zone("Asia/Tokyo")).write_parquet(tmp_path / "new.parquet")
    assert list(predict(tmp_path / "model", tmp_path / "new.parquet")["prediction"]) == ["day", "other"]


def test_periods_and_an_index_of_dates_are_dates(run, tmp_path):
    months = pd.period_range("2020-01", periods=40, freq="M")
    days = pd.date_range("2024-01-01", periods=40, freq="5D").to_list()
    pd.DataFrame({"month": months, "y": np.sin(range(40))}, index=days).to_parquet(tmp_path / "table.parquet")
    run("train", tmp_path / "table.parquet", "--target", "y", "--epochs", "1", "--out", tmp_path / "model")
    features = json.loads((tmp_path / "model/model.json").read_text())["inputs"]["features"]
    assert [feature["kind"] for feature in features] == ["date", "date"]


def test_a_parquet_file_that_swells_is_refused(trained, typed, run, tmp_path):
    rows = 20_000_000
    constant = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), ["north"])
    pq.write_table(pa.table({"shop": constant}), tmp_path / "swells.parquet", row_group_size=rows)
    with pytest.raises(RuntimeError, match="grows past the limit"):
        run("predict", trained[0], tmp_path / "swells.parquet")
