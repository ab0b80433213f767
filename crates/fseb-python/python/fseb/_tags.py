"""The y of a classifier of tags, in each of its forms."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse

from . import _native
from ._tables import is_missing
from ._targets import Target, class_name

# Each example has a string of joined tags, a list of tags, or a row of 0 and 1 with a column for each tag.
TagForm: TypeAlias = Literal["joined", "lists", "matrix"]


def form_of(y: Any) -> TagForm:
    """Tell the forms apart. Only an array or a frame can be a matrix, so a list of lists of numbers holds tags."""
    if len(getattr(y, "shape", ())) == 2:
        return "matrix"
    return "joined" if all(isinstance(item, str) or is_missing(item) for item in items_of(y)) else "lists"


def items_of(y: Any) -> list[Any]:
    if y is None or isinstance(y, str):
        raise ValueError("y must hold the tags of each example")
    return list(y.to_pylist() if hasattr(y, "to_pylist") else y)


def tag_target(y: Any, known: Mapping[str, Any]) -> Target:
    """Read the tags of each example. `known` has the labels of a fitted model, by their names."""
    if form_of(y) == "matrix":
        labels, rows = rows_of_matrix(y, list(known.values()))
    else:
        rows = [tags_of(item, list(known)) for item in items_of(y)]
        labels = sorted({tag for row in rows for tag in row}, key=lambda tag: (isinstance(tag, str), tag))
    names = [class_name(label) for label in labels]
    if any(not name or "|" in name for name in names) or len(set(names)) < len(names):
        raise ValueError("y has a tag that is blank or holds a |, or tags that are written alike")

    sets = as_objects([frozenset(map(class_name, row)) for row in rows])
    name = getattr(y, "name", None)
    name = name if isinstance(name, str) and name.strip() else "target"
    classes = as_objects(labels) if any(isinstance(label, str) for label in labels) else np.array(labels)
    return Target((name, "category", [json.dumps(sorted(tags)) for tags in sets]), sets, classes, names)


def tags_of(item: Any, known: list[str]) -> list[Any]:
    if isinstance(item, str):
        return _native.split_tags(item, known)
    if np.iterable(item):
        return list(item)
    return [] if is_missing(item) else [item]


def rows_of_matrix(y: Any, known: list[Any]) -> tuple[list[Any], list[list[Any]]]:
    """Return the tag of each column, and the tags of each row."""
    matrix = y.toarray() if issparse(y) else np.asarray(y)
    if pd.isna(matrix).any() or not np.isin(matrix, (0, 1)).all():
        raise ValueError("a y of two dimensions must hold only 0 and 1, with a column for each tag")
    labels = list(y.columns) if hasattr(y, "columns") else known or list(range(matrix.shape[1]))
    if len(labels) != matrix.shape[1]:
        raise ValueError(f"y has {matrix.shape[1]} columns, and the model has {len(labels)} tags")
    return labels, [[labels[column] for column in np.flatnonzero(row)] for row in matrix]


def as_objects(items: Sequence[Any]) -> NDArray[Any]:
    """Make a flat array, even of lists that have one length."""
    return np.fromiter(items, dtype=object, count=len(items))


def names_in(prediction: str) -> list[str]:
    return prediction.split("|") if prediction else []


def in_form(predictions: Sequence[str], labels: Mapping[str, Any], form: TagForm) -> NDArray[Any]:
    """Turn joined names into this form. `labels` has the user's label for each name."""
    if form == "joined":
        return as_objects(predictions)
    rows = [set(names_in(prediction)) for prediction in predictions]
    if form == "lists":
        return as_objects([[label for name, label in labels.items() if name in row] for row in rows])
    return np.array([[name in row for name in labels] for row in rows], dtype=int).reshape(len(rows), len(labels))
