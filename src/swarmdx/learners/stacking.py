"""Ensembles that learn from their members' out-of-fold probabilities.

scikit-learn's `StackingClassifier` cannot pass its folds on to a member that needs folds of its
own, as an SVM does for its probabilities.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.optimize import nnls
from sklearn.linear_model import LogisticRegression

from swarmdx.core.arrays import FloatArray, Folds, IntArray
from swarmdx.learners.export import export
from swarmdx.learners.members import fit_member, fold_numbers
from swarmdx.learners.native import Classifier, free_classes
from swarmdx.model.committees import Average, Stack
from swarmdx.model.predictors import Linear, both_sides


class _OutOfFold(Classifier):
    def __init__(self, estimators: Sequence[Any], folds: Folds) -> None:
        self.estimators = estimators
        self.folds = folds

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._training_data(X, y)
        fold_numbers(self.folds, len(y))
        held_out = [
            _probabilities(self._fit_members(X, y, train), X[test]) for train, test in self.folds
        ]
        rows = np.concatenate([test for _, test in self.folds])
        self._combine(np.concatenate(held_out), y[rows])
        self.estimators_ = self._fit_members(X, y, np.arange(len(y)))
        return self

    @abstractmethod
    def _combine(self, probabilities: FloatArray, y: IntArray) -> None:
        """Learn from out-of-fold probabilities (rows, members, classes)."""

    def _fit_members(self, X: FloatArray, y: IntArray, rows: IntArray) -> list[Any]:
        return [fit_member(member, X, y, rows, self.folds) for member in self.estimators]


class Stacking(_OutOfFold):
    """Logistic regression (C = 1) on the members' probabilities (Wolpert 1992)."""

    def predict_proba(self, X: Any) -> FloatArray:
        X = self._new_data(X)
        inputs = free_classes(_probabilities(self.estimators_, X)).reshape(len(X), -1)
        return np.asarray(self.final_estimator_.predict_proba(inputs))

    def to_predictor(self) -> Stack:
        n_classes, final = len(self.classes_), self.final_estimator_
        weights = np.zeros((n_classes, len(self.estimators_), n_classes))
        used = free_classes(weights)
        used[:] = both_sides(final.coef_).reshape(used.shape)
        linear = Linear(weights.reshape(n_classes, -1), both_sides(final.intercept_))
        return Stack(tuple(map(export, self.estimators_)), linear)

    def _combine(self, probabilities: FloatArray, y: IntArray) -> None:
        inputs = free_classes(probabilities).reshape(len(y), -1)
        self.final_estimator_ = LogisticRegression(max_iter=1000).fit(inputs, y)


class SuperLearner(_OutOfFold):
    """A mean of probabilities, weighted by non-negative least squares (van der Laan 2007)."""

    def predict_proba(self, X: Any) -> FloatArray:
        X = self._new_data(X)
        return np.asarray(self.weights_ @ _probabilities(self.estimators_, X))

    def to_predictor(self) -> Average:
        return Average(tuple(map(export, self.estimators_)), self.weights_)

    def _combine(self, probabilities: FloatArray, y: IntArray) -> None:
        design = free_classes(probabilities).swapaxes(1, 2).reshape(-1, len(self.estimators))
        weights = nnls(design, free_classes(np.eye(len(self.classes_))[y]).ravel())[0]
        weights = weights if weights.any() else np.ones(len(weights))
        self.weights_ = weights / weights.sum()


def _probabilities(members: Sequence[Any], X: FloatArray) -> FloatArray:
    return np.stack([member.predict_proba(X) for member in members], axis=1, dtype=float)
