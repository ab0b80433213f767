"""Makes the tests' encoders of random weights with `transformers`, and records their features and gradients.

Saved models in the tests were trained on them, so those that exist are kept: python benchmarks/tiny_encoders.py FOLDER
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from tokenizers.implementations import BertWordPieceTokenizer
from transformers import AutoConfig, AutoModel, BertConfig, BertModel, Dinov2Config, Dinov2Model, PreTrainedModel

from encoders import padded, pattern

WORDS = """[PAD] [UNK] [CLS] [SEP] [MASK] , . ? ##s my the is a please today help bill charge refund invoice payment
price parcel delivery courier tracking address late password login account reset locked email rain song pizza joke"""
SENTENCES = [[2, 9, 16, 3], [2, 1, 3], [2, 13, 30, 12, 22, 8, 7, 3], [2, 17, 18, 3]]
SIZES: dict[str, Any] = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
# The second is longer than the greatest distance that MPNet tells apart. No token is that of padding.
LONG_SENTENCES = [[0, 9, 6, 2], [2 + index * index % 9 for index in range(140)], [0, 3, 2]]
RELATIVES: dict[str, dict[str, Any]] = {
    "roberta": {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 12, "type_vocab_size": 1},
    "mpnet": {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 12},
    "distilbert": {"dim": 8, "n_heads": 2, "hidden_dim": 12},
}


def save(model: PreTrainedModel, folder: Path) -> PreTrainedModel:
    """Moves every parameter off its first value, so that no bias or scale can be left out unnoticed."""
    for parameter in model.parameters():
        parameter += 0.05 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return model.eval()


def record(features: torch.Tensor, path: Path) -> None:
    path.write_text(json.dumps([round(value, 5) for value in features.flatten().tolist()]) + "\n")


def make_bert(folder: Path) -> None:
    vocabulary = {word: index for index, word in enumerate(WORDS.split())}
    config = BertConfig(vocab_size=len(vocabulary), intermediate_size=48, max_position_embeddings=24, **SIZES)
    model = BertModel(config, add_pooling_layer=False)
    # The words must outweigh their positions, for the features to tell topics apart.
    model.embeddings.word_embeddings.weight.normal_(std=0.3)
    save(model, folder)
    BertWordPieceTokenizer(vocabulary).save(str(folder / "tokenizer.json"), pretty=False)
    tokens, mask = padded(SENTENCES)
    states = model(input_ids=tokens, attention_mask=mask).last_hidden_state
    record((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True), folder / "features.json")


def make_dinov2(folder: Path) -> None:
    model = save(
        Dinov2Model(Dinov2Config(image_size=30, patch_size=6, mlp_ratio=2, layerscale_value=0.7, **SIZES)), folder
    )
    # The second image has three by three patches of 8 pixels, each resized to 6.
    patches = pattern(1, 24).view(3, 3, 8, 3, 8).permute(1, 3, 0, 2, 4).flatten(0, 1)
    patches = torch.nn.functional.interpolate(patches, size=6, mode="bicubic", antialias=True)
    resized = patches.view(3, 3, 3, 6, 6).permute(2, 0, 3, 1, 4).reshape(1, 3, 18, 18)
    record(torch.cat([model(image).pooler_output for image in [pattern(1, 30), resized]]), folder / "features.json")


def mean_features(model: PreTrainedModel) -> torch.Tensor:
    return torch.cat([model(torch.tensor([tokens])).last_hidden_state.mean(1) for tokens in LONG_SENTENCES])


def make_relative(folder: Path) -> None:
    sizes = {"vocab_size": 11, "num_hidden_layers": 2, "max_position_embeddings": 150, **RELATIVES[folder.name]}
    # With larger weights, the attention is far from even.
    model = save(AutoModel.from_config(AutoConfig.for_model(folder.name, initializer_range=0.5, **sizes)), folder)
    record(mean_features(model), folder / "features.json")


def record_gradients(folder: Path) -> None:
    """Saves the gradient of the sum of sin(i) times feature i, in the form of the model's weights."""
    model = AutoModel.from_pretrained(folder).eval()
    features = model(pattern(2, 30)).pooler_output if folder.name == "dinov2" else mean_features(model)
    (features.flatten() * torch.arange(features.numel()).sin()).sum().backward()
    for name, parameter in model.named_parameters():
        gradient = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
        # An import multiplies a layer by its scale, which divides the layer's gradient by it.
        parameter.data = 1 / parameter.data if name.endswith("lambda1") else gradient
    with tempfile.TemporaryDirectory() as scratch:
        model.save_pretrained(scratch)
        shutil.copyfile(Path(scratch, "model.safetensors"), folder / "gradients.safetensors")


if __name__ == "__main__":
    torch.manual_seed(0)
    root = Path(sys.argv[1])
    makers = {"bert": make_bert, "dinov2": make_dinov2} | dict.fromkeys(RELATIVES, make_relative)
    with torch.no_grad():
        for name, make in makers.items():
            if not (root / name).exists():
                make(root / name)
    for name in ["mpnet", "dinov2"]:
        record_gradients(root / name)
