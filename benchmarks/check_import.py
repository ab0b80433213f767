"""Checks that imported networks compute what timm and `transformers` did.

`photos.py --record` and `encoders.py --record` wrote their outputs down.
It needs huggingface_hub, and downloads 330 MB: python benchmarks/check_import.py
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download

ROOT = Path(__file__).resolve().parent.parent
RECORDED = ROOT / "benchmarks/timm_logits.json"
NAMES = ["resnet18.a1_in1k", "resnet50.a1_in1k"]
RECORDED_FEATURES = ROOT / "benchmarks/transformers_features.json"
PHOTO_ENCODER = "facebook/dinov2-small"
TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# The number of patches along each side of a photo.
GRID = 14
TOLERANCE = 1e-3


def cargo_run(*arguments: object, stdin: str = "") -> str:
    command = ["cargo", "run", "--quiet", "--release", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def check(what: str, found: list[float], expected: list[float]) -> None:
    gaps = [abs(a - b) for a, b in zip(found, expected, strict=True)]
    print(f"{what}: {len(gaps)} values differ by at most {max(gaps):.1e}", flush=True)
    if not all(gap <= TOLERANCE for gap in gaps):
        sys.exit(f"that is more than {TOLERANCE}")


def check_import(name: str, expected: list[float]) -> None:
    weights = hf_hub_download(f"timm/{name}", "model.safetensors")
    check(f"import of {name}", json.loads(cargo_run("--example", "logits", "--", weights)), expected)


def embed(name: str, request: object, precision: str = "f32") -> dict[str, list[float]]:
    """Sends one request to the example `embed`."""
    hf_hub_download(name, "config.json")
    folder = Path(hf_hub_download(name, "model.safetensors")).parent
    return dict(json.loads(cargo_run("--example", "embed", "--", folder, precision, stdin=json.dumps(request))))


def check_encoders(expected: dict[str, Any]) -> None:
    found = embed(TEXT_ENCODER, {"sentences": [expected["tokens"]]})["features"]
    check(f"features of {TEXT_ENCODER}", found, expected["sentences"])
    for patch in (14, 16):
        found = embed(PHOTO_ENCODER, {"images": {"batches": [1], "grid": GRID, "patch": patch}})["features"]
        check(f"features of {PHOTO_ENCODER}, on patches of {patch}", found, expected[f"patches of {patch}"])


if __name__ == "__main__":
    for name in NAMES:
        check_import(name, json.loads(RECORDED.read_text())[name])
    check_encoders(json.loads(RECORDED_FEATURES.read_text()))
