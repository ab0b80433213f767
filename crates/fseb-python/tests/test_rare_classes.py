"""Weights, base rates and the bound on the recall."""

import numpy as np
import pytest

import fseb

pytestmark = pytest.mark.filterwarnings("ignore::fseb.ModelWarning")


def sample(share, seed):
    random = np.random.default_rng(seed)
    y = (random.random(3000) < share).astype(int)
    return (random.normal(size=3000) + 2.5 * y)[:, None], y


def test_weights_set_the_base_rate_that_the_model_is_calibrated_for():
    X, y = sample(0.5, 0)
    model = fseb.Classifier(epochs=10).fit(X, y, sample_weight=np.where(y, 1, 9))
    assert model.predict_proba(sample(0.1, 1)[0])[:, 1].mean() == pytest.approx(0.1, abs=0.02)
    with pytest.raises(ValueError, match="must be a number from 0 on"):
        model.fit(X, y, sample_weight=-y)


def test_a_recall_and_a_new_base_rate_can_be_asked_for_after_training():
    model = fseb.Classifier(epochs=10).fit(*sample(0.05, 0))
    X, y = sample(0.2, 1)
    assert any('base_rate={"1": 0.' in change for change in model.monitor(X)["changes"])
    assert model.predict_frame(X, base_rate={1: 0.2})["p_1"].mean() == pytest.approx(0.2, abs=0.03)
    assert model.predict(X)[y == 1].mean() < 0.7
    # One training in ten may miss the recall by a little. The simulations of fseb-decide test that rate.
    assert model.set_params(min_recall={1: 0.9}).predict(X)[y == 1].mean() > 0.83
