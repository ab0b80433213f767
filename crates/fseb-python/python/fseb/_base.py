"""What the estimators share."""

import copy
import json
import numbers
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._inputs import Inputs, as_list
from ._messages import Observer, warn
from ._photos import are_photos, given_paths, photo_files, recorded_names
from ._settings import DECISION, to_json
from ._tables import Column, frame_like, rows_of, values_of
from ._tags import TagForm, tag_target
from ._targets import Target

OldModel: TypeAlias = "Estimator | str | os.PathLike[str] | None"
# It is given the rows to fit on, the rows to predict and the names of the classes, and returns a matrix.
FoldFitter: TypeAlias = Callable[[list[int], list[int], list[str]], tuple[bytes, int, int]]

# These parameters are no part of the library's settings of a training.
OWN_PARAMETERS = ("estimator", "random_state", "coverage", "abstain_rate", "sets", "backend", "verbose")
# These are all that calibrating reads.
OF_CALIBRATING = ("seed", "group", "weight", *DECISION)


class Estimator(BaseEstimator):
    """A model of a table, text or photos."""

    max_error: float | None
    coverage: float
    abstain_rate: float | None
    random_state: Any
    backend: str
    verbose: bool
    # An estimator that was pickled before these were parameters has these values.
    missing: Any = None
    case_sensitive: str | Sequence[str] | None = None
    case_insensitive: str | Sequence[str] | None = None
    split: Literal["random"] | None = None
    weight: str | None = None
    min_recall: Mapping[Any, float] | None = None
    base_rate: Mapping[Any, float] | None = None
    fine_tune: bool = False
    int8: bool = False
    # The user's label for each name of a class. A model of a number has none.
    _labels: Mapping[str, Any] = {}
    # How a model of tags was given its y, which is how it predicts. Any other model has none.
    _tag_form: TagForm | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _target(self, y: Any) -> Target:
        if self._tag_form:
            return tag_target(y, self._labels)
        return Target.of(y, is_classifier(self), type(self).__name__)

    def _settings(self) -> dict[str, Any]:
        """Check the parameters, and return those of a training."""
        self._request()
        settings = {name: value for name, value in self.get_params(deep=False).items() if name not in OWN_PARAMETERS}
        return settings | {"seed": self._seed()}

    def _training(self, settings: Mapping[str, Any], old: _native.Model | None = None) -> _native.Training:
        return _native.Training(to_json(settings), self.backend, Observer(self.verbose), old)

    def _calibrating(self, settings: Mapping[str, Any]) -> _native.Training:
        return self._training({name: settings.get(name) for name in OF_CALIBRATING})

    def _fit(
        self, X: Any, target: Target, sample_weight: Any, from_model: OldModel, fit_fold: FoldFitter | None = None
    ) -> Self:
        settings = self._settings()
        old = self._old_model(from_model)
        if are_photos(X):
            if target.classes is None:
                raise ValueError("a model of photos predicts classes, so use fseb.Classifier")
            if sample_weight is not None:
                raise ValueError("`sample_weight` is only for tables and text")
            names = recorded_names(X)
            with photo_files(X) as paths:
                target.check_length(len(paths))
                photos = list(zip(paths, names, map(str, target.column[2]), strict=True))
                model = self._training(settings, old).photos(photos)
            return self._adopt(model, Inputs.of_photos(names))._with_classes(target.classes, target.names)

        # The columns of an old model keep their kinds, whatever they seem to hold now.
        for column in json.loads(old.describe())["columns"] if old else []:
            if setting := {"category": "categorical", "text": "text"}.get(column["kind"]):
                settings[setting] = [*as_list(settings[setting]), column["name"]]
        inputs, columns = Inputs.of_table(X, settings)
        target.check_length(inputs.rows)
        add_weights(sample_weight, columns, settings)
        name = unused_name(target.column[0], " to predict", columns)
        settings["task"] = settings.get("task") or ("regress" if target.classes is None else "classify")
        if target.classes is not None:
            settings["case_sensitive"] = [*as_list(settings["case_sensitive"]), name]
        model = self._training(settings, old).table([*columns, target.named(name)], inputs.is_named, name, fit_fold)
        return self._adopt(model, inputs)._with_classes(target.classes, target.names)

    def _old_model(self, from_model: OldModel) -> _native.Model | None:
        """Return the model to go on from. It loses its decision, since this estimator's parameters make that."""
        if from_model is None:
            return None
        if not isinstance(from_model, Estimator):
            return _native.Model.load(from_model, self.backend).deciding("{}")
        check_is_fitted(from_model)
        return from_model._model.deciding("{}")

    def _seed(self) -> int:
        if isinstance(self.random_state, numbers.Integral) and int(self.random_state) >= 0:
            return int(self.random_state)
        if isinstance(self.random_state, numbers.Number):
            raise ValueError(f"`random_state` must be a whole number from 0, and is {self.random_state}")
        return int(check_random_state(self.random_state).randint(2**31))

    def _adopt(self, model: _native.Model, inputs: Inputs) -> Self:
        self._model = model
        self._inputs = inputs
        description = json.loads(model.describe())
        self._kinds = {column["name"]: column["kind"] for column in description["columns"]}
        self.summary_: dict[str, Any] = description["summary"]
        self.report_ = model.report()
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self, name):
                delattr(self, name)
        for name, value in inputs.attributes().items():
            setattr(self, name, value)
        return self

    def _with_classes(self, classes: NDArray[Any] | None, names: list[str]) -> Self:
        if classes is not None:
            self.classes_ = classes
            self._labels = dict(zip(names, classes.tolist(), strict=True))
        return self

    def _label_of(self, name: str) -> Any:
        return self._labels.get(name, name)

    def _columns_of(self, X: Any, keeps_others: bool = False) -> list[Column]:
        """Convert the columns of new rows that the model reads, and any others if it `keeps_others`."""
        return self._inputs.columns_of(X, self._kinds, type(self).__name__, keeps_others)

    @contextmanager
    def _labelled(self, X: Any, target: Target) -> Iterator[Any]:
        """Yield labelled photos or a table with its target, as the native module takes them."""
        if self._inputs.takes_photos:
            with photo_files(X) as paths:
                target.check_length(len(paths))
                yield list(zip(paths, target.column[2], strict=True))
            return
        name = json.loads(self._model.describe())["target"]
        columns = [column for column in self._columns_of(X, keeps_others=True) if column[0] != name]
        target.check_length(rows_of(columns))
        yield [*columns, target.named(name)]

    def _request(
        self,
        coverage: float | None = None,
        abstain_rate: float | None = None,
        decision: Mapping[str, Any] | None = None,
        explain: bool = False,
        quantiles: Sequence[float] = (),
    ) -> _native.Request:
        """Check and return what is asked of the model. The arguments overrule the estimator's parameters."""
        sets = getattr(self, "sets", "per-class")
        if sets not in ("per-class", "overall"):
            raise ValueError(f"`sets` must be 'per-class' or 'overall', and is {sets!r}")
        policy = (self.coverage, self.abstain_rate, sets == "per-class")
        return _native.Request(policy, coverage, abstain_rate, to_json(decision or {}), explain, list(quantiles))

    def _decided(self, **changes: Any) -> _native.Model:
        """Return the model under the estimator's decision, which `set_params` may have changed since training."""
        check_is_fitted(self)
        decision = {name: getattr(self, name, None) for name in DECISION} | changes
        # The library refuses a rate beside a setting that takes its place.
        self._request(abstain_rate=self.abstain_rate, decision=decision)
        return self._model.deciding(to_json(decision))

    def _predict(self, X: Any, model: _native.Model, request: _native.Request) -> dict[str, Any]:
        if self._inputs.takes_photos:
            with photo_files(X) as paths:
                columns = model.predict_photos(paths, request)
            columns[0] = ("path", "text", given_paths(X))
        else:
            columns, cut_texts = model.predict_table(self._columns_of(X), request)
            if cut_texts:
                warn(f"the encoder reads only the beginning of a long text, which cut {cut_texts} short")
        # The prediction of a model of tags stays text, in which their names are joined.
        as_text = ["prediction"] if self._tag_form else []
        return {column[0]: values_of(column, str if column[0] in as_text else self._label_of) for column in columns}

    def _predict_every_input(self, X: Any, coverage: float | None = None) -> dict[str, Any]:
        columns = self._predict(X, self._decided(), self._request(coverage))
        for position, (prediction, reason) in enumerate(zip(columns["prediction"], columns["reason"], strict=True)):
            if prediction is None:
                raise ValueError(
                    f"the photo at position {position} is {reason}; predict_frame abstains on such a photo"
                )
        return columns

    def _warn_of_shortfalls(self, model: _native.Model, request: _native.Request) -> None:
        for shortfall in model.shortfalls(request):
            warn(shortfall)

    def predict_frame(
        self,
        X: Any,
        *,
        explain: bool = False,
        coverage: float | None = None,
        abstain_rate: float | None = None,
        max_error: float | None = None,
        tolerance: float | None = None,
        cost: Mapping[Any, float | Mapping[Any, float]] | None = None,
        abstain_cost: float | None = None,
        min_recall: Mapping[Any, float] | None = None,
        base_rate: Mapping[Any, float] | None = None,
        quantiles: Sequence[float] = (),
    ) -> Any:
        """Return a table with the columns of the command `fseb predict`: the answer, and whether and why to abstain.

        It is a Polars or an Arrow table if X is one, and otherwise a pandas frame. `explain` adds the column `because`,
        and `quantiles` a column for each level of a regression. The other keywords overrule the estimator's parameters
        for this call.
        """
        model = self._decided(**({} if cost is None else {"cost": cost}))
        decision = {"max_error": max_error, "tolerance": tolerance, "cost": cost, "abstain_cost": abstain_cost}
        decision |= {"min_recall": min_recall, "base_rate": base_rate}
        request = self._request(coverage, abstain_rate, decision, explain, quantiles)
        self._warn_of_shortfalls(model, request)
        return frame_like(X, self._predict(X, model, request))

    def monitor(self, X: Any) -> dict[str, Any]:
        """Compare new, unlabelled inputs with those of training. The keys are those of `fseb monitor --json`."""
        model = self._decided()
        if self._inputs.takes_photos:
            with photo_files(X) as paths:
                found = model.monitor_photos(paths, self._request())
        else:
            found = model.monitor_table(self._columns_of(X), self._request())
        return dict(json.loads(found))

    def audit(self) -> Any:
        """Return a pandas frame of the held-out training examples, with those whose labels look most wrong first.

        Its columns are those of `fseb audit`, where `row` counts from 1. Its index is each example's position in the X
        of training, counted from 0, unless a model of photos was loaded from a folder. For a model that the command
        trained with a validation file, the rows are those of that file, in the column `validation_row`.
        """
        model = self._decided()
        suspects = pd.DataFrame(json.loads(model.audit()))
        description = json.loads(model.describe())
        if names := description["classes"]:
            for column in ("label", "prediction"):
                suspects[column] = [self._label_of(names[int(index)]) for index in suspects[column]]
        if description["tags"]:
            tags = pd.DataFrame(suspects.pop("tags").tolist())
            suspects = suspects.assign(label=tags["label"], prediction=tags["prediction"])
            suspects["tag"] = [self._label_of(name) for name in tags["tag"]]
        suspects.index = self._inputs.positions(suspects["example"].tolist())
        row = "validation_row" if description["validation_file"] else "row"
        return suspects.rename(columns={"example": "path" if self._inputs.takes_photos else row})

    def recalibrate(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Return a copy whose calibration is fitted again, on labelled examples that the model has never seen.

        Its `max_error` is then an exact promise, if those are drawn like the inputs to come.
        """
        model, settings = self._decided(), self._settings()
        if sample_weight is not None and self._inputs.takes_photos:
            raise ValueError("`sample_weight` is only for tables and text")
        with self._labelled(X, self._target(y)) as inputs:
            add_weights(sample_weight, inputs, settings)
            model = self._calibrating(settings).recalibrate(model, inputs)
        return copy.copy(self)._adopt(model, self._inputs.with_examples_of(X))

    def compare(self, new: "Estimator", X: Any, y: Any) -> dict[str, Any]:
        """Score this model and a `new` one on the same examples, and list the answers that changed.

        The keys are those of `fseb compare --json`, where a row counts from 1, and `page`, which is HTML.
        """
        old_model, new_model, target = self._decided(), new._decided(), self._target(y)
        with self._labelled(X, target) as for_old, new._labelled(X, target) as for_new:
            text, page = old_model.compare(new_model, [for_old, for_new], new._request())
        found = dict(json.loads(text))
        for warning in found["warnings"]:
            warn(warning)
        return found | {"page": page}

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write a model folder, as `fseb train` does. A model that is there is replaced only with `force`."""
        self._decided().save(folder, self._request(), force)

    def export(
        self,
        out: str | os.PathLike[str],
        *,
        format: str | None = None,
        force: bool = False,
        runtime: str | os.PathLike[str] | None = None,
    ) -> None:
        """Write the model as "onnx", for the "web", or without a format for timm, as `fseb export` does.

        A warning tells of each thing that the export does not do, or holds of the training data.
        """
        for note in self._decided().export(out, format, self._request(), force, runtime):
            warn(note)


def unused_name(name: str, suffix: str, columns: Sequence[Column]) -> str:
    while name.casefold() in (column[0].casefold() for column in columns):
        name += suffix
    return name


def add_weights(sample_weight: Any, columns: list[Column], settings: dict[str, Any]) -> None:
    """Add any weights to a table, and the name of their column to the settings."""
    if sample_weight is None:
        return
    if settings.get("weight") is not None:
        raise ValueError("give either `sample_weight` or the column `weight`")
    weights, rows = np.asarray(sample_weight, dtype=np.float64), rows_of(columns)
    if weights.shape != (rows,):
        raise ValueError(f"`sample_weight` must have a number for each of {rows} rows, and is {weights.shape}")
    settings["weight"] = unused_name("sample_weight", " of the row", columns)
    columns.append((settings["weight"], "number", weights.tobytes()))
