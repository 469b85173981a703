"""Ensembles that refit one learner on reweighted rows.

scikit-learn's `AdaBoostClassifier` refuses learners without sample weights, and hands the others
weights that sum to 1, under which a penalised model or XGBoost learns nothing. Its
`BaggingClassifier` can lose a rare class, and cannot tell a member which rows belong together.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from swarmdx.core.arrays import FloatArray, Folds
from swarmdx.learners.export import export
from swarmdx.learners.members import fit_member
from swarmdx.learners.native import Classifier
from swarmdx.model.committees import Average, Vote


class Boosting(Classifier):
    """AdaBoost by SAMME (Zhu et al. 2009). Probabilities are shares of the weighted vote."""

    def __init__(
        self, estimator: Any, folds: Folds, n_rounds: int = 10, random_state: int = 0
    ) -> None:
        self.estimator = estimator
        self.folds = folds
        self.n_rounds = n_rounds
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._training_data(X, y)
        rng, n_classes = np.random.default_rng(self.random_state), len(self.classes_)
        weights = np.ones(len(y))
        self.estimators_: list[Any] = []
        self.weights_: list[float] = []
        for _ in range(self.n_rounds):
            member = self._new_member(rng)
            if has_fit_parameter(member, "sample_weight"):
                member.fit(X, y, sample_weight=weights)
            else:
                rows = rng.choice(len(y), len(y), p=weights / weights.sum())
                member = fit_member(member, X, y, rows, self.folds, platt=False)
            wrong = member.predict(X) != y
            error = float(np.average(wrong, weights=weights))
            useless = error >= 1 - 1 / n_classes - 1e-12
            if useless and self.estimators_:
                break
            last = useless or error == 0
            odds = np.e if last else (1 - error) / error * (n_classes - 1)
            self.estimators_.append(member)
            self.weights_.append(float(np.log(odds)))
            if last:
                break
            weights = np.where(wrong, weights * odds, weights)
            weights /= weights.mean()
        return self

    def predict_proba(self, X: Any) -> FloatArray:
        X = self._new_data(X)
        votes = np.eye(len(self.classes_))[[member.predict(X) for member in self.estimators_]]
        return np.asarray(np.average(votes, axis=0, weights=self.weights_))

    def to_predictor(self) -> Vote:
        return Vote(tuple(map(export, self.estimators_)), np.array(self.weights_))

    def _new_member(self, rng: np.random.Generator) -> Any:
        member = _reseeded(self.estimator, rng)
        # Without it, an SVC's tied votes go to the first class, and not to the highest score.
        return member.set_params(break_ties=True) if hasattr(member, "break_ties") else member


class Bagging(Classifier):
    """The mean probability over bootstrap samples of full size (Breiman 1996)."""

    def __init__(
        self, estimator: Any, folds: Folds, n_samples: int = 10, random_state: int = 0
    ) -> None:
        self.estimator = estimator
        self.folds = folds
        self.n_samples = n_samples
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._training_data(X, y)
        rng = np.random.default_rng(self.random_state)
        self.estimators_ = [
            fit_member(_reseeded(self.estimator, rng), X, y, rows, self.folds)
            for rows in rng.integers(len(y), size=(self.n_samples, len(y)))
        ]
        return self

    def predict_proba(self, X: Any) -> FloatArray:
        X = self._new_data(X)
        return np.asarray(np.mean([each.predict_proba(X) for each in self.estimators_], axis=0))

    def to_predictor(self) -> Average:
        return Average(tuple(map(export, self.estimators_)), np.ones(len(self.estimators_)))


def _reseeded(estimator: Any, rng: np.random.Generator) -> Any:
    names = [name for name in estimator.get_params() if name.endswith("random_state")]
    return clone(estimator).set_params(**{name: int(rng.integers(2**31)) for name in names})
