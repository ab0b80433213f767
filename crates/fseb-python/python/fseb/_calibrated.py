"""Calibration, abstention and bounds around an estimator of another library."""

import copy
import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from scipy.special import softmax
from sklearn.base import ClassifierMixin, MetaEstimatorMixin, RegressorMixin, clone, is_classifier, is_regressor
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._arrays import matrix
from ._base import Estimator, add_weights
from ._estimators import Classifier, Columns, Regressor
from ._inputs import Inputs
from ._messages import warn
from ._photos import are_photos, photo_files
from ._tables import Column
from ._targets import Target, class_name

FOLDS = 5


class Calibrated(MetaEstimatorMixin, Estimator):
    """Any scikit-learn classifier or regressor, with the methods of `fseb.Classifier` or `fseb.Regressor`.

    Copies of `estimator` are cross-validated to fit the calibration, and one is fitted on all of X to predict. The
    other parameters mean what those of `fseb.Classifier` and `fseb.Regressor` do. The estimator gets X as it is, so
    those that name columns only say how fseb's own checks, detectors and splits read them.

    After `fit`, `estimator_` is the fitted copy, `summary_` has the notes and held-out scores, and `report_` is HTML.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        random_state: int | np.random.RandomState | None = 0,
        group: str | None = None,
        time: str | None = None,
        split: Literal["random"] | None = None,
        ignore: Columns = None,
        numeric: Columns = None,
        categorical: Columns = None,
        date: Columns = None,
        text: Columns = None,
        case_sensitive: Columns = None,
        case_insensitive: Columns = None,
        missing: str | float | Sequence[str | float] | None = None,
        cost: Mapping[Any, float | Mapping[Any, float]] | None = None,
        abstain_cost: float | None = None,
        min_recall: Mapping[Any, float] | None = None,
        base_rate: Mapping[Any, float] | None = None,
        sets: Literal["per-class", "overall"] = "per-class",
        tolerance: float | None = None,
        max_error: float | None = None,
        coverage: float = 0.9,
        abstain_rate: float | None = None,
        backend: str = "cpu",
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.random_state = random_state
        self.group = group
        self.time = time
        self.split = split
        self.ignore = ignore
        self.numeric = numeric
        self.categorical = categorical
        self.date = date
        self.text = text
        self.case_sensitive = case_sensitive
        self.case_insensitive = case_insensitive
        self.missing = missing
        self.cost = cost
        self.abstain_cost = abstain_cost
        self.min_recall = min_recall
        self.base_rate = base_rate
        self.sets = sets
        self.tolerance = tolerance
        self.max_error = max_error
        self.coverage = coverage
        self.abstain_rate = abstain_rate
        self.backend = backend
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        for name in ("estimator_type", "input_tags", "classifier_tags", "regressor_tags", "non_deterministic"):
            setattr(tags, name, getattr(inner, name))
        tags.target_tags.required = True
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = False
        return tags

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Fit and calibrate the estimator.

        `fit_params` go to the estimator's own `fit`, and one with a value for each row is split as the rows are. Of
        these, `sample_weight` also weights the calibration and the scores.
        """
        if not is_classifier(self) and not is_regressor(self):
            raise TypeError(f"`estimator` must be a classifier or a regressor, and is {self.estimator!r}")
        target = self._target(y)
        sample_weight = fit_params.get("sample_weight")
        X, _, _ = indexable(X, target.values, sample_weight)
        if target.names and sample_weight is not None and len(set(target.values[np.asarray(sample_weight) != 0])) == 1:
            raise ValueError("`sample_weight` leaves only one class")
        of_rows = {name for name, value in fit_params.items() if has_length(value, len(target.values))}

        def fitted_on(rows: Sequence[int] | None) -> Any:
            keywords = fit_params | {name: select(fit_params[name], rows) for name in of_rows}
            return unfitted_copy(self.estimator).fit(select(X, rows), select(target.values, rows), **keywords)

        def fit_fold(training: list[int], held_out: list[int], classes: list[str]) -> tuple[bytes, int, int]:
            return matrix(predictions_of(fitted_on(training), select(X, held_out), classes), "predictions")

        # The estimator is the first to see X, so that its own errors say what it cannot take.
        self.estimator_ = fitted_on(None)
        self._reads_inputs = is_table(X)
        if self._reads_inputs:
            return self._fit(X, target, sample_weight, None, fit_fold)

        # The library knows the rows of a table by their hashes. A row that repeats here may come again by chance.
        self._seen = {digest for digest, count in Counter(digests_of(X)).items() if count == 1}
        predictions = np.zeros((len(target.values), len(target.names) or 1))
        for training, held_out in self._folds(target):
            predictions[held_out] = predictions_of(fitted_on(training), select(X, held_out), target.names)
        settings = self._settings()
        columns = as_columns([f"p_{name}" for name in target.names] or ["prediction"], predictions)
        add_weights(sample_weight, columns, settings)
        model = self._calibrating(settings).calibrate([*columns, target.named("label")], "label")
        self._adopt(model, Inputs())._with_classes(target.classes, target.names)
        if hasattr(self.estimator_, "n_features_in_"):
            self.n_features_in_ = self.estimator_.n_features_in_
        return self

    def recalibrate(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Return a copy whose calibration is fitted again, on labelled examples that the estimator has never seen."""
        check_is_fitted(self)
        if not self._reads_inputs:
            X, y, sample_weight = indexable(X, y, sample_weight)
            digests = digests_of(X)
            fresh = [row for row, digest in enumerate(digests) if digest not in self._seen]
            if not fresh:
                raise ValueError("the estimator was fitted on all of these examples")
            if len(fresh) < len(digests):
                warn(f"left out {len(digests) - len(fresh)} of the examples, on which the estimator was fitted")
            X, y, sample_weight = (None if part is None else select(part, fresh) for part in (X, y, sample_weight))
        return super().recalibrate(X, y, sample_weight)

    def _folds(self, target: Target) -> Any:
        """Split inputs that fseb cannot read."""
        if self.group is not None or self.time is not None:
            raise ValueError("`group` and `time` name columns, so X must be a table")
        is_stratified = target.classes is not None and pd.Series(target.values).value_counts().max() >= FOLDS
        splitter = (StratifiedKFold if is_stratified else KFold)(FOLDS, shuffle=True, random_state=self._seed())
        return splitter.split(target.values, target.values)

    def _columns_of(self, X: Any, keeps_others: bool = False) -> list[Column]:
        description = json.loads(self._model.describe())
        given = description["given_columns"]
        columns = as_columns(given, predictions_of(self.estimator_, X, description["classes"] or []))
        if not self._reads_inputs:
            return columns
        kinds = {name: kind for name, kind in self._kinds.items() if name not in given}
        return columns + self._inputs.columns_of(X, kinds, type(self).__name__, keeps_others)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest or the cheapest class of each input, or its number. This never abstains."""
        predictions = self._predict_every_input(X)["prediction"]
        return np.array(predictions, dtype=self.classes_.dtype if self._labels else np.float64)

    predict_proba = available_if(is_classifier)(Classifier.predict_proba)
    predict_set = available_if(is_classifier)(Classifier.predict_set)
    predict_interval = available_if(is_regressor)(Regressor.predict_interval)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of a classifier, or the R² of a regressor."""
        return float((ClassifierMixin if is_classifier(self) else RegressorMixin).score(self, X, y, sample_weight))


def is_table(X: Any) -> bool:
    """Whether fseb can read X itself, as rows or as texts."""
    return not issparse(X) and len(getattr(X, "shape", ())) <= 2 and not are_photos(X)


def digests_of(X: Any) -> list[bytes]:
    """Return a hash of each example that is no row of a table."""
    if issparse(X):
        rows = X.astype(np.float32).tolil()
        examples = [
            np.array([*columns, *values]).tobytes() for columns, values in zip(rows.rows, rows.data, strict=True)
        ]
    elif are_photos(X):
        with photo_files(X) as paths:
            return [hashlib.sha256(Path(path).read_bytes()).digest()[:8] for path in paths]
    else:
        examples = [example.tobytes() for example in np.asarray(X, dtype=np.float32)]
    return [hashlib.sha256(example).digest()[:8] for example in examples]


def unfitted_copy(estimator: Any) -> Any:
    try:
        return clone(estimator)
    except RuntimeError:
        # CatBoost copies a list such as `cat_features`, which `clone` takes for a fault.
        return type(estimator)(**copy.deepcopy(estimator.get_params(deep=False)))


def has_length(value: Any, rows: int) -> bool:
    return pd.api.types.is_list_like(value) and not isinstance(value, Mapping) and len(value) == rows


def select(values: Any, rows: Sequence[int] | None) -> Any:
    return values if rows is None else _safe_indexing(values, np.asarray(rows))


def as_columns(names: Sequence[str], predictions: NDArray[np.float64]) -> list[Column]:
    return [(name, "number", values.tobytes()) for name, values in zip(names, predictions.T, strict=True)]


def predictions_of(estimator: Any, X: Any, classes: Sequence[str]) -> NDArray[np.float64]:
    """Return the probability of each of these classes, or one column of numbers if there are none."""
    if not classes:
        return np.asarray(estimator.predict(X), dtype=np.float64).reshape(-1, 1)
    if hasattr(estimator, "predict_proba"):
        known = estimator.predict_proba(X)
    elif hasattr(estimator, "decision_function"):
        scores = np.asarray(estimator.decision_function(X), dtype=np.float64)
        known = softmax(np.column_stack([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores, axis=1)
    else:
        known = np.asarray(estimator.predict(X)).reshape(-1, 1) == np.asarray(estimator.classes_)

    # The estimator of a fold may lack a rare class, and the model lacks one whose rows have no weight.
    by_name = pd.DataFrame(np.asarray(known, dtype=np.float64), columns=list(map(class_name, estimator.classes_)))
    probabilities = by_name.reindex(columns=classes, fill_value=0.0).to_numpy() + np.finfo(np.float64).tiny
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))
