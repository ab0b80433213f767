"""Sets the transformer encoders against `transformers` on PyTorch and on ONNX Runtime: features, and speed.

Run it on an idle machine, with a CSV file whose column `text` has short texts: python benchmarks/encoders.py texts.csv
"""

import argparse
import csv
import json
import os
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import AutoModel, AutoTokenizer

from check_import import GRID, PHOTO_ENCODER, RECORDED_FEATURES, TEXT_ENCODER, check, check_encoders, embed

ROUNDS = 5
SENTENCES = ["Where is my card?", "Übermorgen 🙂", "A much longer sentence needs more positions than a short one. " * 4]
FAMILIES = [
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "sentence-transformers/all-mpnet-base-v2",
    "distilbert/distilbert-base-uncased",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]
Batch = tuple[torch.Tensor, ...]


class PhotoFeatures(torch.nn.Module):
    """DINOv2, with its positions interpolated once and not on every call."""

    def __init__(self) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(PHOTO_ENCODER)
        embeddings = self.model.embeddings
        positions = embeddings.interpolate_pos_encoding(torch.zeros(1, 1 + GRID**2, 384), 14 * GRID, 14 * GRID).clone()
        embeddings.interpolate_pos_encoding = lambda *_: positions

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        features: torch.Tensor = self.model(pixels).pooler_output
        return features


