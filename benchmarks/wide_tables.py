"""Measures how the time and the memory of `fseb train` and `fseb predict --explain` grow with the columns of a table.

python benchmarks/wide_tables.py

It needs Linux and the release build of the command.
"""

import os
import random
import subprocess
import tempfile
from pathlib import Path

from serve import COMMAND

TRAINING_ROWS = 1000
EXPLAINED_ROWS = 200


def write_table(path: Path, rows: int, columns: int) -> None:
    """The class depends on the first five columns, and the others are noise."""
    draws = random.Random(rows)
    lines = [",".join([*(f"x{column}" for column in range(columns)), "y"])]
    for _ in range(rows):
        values = [draws.gauss() for _ in range(columns)]
        label = "yes" if sum(values[:5]) + draws.gauss() > 0 else "no"
        lines.append(",".join([*(f"{value:.3f}" for value in values), label]))
    path.write_text("\n".join(lines))


def cost_of(*arguments: str | Path) -> str:
    with subprocess.Popen([COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as command:
        _, status, usage = os.wait4(command.pid, 0)
    if status:
        raise RuntimeError(f"fseb {arguments[0]} failed")
    return f"{usage.ru_utime + usage.ru_stime:.1f} s of processor time and {usage.ru_maxrss >> 10} MiB"


def main() -> None:
    for columns in [300, 3000]:
        with tempfile.TemporaryDirectory() as folder:
            old, new, model = (Path(folder, name) for name in ["old.csv", "new.csv", "model"])
            write_table(old, TRAINING_ROWS, columns)
            write_table(new, EXPLAINED_ROWS, columns)
            print(f"{columns} columns: train took", cost_of("train", old, "--target", "y", "--out", model))
            print(f"{columns} columns: explain took", cost_of("predict", model, new, "--explain"))


if __name__ == "__main__":
    main()
