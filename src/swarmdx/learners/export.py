"""From a fitted estimator to the plain numbers that model.json holds."""

from typing import Any

import numpy as np

from swarmdx.core.errors import InputError, list_names
from swarmdx.learners.catalogue import ESTIMATOR_CLASSES, LEARNER_NAMES, get_learner
from swarmdx.model.committees import Average, Platt
from swarmdx.model.predictors import Predictor


def export(fitted: Any) -> Predictor:
    """A predictor that answers as `fitted` does, with its classes in the same order."""
    if hasattr(fitted, "to_predictor"):
        predictor: Predictor = fitted.to_predictor()
        return predictor
    # By the name of the class, so that no other learner's library is imported.
    class_name = type(fitted).__name__
    for name, built in ESTIMATOR_CLASSES.items():
        if built == class_name:
            return get_learner(name).export(fitted)
    if class_name == "VotingClassifier":
        return _export_voting(fitted)
    if class_name == "CalibratedClassifierCV":
        return _export_platt(fitted)
    raise InputError(
        f"A {class_name} cannot be saved as plain numbers. "
        f"Choose from {list_names(LEARNER_NAMES, most=len(LEARNER_NAMES))}."
    )


def cannot_export(fitted: Any, setting: str) -> InputError:
    return InputError(
        f"A {type(fitted).__name__} with this {setting} cannot be saved as plain numbers. "
        f"Leave {setting} at its default."
    )


def _export_voting(fitted: Any) -> Predictor:
    if fitted.weights is not None or fitted.voting != "soft":
        raise InputError("Of voting classifiers, only unweighted soft voting can be saved.")
    members = tuple(map(export, fitted.estimators_))
    return Average(members, np.ones(len(members)))


def _export_platt(fitted: Any) -> Predictor:
    calibrated, *others = fitted.calibrated_classifiers_
    if others or fitted.method != "sigmoid" or type(calibrated.estimator).__name__ != "SVC":
        raise InputError("Of calibrated classifiers, only one SVC with a sigmoid can be saved.")
    slopes, offsets = -np.array([(each.a_, each.b_) for each in calibrated.calibrators]).T
    if len(slopes) == 1:
        # Each class has half of the one margin as its score.
        slopes, offsets = np.repeat(2 * slopes, 2), np.append(-offsets, offsets)
    return Platt(export(calibrated.estimator), slopes, offsets)
