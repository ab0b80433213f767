"""The classifier and the regressor, which follow scikit-learn's conventions."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from . import _native
from ._base import Estimator, OldModel
from ._inputs import Inputs
from ._tags import form_of, in_form, names_in, tag_target
from ._targets import Target

Columns: TypeAlias = str | Sequence[str] | None


class Classifier(ClassifierMixin, Estimator):
    """A calibrated classifier of a table, text or photos, which abstains when it is unsure.

    Each parameter means what the flag of `fseb train` or `fseb predict` with its name does, and `random_state` is the
    seed. One that is None is chosen from the data. With `verbose`, training prints its choices and its progress.

    After `fit`, `classes_` has the sorted labels, `summary_` the notes and held-out scores of training, and `report_`
    its report as HTML.

    With `task="tags"`, each example has any number of tags, and `classes_` has those. y then holds a list of tags for
    each example, or a string in which they are joined, or is an array or a frame of 0 and 1 with a column for each tag.
    """

    # A classifier that was pickled before this was a parameter has this value.
    task: Literal["classify", "tags"] | None = None

    def __init__(
        self,
        *,
        task: Literal["classify", "tags"] | None = None,
        method: str = "eb-map",
        model: str | os.PathLike[str] | None = None,
        context: str | os.PathLike[str] | None = None,
        strength: float | None = None,
        ensemble: int | None = None,
        epochs: int | None = None,
        learning_rate: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
        group: str | None = None,
        time: str | None = None,
        split: Literal["random"] | None = None,
        weight: str | None = None,
        ignore: Columns = None,
        numeric: Columns = None,
        categorical: Columns = None,
        date: Columns = None,
        text: Columns = None,
        case_sensitive: Columns = None,
        case_insensitive: Columns = None,
        missing: str | float | Sequence[str | float] | None = None,
        keep_outliers: bool = False,
        image_size: int | None = None,
        fine_tune: bool = False,
        int8: bool = False,
        cost: Mapping[Any, float | Mapping[Any, float]] | None = None,
        abstain_cost: float | None = None,
        min_recall: Mapping[Any, float] | None = None,
        base_rate: Mapping[Any, float] | None = None,
        sets: Literal["per-class", "overall"] = "per-class",
        max_error: float | None = None,
        coverage: float = 0.9,
        abstain_rate: float | None = None,
        backend: str = "cpu",
        verbose: bool = False,
    ) -> None:
        self.task = task
        self.method = method
        self.model = model
        self.context = context
        self.strength = strength
        self.ensemble = ensemble
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.group = group
        self.time = time
        self.split = split
        self.weight = weight
        self.ignore = ignore
        self.numeric = numeric
        self.categorical = categorical
        self.date = date
        self.text = text
        self.case_sensitive = case_sensitive
        self.case_insensitive = case_insensitive
        self.missing = missing
        self.keep_outliers = keep_outliers
        self.image_size = image_size
        self.fine_tune = fine_tune
        self.int8 = int8
        self.cost = cost
        self.abstain_cost = abstain_cost
        self.min_recall = min_recall
        self.base_rate = base_rate
        self.sets = sets
        self.max_error = max_error
        self.coverage = coverage
        self.abstain_rate = abstain_rate
        self.backend = backend
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, from_model: OldModel = None) -> Self:
        """Train on a table, an array, a list of texts, or a list of photos as paths or bytes.

        Each row counts by its `sample_weight` in training, calibration and the scores. `from_model` is a fitted
        classifier or a model folder to go on from, as `fseb train --from` does. X then holds its examples and new ones.
        """
        if self.task not in (None, "classify", "tags"):
            raise ValueError(f"`task` must be 'classify' or 'tags', and is {self.task!r}")
        has_tags = self.task == "tags"
        target = tag_target(y, {}) if has_tags else Target.of(y, True, type(self).__name__)
        self._fit(X, target, sample_weight, from_model)
        self._tag_form = form_of(y) if has_tags else None
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest class of each input, or the cheapest if there are costs. This never abstains.

        Tags are returned in the form that y had. A model that was loaded from a folder joins them by `|`.
        """
        predictions = self._predict_every_input(X)["prediction"]
        if self._tag_form:
            return in_form(predictions, self._labels, self._tag_form)
        return np.array(predictions, dtype=self.classes_.dtype)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. An answer of tags is right if it has exactly the true ones."""
        if not self._tag_form:
            return float(super().score(X, y, sample_weight))
        pairs = zip(self._predict_every_input(X)["prediction"], self._target(y).values, strict=True)
        return float(np.average([set(names_in(answer)) == truth for answer, truth in pairs], weights=sample_weight))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the calibrated probabilities, with a column for each of `classes_`."""
        columns = self._predict_every_input(X)
        # Training may have left out all the examples of a class, as it does with photos that cannot be read.
        never = np.zeros(len(columns["prediction"]))
        return np.column_stack([columns.get(f"p_{name}", never) for name in self._labels])

    def predict_set(self, X: Any, coverage: float | None = None) -> list[list[Any]]:
        """Return for each input a list of classes, which holds the true one as often as `coverage` says.

        A list of tags holds all the true ones that often.
        """
        self._warn_of_shortfalls(self._decided(), self._request(coverage))
        return list(self._predict_every_input(X, coverage)["set"])


