"""Six ways to combine classifiers. Every inner split follows the folds that the caller gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier

from swarmdx.core.arrays import Array, FloatArray, Folds
from swarmdx.core.errors import InputError, unknown_name
from swarmdx.learners.export import export
from swarmdx.learners.members import Member
from swarmdx.learners.resampling import Bagging, Boosting
from swarmdx.learners.stacking import Stacking, SuperLearner
from swarmdx.model.committees import Vote

ENSEMBLE_MODES = (
    "boosting",
    "bagging",
    "stacking",
    "super-learner",
    "max-voting",
    "average-voting",
)


def make_ensemble(mode: str, members: Sequence[Any], *, folds: Folds, seed: int = 0) -> Any:
    """An unfitted ensemble, to be fitted on the rows that `folds` divide.

    `members` come best first. Boosting and bagging repeat the best, and the others use them all.
    """
    if mode not in ENSEMBLE_MODES:
        raise unknown_name("ensemble", mode, ENSEMBLE_MODES)
    if not members:
        raise InputError("An ensemble needs at least one member.")
    members = [clone(member) for member in members]
    if mode == "boosting":
        return Boosting(members[0], folds, random_state=seed)
    if mode == "bagging":
        return Bagging(members[0], folds, random_state=seed)
    if mode in ("stacking", "super-learner"):
        return (Stacking if mode == "stacking" else SuperLearner)(members, folds)
    voters = [(f"member{n}", Member(each, folds)) for n, each in enumerate(members)]
    return (MaxVoting if mode == "max-voting" else VotingClassifier)(voters, voting="soft")


class MaxVoting(VotingClassifier):  # type: ignore[misc]
    """Hard voting that gives vote shares as probabilities, and settles ties by soft voting."""

    def predict_proba(self, X: Any) -> FloatArray:
        choices = self._probabilities(X).argmax(axis=2)
        return np.asarray(np.eye(len(self.classes_))[choices].mean(axis=0))

    def predict(self, X: Any) -> Array:
        probabilities = self._probabilities(X)
        votes = np.eye(len(self.classes_))[probabilities.argmax(axis=2)].sum(axis=0)
        # Half a mean probability is less than one vote.
        return np.asarray(self.classes_[(votes + probabilities.mean(axis=0) / 2).argmax(axis=1)])

    def to_predictor(self) -> Vote:
        return Vote(tuple(map(export, self.estimators_)), np.ones(len(self.estimators_)))

    def _probabilities(self, X: Any) -> FloatArray:
        return np.array([member.predict_proba(X) for member in self.estimators_])
