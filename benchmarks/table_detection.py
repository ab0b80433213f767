"""Corrupts the test rows of a table, to see how well a model's uncertainty finds them."""

import numpy as np
import pandas as pd
from sklearn import metrics

CORRUPTIONS = {"moved": "Moved by 20 std", "rescaled": "Times 1,000", "shuffled": "Shuffled columns"}


def corrupted(rows: pd.DataFrame, train: pd.DataFrame, columns: list[str], how: str, seed: int) -> pd.DataFrame:
    """The rows that a corruption changes: of one number in each, or of all columns if they are shuffled."""
    random, numbers = np.random.default_rng(seed), list(train[columns].select_dtypes("number"))
    changed = rows.astype(dict.fromkeys(numbers, float))
    if how == "shuffled":
        return changed.assign(**{column: random.permutation(rows[column].to_numpy()) for column in columns})
    chosen, signs = random.integers(len(numbers), size=len(rows)), random.choice([-20, 20], size=len(rows))
    for index, column in enumerate(numbers):
        new = rows[column] + signs * train[column].std() if how == "moved" else rows[column] * 1000
        changed[column] = new.where(chosen == index, rows[column])
    return changed[(changed[numbers].fillna(0) != rows[numbers].fillna(0)).any(axis=1)]


def spread(predictions: pd.DataFrame) -> pd.Series:
    """The standard deviation or the entropy, which the predicting networks give without the detector."""
    p = predictions.filter(regex="^p_").clip(lower=1e-300)
    return predictions.get("std", -(p * np.log(p)).sum(axis=1))


def auroc(ordinary: pd.Series, outside: pd.Series) -> float:
    return float(metrics.roc_auc_score([0] * len(ordinary) + [1] * len(outside), pd.concat([ordinary, outside])))
