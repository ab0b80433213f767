"""The y of an estimator, as the column that the native module reads."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ._tables import Column, name_of


@dataclass
class Target:
    """The labels or the numbers to predict."""

    column: Column
    values: NDArray[Any]
    # The sorted labels, and what the library calls each. A number has none.
    classes: NDArray[Any] | None = None
    names: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, y: Any, has_classes: bool, estimator: str) -> Self:
        if y is None:
            raise ValueError(f"{estimator} requires y to be passed, but the target y is None")
        name = getattr(y, "name", None)
        name = name if isinstance(name, str) and name.strip() else "target"
        # scikit-learn would turn pandas' nullable integers and booleans into floats.
        values = column_or_1d(y.to_numpy() if isinstance(y, pd.Series) else y, warn=True)
        if not has_classes:
            values = check_array(values, dtype=np.float64, ensure_2d=False, input_name="y")
            return cls((name, "number", values.tobytes()), values)

        if pd.isna(values).any():
            raise ValueError("y has missing values (NaN); leave out the examples that have no label")
        if values.dtype == object:
            values = pd.Series(values).infer_objects().to_numpy()
        check_classification_targets(values)
        classes, indices = np.unique(values, return_inverse=True)
        names = [class_name(label) for label in classes]
        if "" in names or len(set(names)) < len(names):
            raise ValueError("y has a blank label, or labels that differ only in their spaces")
        return cls((name, "category", [names[index] for index in indices]), values, classes, names)

    def named(self, name: str) -> Column:
        return (name, *self.column[1:])

    def check_length(self, inputs: int) -> None:
        if inputs != len(self.values):
            raise ValueError(f"X has {inputs} examples, and y has {len(self.values)}")
        if inputs == 1:
            raise ValueError("X has only one sample, which is too few")


def class_name(label: Any) -> str:
    return " ".join(name_of(label).split())
