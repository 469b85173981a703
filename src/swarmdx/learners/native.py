"""The bases of the classifiers that no library provides."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from swarmdx.core.arrays import Array, FloatArray, IntArray
from swarmdx.core.errors import InputError
from swarmdx.model.predictors import Predictor


class Classifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """scikit-learn's conventions for input, around a fit on class numbers."""

    @abstractmethod
    def predict_proba(self, X: Any) -> FloatArray: ...

    @abstractmethod
    def to_predictor(self) -> Predictor: ...

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def _training_data(self, X: Any, y: Any) -> tuple[FloatArray, IntArray]:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("The outcome has only one class, and a classifier needs two.")
        return X, numbers

    def _new_data(self, X: Any) -> FloatArray:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))


class NativeClassifier(Classifier):
    """Learns a `Predictor`, and so predicts through the same code as the saved model."""

    def fit(self, X: Any, y: Any) -> Self:
        self.predictor_ = self._learn(*self._training_data(X, y))
        return self

    def predict_proba(self, X: Any) -> FloatArray:
        matrix = self._new_data(X)
        return self.predictor_.probabilities(matrix)

    def to_predictor(self) -> Predictor:
        return self.predictor_

    @abstractmethod
    def _learn(self, X: FloatArray, y: IntArray) -> Predictor:
        """`y` holds positions in `classes_`."""


def free_classes(by_class: Array) -> Array:
    """A view without the first of two classes, which adds nothing. Classes are the last axis."""
    return by_class[..., 1:] if by_class.shape[-1] == 2 else by_class
