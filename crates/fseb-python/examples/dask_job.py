"""Predicts a folder of Parquet files with Dask: python dask_job.py MODEL INPUT OUTPUT.

It runs on the cores of this machine. For a cluster, give `Client` the address of its scheduler, and install the wheel
on every worker.
"""

import sys
from typing import Any

import dask
import dask.dataframe as dd
from dask.distributed import Client

import fseb


def predict(rows: Any, model: Any) -> Any:
    """Return the rows with their answers."""
    answers = model.predict_frame(rows)
    return rows.assign(**{name: answers[name].array for name in ("prediction", "uncertainty", "abstain")})


def main(folder: str, source: str, destination: str) -> None:
    model = fseb.load(folder)
    # fseb uses every core by itself, so a machine needs one worker with one thread.
    with Client(n_workers=1, threads_per_worker=1, dashboard_address=None):
        rows = dd.read_parquet(source)
        columns = predict(rows.head(1, npartitions=-1), model).iloc[:0]
        # As a delayed object, the model is sent to each worker once, and not with each partition.
        answers = rows.map_partitions(predict, dask.delayed(model, traverse=False), meta=columns)
        answers.to_parquet(destination)


if __name__ == "__main__":
    main(*sys.argv[1:])
