"""What the classifier and the regressor share."""

import json
import numbers
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._inputs import Inputs, as_list
from ._messages import Observer, warn
from ._photos import are_photos, given_paths, photo_files, recorded_names
from ._settings import DECISION, to_json
from ._tables import Column, frame_like, values_of

# These parameters are no part of the library's settings of a training.
OWN_PARAMETERS = ("random_state", "coverage", "abstain_rate", "sets", "backend", "verbose")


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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _fit(self, X: Any, target: Column, rows: int, task: Literal["classify", "regress"]) -> Self:
        self._policy()
        settings = {name: value for name, value in self.get_params().items() if name not in OWN_PARAMETERS}
        settings["seed"] = self._seed()
        observer = Observer(self.verbose)
        if are_photos(X):
            if task == "regress":
                raise ValueError("a model of photos predicts classes, so use fseb.Classifier")
            names = recorded_names(X)
            with photo_files(X) as paths:
                check_lengths(len(paths), rows)
                photos = list(zip(paths, names, map(str, target[2]), strict=True))
                model = _native.train_photos(photos, to_json(settings), self.backend, observer)
            return self._adopt(model, Inputs.of_photos(names))

        inputs, columns = Inputs.of_table(X, settings)
        check_lengths(inputs.rows, rows)
        name = target[0]
        while name.casefold() in (column[0].casefold() for column in columns):
            name += " to predict"
        settings["task"] = task
        if task == "classify":
            settings["case_sensitive"] = [*as_list(settings["case_sensitive"]), name]
        columns.append((name, *target[1:]))
        model = _native.train_table(columns, inputs.is_named, name, to_json(settings), self.backend, observer)
        return self._adopt(model, inputs)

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

    def _label_of(self, name: str) -> Any:
        return name

    def _policy(
        self, coverage: float | None = None, abstain_rate: float | None = None, explain: bool = False
    ) -> _native.Policy:
        sets = getattr(self, "sets", "per-class")
        if sets not in ("per-class", "overall"):
            raise ValueError(f"`sets` must be 'per-class' or 'overall', and is {sets!r}")
        coverage = self.coverage if coverage is None else coverage
        abstain_rate = self.abstain_rate if abstain_rate is None else abstain_rate
        return _native.Policy(coverage, abstain_rate, sets == "per-class", explain)

    def _decided(self, **changes: Any) -> _native.Model:
        """Return the model under the estimator's decision, which `set_params` may have changed since training."""
        check_is_fitted(self)
        decision = to_json({name: getattr(self, name, None) for name in DECISION} | changes)
        if self.abstain_rate is not None:
            # The library refuses a rate beside a setting that takes its place.
            self._model.overruled(decision, True)
        return self._model.deciding(decision)

    def _predict(
        self, X: Any, model: _native.Model, policy: _native.Policy, quantiles: Sequence[float] = ()
    ) -> dict[str, Any]:
        if self._inputs.takes_photos:
            with photo_files(X) as paths:
                columns = model.predict_photos(paths, policy)
            columns[0] = ("path", "text", given_paths(X))
        else:
            table = self._inputs.columns_of(X, self._kinds, type(self).__name__)
            columns, cut_texts = model.predict_table(table, policy, quantiles)
            if cut_texts:
                warn(f"the encoder reads only the beginning of a long text, which cut {cut_texts} short")
        return {column[0]: values_of(column, self._label_of) for column in columns}

    def _predict_every_input(self, X: Any, coverage: float | None = None) -> dict[str, Any]:
        columns = self._predict(X, self._decided(), self._policy(coverage))
        for position, (prediction, reason) in enumerate(zip(columns["prediction"], columns["reason"], strict=True)):
            if prediction is None:
                raise ValueError(
                    f"the photo at position {position} is {reason}; predict_frame abstains on such a photo"
                )
        return columns

    def _warn_of_shortfalls(self, model: _native.Model, policy: _native.Policy) -> None:
        for shortfall in model.shortfalls(policy):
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
        quantiles: Sequence[float] = (),
    ) -> Any:
        """Return a table with the columns of the command `fseb predict`: the answer, and whether and why to abstain.

        It is a Polars or an Arrow table if X is one, and otherwise a pandas frame. `explain` adds the column `because`,
        and `quantiles` a column for each level of a regression. The other keywords overrule the estimator's parameters
        for this call.
        """
        decision = to_json({"max_error": max_error, "tolerance": tolerance, "cost": cost, "abstain_cost": abstain_cost})
        model = self._decided(**({} if cost is None else {"cost": cost})).overruled(decision, abstain_rate is not None)
        if len(quantiles) and hasattr(self, "classes_"):
            raise ValueError("`quantiles` is for a Regressor")
        policy = self._policy(coverage, abstain_rate, explain)
        self._warn_of_shortfalls(model, policy)
        return frame_like(X, self._predict(X, model, policy, list(quantiles)))

    def monitor(self, X: Any) -> dict[str, Any]:
        """Compare new, unlabelled inputs with those of training. The keys are those of `fseb monitor --json`."""
        model = self._decided()
        if self._inputs.takes_photos:
            with photo_files(X) as paths:
                found = model.monitor_photos(paths, self._policy())
        else:
            found = model.monitor_table(self._inputs.columns_of(X, self._kinds, type(self).__name__), self._policy())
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
        suspects.index = self._inputs.positions(suspects["example"].tolist())
        row = "validation_row" if description["validation_file"] else "row"
        return suspects.rename(columns={"example": "path" if self._inputs.takes_photos else row})

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write a model folder, as `fseb train` does. A model that is there is replaced only with `force`."""
        self._decided().save(folder, self._policy(), force)


def check_lengths(inputs: int, targets: int) -> None:
    if inputs != targets:
        raise ValueError(f"X has {inputs} examples, and y has {targets}")
    if inputs == 1:
        raise ValueError("X has only one sample, which is too few to train on")
