"""Checks that imported ResNets give the logits that timm gave, which `photos.py --record` wrote down.

It needs huggingface_hub, and downloads 150 MB: python benchmarks/check_import.py
"""

import json
import subprocess
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

ROOT = Path(__file__).resolve().parent.parent
RECORDED = ROOT / "benchmarks/timm_logits.json"
NAMES = ["resnet18.a1_in1k", "resnet50.a1_in1k"]
TOLERANCE = 1e-3


def cargo_run(*arguments: object) -> str:
    command = ["cargo", "run", "--quiet", "--release", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def check(what: str, found: list[float], expected: list[float]) -> None:
    gaps = [abs(a - b) for a, b in zip(found, expected, strict=True)]
    print(f"{what}: {len(gaps)} values differ by at most {max(gaps):.1e}", flush=True)
    if not all(gap <= TOLERANCE for gap in gaps):
        sys.exit(f"that is more than {TOLERANCE}")


def check_import(name: str, expected: list[float]) -> None:
    weights = hf_hub_download(f"timm/{name}", "model.safetensors")
    check(f"import of {name}", json.loads(cargo_run("--example", "logits", "--", weights)), expected)


if __name__ == "__main__":
    for name in NAMES:
        check_import(name, json.loads(RECORDED.read_text())[name])
