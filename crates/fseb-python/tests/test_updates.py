"""A model's second month."""

import numpy as np
import pytest

import fseb

pytestmark = pytest.mark.filterwarnings("ignore::fseb.ModelWarning")


def blobs(rows, classes, seed, spread=1.0):
    random = np.random.default_rng(seed)
    y = random.integers(0, classes, rows)
    return 4 * np.eye(3)[y] + spread * random.normal(size=(rows, 3)), y


@pytest.fixture(scope="module")
def old():
    return fseb.Classifier(epochs=40).fit(*blobs(300, 2, 0))


@pytest.mark.parametrize("is_saved", [False, True])
def test_an_update_learns_a_new_class_and_is_compared(old, is_saved, tmp_path):
    old.save(tmp_path / "old")
    X, y = (np.concatenate(parts) for parts in zip(blobs(300, 2, 0), blobs(150, 3, 1), strict=True))
    new = fseb.Classifier(epochs=40).fit(X, y, from_model=tmp_path / "old" if is_saved else old)
    assert new.classes_.tolist() == [0, 1, 2] and any("new classes" in note for note in new.summary_["notes"])

    X, y = blobs(600, 3, 2)
    with pytest.warns(fseb.ModelWarning, match="the old model lacks"):
        found = old.compare(new, X, y)
    was_right, is_right = old.predict(X) == y, new.predict(X) == y
    assert found["broken"] == (was_right & ~is_right).sum() < 10
    assert found["mended"] == (~was_right & is_right).sum() > 150
    assert found["new"]["accuracy"] == pytest.approx(is_right.mean()) and "<html" in found["page"]


def test_recalibrating_gives_a_copy_whose_sets_cover_again(old):
    X, y = blobs(3000, 2, 3, spread=3.0)
    before = old.predict_proba(X)
    new = old.recalibrate(*blobs(1000, 2, 4, spread=3.0))

    def coverage(model):
        return np.mean([label in found for label, found in zip(y, model.predict_set(X), strict=True)])

    assert coverage(old) < 0.86 and 0.87 < coverage(new) < 0.94
    np.testing.assert_array_equal(old.predict_proba(X), before)
