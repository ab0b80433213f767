"""Measures accuracy, and how well unseen classes are turned away, on two sets of photos with train/ and test/ folders.

python benchmarks/unseen_photos.py clothing/ vegetables/ [--binary FSEB] [-- FLAGS OF fseb train]
"""

import argparse
import csv
import json
import random
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PHOTOS_A_CLASS = 25
CHOICES_OF_CLASSES = 3


class Trial:
    """A model that was trained on some classes of one set."""

    def __init__(self, binary: Path, flags: list[str], photos: Path, classes: list[str], scratch: Path) -> None:
        self.binary = binary
        self.photos = photos
        self.scratch = Path(tempfile.mkdtemp(dir=scratch))
        self.model = self.scratch / "model"
        self.known = self.link("test", classes, "known")
        self.run("train", self.link("train", classes, "training"), "--out", self.model, *flags)

    def link(self, split: str, classes: list[str], name: str) -> Path:
        for label in classes:
            files = sorted((self.photos / split / label).glob("*"))
            if split == "train":
                files = random.Random(0).sample(files, min(PHOTOS_A_CLASS, len(files)))
            (self.scratch / name / label).mkdir(parents=True)
            for file in files:
                (self.scratch / name / label / file.name).symlink_to(file)
        return self.scratch / name

    def run(self, *arguments: object) -> str:
        return subprocess.run([self.binary, *map(str, arguments)], capture_output=True, text=True, check=True).stdout

    def scores(self, *flags: object) -> dict[str, float]:
        return dict(json.loads(self.run("evaluate", self.model, self.known, "--json", *flags)))

    def auroc(self, unseen: list[str]) -> float:
        return self.scores("--ood", self.link("test", unseen, "unseen"))["ood_auroc"]

    def abstaining(self, folder: Path) -> float:
        rows = csv.DictReader(self.run("predict", self.model, folder).splitlines())
        return statistics.mean(row["abstain"] == "true" for row in rows)


def measure(binary: Path, flags: list[str], photos: Path, other: Path, scratch: Path) -> str:
    classes = sorted(folder.name for folder in (photos / "train").iterdir())
    whole = Trial(binary, flags, photos, classes, scratch)
    scores = whole.scores()
    aurocs = []
    for seed in range(CHOICES_OF_CLASSES):
        unseen = random.Random(seed).sample(classes, len(classes) // 3)
        known = [label for label in classes if label not in unseen]
        aurocs.append(Trial(binary, flags, photos, known, scratch).auroc(unseen))
    shares = [
        scores["accuracy"],
        json.loads((whole.model / "model.json").read_text())["summary"]["scores"]["accuracy"],
        statistics.mean(aurocs),
        scores["abstain_rate"],
        whole.abstaining(other / "test"),
    ]
    return f"| {photos.name} | " + " | ".join(f"{100 * share:.1f}" for share in shares) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs=2, type=lambda name: Path(name).resolve())
    parser.add_argument("flags", nargs="*")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/fseb")
    arguments = parser.parse_intermixed_args()
    print("| Set | Accuracy | As printed by train | Unseen classes | Own photos abstain | The other set abstains |")
    with tempfile.TemporaryDirectory() as scratch:
        for photos, other in [arguments.sets, reversed(arguments.sets)]:
            print(measure(arguments.binary, arguments.flags, photos, other, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
