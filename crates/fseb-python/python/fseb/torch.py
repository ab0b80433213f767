"""The FS-EB penalty for a PyTorch training loop. This is the only module that needs PyTorch."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from . import _native
from ._arrays import matrix

__all__ = ["FunctionPrior", "noise", "penalty", "shuffled", "spikes"]

# What a prior consists of, beside its frozen network.
STATE = ("strength", "feature_scale", "bias", "_has_statistics")


class FunctionPrior:
    """Pulls a network's outputs toward a mean on context points, which are inputs unlike the training data.

        prior = FunctionPrior(body)
        outputs = head(body(torch.cat([inputs, contexts])))
        loss = cross_entropy(outputs[: len(inputs)], labels) + prior(contexts, outputs[len(inputs) :])

    `body` is the network without its last linear layer. A frozen copy of it is taken now, so make the prior before
    training, after any pretrained weights are loaded and the network is on its device. Send the training batch and the
    context points through the network together, or a batch norm will tell them apart by their statistics. In place of
    `body`, any other network that takes the same inputs can give the kernel its features, such as a pretrained teacher.

    `strength` is the weight of a context point's mean penalty beside the mean loss of the batch. If `feature_scale` is
    None, it is estimated from the first context points. `mean` has a value for each output, and is zero by default.
    With the logarithms of the shares of the classes, "I don't know" is the base rates. It may also be a whole model,
    such as last month's. A frozen copy of that is taken too, and its outputs on each context point are the mean there.
    """

    # A prior that was pickled before it could have a mean has none.
    mean: Tensor | nn.Module | None = None

    def __init__(
        self,
        body: nn.Module,
        *,
        strength: float = 0.05,
        feature_scale: float | None = None,
        bias: float = 0.0,
        mean: Tensor | Sequence[float] | nn.Module | None = None,
    ) -> None:
        if not 0 <= strength < float("inf"):
            raise ValueError(f"`strength` must be finite and at least 0, and is {strength}")
        self.frozen = _frozen_copy(body)
        self.strength = strength
        self.feature_scale = feature_scale
        self.bias = bias
        if isinstance(mean, nn.Module):
            self.mean = _frozen_copy(mean)
        elif mean is not None:
            self.mean = torch.as_tensor(mean).detach().clone()
        self._has_statistics = False

    def __call__(self, contexts: Tensor, outputs: Tensor) -> Tensor:
        """Return the term to add to the mean loss, given the trained network's `outputs` on these context points."""
        if len(contexts) == 0:
            raise ValueError("there are no context points")
        with torch.no_grad():
            if not self._has_statistics:
                self._set_batch_norms(contexts)
            features = self.frozen(contexts).flatten(1)
            mean = self.mean(contexts) if isinstance(self.mean, nn.Module) else self.mean
        if self.feature_scale is None:
            self.feature_scale = _native.feature_scale(_on_host(features, "features"))
        return penalty(features, outputs, self.strength / len(contexts), self.feature_scale, self.bias, mean)

    def to(self, *arguments: Any, **keywords: Any) -> Self:
        """Move the frozen copies to a device or a type, as `torch.nn.Module.to` does."""
        self.frozen.to(*arguments, **keywords)
        if isinstance(self.mean, nn.Module):
            self.mean.to(*arguments, **keywords)
        return self

    def state_dict(self) -> dict[str, Any]:
        """Return what a checkpoint must hold, for a resumed training to have the same prior."""
        settings = {name: getattr(self, name) for name in STATE}
        mean = self.mean.state_dict() if isinstance(self.mean, nn.Module) else self.mean
        return {"frozen": self.frozen.state_dict(), "mean": mean, **settings}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Restore a `state_dict`, into a prior that was made from networks of the same shapes."""
        mean = state.get("mean")
        if not isinstance(mean, Mapping):
            self.mean = mean
        elif isinstance(self.mean, nn.Module):
            self.mean.load_state_dict(mean)
        else:
            raise ValueError("the saved prior has a model as its mean, so make this one with such a `mean` too")
        self.frozen.load_state_dict(state["frozen"])
        for name in STATE:
            setattr(self, name, state[name])

    def _set_batch_norms(self, contexts: Tensor) -> None:
        """Give batch norms that have never seen data the statistics of these points. Pretrained ones keep theirs."""
        norms = (module for module in self.frozen.modules() if isinstance(module, nn.modules.batchnorm._BatchNorm))
        fresh = [norm for norm in norms if norm.running_mean is not None and not norm.running_mean.any()]
        for norm in fresh:
            norm.momentum = 1.0
            norm.train()
        if fresh:
            self.frozen(contexts)
        self.frozen.eval()
        self._has_statistics = True


def penalty(
    features: Tensor,
    outputs: Tensor,
    tau_f: float,
    feature_scale: float = 1.0,
    bias: float = 0.0,
    mean: Tensor | None = None,
) -> Tensor:
    """Return `tau_f / 2 * sum(f.T @ inv(K) @ f)` over the columns `f` of `outputs - mean`.

    The kernel is `K = feature_scale * (H @ H.T + bias) + I`, where `H` is `features`. Both tensors have a row for each
    context point. The result is computed in float64 on the host, and returned in at least float32, since it can be too
    large for float16. Its first derivative flows to `outputs` alone. `mean` is one row, or has a row for each point.
    """
    outputs = outputs.to(torch.promote_types(outputs.dtype, torch.float32))
    if mean is not None:
        if mean.shape not in (outputs.shape, outputs.shape[1:]):
            raise ValueError(f"`mean` must have a value for each of {outputs.shape[-1]} outputs, and is {mean.shape}")
        outputs = outputs - mean.detach().to(outputs)
    on_host = _on_host(features, "features"), _on_host(outputs, "outputs")
    value, gradient_bytes = _native.penalty(*on_host, tau_f, feature_scale, bias)
    gradient = outputs.new_tensor(np.frombuffer(gradient_bytes).reshape(outputs.shape))
    # This sum is zero, and its derivative is the gradient.
    return value + ((outputs - outputs.detach()) * gradient).sum()


def noise(data: Tensor, count: int, std: float = 2.0, generator: torch.Generator | None = None) -> Tensor:
    """Draw `count` context points: examples of standardised `data`, with wide Gaussian noise on every value.

    For this and the other samplers, the first axis of `data` is that of its examples, which may be rows or sequences.
    """
    points = _draw(data, count, generator)
    return points + std * torch.empty_like(points).normal_(generator=generator)


def spikes(data: Tensor, count: int, most: int = 3, generator: torch.Generator | None = None) -> Tensor:
    """Draw examples of standardised `data`, in which from one to `most` values are moved up or down by 4 to 32."""
    if most < 1:
        raise ValueError(f"`most` must be at least 1, and is {most}")
    points = _draw(data, count, generator)
    order, octaves, signs = torch.rand((3, count, data[0].numel()), generator=generator, device=data.device)
    moved = torch.randint(1, min(most, order.shape[1]) + 1, (count, 1), generator=generator, device=data.device)
    jumps = torch.where(signs < 0.5, -1, 1) * torch.exp2(2 + 3 * octaves) * (order.argsort(1) < moved)
    return points.add(jumps.reshape(points.shape).to(points.dtype))


def shuffled(data: Tensor, count: int, generator: torch.Generator | None = None) -> Tensor:
    """Draw examples in which each value comes from the same place in another one, so that they do not fit together."""
    return data.gather(0, torch.randint(len(data), (count, *data.shape[1:]), generator=generator, device=data.device))


def _draw(data: Tensor, count: int, generator: torch.Generator | None) -> Tensor:
    if not data.is_floating_point():
        raise TypeError(f"`data` must hold standardised numbers, and is {data.dtype}")
    return data[torch.randint(len(data), (count,), generator=generator, device=data.device)]


def _frozen_copy(network: nn.Module) -> nn.Module:
    return copy.deepcopy(network).requires_grad_(False).eval()


def _on_host(tensor: Tensor, name: str) -> tuple[bytes, int, int]:
    return matrix(tensor.detach().cpu().double().numpy(), name)
