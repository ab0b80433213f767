"""Measures the bound on errors, costs, audits, explanations and monitoring, through the release build of the command.

    python benchmarks/decisions.py FOLDER [PART...]

The folder has tables/{telco,adult,housing,letter}.csv, text/banking-{train,test}.csv and clothing/{train,test}.
"""

import argparse
import io
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

COMMAND = os.environ.get("FSEB_COMMAND", str(Path(__file__).parents[1] / "target/release/fseb"))


def fseb(*arguments: object) -> str:
    return subprocess.run([COMMAND, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


def read(source: Path | io.StringIO) -> pd.DataFrame:
    return pd.read_csv(source, keep_default_na=False)


def written(table: pd.DataFrame) -> str:
    table.to_csv("rows.csv", index=False)
    return "rows.csv"


def train(table: pd.DataFrame, target: str, *flags: object) -> None:
    fseb("train", written(table), "--target", target, "--out", "model", "--force", *flags)


def predict(table: pd.DataFrame, *flags: object) -> pd.DataFrame:
    return read(io.StringIO(fseb("predict", "model", written(table), *flags)))


def ask(command: str, table: pd.DataFrame, *flags: object) -> dict[str, Any]:
    return dict(json.loads(fseb(command, "model", written(table), "--json", *flags)))


def split(table: pd.DataFrame, share: float, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    training = table.sample(frac=share, random_state=seed)
    return training, table.drop(training.index)


def simulated(rows: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Return a table with two columns of noise, and the true chance that each row is of class 1."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 5)).round(4), columns=list("abcde"))
    chance = 1 / (1 + np.exp(-(2 * table.a + table.b * table.c)))
    return table.assign(y=(random.random(rows) < chance).astype(int)), chance


def trials(_: Path, count: int = 200) -> None:
    """The true error rate of each model is taken over 20,000 rows whose chances are known."""
    fresh, chance = simulated(20_000, count)
    errors, shares = [], []
    for seed in range(count):
        train(simulated(1000, seed)[0], "y", "--seed", seed)
        predictions = predict(fresh, "--max-error", 0.1)
        is_answered = ~predictions.abstain
        shares.append(is_answered.mean())
        errors.append((predictions.prediction - chance).abs()[is_answered].mean() if is_answered.any() else 0)
    broken = sum(error > 0.1 for error in errors)
    print(f"trials: {broken} of {count} break the bound of 0.1, and the worst has {max(errors):.3f}")
    print(f"trials: {np.mean(shares):.3f} of rows are answered, and {shares.count(0)} models answer none")


def churn(folder: Path) -> None:
    for seed in range(3):
        training, test = split(read(folder / "tables/telco.csv"), 0.8, seed)
        train(training, "Churn")
        bounded = ask("evaluate", test, "--max-error", 0.1)
        print(
            f"bound: {1 - bounded['abstain_rate']:.3f} answered, {1 - bounded['answered_accuracy']:.3f} of them wrong"
        )

        chances, left = predict(test).p_Yes.to_numpy(), test.Churn.eq("Yes").to_numpy()
        best = min(np.mean(np.where(chances >= cut, ~left, 5 * left)) for cut in chances)
        print(f"cost: {ask('evaluate', test, '--cost', 'Yes=5')['mean_cost']:.4f}, and {best:.4f} in hindsight")

        recent = test[test.tenure < 12]
        estimate, truth = ask("monitor", recent)["estimated_accuracy"], ask("evaluate", recent)["accuracy"]
        print(f"estimate: {estimate:.3f}, and truly {truth:.3f}, on {len(recent)} customers of under a year")
    start = time.perf_counter()
    predict(test.sample(10_000, replace=True, random_state=0), "--explain")
    print(f"explain: {time.perf_counter() - start:.1f} s for 10,000 rows")


def pooled(folder: Path) -> None:
    """Five folds make every row of telco a test row, which leaves less to chance than one split does."""
    table = read(folder / "tables/telco.csv").sample(frac=1, random_state=0)
    for fold in range(5):
        test = table.iloc[fold::5]
        train(table.drop(test.index).drop(columns="chance", errors="ignore"), "Churn")
        table.loc[test.index, "chance"] = predict(test).p_Yes.to_numpy()
    chances, left = table.chance.to_numpy(), table.Churn.eq("Yes").to_numpy()
    cost, *others = (np.mean(np.where(chances >= cut, ~left, 5 * left)) for cut in [1 / 6, *chances])
    print(f"pooled: a cost of {cost:.4f}, and {min(others):.4f} in hindsight")
    is_recent = table.tenure.lt(12).to_numpy()
    estimate, truth = np.maximum(chances, 1 - chances)[is_recent].mean(), ((chances > 0.5) == left)[is_recent].mean()
    print(f"pooled: an estimate of {estimate:.3f}, and truly {truth:.3f}, on {is_recent.sum()} recent customers")


def photos(folder: Path) -> pd.DataFrame:
    paths = sorted(folder.glob("*/*"))
    return pd.DataFrame({"path": paths, "kind": [path.parent.name for path in paths]})


def audit(folder: Path) -> None:
    sets = {
        "letter": (read(folder / "tables/letter.csv"), "lettr"),
        "clothing": (photos(folder / "clothing/train"), "kind"),
        "BANKING77": (read(folder / "text/banking-train.csv"), "category"),
    }
    for name, (table, target) in sets.items():
        random = np.random.default_rng(0)
        classes = sorted(set(table[target]))
        changed = random.choice(len(table), len(table) // 20, replace=False)
        for row in changed:
            table.loc[row, target] = random.choice([other for other in classes if other != table.loc[row, target]])
        train(table, target)
        top = read(io.StringIO(fseb("audit", "model"))).head(len(table) // 10)
        found = table.path.iloc[changed].map(str).isin(top.path) if "path" in top else np.isin(changed + 1, top.row)
        print(f"audit: {found.mean():.3f} of {len(changed)} changed labels of {name} are in the top tenth")


def drift(folder: Path) -> None:
    for name, target in [("telco", "Churn"), ("adult", "class"), ("housing", "median_house_value")]:
        training, fresh = split(read(folder / f"tables/{name}.csv"), 0.25, 0)
        train(training, target)
        for size in (200, 1000, 5000):
            alarms = sum(ask("monitor", fresh.sample(size, random_state=seed))["drift"] for seed in range(50))
            print(f"drift: {alarms} false alarms in 50 samples of {size} rows of {name}")
        rows = fresh.sample(1000, random_state=0)
        missed, tried = [], 0
        for column in rows.columns.drop([target, "customerID"], errors="ignore"):
            faults = {"stuck": rows[column].mode()[0], "missing": ""}
            if pd.api.types.is_numeric_dtype(rows[column]):
                faults["shifted"] = rows[column] + rows[column].std() / 2
            for fault, values in faults.items():
                tried += 1
                if ask("monitor", rows.assign(**{column: values}))["columns"][:1] != [column]:
                    missed.append(f"{column} {fault}")
        print(f"drift: of {tried} broken columns of {name}, these are not named first: {missed}")


def unseen(folder: Path) -> None:
    """The training and test sets of these sources differ, so each source is pooled and divided anew."""
    banking = pd.concat([read(folder / f"text/banking-{part}.csv") for part in ("train", "test")], ignore_index=True)
    clothing = pd.concat([photos(folder / "clothing" / part) for part in ("train", "test")], ignore_index=True)
    sources = [("texts", banking, "category", 500, 20), ("photos", clothing, "kind", 200, 4)]
    for name, table, target, size, samples in sources:
        is_new = table[target].isin(sorted(set(table[target]))[1::4])
        training, known = split(table[~is_new], 0.4, 0)
        train(training, target)
        false_alarms, alarms = 0, 0
        for seed in range(samples):
            ordinary = known.sample(size, random_state=seed)
            false_alarms += ask("monitor", ordinary)["drift"]
            mixed = pd.concat([ordinary.head(size * 4 // 5), table[is_new].sample(size // 5, random_state=seed)])
            alarms += ask("monitor", mixed)["drift"]
        print(f"unseen: of {samples} samples of {name}, {alarms} alarm with unseen classes, and {false_alarms} without")


def main() -> None:
    parts = {part.__name__: part for part in (churn, pooled, audit, drift, unseen, trials)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)}; by default all")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in arguments.parts or parts:
            parts[name](folder)


if __name__ == "__main__":
    main()
