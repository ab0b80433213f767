"""Scores of the predictions of any framework. Each argument is anything that NumPy can turn into an array."""

import json

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import matrix, vector

__all__ = ["classification", "detection", "error_threshold", "regression", "suspicion"]


def classification(
    labels: ArrayLike, probabilities: ArrayLike | None = None, *, logits: ArrayLike | None = None
) -> dict[str, float | None]:
    """Score probabilities or logits, which have a column for each class. A label is the index of its class's column.

    The keys include `accuracy`, `nll`, `brier`, `ece`, `selective_auc` and `roc_auc`.
    """
    return dict(json.loads(_native.classification_scores(*_predictions(probabilities, logits), _indices(labels))))


def suspicion(
    labels: ArrayLike, probabilities: ArrayLike | None = None, *, logits: ArrayLike | None = None
) -> NDArray[np.float64]:
    """Return how wrong each label looks, from 0 to 1. The predictions must be of models that did not train on them."""
    return np.array(_native.suspicion(*_predictions(probabilities, logits), _indices(labels)))


def regression(targets: ArrayLike, mean: ArrayLike, std: ArrayLike) -> dict[str, float]:
    """Score Gaussian predictions, by `rmse`, `nll`, `crps`, and the `coverage` and `interval_width` at 90%."""
    if np.any(np.asarray(std) <= 0):
        raise ValueError("`std` must be above 0")
    named = {"mean": mean, "std": np.square(std), "targets": targets}
    columns = [matrix(np.c_[np.asarray(values)], name) for name, values in named.items()]
    return dict(json.loads(_native.regression_scores(*columns)))


def detection(inside: ArrayLike, outside: ArrayLike) -> dict[str, float]:
    """Score how well an uncertainty tells out-of-distribution inputs from others: `auroc`, `aupr` and `fpr95`."""
    return dict(json.loads(_native.detection_scores(vector(inside, "inside"), vector(outside, "outside"))))


def error_threshold(
    uncertainty: ArrayLike, wrong: ArrayLike, max_error: float, *, confidence: float = 0.9
) -> float | None:
    """Return the greatest uncertainty at which to answer, so that at most the share `max_error` of answers is wrong.

    The arguments describe held-out examples. The result is None if those cannot keep the bound with this confidence.
    """
    for name, share in {"max_error": max_error, "confidence": confidence}.items():
        if not 0 < share < 1:
            raise ValueError(f"`{name}` must be between 0 and 1, and is {share}")
    is_wrong = [bool(value) for value in vector(wrong, "wrong")]
    return _native.bounded_threshold(vector(uncertainty, "uncertainty"), is_wrong, max_error, confidence)


def _predictions(probabilities: ArrayLike | None, logits: ArrayLike | None) -> tuple[tuple[bytes, int, int], bool]:
    if (probabilities is None) == (logits is None):
        raise TypeError("give either `probabilities` or `logits`")
    return (matrix(probabilities, "probabilities"), False) if logits is None else (matrix(logits, "logits"), True)


def _indices(labels: ArrayLike) -> list[int]:
    array = np.asarray(labels)
    if array.dtype.kind not in "biuf" or not all(
        label >= 0 and label.is_integer() for label in vector(array, "labels")
    ):
        raise ValueError("`labels` must be the indices of classes, counted from 0")
    return [int(label) for label in array]
