"""Times a step of `fseb train --fine-tune --method ps-map` against the same step in PyTorch, in f32.

Run it on an idle machine, with a CSV file of texts and classes: python benchmarks/fine_tuning_step.py train.csv TARGET
"""

import argparse
import csv
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

from check_import import ROOT, TEXT_ENCODER
from encoders import padded

BATCH = 32
STEPS_AN_EPOCH = 12
HELD_OUT = 20
ROUNDS = 3


def step_of_fseb(binary: Path, folder: Path, target: str) -> float:
    """The difference between a longer and a shorter training leaves out all but the steps."""

    def seconds(epochs: int) -> float:
        command = [binary, "train", "training.csv", "--validation", "validation.csv", "--target", target, "--force"]
        start = time.perf_counter()
        flags = ["--fine-tune", "--method", "ps-map", "--epochs", str(epochs), "--out", "model"]
        subprocess.run([*map(str, command), *flags], cwd=folder, capture_output=True, check=True)
        return time.perf_counter() - start

    return (seconds(6) - seconds(1)) / (5 * STEPS_AN_EPOCH)


def step_of_pytorch(sentences: list[list[int]]) -> float:
    """Trains the same tensors with the same optimiser, and no dropout, on batches in this order."""
    encoder = AutoModel.from_pretrained(TEXT_ENCODER, add_pooling_layer=False).eval()
    encoder.embeddings.requires_grad_(False)
    head = torch.nn.Sequential(torch.nn.Linear(384, 512), torch.nn.GELU(), torch.nn.Linear(512, 2))
    parameters = [*encoder.encoder.parameters(), *head.parameters()]
    optimiser = torch.optim.AdamW(parameters, lr=1e-4, fused=True)
    times = []
    for first in 2 * list(range(0, len(sentences), BATCH)):
        tokens, mask = padded(sentences[first : first + BATCH])
        start = time.perf_counter()
        states = encoder(input_ids=tokens, attention_mask=mask).last_hidden_state
        features = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(head(features), torch.arange(BATCH) % 2).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        times.append(time.perf_counter() - start)
    # The first epoch is a warm-up.
    return statistics.mean(times[STEPS_AN_EPOCH:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("target")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/fseb")
    arguments = parser.parse_args()
    with arguments.table.open(newline="") as file:
        rows = [[row["text"], row[arguments.target]] for row in csv.DictReader(file)]
    rows = random.Random(0).sample(rows, HELD_OUT + BATCH * STEPS_AN_EPOCH)
    sentences = AutoTokenizer.from_pretrained(TEXT_ENCODER)([text for text, _ in rows[HELD_OUT:]])["input_ids"]

    with tempfile.TemporaryDirectory() as scratch:
        for name, part in [("validation", rows[:HELD_OUT]), ("training", rows[HELD_OUT:])]:
            with Path(scratch, f"{name}.csv").open("w", newline="") as file:
                csv.writer(file).writerows([["text", arguments.target], *part])
        print("| fseb | PyTorch ÷ fseb | With batches sorted by length |")
        for _ in range(ROUNDS):
            ours = step_of_fseb(arguments.binary.resolve(), Path(scratch), arguments.target)
            shuffled, by_length = (step_of_pytorch(order) for order in [sentences, sorted(sentences, key=len)])
            print(f"| {1e3 * ours:.0f} ms | {shuffled / ours:.2f} | {by_length / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
