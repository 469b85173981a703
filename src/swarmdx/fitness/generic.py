"""Cross-validation of any estimator, by fitting it."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing, get_tags

from swarmdx.core.arrays import FloatArray, Folds, IntArray
from swarmdx.core.errors import InputError


class GenericPath:
    """Scores one candidate at a time, as `cross_val_score` would."""

    def __init__(self, estimator: Any, X: Any, y: Any, folds: Folds, scoring: Any, seed: int):
        if isinstance(scoring, list | tuple | set | dict):
            raise InputError("A search follows one score. Pass one name or scorer as `scoring`.")
        try:
            self._scorer = check_scoring(estimator, scoring)
        except (TypeError, ValueError) as error:
            raise InputError(str(error)) from error
        self._estimator, self._X, self._y, self._folds, self._seed = estimator, X, y, folds, seed
        self.errors: dict[str, None] = {}  # Ordered, distinct, and safe to add to from threads.

    def score(self, columns: IntArray | None, params: dict[str, Any]) -> FloatArray:
        """The score in each fold; NaN where the fit fails."""
        X = self._X if columns is None else _take(self._X, columns, axis=1)
        scores = np.full(len(self._folds), np.nan)
        template = None
        for fold, (train, test) in enumerate(self._folds):
            try:
                if template is None:
                    template = configure(self._estimator, params, self._seed)
                scores[fold] = self._score_fold(clone(template), X, train, test)
            except Exception as error:  # An estimator may raise anything.
                self.errors[f"{type(error).__name__}: {error}"] = None
        return scores

    def _score_fold(self, estimator: Any, X: Any, train: IntArray, test: IntArray) -> float:
        if get_tags(estimator).input_tags.pairwise:
            X = _take(X, train, axis=1)
        estimator.fit(_take(X, train), _take(self._y, train))
        return float(self._scorer(estimator, _take(X, test), _take(self._y, test)))


def configure(estimator: Any, params: dict[str, Any], seed: int) -> Any:
    """A clone of `estimator` with `params` set, and with every unset `random_state` seeded."""
    configured = clone(estimator).set_params(**clone(params, safe=False))
    seeds = {
        name: seed
        for name, value in configured.get_params().items()
        if value is None and name.rpartition("__")[2] == "random_state"
    }
    return configured.set_params(**seeds)


def as_indexable(X: Any) -> Any:
    """Frames stay frames, as a pipeline may name their columns."""
    if sparse.issparse(X):
        return X.tocsr()
    return X if hasattr(X, "columns") else np.asarray(X)


def _take(data: Any, positions: IntArray, axis: int = 0) -> Any:
    if isinstance(data, np.ndarray):
        return data[:, positions] if axis else data[positions]
    return None if data is None else _safe_indexing(data, positions, axis=axis)
