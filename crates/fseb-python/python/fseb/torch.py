"""The FS-EB penalty for a PyTorch training loop. This is the only module that needs PyTorch."""

import copy
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from . import _native
from ._arrays import matrix

__all__ = ["FunctionPrior", "penalty"]

# What a prior consists of, beside its frozen network.
STATE = ("strength", "feature_scale", "bias", "_has_statistics")


class FunctionPrior:
    """Pulls a network's outputs toward zero on context points, which are inputs unlike the training data.

        prior = FunctionPrior(body)
        outputs = head(body(torch.cat([inputs, contexts])))
        loss = cross_entropy(outputs[: len(inputs)], labels) + prior(contexts, outputs[len(inputs) :])

    `body` is the network without its last linear layer. A frozen copy of it is taken now, so make the prior before
    training, after any pretrained weights are loaded and the network is on its device. Send the training batch and the
    context points through the network together, or a batch norm will tell them apart by their statistics.

    `strength` is the weight of a context point's mean penalty beside the mean loss of the batch. If `feature_scale` is
    None, it is estimated from the first context points.
    """

    def __init__(
        self, body: nn.Module, *, strength: float = 0.05, feature_scale: float | None = None, bias: float = 0.0
    ) -> None:
        if not 0 <= strength < float("inf"):
            raise ValueError(f"`strength` must be finite and at least 0, and is {strength}")
        self.frozen = copy.deepcopy(body).requires_grad_(False).eval()
        self.strength = strength
        self.feature_scale = feature_scale
        self.bias = bias
        self._has_statistics = False

    def __call__(self, contexts: Tensor, outputs: Tensor) -> Tensor:
        """Return the term to add to the mean loss, given the trained network's `outputs` on these context points."""
        if len(contexts) == 0:
            raise ValueError("there are no context points")
        with torch.no_grad():
            if not self._has_statistics:
                self._set_batch_norms(contexts)
            features = self.frozen(contexts).flatten(1)
        if self.feature_scale is None:
            self.feature_scale = _native.feature_scale(_on_host(features, "features"))
        return penalty(features, outputs, self.strength / len(contexts), self.feature_scale, self.bias)

    def to(self, *arguments: Any, **keywords: Any) -> Self:
        """Move the frozen copy to a device or a type, as `torch.nn.Module.to` does."""
        self.frozen.to(*arguments, **keywords)
        return self

    def state_dict(self) -> dict[str, Any]:
        """Return what a checkpoint must hold, for a resumed training to have the same prior."""
        settings = {name: getattr(self, name) for name in STATE}
        return {"frozen": self.frozen.state_dict(), **settings}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Restore a `state_dict`, into a prior that was made from a body of the same shape."""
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


def penalty(features: Tensor, outputs: Tensor, tau_f: float, feature_scale: float = 1.0, bias: float = 0.0) -> Tensor:
    """Return `tau_f / 2 * sum(f.T @ inv(K) @ f)` over the columns `f` of `outputs`.

    The kernel is `K = feature_scale * (H @ H.T + bias) + I`, where `H` is `features`. Both tensors have a row for each
    context point. The result is computed in float64 on the host, and returned in at least float32, since it can be too
    large for float16. Its first derivative flows to `outputs` alone.
    """
    outputs = outputs.to(torch.promote_types(outputs.dtype, torch.float32))
    on_host = _on_host(features, "features"), _on_host(outputs, "outputs")
    value, gradient_bytes = _native.penalty(*on_host, tau_f, feature_scale, bias)
    gradient = outputs.new_tensor(np.frombuffer(gradient_bytes).reshape(outputs.shape))
    # This sum is zero, and its derivative is the gradient.
    return value + ((outputs - outputs.detach()) * gradient).sum()


def _on_host(tensor: Tensor, name: str) -> tuple[bytes, int, int]:
    return matrix(tensor.detach().cpu().double().numpy(), name)
