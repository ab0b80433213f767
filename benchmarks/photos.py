"""Sets fseb against timm: imported logits, exported predictions, and the speed of predicting photos.

Run it on an idle machine, with torch and timm, on a folder of classes: python benchmarks/photos.py photos/
"""

import argparse
import csv
import json
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import timm
import torch
from PIL import Image
from safetensors.torch import load_file

from check_import import NAMES, PHOTO_ENCODER, RECORDED, cargo_run, check, check_import


def logits_on_the_pattern(name: str) -> list[float]:
    channel, y, x = torch.meshgrid(*[torch.arange(n, dtype=torch.float64) for n in (3, 224, 224)], indexing="ij")
    pattern = torch.sin(0.05 * x * (channel + 1) + 0.11 * y) + torch.cos(0.003 * x * y)
    return [round(v, 5) for v in timm.create_model(name, pretrained=True).eval()(pattern[None].float())[0].tolist()]


def load_export(folder: Path) -> tuple[Any, Any, float]:
    """The network, its transform and its temperature, as docs/photos.md loads them."""
    config = json.loads((folder / "config.json").read_text())
    network = timm.create_model(config["architecture"], num_classes=config["num_classes"]).eval()
    network.load_state_dict(load_file(folder / "model.safetensors"))
    transform = timm.data.create_transform(**timm.data.resolve_data_config(config["pretrained_cfg"]))
    return network, transform, config["temperature"]


def check_export(name: str, model: Path, export: Path, photos: list[Path]) -> None:
    network, transform, temperature = load_export(export)
    # Photos that already have the size, since two resizers never round alike.
    resized = export / "photos"
    resized.mkdir()
    for index, photo in enumerate(photos[:8]):
        Image.open(photo).convert("RGB").resize((224, 224)).save(resized / f"{index}.png")
    rows = list(csv.DictReader(cargo_run("--bin", "fseb", "--", "predict", model, resized).splitlines()))
    ours = torch.tensor([[float(value) for key, value in row.items() if key.startswith("p_")] for row in rows]).log()
    theirs = (network(torch.stack([transform(Image.open(row["path"])) for row in rows])) / temperature).log_softmax(1)
    check(f"log-probabilities of the export of {name}", ours.flatten().tolist(), theirs.flatten().tolist())


def torch_seconds(export: Path, photos: list[Path]) -> dict[str, float]:
    """As the example `latency` does: batches of 16 decoded on every core, and then single photos."""
    network, transform, _ = load_export(export)
    network = network.to(memory_format=torch.channels_last)
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:

        def seconds(paths: list[Path]) -> float:
            start = time.perf_counter()
            for first in range(0, len(paths), 16):
                batch = pool.map(lambda path: transform(Image.open(path).convert("RGB")), paths[first : first + 16])
                network(torch.stack(list(batch)).contiguous(memory_format=torch.channels_last))
            return time.perf_counter() - start

        seconds(photos[:16])
        batched = seconds(photos) / len(photos)
        return {"batched": batched, "single": statistics.median(seconds([photo]) for photo in photos[:31])}


def compare_speed(model: Path, export: Path, folder: Path, photos: list[Path]) -> None:
    rounds = [
        (torch_seconds(export, photos), json.loads(cargo_run("--example", "latency", "--", model, folder)))
        for _ in range(5)
    ]
    for key in ["batched", "single"]:
        theirs, ours = (1e3 * statistics.median(both[side][key] for both in rounds) for side in (0, 1))
        low, _, middle, _, high = sorted(both[0][key] / both[1][key] for both in rounds)
        print(f"| {key} | {ours:.1f} ms | {theirs:.1f} ms | {middle:.2f} ({low:.2f} to {high:.2f}) |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--record", action="store_true", help="write timm's logits down for check_import.py")
    arguments = parser.parse_args()
    photos = sorted(p for p in arguments.folder.rglob("*") if p.suffix.lower() in Image.registered_extensions())
    logits = {name: logits_on_the_pattern(name) for name in NAMES}
    if arguments.record:
        RECORDED.write_text(json.dumps(logits) + "\n")
    for name in NAMES:
        check_import(name, logits[name])
    for name in [*(f"timm/{name}" for name in NAMES), PHOTO_ENCODER]:
        with tempfile.TemporaryDirectory() as scratch:
            model, export = Path(scratch, "model"), Path(scratch, "export")
            cargo_run("--bin", "fseb", "--", "train", arguments.folder, "--model", name, "--out", model)
            cargo_run("--bin", "fseb", "--", "export", model, "--out", export)
            check_export(name, model, export, photos)
            if name.endswith(NAMES[0]):
                compare_speed(model, export, arguments.folder, photos)


if __name__ == "__main__":
    with torch.inference_mode():
        main()
