"""The estimators work within scikit-learn."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fseb

pytestmark = pytest.mark.filterwarnings("ignore::fseb.ModelWarning")


# A weight of 2 and a repeated row are the same in expectation, but give other folds and batches.
@parametrize_with_checks(
    [fseb.Classifier(epochs=20), fseb.Regressor(epochs=20)],
    expected_failed_checks=lambda _: {"check_sample_weight_equivalence_on_dense_data": "training is stochastic"},
)
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@parametrize_with_checks([fseb.Calibrated(LogisticRegression()), fseb.Calibrated(Ridge())])
def test_those_checks_around_other_estimators(estimator, check):
    check(estimator)


def test_a_pipeline_is_cross_validated():
    X, y = load_iris(return_X_y=True)
    assert cross_val_score(make_pipeline(StandardScaler(), fseb.Classifier(epochs=60)), X, y, cv=3).min() > 0.85


def test_a_grid_search_in_other_processes_finds_the_better_setting():
    X = np.random.default_rng(0).normal(size=(200, 1))
    search = GridSearchCV(fseb.Regressor(epochs=60), {"model": ["linear", "mlp"]}, cv=2, n_jobs=2)
    assert search.fit(X, np.abs(X[:, 0])).best_params_ == {"model": "mlp"}
