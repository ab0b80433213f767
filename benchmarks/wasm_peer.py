"""Writes the default text encoder as ONNX, and the tokens of some texts, for `wasm_latency.js`.

python benchmarks/wasm_peer.py ROWS.jsonl COLUMN OUT
"""

import json
import sys
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


class Encoder(torch.nn.Module):
    """The exporter passes its arguments by position, and `transformers` takes them by name."""

    def __init__(self) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(ENCODER, add_pooling_layer=False)

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor) -> object:
        return self.model(input_ids=tokens, attention_mask=mask).last_hidden_state


def main(rows: Path, column: str, out: Path) -> None:
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    texts = [json.loads(line)[column] for line in rows.read_text().splitlines()]
    out.mkdir(parents=True, exist_ok=True)
    (out / "tokens.json").write_text(json.dumps(tokenizer(texts)["input_ids"]))

    padded = tokenizer(texts[:2], padding=True, return_tensors="pt")
    names = ["input_ids", "attention_mask"]
    axes = {name: {0: "texts", 1: "tokens"} for name in names}
    example = tuple(padded[name] for name in names)
    path = str(out / "encoder.onnx")
    torch.onnx.export(Encoder().eval(), example, path, input_names=names, dynamic_axes=axes, dynamo=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
