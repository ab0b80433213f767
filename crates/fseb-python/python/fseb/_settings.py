"""Keyword arguments, as the JSON that the native module reads."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._tables import name_of

DECISION = ("max_error", "tolerance", "cost", "abstain_cost", "min_recall", "base_rate")
COLUMN_LISTS = ("ignore", "numeric", "categorical", "date", "text", "case_sensitive", "case_insensitive")


def to_json(settings: Mapping[str, Any]) -> str:
    """Leave out the settings that are None. One name stands for a list of one column."""
    given = {}
    for name, value in settings.items():
        if name == "missing" and value is not None:
            marks = [value] if np.isscalar(value) else value
            given["format"] = {"missing": [name_of(mark) for mark in marks]}
        elif value is not None:
            given[name] = plain(name, [value] if name in COLUMN_LISTS and isinstance(value, str) else value)
    return json.dumps(given)


def plain(name: str, value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name_of(key): plain(name, item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [plain(name, item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return plain(name, value.tolist())
    if isinstance(value, float) and not np.isfinite(value):
        raise ValueError(f"`{name}` must be finite, and is {value}")
    if not isinstance(value, str | int | float):
        raise TypeError(f"`{name}` cannot be {value!r}")
    return value
