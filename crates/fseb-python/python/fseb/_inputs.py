"""How the X of a prediction is matched to the X of training."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ._messages import warn
from ._photos import recorded_names
from ._tables import TEXT, Column, is_texts, positional_names, read_table, to_column


@dataclass
class Inputs:
    """What a model was trained on."""

    takes_photos: bool = False
    # The names of all columns, in order. They are unknown for a model of an array that was loaded from a folder.
    names: list[str] | None = None
    # Whether the user gave those names. Otherwise columns are matched by position.
    is_named: bool = False
    rows: int = 0
    # What the model calls each of its photos.
    paths: list[str] = field(default_factory=list)

    @classmethod
    def of_photos(cls, names: list[str]) -> Self:
        return cls(takes_photos=True, paths=names)

    @classmethod
    def of_table(cls, X: Any, settings: Mapping[str, Any]) -> tuple[Self, list[Column]]:
        """Describe the X of training, and convert its columns."""
        given, sources = read_table(X)
        is_text = is_texts(X)
        names = given or ([TEXT] if is_text else positional_names(len(sources)))
        ignored = as_list(settings["ignore"])
        categories = as_list(settings["categorical"]) + as_list(settings["group"])
        texts = [TEXT] if is_text else as_list(settings["text"])
        columns: list[Column] = []
        for name, source in zip(names, sources, strict=True):
            # An ignored column may be of a type that cannot be converted.
            if name in ignored:
                columns.append((name, "category", [None] * len(source)))
                continue
            _, kind, values = to_column(name, source, name in categories)
            columns.append((name, "text" if name in texts and kind == "strings" else kind, values))
        return cls(names=names, is_named=given is not None, rows=len(sources[0])), columns

    @classmethod
    def of_saved(cls, description: Mapping[str, Any]) -> Self:
        names = [column["name"] for column in description["columns"]]
        # Training may have left out some columns of an array, so its width is not known.
        if all(re.fullmatch(r"column\d+", name) for name in names):
            return cls(takes_photos=description["takes_photos"])
        return cls(names=names, is_named=True)

    def with_examples_of(self, X: Any) -> Self:
        """Return the same inputs, for a model whose held-out examples are now those of X."""
        return replace(self, paths=recorded_names(X)) if self.takes_photos else self

    def attributes(self) -> dict[str, Any]:
        """The attributes by which scikit-learn knows the columns of a fitted estimator."""
        if self.names is None:
            return {}
        named = {"feature_names_in_": np.array(self.names, dtype=object)} if self.is_named else {}
        return {"n_features_in_": len(self.names), **named}

    def columns_of(self, X: Any, kinds: Mapping[str, str], estimator: str, keeps_others: bool) -> list[Column]:
        """Convert the columns of new rows. `kinds` has the kind of each column that the model reads."""
        names, sources = read_table(X)
        if self.names is None:
            names = names if names and kinds.keys() <= set(names) else positional_names(len(sources))
            if names[-1] not in kinds and names == positional_names(len(names)):
                warn(f"the model does not read the last of {len(names)} columns; check that X is as in training")
        elif names is None or not self.is_named:
            if len(sources) != len(self.names):
                expected = len(self.names)
                raise ValueError(
                    f"X has {len(sources)} features, but {estimator} is expecting {expected} features as input"
                )
            names = self.names
        # If a name is missing, the library gets every column, so that it can find another spelling.
        has_all = kinds.keys() <= set(names)
        columns: list[Column] = []
        for name, source in zip(names, sources, strict=True):
            if name in kinds or not has_all:
                columns.append(to_column(name, source, kinds.get(name) == "category"))
            elif keeps_others:
                # It may hold groups or weights. One that cannot be converted holds neither.
                with suppress(TypeError, ValueError):
                    columns.append(to_column(name, source, False))
        return columns

    def positions(self, examples: Sequence[Any]) -> list[int]:
        """Return the position in the X of training of each row's number or photo's path."""
        if not self.takes_photos:
            return [row - 1 for row in examples]
        position_of = {path: position for position, path in enumerate(self.paths or examples)}
        return [position_of[path] for path in examples]


def as_list(names: str | Sequence[str] | None) -> list[str]:
    if names is None:
        return []
    return [names] if isinstance(names, str) else list(names)