class TextFeatures(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(TEXT_ENCODER, add_pooling_layer=False)

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        states: torch.Tensor = self.model(input_ids=tokens, attention_mask=mask).last_hidden_state
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def pattern(count: int, side: int) -> torch.Tensor:
    channel, y, x = torch.meshgrid(*[torch.arange(n, dtype=torch.float64) for n in (3, side, side)], indexing="ij")
    return (torch.sin(0.05 * x * (channel + 1) + 0.11 * y) + torch.cos(0.003 * x * y)).float().repeat(count, 1, 1, 1)


def with_smaller_patches(image: torch.Tensor) -> torch.Tensor:
    """Resizes each patch of one image from 16 pixels to 14."""
    patches = image.view(3, GRID, 16, GRID, 16).permute(1, 3, 0, 2, 4).flatten(0, 1)
    patches = torch.nn.functional.interpolate(patches, size=14, mode="bicubic", antialias=True)
    return patches.view(GRID, GRID, 3, 14, 14).permute(2, 0, 3, 1, 4).reshape(1, 3, 14 * GRID, 14 * GRID)


def padded(sentences: list[list[int]]) -> Batch:
    tokens = torch.nn.utils.rnn.pad_sequence([torch.tensor(sentence) for sentence in sentences], batch_first=True)
    return tokens, (tokens > 0).long()


def expected_features(tokens: list[list[int]]) -> dict[str, Any]:
    def rounded(features: torch.Tensor) -> list[float]:
        return [round(value, 5) for value in features.flatten().tolist()]

    dinov2 = AutoModel.from_pretrained(PHOTO_ENCODER)
    return {
        "tokens": tokens,
        "sentences": rounded(TextFeatures()(*padded(tokens))),
        "patches of 14": rounded(dinov2(pattern(1, 14 * GRID)).pooler_output),
        "patches of 16": rounded(dinov2(with_smaller_patches(pattern(1, 16 * GRID))).pooler_output),
    }


def check_family(name: str) -> None:
    tokens = AutoTokenizer.from_pretrained(name)([*SENTENCES, 4 * SENTENCES[2]])["input_ids"]
    model = AutoModel.from_pretrained(name)
    expected = torch.cat([model(torch.tensor([sentence])).last_hidden_state.mean(1) for sentence in tokens])
    check(f"features of {name}", embed(name, {"sentences": [tokens]})["features"], expected.flatten().tolist())


def on_onnx_runtime(
    module: torch.nn.Module, example: Batch, free_axes: list[int], precision: str
) -> Callable[..., object]:
    names = [f"input{index}" for index in range(len(example))]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = os.cpu_count()
    with tempfile.TemporaryDirectory() as scratch:
        path = f"{scratch}/model.onnx"
        axes = {name: free_axes for name in names}
        torch.onnx.export(module, example, path, input_names=names, dynamic_axes=axes, opset_version=20, dynamo=False)
        if precision == "int8":
            quantize_dynamic(path, path, op_types_to_quantize=["MatMul"], per_channel=True)
        session = onnxruntime.InferenceSession(path, options)
    return lambda *batch: session.run(None, {name: tensor.numpy() for name, tensor in zip(names, batch, strict=True)})


def seconds(encode: Callable[..., object], batches: list[Batch]) -> list[float]:
    times = []
    with torch.inference_mode():
        for batch in batches:
            start = time.perf_counter()
            encode(*batch)
            times.append(time.perf_counter() - start)
    # Idle threads spin for a while, and must not slow the next contestant down.
    time.sleep(0.5)
    return times


def compare(
    title: str, name: str, request: object, precision: str, peers: list[Callable[..., object]], batches: list[Batch]
) -> None:
    """The three take turns. The first batch of each turn is a warm-up."""
    examples = sum(len(batch[0]) for batch in batches[1:])
    rounds = []
    for _ in range(ROUNDS):
        times = [embed(name, request, precision)["seconds"], *(seconds(peer, batches) for peer in peers)]
        rounds.append([1e3 * sum(of_batches[1:]) / examples for of_batches in times])
    cells = [title, f"{statistics.median(times[0] for times in rounds):.2f} ms"]
    for peer in (1, 2):
        ratios = [times[peer] / times[0] for times in rounds]
        cells.append(f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")
    print("| " + " | ".join(cells) + " |", flush=True)


def compare_photos(precision: str) -> None:
    module = PhotoFeatures().eval()
    peers: list[Callable[..., object]] = [on_onnx_runtime(module, (pattern(2, 14 * GRID),), [0], precision), module]
    for title, sizes in [("Photos, in batches of 16", [16] * 3), ("One photo", [1] * 16)]:
        request = {"images": {"batches": sizes, "grid": GRID, "patch": 16}}
        compare(title, PHOTO_ENCODER, request, precision, peers, [(pattern(size, 14 * GRID),) for size in sizes])


def compare_texts(sentences: list[list[int]], precision: str) -> None:
    module = TextFeatures().eval()
    peers: list[Callable[..., object]] = [on_onnx_runtime(module, padded(sentences[:2]), [0, 1], precision), module]
    # Sorting by length spares the peers most of their padding.
    by_length = sorted(sentences, key=len)
    batched = [by_length[start : start + 32] for start in range(0, len(by_length), 32)]
    for title, batches in [("Texts, in batches of 32", batched), ("One text", [[one] for one in sentences[:200]])]:
        compare(title, TEXT_ENCODER, {"sentences": batches}, precision, peers, [padded(batch) for batch in batches])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--record", action="store_true", help="write the features down for check_import.py")
    parser.add_argument("--precision", choices=["f32", "int8"], default="f32", help="of fseb and ONNX Runtime")
    parser.add_argument("--families", action="store_true", help="check five more encoders of text, which take 3 GB")
    arguments = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(TEXT_ENCODER)
    expected = expected_features(tokenizer(SENTENCES)["input_ids"])
    if arguments.record:
        RECORDED_FEATURES.write_text(json.dumps(expected) + "\n")
    check_encoders(expected)
    for name in FAMILIES if arguments.families else []:
        check_family(name)

    with arguments.texts.open(newline="") as file:
        texts = random.Random(0).sample([row["text"] for row in csv.DictReader(file)], 640)
    print("| | fseb, for each | ONNX Runtime ÷ fseb | PyTorch ÷ fseb |")
    compare_photos(arguments.precision)
    compare_texts(tokenizer(texts)["input_ids"], arguments.precision)


if __name__ == "__main__":
    with torch.no_grad():
        main()
