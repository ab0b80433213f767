"""Calibration around the estimators of scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import fseb

pytestmark = pytest.mark.filterwarnings("ignore::fseb.ModelWarning")


@pytest.fixture(scope="module")
def split():
    """Its columns repeat each other, which makes naive Bayes overconfident."""
    X, y = make_classification(4000, 12, n_informative=2, n_redundant=10, flip_y=0.1, random_state=1)
    return X[:1000], y[:1000], X[1000:], y[1000:]


def test_it_mends_the_probabilities_keeps_its_promises_and_finds_unfamiliar_rows(split):
    X, y, X_new, y_new = split
    model = pickle.loads(pickle.dumps(fseb.Calibrated(GaussianNB()).fit(X, y)))
    assert log_loss(y_new, model.predict_proba(X_new)) < 0.8 * log_loss(y_new, model.estimator_.predict_proba(X_new))
    assert 0.87 < np.mean([label in found for label, found in zip(y_new, model.predict_set(X_new), strict=True)]) < 0.94

    bounded = model.predict_frame(X_new, max_error=0.12)
    answered = ~bounded["abstain"].to_numpy()
    assert answered.mean() > 0.3 and (bounded["prediction"] != y_new)[answered].mean() < 0.12

    # Each value is ordinary, but the columns no longer fit together.
    mixed = np.random.default_rng(0).permuted(X_new, axis=0)
    assert model.predict_frame(mixed)["reason"].str.startswith("unfamiliar").mean() > 0.8
    assert not model.monitor(X_new)["drift"] and model.monitor(mixed)["drift"]


def test_a_regressor_gets_intervals_and_no_probabilities():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 2))
    y = X[:, 0] + random.normal(size=3000)
    model = fseb.Calibrated(LinearRegression()).fit(X[:1000], y[:1000])
    lower, upper = model.predict_interval(X[1000:]).T
    assert 0.87 < np.mean((lower <= y[1000:]) & (y[1000:] <= upper)) < 0.93
    np.testing.assert_allclose(model.predict(X), model.estimator_.predict(X), atol=1e-6)
    assert not hasattr(model, "predict_proba")


def test_a_forest_that_knows_its_customers_by_heart_is_not_trusted_on_new_ones():
    random = np.random.default_rng(0)

    def visits(first):
        customers = np.repeat(np.arange(150), 6)
        traits = random.normal(size=(150, 3)).round(3)[customers]
        X = pd.DataFrame(traits, columns=["a", "b", "c"]).assign(amount=random.normal(size=900) + first)
        return X, (random.random(150) < 0.5)[customers]

    model = fseb.Calibrated(RandomForestClassifier(30, random_state=0), max_error=0.1).fit(*visits(0))
    assert model.predict_frame(visits(0)[0])["abstain"].mean() > 0.9


def test_sparse_inputs_and_an_estimator_without_probabilities(split):
    X, y, X_new, y_new = split
    model = fseb.Calibrated(LinearSVC()).fit(csr_array(X), y)
    best = log_loss(y_new, LogisticRegression().fit(X, y).predict_proba(X_new))
    assert log_loss(y_new, model.predict_proba(csr_array(X_new))) < 1.02 * best
    with pytest.warns(fseb.ModelWarning, match="left out 1000 of"):
        model.recalibrate(csr_array(np.vstack([X, X_new])), np.concatenate([y, y_new]))


def test_weights_reach_the_estimator_and_the_calibration(split):
    X, y = split[:2]
    noise = np.random.default_rng(0).normal(size=X.shape)
    model = fseb.Calibrated(LogisticRegression()).fit(noise, y, sample_weight=np.where(y == 1, 4.0, 1.0))
    assert model.estimator_.predict_proba(noise)[:, 1].mean() == pytest.approx(0.8, abs=0.03)
    assert model.predict_proba(noise)[:, 1].mean() == pytest.approx(0.8, abs=0.03)


def test_an_exception_in_a_fold_reaches_the_caller(split):
    class Failing(GaussianNB):
        def fit(self, X, y):
            if len(X) < 1000:
                raise KeyError("in a fold")
            return super().fit(X, y)

    with pytest.raises(KeyError, match="in a fold"):
        fseb.Calibrated(Failing()).fit(*split[:2])


def test_a_saved_folder_takes_the_estimators_predictions_beside_the_inputs(split, tmp_path):
    X, y, X_new, _ = split
    names = [f"x{index}" for index in range(12)]
    X, X_new = pd.DataFrame(X, columns=names), pd.DataFrame(X_new, columns=names)
    model = fseb.Calibrated(GaussianNB()).fit(X, y)
    model.save(tmp_path / "model")
    given = X_new.assign(**dict(zip(["p_0", "p_1"], model.estimator_.predict_proba(X_new).T, strict=True)))
    np.testing.assert_allclose(
        fseb.load(tmp_path / "model").predict_proba(given), model.predict_proba(X_new), atol=1e-6
    )
