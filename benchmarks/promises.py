"""Tests what `fseb train` prints on later dates, new subjects and a rare class, and prints the tables of the manual.

It needs catboost, pandas and scikit-learn: python benchmarks/promises.py FOLDER [series bikes subjects rare]
FOLDER has dependent/bikes.csv, dependent/parkinsons.csv and rare/mammography.csv.
"""

import argparse
import io
import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import average_precision_score, log_loss
from sklearn.model_selection import train_test_split

from table_peers import interval_score
from tables import ROOT, print_table


class Fseb:
    """The command, with a folder for one model."""

    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary = binary
        self.folder = folder

    def run(self, *arguments: object) -> str:
        return subprocess.run([self.binary, *map(str, arguments)], capture_output=True, text=True, check=True).stdout

    def train(self, table: pd.DataFrame, target: str, *flags: str) -> dict[str, float]:
        """Returns the printed scores of rows that were held out at random."""
        table.to_csv(self.folder / "train.csv", index=False)
        self.run("train", self.folder / "train.csv", "--target", target, "--out", self.folder / "m", "--force", *flags)
        return dict(json.loads((self.folder / "m/model.json").read_text())["summary"]["scores"])

    def predict(self, table: pd.DataFrame, *flags: str) -> pd.DataFrame:
        table.to_csv(self.folder / "new.csv", index=False)
        printed = self.run("predict", self.folder / "m", self.folder / "new.csv", *flags)
        return pd.read_csv(io.StringIO(printed)).set_index(table.index)


def answered_and_covered(predictions: pd.DataFrame, truths: pd.Series) -> list[float]:
    is_covered = truths.between(predictions["lower"], predictions["upper"])
    return [(~predictions["abstain"]).mean(), is_covered[~predictions["abstain"]].mean()]


def shares(values: list[float]) -> list[str]:
    return ["" if np.isnan(value) else f"{value:.2f}" for value in values]


def series(fseb: Fseb, _: Path) -> None:
    rows = []
    for name, slope, step, noise, ahead in [("A trend", 0.5, 0, 3, 180), ("A random walk", 0, 3, 0, 90)]:
        figures = []
        for seed in range(20):
            random = np.random.default_rng(100 + seed)
            days = 300 + ahead
            table = pd.DataFrame(
                {"day": pd.date_range("2022-03-01", periods=days), "sale": random.integers(0, 2, days)}
            )
            level = 300 + np.cumsum(random.normal(slope, step, days))
            table["y"] = (level + 10 * table["sale"] + random.normal(0, noise, days)).round(1)
            fseb.train(table[:300], "y")
            figures.append(answered_and_covered(fseb.predict(table[300:]), table["y"][300:]))
        rows.append([name, str(ahead), *shares(list(np.nanmean(figures, axis=0)))])
    print_table(["Series", "Days ahead", "Answered", "Covered"], rows)


def boosted_trees(past: pd.DataFrame, future: pd.DataFrame) -> np.ndarray:
    def inputs(table: pd.DataFrame) -> pd.DataFrame:
        time = table["time"].dt
        calendar = {"time": time.year * 366 + time.day_of_year, "hour": time.hour, "weekday": time.day_of_week}
        return table.drop(columns="cnt").assign(**calendar)

    trees = HistGradientBoostingRegressor(max_iter=300, random_state=0).fit(inputs(past), past["cnt"])
    return np.asarray(trees.predict(inputs(future)))


def bikes(fseb: Fseb, folder: Path) -> None:
    table = pd.read_csv(folder / "dependent/bikes.csv", parse_dates=["time"])
    months = table["time"].dt.to_period("M")
    rows = []
    for month in map(pd.Period, ["2012-04", "2012-08", "2012-11"]):
        past, future = table[months < month], table[months == month]
        truths = future["cnt"].to_numpy()
        fseb.train(past, "cnt")
        ours = fseb.predict(future)

        # The trees' intervals hold 90% of their errors in each of the three months before, forecast in the same way.
        tests = [(table[months < month - back], table[months == month - back]) for back in (1, 2, 3)]
        reach = np.quantile(np.concatenate([abs(boosted_trees(*test) - test[1]["cnt"]) for test in tests]), 0.9)
        theirs = boosted_trees(past, future)
        errors = [np.sqrt(np.mean((means - truths) ** 2)) for means in (ours["prediction"], theirs)]
        intervals = [(ours["lower"].to_numpy(), ours["upper"].to_numpy()), (theirs - reach, theirs + reach)]
        scores = [interval_score(lower, upper, truths) for lower, upper in intervals]
        figures = [f"{figure:.0f}" for figure in errors + scores]
        rows.append([str(month), *shares(answered_and_covered(ours, future["cnt"])), *figures])
    print_table(["Month", "Answered", "Covered", "RMSE", "The trees'", "Interval score", "The trees'"], rows)


def subjects(fseb: Fseb, folder: Path) -> None:
    table = pd.read_csv(folder / "dependent/parkinsons.csv")
    is_new = table["subject#"] % 3 == 0
    training, known = train_test_split(table[~is_new], test_size=0.2, random_state=0)
    fseb.train(training, "total_UPDRS")
    parts = {"Known subjects": known, "New subjects": table[is_new]}
    rows = [[name, *shares(answered_and_covered(fseb.predict(one), one["total_UPDRS"]))] for name, one in parts.items()]
    print_table(["Fresh rows of", "Answered", "Covered"], rows)


def rare(fseb: Fseb, folder: Path) -> None:
    table = pd.read_csv(folder / "rare/mammography.csv")
    figures = []
    for seed in range(3):
        training, fresh = train_test_split(table, test_size=0.3, random_state=seed, stratify=table["y"])
        is_positive = fresh["y"] == "pos"
        printed = fseb.train(training, "y")
        ours = fseb.predict(fresh)["p_pos"]
        peer = CatBoostClassifier(verbose=False, allow_writing_files=False, random_seed=seed)
        theirs = peer.fit(training.drop(columns="y"), training["y"]).predict_proba(fresh.drop(columns="y"))[:, 1]
        precisions = [average_precision_score(is_positive, probabilities) for probabilities in (ours, theirs)]

        tripled = pd.concat([fresh, fresh[is_positive], fresh[is_positive]], ignore_index=True)
        errors = []
        for flags in [[], ["--base-rate", f"pos={(tripled['y'] == 'pos').mean()}"]]:
            answers = fseb.predict(tripled, "--max-error", "0.02", *flags)
            errors.append((answers["prediction"] != tripled["y"])[~answers["abstain"]].mean())
        figures.append([printed["nll"], log_loss(is_positive, ours), *precisions, *errors])
    header = ["Printed log loss", "On fresh rows", "Average precision", "CatBoost's"]
    means = [f"{mean:.3f}" for mean in np.mean(figures, axis=0)]
    print_table([*header, "Errors, with positives tripled", "With `--base-rate`"], [means])


PARTS: dict[str, Callable[[Fseb, Path], None]] = {"series": series, "bikes": bikes, "subjects": subjects, "rare": rare}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", help="some of " + ", ".join(PARTS))
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/fseb")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.parts or PARTS:
            PARTS[part](Fseb(arguments.binary, Path(scratch)), arguments.folder)


if __name__ == "__main__":
    main()
