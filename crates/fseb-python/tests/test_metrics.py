"""`fseb.metrics` agrees with scikit-learn, and refuses what it cannot score."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm
from sklearn.metrics import log_loss, roc_auc_score

from fseb import metrics


def test_the_scores_are_those_of_other_libraries():
    random = np.random.default_rng(0)
    logits = random.normal(size=(200, 3))
    labels = (logits + random.normal(size=(200, 3))).argmax(1)
    probabilities = softmax(logits, 1)
    scores = metrics.classification(labels, logits=np.asfortranarray(logits))
    assert scores == pytest.approx(metrics.classification(labels, probabilities))
    assert scores["nll"] == pytest.approx(log_loss(labels, probabilities))
    assert scores["roc_auc"] == pytest.approx(roc_auc_score(labels, probabilities, multi_class="ovr"))
    assert metrics.suspicion(labels, probabilities) == pytest.approx(1 - probabilities[range(200), labels])

    targets, mean, std = logits[:, 0], logits[:, 1], np.exp(logits[:, 2])
    assert metrics.regression(targets, mean, std)["nll"] == pytest.approx(-norm.logpdf(targets, mean, std).mean())
    assert metrics.detection(mean, std)["auroc"] == pytest.approx(roc_auc_score([0] * 200 + [1] * 200, [*mean, *std]))


def test_a_threshold_is_found_only_if_the_bound_can_be_kept():
    uncertainty = np.arange(1000)
    assert 600 < metrics.error_threshold(uncertainty, uncertainty > 600, 0.1) < 667
    assert metrics.error_threshold(uncertainty, uncertainty % 2, 0.1) is None


@pytest.mark.parametrize(
    ("labels", "probabilities", "message"),
    [(["a"], [[1, 0]], "indices"), ([-1], [[1, 0]], "indices"), ([0], [[0.9, 0.9]], "sum"), ([0], [1, 0], "two dim")],
)
def test_bad_predictions_are_refused(labels, probabilities, message):
    with pytest.raises(ValueError, match=message):
        metrics.classification(labels, probabilities)
