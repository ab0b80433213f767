"""Arrays of numbers, as the native module reads them."""

from typing import Any

import numpy as np


def matrix(values: Any, name: str) -> tuple[bytes, int, int]:
    """Return the bytes of a two-dimensional array, its rows and its columns."""
    array = np.asarray(values, dtype=np.float64)
    if array.ndim != 2:
        raise ValueError(f"`{name}` must have two dimensions, and has the shape {array.shape}")
    return array.tobytes(), array.shape[0], array.shape[1]


def vector(values: Any, name: str) -> list[float]:
    array = np.asarray(values, dtype=np.float64)
    if array.ndim != 1:
        raise ValueError(f"`{name}` must have one dimension, and has the shape {array.shape}")
    return list(array.tolist())
