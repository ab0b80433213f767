"""Measures accuracy and the detection of unseen intents on CLINC150 and BANKING77, beside simple methods.

The folder has clinc-train.csv, clinc-test.csv, clinc-outside-test.csv, banking-train.csv and banking-test.csv,
each with the text first and the intent second: python benchmarks/text.py FOLDER
"""

import argparse
import json
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from huggingface_hub import hf_hub_download
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from tokenizers import Tokenizer

from check_import import ROOT, TEXT_ENCODER, embed


@dataclass
class Problem:
    name: str
    training: pd.DataFrame
    test: pd.DataFrame
    unseen: pd.DataFrame


def read(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, keep_default_na=False)
    return table.set_axis(["text", "intent"][: table.shape[1]], axis=1)


def clinc(folder: Path) -> Problem:
    return Problem("CLINC150", *(read(folder / f"clinc-{part}.csv") for part in ["train", "test", "outside-test"]))


def banking(folder: Path, first_unseen: int) -> Problem:
    """Every fourth intent in sorted order is held out, counted from 1 and beginning with `first_unseen`."""
    training, test = (read(folder / f"banking-{part}.csv") for part in ["train", "test"])
    unseen = sorted(set(training.intent))[first_unseen - 1 :: 4]
    is_unseen = test.intent.isin(unseen)
    name = f"BANKING77 from intent {first_unseen}"
    return Problem(name, training[~training.intent.isin(unseen)], test[~is_unseen], test[is_unseen])


def report(problem: Problem, method: str, accuracy: float, auroc: float, more: str = "") -> None:
    print(f"| {problem.name} | {method} | {100 * accuracy:.1f} | {100 * auroc:.1f} | {more} |", flush=True)


def run_fseb(problem: Problem, method: str, binary: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:

        def fseb(*arguments: str) -> str:
            return subprocess.run([binary, *arguments], cwd=scratch, capture_output=True, text=True, check=True).stdout

        for name, table in [("training", problem.training), ("test", problem.test), ("unseen", problem.unseen)]:
            table.to_csv(f"{scratch}/{name}.csv", index=False)
        start = time.perf_counter()
        fseb("train", "training.csv", "--target", "intent", "--method", method, "--out", "model")
        seconds = time.perf_counter() - start
        scores = json.loads(fseb("evaluate", "model", "test.csv", "--ood", "unseen.csv", "--json"))
    more = f"{seconds:.0f} s to train; {100 * scores['abstain_rate']:.1f}% of the test rows abstain"
    report(problem, method, scores["accuracy"], scores["ood_auroc"], more)


def run_peers(problem: Problem) -> None:
    tokenizer = Tokenizer.from_file(hf_hub_download(TEXT_ENCODER, "tokenizer.json"))
    tokenizer.no_padding()
    texts = pd.concat([problem.training, problem.test, problem.unseen]).text.tolist()
    tokens = [encoding.ids for encoding in tokenizer.encode_batch(texts)]
    features = np.reshape(embed(TEXT_ENCODER, {"sentences": [tokens]})["features"], (len(texts), -1)).astype("f4")
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    training, new = np.split(features, [len(problem.training)])
    labels = problem.training.intent.to_numpy()
    is_unseen = np.arange(len(new)) >= len(problem.test)

    def score(method: str, predicted: np.ndarray, doubt: np.ndarray) -> None:
        accuracy = np.mean(predicted[~is_unseen] == problem.test.intent.to_numpy())
        report(problem, method, float(accuracy), roc_auc_score(is_unseen, doubt))

    linear = LogisticRegression(C=30, max_iter=1000).fit(training, labels)
    probabilities = linear.predict_proba(new)
    score("Logistic regression", linear.predict(new), -(probabilities * np.log(probabilities + 1e-30)).sum(axis=1))
    similarities = new @ training.T
    score("Nearest neighbour", labels[similarities.argmax(axis=1)], -similarities.max(axis=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/fseb")
    parser.add_argument("--first-unseen", type=int, nargs="+", default=[1, 2, 3, 4], choices=[1, 2, 3, 4])
    arguments = parser.parse_args()
    print("| Data | Method | Accuracy | AUROC | |")
    for problem in [clinc(arguments.folder), *(banking(arguments.folder, first) for first in arguments.first_unseen)]:
        for method in ["eb-map", "ps-map"]:
            run_fseb(problem, method, arguments.binary)
        run_peers(problem)


if __name__ == "__main__":
    main()
