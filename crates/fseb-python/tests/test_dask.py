"""The example of a Dask job."""

import subprocess
import sys

import pandas as pd


def test_the_dask_job_predicts_every_partition(classifier, X, crates, tmp_path):
    classifier.save(tmp_path / "model")
    (tmp_path / "rows").mkdir()
    for part, rows in enumerate([X[:150], X[:0], X[150:]]):
        rows.to_parquet(tmp_path / f"rows/part.{part}.parquet")
    job = crates / "fseb-python/examples/dask_job.py"
    subprocess.run([sys.executable, job, "model", "rows", "answers"], cwd=tmp_path, check=True)

    found, expected = pd.read_parquet(tmp_path / "answers"), classifier.predict_frame(X)
    assert list(found["size"]) == list(X["size"])
    assert list(found["prediction"]) == list(expected["prediction"])
    assert list(found["abstain"]) == list(expected["abstain"])
