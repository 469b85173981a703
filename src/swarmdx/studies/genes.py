"""The islet study's steps on gene expression: preparation, the selection's cost, and statistics."""

import numpy as np
import pandas as pd
from scipy import stats

from swarmdx.core.arrays import BoolArray, FloatArray
from swarmdx.core.errors import InputError
from swarmdx.search.spaces import Masks, Params
from swarmdx.studies.preparation import Preparation

MOST_GENES, FEWEST_GENES = 22_960, 80
# No logarithm of an intensity or a count comes near this.
_HIGHEST_LOGARITHM = 50


def brightest_genes(features: pd.DataFrame) -> Preparation:
    """The brightest genes that every sample has, logged, and standardised within each sample."""
    values = features.to_numpy(dtype=float)
    means = values.mean(axis=0)
    measured = np.flatnonzero(~np.isnan(means))
    if len(measured) < FEWEST_GENES:
        raise InputError(
            f"This study needs {FEWEST_GENES} genes or more that are measured in every sample, "
            f"and there are {len(measured)}. Give an expression matrix, without samples that are "
            "mostly empty."
        )
    kept = np.sort(measured[np.argsort(-means[measured], kind="stable")[:MOST_GENES]])
    is_logged = np.quantile(means[kept], 0.99) < _HIGHEST_LOGARITHM

    def apply(frame: pd.DataFrame) -> FloatArray:
        genes = frame.to_numpy(dtype=float)[:, kept]
        genes = np.where(np.isnan(genes), means[kept], genes)
        genes = genes if is_logged else np.log10(np.maximum(genes, 1))
        genes -= genes.mean(axis=1, keepdims=True)
        return np.asarray(genes / np.maximum(genes.std(axis=1, keepdims=True), 1e-12))

    return Preparation(apply, np.arange(len(kept)))


class RidgeError:
    """The leave-one-out MSE of ridge regression onto `targets`, from z-scored `columns`."""

    def __init__(self, columns: FloatArray, targets: FloatArray) -> None:
        self._features = np.ascontiguousarray(columns.T)
        self._targets = targets - targets.mean()

    def __call__(self, masks: Masks, params: Params = None) -> FloatArray:
        assert masks is not None
        return np.array([self._error(self._features[mask]) for mask in masks])

    def _error(self, chosen: FloatArray) -> float:
        inverse = np.linalg.inv(chosen.T @ chosen / len(chosen) + 1 + np.eye(chosen.shape[1]))
        return float(np.mean((inverse @ self._targets / inverse.diagonal()) ** 2))


def class_statistics(samples: FloatArray) -> dict[str, float]:
    """Moments of all of one class's values, and the mean correlation between its samples."""
    return {
        "Mean": samples.mean(),
        "Variance": samples.var(),
        "Skewness": stats.skew(samples, axis=None),
        "Kurtosis": stats.kurtosis(samples, axis=None),
        "PCC": np.asarray(np.corrcoef(samples))[np.triu_indices(len(samples), 1)].mean(),
    }


def canonical_correlation(first: FloatArray, second: FloatArray) -> float:
    """The mean one between two classes, with features as observations and samples as variables."""
    one, other = (np.linalg.qr(each.T - each.mean(axis=1))[0] for each in (first, second))
    return float(np.linalg.svd(one.T @ other, compute_uv=False).mean())


def selection_p_value(samples: FloatArray, mask: BoolArray) -> float:
    """Welch's test of one class's feature means, selected against not. NaN for a lone feature."""
    means = samples.mean(axis=0)
    if mask.sum() < 2:
        return np.nan
    return float(stats.ttest_ind(means[mask], means[~mask], equal_var=False).pvalue)
