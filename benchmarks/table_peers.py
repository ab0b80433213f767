"""The models that `tables.py` sets fseb against: five folds of CatBoost, and a linear model."""

import time
from dataclasses import dataclass

import catboost
import numpy as np
import pandas as pd
from sklearn import compose, impute, linear_model, model_selection, pipeline, preprocessing

COVERAGE = 0.9
FOLDS = 5
# Everything else is at CatBoost's defaults.
SETTINGS = {"early_stopping_rounds": 50, "thread_count": 1, "verbose": False, "allow_writing_files": False}

Figures = dict[str, float]


@dataclass
class Split:
    """The training rows and the test rows of a table."""

    train: pd.DataFrame
    test: pd.DataFrame
    target: str
    classify: bool

    def inputs(self, rows: pd.DataFrame) -> pd.DataFrame:
        inputs = rows.drop(columns=self.target)
        return inputs.assign(**{name: inputs[name].fillna("missing").astype(str) for name in self.categorical()})

    def categorical(self) -> list[str]:
        return list(self.train.drop(columns=self.target).select_dtypes(exclude="number"))

    def loss(self, predicted: np.ndarray) -> float:
        """The test NLL of probabilities for the sorted classes, or the test RMSE of numbers."""
        truths = self.test[self.target].to_numpy()
        if not self.classify:
            return float(np.sqrt(np.mean((predicted - truths) ** 2)))
        is_true = truths[:, None] == np.unique(self.train[self.target])
        return float(-np.log((predicted * is_true).sum(axis=1).clip(1e-6)).mean())


def interval_score(lower: np.ndarray, upper: np.ndarray, truths: np.ndarray) -> float:
    """The width, plus the distance of each miss times 2/(1 - coverage) (Gneiting and Raftery, 2007)."""
    misses = (lower - truths).clip(min=0) + (truths - upper).clip(min=0)
    return float(np.mean(upper - lower + misses * 2 / (1 - COVERAGE)))


def catboost_folds(split: Split, loss: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Returns the out-of-fold predictions, and the mean prediction of the folds for the test rows."""
    inputs, targets = split.inputs(split.train), split.train[split.target]
    splitter = model_selection.StratifiedKFold if split.classify else model_selection.KFold
    kind = catboost.CatBoostClassifier if split.classify else catboost.CatBoostRegressor
    out_of_fold = np.zeros(len(inputs))
    on_test = []
    for trained, held_out in splitter(FOLDS, shuffle=True, random_state=0).split(inputs, targets):
        model = kind(loss_function=loss, cat_features=split.categorical(), **SETTINGS)
        validation = (inputs.iloc[held_out], targets.iloc[held_out])
        model.fit(inputs.iloc[trained], targets.iloc[trained], eval_set=validation)
        if split.classify:
            on_test.append(model.predict_proba(split.inputs(split.test)))
        else:
            on_test.append(model.predict(split.inputs(split.test)))
            out_of_fold[held_out] = model.predict(validation[0])
    return out_of_fold, np.mean(on_test, axis=0)


def catboost_intervals(split: Split) -> Figures:
    """Scores the 5% and 95% quantiles, conformalised on out-of-fold rows (Romano, Patterson and Candès, 2019)."""
    tail = (1 - COVERAGE) / 2
    held_out_lower, lower = catboost_folds(split, f"Quantile:alpha={tail:.3f}")
    held_out_upper, upper = catboost_folds(split, f"Quantile:alpha={1 - tail:.3f}")
    targets, truths = split.train[split.target].to_numpy(), split.test[split.target].to_numpy()
    misses = np.maximum(held_out_lower - targets, targets - held_out_upper)
    margin = np.quantile(misses, COVERAGE * (1 + 1 / len(misses)), method="higher")
    return {"catboost interval score": interval_score(lower - margin, upper + margin, truths)}


def linear(split: Split) -> np.ndarray:
    """Predicts the test rows by logistic or ridge regression."""
    numbers = pipeline.make_pipeline(impute.SimpleImputer(add_indicator=True), preprocessing.StandardScaler())
    categories = (preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False), split.categorical())
    last = linear_model.LogisticRegression(max_iter=1000) if split.classify else linear_model.RidgeCV()
    model = pipeline.make_pipeline(compose.make_column_transformer(categories, remainder=numbers), last)
    model.fit(split.inputs(split.train), split.train[split.target])
    return np.asarray((model.predict_proba if split.classify else model.predict)(split.inputs(split.test)))


def peer_figures(split: Split) -> Figures:
    """The time is that of the five models which predict the target, without those of the quantiles."""
    start = time.process_time()
    _, predicted = catboost_folds(split)
    figures = {"catboost seconds": time.process_time() - start, "catboost loss": split.loss(predicted)}
    figures["linear loss"] = split.loss(linear(split))
    return figures if split.classify else figures | catboost_intervals(split)
