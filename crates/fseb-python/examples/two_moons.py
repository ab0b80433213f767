"""Draws Figure 1 of the FS-EB paper with PyTorch: `python two_moons.py moons.png`. It needs Matplotlib too."""

import sys

import matplotlib.pyplot as plt
import torch
from sklearn.datasets import make_moons
from torch import Tensor, nn

from fseb.torch import FunctionPrior

STEPS = 3000
# The context points and the picture cover the square within this distance of the origin.
REACH = 5.0


def train(inputs: Tensor, labels: Tensor, strength: float) -> nn.Module:
    torch.manual_seed(0)
    body = nn.Sequential(nn.Linear(2, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh())
    network = nn.Sequential(body, nn.Linear(64, 2))
    optimizer = torch.optim.AdamW(network.parameters(), lr=0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS)
    prior = FunctionPrior(body, strength=strength)  # FS-EB
    for _ in range(STEPS):
        contexts = torch.empty(32, 2).uniform_(-REACH, REACH)  # FS-EB
        outputs = network(torch.cat([inputs, contexts]))  # FS-EB
        loss = nn.functional.cross_entropy(outputs[: len(inputs)], labels)
        loss = loss + prior(contexts, outputs[len(inputs) :])  # FS-EB
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()
    return network


def main(path: str) -> None:
    points, classes = make_moons(200, noise=0.1, random_state=0)
    inputs = torch.tensor((points - points.mean(0)) / points.std(0), dtype=torch.float32)
    labels = torch.tensor(classes)
    steps = torch.linspace(-REACH, REACH, 200)
    grid = torch.cartesian_prod(steps, steps)
    is_far = torch.cdist(grid, inputs).amin(1) > 1

    figure, panels = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
    for panel, (title, strength) in zip(panels, [("Ordinary training", 0.0), ("FS-EB", 0.05)], strict=True):
        network = train(inputs, labels, strength).requires_grad_(False)
        probabilities = network(grid).softmax(1)
        near, far = network(inputs).softmax(1).amax(1).mean(), probabilities[is_far].amax(1).mean()
        print(f"{title}: the confidence is {near:.2f} on the data, and {far:.2f} far from it")
        shades = panel.pcolormesh(steps, steps, probabilities[:, 1].reshape(200, 200).T, cmap="RdBu", vmin=0, vmax=1)
        panel.scatter(*inputs.T, c=labels, cmap="RdBu", vmin=-0.3, vmax=1.3, s=12, edgecolors="white", linewidths=0.5)
        panel.set(title=title, aspect="equal")
    figure.colorbar(shades, ax=panels, label="Probability of the blue class")
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "moons.png")
