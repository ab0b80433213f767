"""Sets `fseb train` against scikit-learn's trees on random splits of tables, and prints the tables of docs/tables.md.

It needs pandas and scikit-learn: python benchmarks/tables.py penguins.csv:species wine.csv:quality:regress
"""

import argparse
import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble, metrics, model_selection

ROOT = Path(__file__).resolve().parent.parent
CORRUPTIONS = ["moved", "rescaled", "shuffled"]

Figures = dict[str, float]


def fseb(binary: Path, *arguments: object) -> str:
    done = subprocess.run([str(binary), *map(str, arguments)], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout


def trees(train: pd.DataFrame, test: pd.DataFrame, columns: list[str], target: str, classify: bool) -> float:
    """The test NLL of the better of a random forest and gradient boosting, on the columns that fseb kept."""
    both = pd.concat([train, test])[columns]
    for column in both.select_dtypes(exclude="number"):
        both[column] = pd.factorize(both[column], sort=True)[0]
    x, x_test, y, y_test = both[: len(train)], both[len(train) :], train[target], test[target]
    if classify:
        models = [ensemble.RandomForestClassifier(300, n_jobs=-1), ensemble.HistGradientBoostingClassifier()]
        fitted = [model.set_params(random_state=0).fit(x, y) for model in models]
        truths = y_test.to_numpy()[:, None] == fitted[0].classes_
        return min(float(-np.log((m.predict_proba(x_test) * truths).sum(1).clip(1e-6)).mean()) for m in fitted)

    forest = ensemble.RandomForestRegressor(300, n_jobs=-1, oob_score=True, random_state=0).fit(x, y)
    boosted = ensemble.HistGradientBoostingRegressor(random_state=0).fit(x, y)
    folds = model_selection.KFold(5, shuffle=True, random_state=0)
    held_out = [forest.oob_prediction_, model_selection.cross_val_predict(boosted, x, y, cv=folds)]
    nlls = []
    for model, predicted in zip([forest, boosted], held_out, strict=True):
        variance = np.mean((y - predicted) ** 2)
        nlls.append(float(np.mean((y_test - model.predict(x_test)) ** 2 / variance + np.log(2 * np.pi * variance)) / 2))
    return min(nlls)


def corrupted(rows: pd.DataFrame, train: pd.DataFrame, columns: list[str], how: str, seed: int) -> pd.DataFrame:
    """The rows that a corruption changes: of one number in each, or of all columns if they are shuffled."""
    random, numbers = np.random.default_rng(seed), list(train[columns].select_dtypes("number"))
    changed = rows.astype(dict.fromkeys(numbers, float))
    if how == "shuffled":
        return changed.assign(**{column: random.permutation(rows[column].to_numpy()) for column in columns})
    chosen, signs = random.integers(len(numbers), size=len(rows)), random.choice([-20, 20], size=len(rows))
    for index, column in enumerate(numbers):
        new = rows[column] + signs * train[column].std() if how == "moved" else rows[column] * 1000
        changed[column] = new.where(chosen == index, rows[column])
    return changed[(changed[numbers].fillna(0) != rows[numbers].fillna(0)).any(axis=1)]


def doubts(binary: Path, model: Path, rows: pd.DataFrame) -> dict[str, pd.Series]:
    """Each row's `uncertainty`, and the entropy or the spread that the predicting networks alone give it."""
    rows.to_csv(model.with_name("rows.csv"), index=False)
    found = pd.read_csv(io.StringIO(fseb(binary, "predict", model, model.with_name("rows.csv"))))
    p = found.filter(regex="^p_").clip(lower=1e-300)
    return {"uncertainty": found["uncertainty"], "network": found.get("std", -(p * np.log(p)).sum(axis=1))}


def one_split(binary: Path, spec: str, seed: int, methods: list[str]) -> Figures:
    path, target, *task = spec.split(":")
    table = pd.read_csv(path, sep=None, engine="python", encoding="utf-8-sig").dropna(subset=target)
    train, test = model_selection.train_test_split(table, test_size=0.2, random_state=seed)
    figures: Figures = {"rows": len(table), "n": len(test)}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        train.to_csv(folder / "train.csv", index=False)
        test.to_csv(folder / "test.csv", index=False)
        for method in methods:
            model = folder / method
            flags = ["--target", target, "--method", method, "--out", model, *[f"--task={kind}" for kind in task]]
            fseb(binary, "train", folder / "train.csv", *flags)
            scores = json.loads(fseb(binary, "evaluate", model, folder / "test.csv", "--json"))
            figures |= {f"{method} {name}": value for name, value in scores.items()}
            columns = [one["name"] for one in json.loads((model / "model.json").read_text())["inputs"]["features"]]
            ordinary = doubts(binary, model, test)
            for how in CORRUPTIONS:
                for score, outside in doubts(binary, model, corrupted(test, train, columns, how, seed)).items():
                    is_outside = [0] * len(test) + [1] * len(outside)
                    auroc = metrics.roc_auc_score(is_outside, pd.concat([ordinary[score], outside]))
                    figures[f"{method} {score} {how}"] = auroc
    return figures | {"trees": trees(train, test, columns, target, "accuracy" in scores)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", metavar="FILE:TARGET[:TASK]")
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/fseb")
    arguments = parser.parse_args()
    print("| Table | Rows | NLL | Trees' NLL | Gap | Accuracy | Coverage | Abstains |\n" + "|---" * 8 + "|")
    aurocs = []
    for spec in arguments.tables:
        splits = [one_split(arguments.binary, spec, seed, ["eb-map", "ps-map"]) for seed in range(arguments.splits)]
        mean, name = pd.DataFrame(splits).mean(), Path(spec.split(":")[0]).stem
        nll, error = mean["eb-map nll"], (0.9 * 0.1 / mean["n"] / arguments.splits) ** 0.5
        accuracy = f"{mean['eb-map accuracy']:.3f}" if "eb-map accuracy" in mean else ""
        print(
            f"| {name} | {mean['rows']:.0f} | {nll:.3f} | {mean['trees']:.3f} | {nll - mean['trees']:+.3f} "
            f"| {accuracy} | {mean['eb-map coverage']:.3f} ± {error:.3f} | {mean['eb-map abstain_rate']:.3f} |",
            flush=True,
        )
        scores = ["eb-map uncertainty", "eb-map network", "ps-map network"]
        cells = [" / ".join(f"{mean[f'{score} {how}']:.3f}" for score in scores) for how in CORRUPTIONS]
        aurocs.append(f"| {name} | {' | '.join(cells)} |")
    print("\n| Table | Moved by 20 std | Times 1,000 | Shuffled columns |\n" + "|---" * 4 + "|", *aurocs, sep="\n")


if __name__ == "__main__":
    main()
