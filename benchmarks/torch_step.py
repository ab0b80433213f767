"""Times one training step in PyTorch, on the networks and the loss of `cargo xtask bench`, and prints JSON.

It is set up for speed: channels-last memory, in-place ReLU and fused SGD with the weight penalty as its decay. Its
inputs and context points are made once, so unlike fseb it pays nothing for drawing and augmenting them.
"""

import argparse
import copy
import itertools
import json
import resource
import statistics
import sys
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

WARM_UP = 3


def normed(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, stride=stride, padding=size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


def relu() -> nn.Module:
    return nn.ReLU(inplace=True)


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.branch = nn.Sequential(normed(inputs, outputs, stride=stride), relu(), normed(outputs, outputs))
        self.shortcut = nn.Identity() if stride == 1 else normed(inputs, outputs, size=1, stride=stride)

    def forward(self, images: Tensor) -> Tensor:
        total: Tensor = self.branch(images)
        return total.add_(self.shortcut(images)).relu_()


def mlp() -> list[nn.Module]:
    return [nn.Linear(2, 200), nn.Tanh(), nn.Linear(200, 200), nn.Tanh()]


def cnn() -> list[nn.Module]:
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise([1, 32, 64]):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.MaxPool2d(2), relu()]
    return [*layers, nn.Flatten(), nn.Linear(64 * 7 * 7, 256), relu()]


def vgg() -> list[nn.Module]:
    layers: list[nn.Module] = []
    for index, (inputs, outputs) in enumerate(itertools.pairwise([1, 32, 64, 64, 128, 128])):
        layers += [normed(inputs, outputs), nn.Identity() if index % 2 else nn.MaxPool2d(2), relu()]
    return [*layers, nn.Flatten(), nn.Linear(128 * 3 * 3, 128, bias=False), nn.BatchNorm1d(128), relu()]


def resnet18() -> list[nn.Module]:
    blocks = itertools.starmap(Residual, itertools.pairwise([64, 64, 64, 128, 128, 256, 256, 512, 512]))
    return [normed(3, 64), relu(), *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten()]


# The body, the shape of an input, and the features and outputs of the head.
NETS: dict[str, tuple[Callable[[], list[nn.Module]], tuple[int, ...], int, int]] = {
    "mlp": (mlp, (2,), 200, 2),
    "cnn": (cnn, (1, 28, 28), 256, 10),
    "vgg": (vgg, (1, 28, 28), 128, 10),
    "resnet18": (resnet18, (3, 32, 32), 512, 10),
}


def make_step(net: str, batch: int, context_points: int, bf16: bool) -> Callable[[], None]:
    layers, shape, features, outputs = NETS[net]
    model = nn.Sequential(nn.Sequential(*layers()), nn.Linear(features, outputs))
    points = torch.randn(batch + context_points, *shape)
    if len(shape) == 3:
        model = model.to(memory_format=torch.channels_last)  # type: ignore[call-overload, unused-ignore]
        points = points.contiguous(memory_format=torch.channels_last)
    labels = torch.arange(batch) % 2
    prior = copy.deepcopy(model[0]).eval() if context_points else None
    optimiser = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9, weight_decay=5e-4, nesterov=True, fused=True)

    def step() -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            logits = model(points).float()
        loss = nn.functional.cross_entropy(logits[:batch], labels)
        if prior is not None:
            with torch.no_grad():
                with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
                    frozen = prior(points[batch:]).float()
                factor = torch.linalg.cholesky(torch.addmm(torch.eye(context_points), frozen, frozen.T, alpha=0.01))
            on_context = logits[batch:]
            loss = loss + 0.025 / context_points * (on_context * torch.cholesky_solve(on_context, factor)).sum()
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--net", choices=NETS, required=True)
    parser.add_argument("--method", choices=["ps-map", "eb-map"], required=True)
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--context-batch", type=int, default=32)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--bf16", action="store_true", help="run the networks in bf16, with their weights kept in f32")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    context_points = arguments.context_batch if arguments.method == "eb-map" else 0
    step = make_step(arguments.net, arguments.batch, context_points, arguments.bf16)
    ends = []
    for _ in range(WARM_UP + arguments.steps):
        step()
        ends.append(time.perf_counter())
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    with FlopCounterMode(display=False) as counter:
        step()
    result = {
        "step_seconds": statistics.median(end - start for start, end in itertools.pairwise(ends[WARM_UP - 1 :])),
        "peak_bytes": peak_bytes,
        "flops": counter.get_total_flops(),
        "threads": torch.get_num_threads(),
        "torch": torch.__version__,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
