"""Calibrated models that abstain, for tables, text and photos."""

from importlib.metadata import version

from . import metrics
from ._calibrated import Calibrated
from ._estimators import Classifier, Regressor, load
from ._messages import ModelWarning

__all__ = ["Calibrated", "Classifier", "ModelWarning", "Regressor", "load", "metrics"]
__version__ = version("fseb")
