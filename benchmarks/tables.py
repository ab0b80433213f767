"""Sets `fseb train` against CatBoost and a linear model on random splits, and prints the tables of the manual.

It needs catboost, pandas and scikit-learn: python benchmarks/tables.py penguins.csv:species wine.csv:quality:regress
Both fseb and CatBoost run on one thread.
"""

import argparse
import hashlib
import io
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import model_selection

from table_detection import CORRUPTIONS, auroc, corrupted, spread
from table_peers import Figures, Split, interval_score, peer_figures

ROOT = Path(__file__).resolve().parent.parent


def run(binary: Path, *arguments: object) -> str:
    command = [str(binary), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"RAYON_NUM_THREADS": "1"})
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout


def predict(binary: Path, model: Path, rows: pd.DataFrame) -> pd.DataFrame:
    rows.to_csv(model.with_name("rows.csv"), index=False)
    return pd.read_csv(io.StringIO(run(binary, "predict", model, model.with_name("rows.csv"))))


def seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def splits_of(spec: str, most: int) -> list[Split]:
    """Splits a table into 80% and 20%, as often as it takes to have 2,000 test rows, and at most `most` times."""
    path, target, *task = spec.split(":")
    table = pd.read_csv(path, sep=None, engine="python", encoding="utf-8-sig", na_values=" ").dropna(subset=target)
    # No model is given a column of names that seldom repeat, which fseb would leave out.
    names = table.select_dtypes(exclude="number")
    table = table.drop(columns=[name for name in names if names[name].nunique() > names[name].count() / 2])
    classify = task == ["classify"] if task else target in names or table[target].nunique() <= 10
    seeds = range(min(most, -(-10_000 // len(table))))
    parts = (model_selection.train_test_split(table, test_size=0.2, random_state=seed) for seed in seeds)
    return [Split(train, test, target, classify) for train, test in parts]


def of_intervals(predictions: pd.DataFrame, truths: np.ndarray) -> Figures:
    lower, upper = predictions["lower"].to_numpy(), predictions["upper"].to_numpy()
    fifths = pd.qcut(predictions["prediction"].rank(method="first"), 5, labels=False)
    covered = pd.Series((lower <= truths) & (truths <= upper)).groupby(fifths).mean()
    figures = {f"coverage in fifth {fifth}": share for fifth, share in covered.items()}
    return figures | {"interval score": interval_score(lower, upper, truths)}


def fseb_figures(binary: Path, split: Split, seed: int, flags: list[str]) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model = folder / "model"
        split.train.to_csv(folder / "train.csv", index=False)
        split.test.to_csv(folder / "test.csv", index=False)
        task = "classify" if split.classify else "regress"
        start = seconds_of_children()
        run(binary, "train", folder / "train.csv", "--target", split.target, "--task", task, "--out", model, *flags)
        figures = {"seconds": seconds_of_children() - start}

        figures |= json.loads(run(binary, "evaluate", model, folder / "test.csv", "--json"))
        figures["loss"] = figures["nll" if split.classify else "rmse"]
        manifest = json.loads((model / "model.json").read_text())
        figures["printed abstain rate"] = manifest["summary"]["scores"]["abstain_rate"]
        ordinary = predict(binary, model, split.test)
        if not split.classify:
            figures |= of_intervals(ordinary, split.test[split.target].to_numpy())
        columns = [feature["name"] for feature in manifest["inputs"]["features"]]
        for how in CORRUPTIONS:
            outside = predict(binary, model, corrupted(split.test, split.train, columns, how, seed))
            figures[f"{how} by uncertainty"] = auroc(ordinary["uncertainty"], outside["uncertainty"])
            figures[f"{how} by spread"] = auroc(spread(ordinary), spread(outside))
    return figures


def cached_peer_figures(split: Split, cache: Path) -> Figures:
    digest = hashlib.sha256(f"{split.target} {split.classify} {split.train.to_csv()}".encode())
    file = cache / f"{digest.hexdigest()}.json"
    if not file.exists():
        cache.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(peer_figures(split)))
    return dict(json.loads(file.read_text()))


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3f}"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for cells in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(cells)} |")
    print()


def print_tables(means: pd.DataFrame) -> None:
    """`means` has a row of figures for each table."""
    losses, intervals, abstentions = [], [], []
    for name, row in means.iterrows():
        of_models = [figure(row[key]) for key in ["loss", "catboost loss", "linear loss"]]
        seconds = [f"{row[key]:.1f}" for key in ["seconds", "catboost seconds"]]
        losses.append([name, f"{row['rows']:,.0f}", "NLL" if row["classify"] else "RMSE", *of_models, *seconds])
        if not row["classify"]:
            shares = [row["coverage"], row.filter(like="coverage in fifth").min()]
            intervals.append([name, *map(figure, [row["interval score"], row["catboost interval score"], *shares])])
        rates = [figure(row[key]) for key in ["printed abstain rate", "abstain_rate"]]
        aurocs = [f"{row[f'{how} by uncertainty']:.3f} / {row[f'{how} by spread']:.3f}" for how in CORRUPTIONS]
        abstentions.append([name, *rates, *aurocs])
    print_table(["Table", "Rows", "Score", "fseb", "CatBoost", "Linear", "CPU s", "CatBoost's"], losses)
    print_table(["Table", "Interval score", "CatBoost's", "Coverage", "In the worst fifth"], intervals)
    print_table(["Table", "Printed rate", "Rate on test rows", *CORRUPTIONS.values()], abstentions)
    ratio = np.exp(np.log(means["seconds"] / means["catboost seconds"]).mean())
    print(f"The geometric mean of fseb's CPU time over CatBoost's is {ratio:.2f}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", metavar="FILE:TARGET[:TASK]")
    parser.add_argument("--splits", type=int, default=5, help="the most splits of a small table")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/fseb")
    parser.add_argument("--flag", action="append", default=[], help="for fseb train, as in --flag=--method=ps-map")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' figures for a later run")
    arguments = parser.parse_args()
    means = {}
    with tempfile.TemporaryDirectory() as scratch:
        for spec in arguments.tables:
            of_splits = []
            for seed, split in enumerate(splits_of(spec, arguments.splits)):
                figures = {"rows": len(split.train) + len(split.test), "classify": float(split.classify)}
                figures |= cached_peer_figures(split, arguments.cache or Path(scratch))
                of_splits.append(figures | fseb_figures(arguments.binary, split, seed, arguments.flag))
            path, _, *task = spec.split(":")
            means[", ".join([Path(path).stem, *task])] = pd.DataFrame(of_splits).mean()
    print_tables(pd.DataFrame(means).T)


if __name__ == "__main__":
    main()
