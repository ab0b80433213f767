"""The tests run on an installed wheel. They take the `fseb` command from FSEB_COMMAND, or else from the checkout."""

import json
import os
import subprocess
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fseb

CRATES = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def crates():
    return CRATES


@pytest.fixture(scope="session")
def command():
    return os.environ.get("FSEB_COMMAND", str(CRATES.parent / "target/release/fseb"))


@pytest.fixture(scope="session")
def run(command):
    def output_of(*arguments):
        done = subprocess.run([command, *arguments], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    return output_of


@pytest.fixture(scope="session")
def served(command):
    def predictions_for(folder, body):
        with subprocess.Popen([command, "serve", folder, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
            try:
                address = next(line for line in server.stderr if line.startswith("listening")).split()[-1]
                opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                return json.load(opener.open(f"{address}/predict?explain=true", body.encode()))["predictions"]
            finally:
                server.terminate()

    return predictions_for


@pytest.fixture(scope="session")
def table():
    """The class depends on the size and the shop, and the price on the size alone."""
    random = np.random.default_rng(0)
    rows = 400
    size = random.uniform(0, 10, rows).round(3)
    shop = random.choice(["north", "south", "east"], rows)
    return pd.DataFrame(
        {
            "size": size,
            "shop": shop,
            "weight": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows).round(3)),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, rows), unit="D"),
            "member": random.random(rows) < 0.5,
            "kind": np.where(size + 3 * (shop == "north") + random.normal(0, 0.5, rows) > 6, "big", "small"),
            "price": 2 * size + random.normal(0, 0.5, rows),
        }
    )


@pytest.fixture(scope="session")
def X(table):
    return table.drop(columns=["kind", "price"])


@pytest.fixture(scope="session")
def classifier(X, table):
    return fseb.Classifier(epochs=40).fit(X, table["kind"])