class Regressor(RegressorMixin, Estimator):
    """A model of a number from a table or text, which gives calibrated intervals and abstains when it is unsure.

    Each parameter means what the flag of `fseb train` or `fseb predict` with its name does, and `random_state` is the
    seed. One that is None is chosen from the data. With `verbose`, training prints its choices and its progress.

    After `fit`, `summary_` has the notes and held-out scores of training, and `report_` its report as HTML.
    """

    def __init__(
        self,
        *,
        method: str = "eb-map",
        model: str | os.PathLike[str] | None = None,
        context: str | os.PathLike[str] | None = None,
        strength: float | None = None,
        ensemble: int | None = None,
        epochs: int | None = None,
        learning_rate: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
        group: str | None = None,
        time: str | None = None,
        split: Literal["random"] | None = None,
        weight: str | None = None,
        ignore: Columns = None,
        numeric: Columns = None,
        categorical: Columns = None,
        date: Columns = None,
        text: Columns = None,
        case_sensitive: Columns = None,
        case_insensitive: Columns = None,
        missing: str | float | Sequence[str | float] | None = None,
        keep_outliers: bool = False,
        fine_tune: bool = False,
        int8: bool = False,
        tolerance: float | None = None,
        max_error: float | None = None,
        coverage: float = 0.9,
        abstain_rate: float | None = None,
        backend: str = "cpu",
        verbose: bool = False,
    ) -> None:
        self.method = method
        self.model = model
        self.context = context
        self.strength = strength
        self.ensemble = ensemble
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.group = group
        self.time = time
        self.split = split
        self.weight = weight
        self.ignore = ignore
        self.numeric = numeric
        self.categorical = categorical
        self.date = date
        self.text = text
        self.case_sensitive = case_sensitive
        self.case_insensitive = case_insensitive
        self.missing = missing
        self.keep_outliers = keep_outliers
        self.fine_tune = fine_tune
        self.int8 = int8
        self.tolerance = tolerance
        self.max_error = max_error
        self.coverage = coverage
        self.abstain_rate = abstain_rate
        self.backend = backend
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, from_model: OldModel = None) -> Self:
        """Train on a table, an array or a list of texts. Each row counts by its `sample_weight`.

        `from_model` is a fitted regressor or a model folder to go on from, as `fseb train --from` does. X then holds
        its examples and new ones.
        """
        return self._fit(X, self._target(y), sample_weight, from_model)

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Return the expected value for each input. This never abstains."""
        return np.asarray(self._predict_every_input(X)["prediction"])

    def predict_interval(self, X: Any, coverage: float | None = None) -> NDArray[np.float64]:
        """Return for each input the two ends of an interval, which holds the truth as often as `coverage` says."""
        self._warn_of_shortfalls(self._decided(), self._request(coverage))
        columns = self._predict_every_input(X, coverage)
        return np.column_stack([columns["lower"], columns["upper"]])


def load(folder: str | os.PathLike[str], *, backend: str = "cpu") -> Classifier | Regressor:
    """Load a model folder, whether `save` or the command `fseb train` wrote it.

    A folder keeps the names of its classes as text. They become numbers if all are whole numbers, and booleans if they
    are false and true.
    """
    model = _native.Model.load(folder, backend)
    description = json.loads(model.describe())
    inputs = Inputs.of_saved(description)
    settings = {name: description[name] for name in ("coverage", "abstain_rate")} | description["decision"]
    if tags := description["tags"]:
        tagger = Classifier(task="tags", backend=backend, **settings)
        tagger._tag_form = "joined"
        return tagger._adopt(model, inputs)._with_classes(np.array(tags, dtype=object), tags)
    if description["classes"] is None:
        return Regressor(backend=backend, **settings)._adopt(model, inputs)
    names = sorted(description["classes"])
    if all(re.fullmatch(r"(0|-?[1-9][0-9]{0,14})(\.0)?", name) for name in names):
        names.sort(key=float)
        classes = np.array([json.loads(name) for name in names])
    elif [name.lower() for name in names] == ["false", "true"]:
        classes = np.array([False, True])
    else:
        classes = np.array(names, dtype=object)
    classifier = Classifier(backend=backend, sets=description["sets"], **settings)
    return classifier._adopt(model, inputs)._with_classes(classes, names)
