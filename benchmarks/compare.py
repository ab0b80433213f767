"""Times fseb and PyTorch in turns, and prints the tables of docs/measurements.md.

Run it on an idle machine, with a Python that has torch: python benchmarks/compare.py
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
STEPS = {"mlp": 1500, "cnn": 40, "vgg": 20, "resnet18": 3}
METHODS = ["ps-map", "eb-map"]

Timing = dict[str, Any]


def run(command: list[str], net: str, method: str, **environment: str) -> Timing:
    arguments = ["--net", net, "--method", method, "--steps", str(STEPS[net])]
    done = subprocess.run(command + arguments, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command + arguments)} failed:\n{done.stderr}")
    timing: Timing = json.loads(done.stdout)
    return timing


def ours(net: str, method: str, **environment: str) -> Timing:
    return run(["cargo", "xtask", "bench", "--json"], net, method, **environment)


def theirs(net: str, method: str, *options: str) -> Timing:
    return run([sys.executable, str(ROOT / "benchmarks/torch_step.py"), *options], net, method)


def median(timings: Iterable[Timing], key: str) -> float:
    return statistics.median(float(timing[key]) for timing in timings)


def ratio(pairs: Iterable[tuple[Timing, Timing]]) -> str:
    """The first's time over the second's: the median of the rounds, and their range."""
    ratios = [first["step_seconds"] / second["step_seconds"] for first, second in pairs]
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def against_torch(nets: list[str], rounds: int, with_bf16: bool) -> None:
    headings = ["Step", "fseb, ms", "PyTorch, ms", "PyTorch ÷ fseb", "Share of peak", "fseb, MB", "PyTorch, MB"]
    if with_bf16:
        headings.append("PyTorch in bf16 ÷ fseb")
    print(f"| {' | '.join(headings)} |")
    print("|---" * len(headings) + "|")
    for net in nets:
        for method in METHODS:
            torch, fseb, bf16 = [], [], []
            for _ in range(rounds):
                torch.append(theirs(net, method))
                fseb.append(ours(net, method))
                if with_bf16:
                    bf16.append(theirs(net, method, "--bf16"))
            peak = 1e9 * max(timing["peak_gflops"] for timing in fseb)
            share = torch[0]["flops"] / median(fseb, "step_seconds") / peak
            times = [f"{1e3 * median(side, 'step_seconds'):.{2 if net == 'mlp' else 0}f}" for side in (fseb, torch)]
            memory = [
                f"{median(side, 'peak_bytes') / 1e6:.0f}" if side[0]["peak_bytes"] else "" for side in (fseb, torch)
            ]
            cells = [f"`{net}`, `{method}`", *times, ratio(zip(torch, fseb, strict=True)), f"{share:.0%}", *memory]
            if with_bf16:
                cells.append(ratio(zip(bf16, fseb, strict=True)))
            print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\n{fseb[0]['hardware']}, peak {peak / 1e9:.0f} GFLOP/s; PyTorch {torch[0]['torch']}\n")


def against_itself(rounds: int) -> None:
    print("| On `vgg` | Ratio of times |\n|---|---|")
    for slower, faster in [("eb-map", "ps-map"), ("eb-vi", "eb-map")]:
        pairs = [(ours("vgg", slower), ours("vgg", faster)) for _ in range(rounds)]
        print(f"| `{slower}` ÷ `{faster}` | {ratio(pairs)} |", flush=True)
    for method in METHODS:
        pairs = [
            (ours("vgg", method, RAYON_NUM_THREADS="1"), ours("vgg", method, RAYON_NUM_THREADS="2"))
            for _ in range(rounds)
        ]
        print(f"| One thread ÷ two, `{method}` | {ratio(pairs)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nets", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--bf16", action="store_true", help="also time PyTorch in bf16, on a processor that has it")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    against_torch(arguments.nets, arguments.rounds, arguments.bf16)
    if "vgg" in arguments.nets:
        against_itself(arguments.rounds)


if __name__ == "__main__":
    main()
