"""scikit-learn's scorers, over the held-out predictions of all folds at once."""

import math
from collections.abc import Callable
from enum import Enum, auto

import numpy as np

from swarmdx.core.arrays import FloatArray
from swarmdx.core.jit import helper, kernel
from swarmdx.fitness.algebra import fill, softmax
from swarmdx.fitness.task import Plan

Scorer = Callable[[FloatArray, Plan], FloatArray]

_EPSILON = float(np.finfo(float).eps)


class Output(Enum):
    """What a kernel predicts for each held-out row and class. The greatest is the class called."""

    PROBABILITIES = auto()
    LOGITS = auto()  # With two classes, the first is 0 and the second is the decision function.
    MARGINS = auto()  # As logits, but they give no probabilities.


def find_scorer(scoring: object, output: Output, plan: Plan) -> Scorer | None:
    """The compiled form of `scoring`, unless there is none or scikit-learn would refuse it."""
    if scoring is None or scoring == "accuracy":
        return lambda predictions, plan: _accuracy(predictions, plan, False)
    if scoring == "balanced_accuracy":
        return lambda predictions, plan: _accuracy(predictions, plan, True)
    n_classes = plan.counts.shape[1]
    labels = np.split(plan.y[plan.held_out], plan.starts[1:-1])
    if not all(np.bincount(fold, minlength=n_classes).all() for fold in labels):
        return None
    if scoring == "roc_auc" and n_classes == 2:
        return _auc
    if scoring not in ("roc_auc_ovr", "neg_log_loss") or output is Output.MARGINS:
        return None
    measure = _auc if scoring == "roc_auc_ovr" else _log_likelihood
    if output is Output.PROBABILITIES:
        return measure
    return lambda logits, plan: measure(to_probabilities(logits), plan)


@kernel("probabilities", brief=True)
def to_probabilities(logits: FloatArray) -> FloatArray:
    """Apply softmax to each row, in place."""
    for line in range(len(logits)):
        softmax(logits[line])
    return logits


@kernel("accuracy", brief=True)
def _accuracy(predictions: FloatArray, plan: Plan, balanced: bool) -> FloatArray:
    n_folds, n_classes = plan.counts.shape
    scores, hits, sizes = np.empty(n_folds), np.empty(n_classes), np.empty(n_classes)
    for fold in range(n_folds):
        fill(hits, 0.0)
        fill(sizes, 0.0)
        for line in range(plan.starts[fold], plan.starts[fold + 1]):
            actual, called = plan.y[plan.held_out[line]], 0
            for k in range(1, n_classes):
                called = k if predictions[line, k] > predictions[line, called] else called
            stratum = actual if balanced else 0
            hits[stratum] += called == actual
            sizes[stratum] += 1
        total, present = 0.0, 0
        for k in range(n_classes):
            if sizes[k]:
                total += hits[k] / sizes[k]
                present += 1
        scores[fold] = total / present
    return scores


@kernel("log-loss", brief=True)
def _log_likelihood(probabilities: FloatArray, plan: Plan) -> FloatArray:
    scores = np.empty(len(plan.trains))
    for fold in range(len(scores)):
        total = 0.0
        for line in range(plan.starts[fold], plan.starts[fold + 1]):
            total += math.log(max(probabilities[line, plan.y[plan.held_out[line]]], _EPSILON))
        scores[fold] = total / (plan.starts[fold + 1] - plan.starts[fold])
    return scores


@kernel("AUC", brief=True)
def _auc(predictions: FloatArray, plan: Plan) -> FloatArray:
    n_folds, n_classes = plan.counts.shape
    first = 1 if n_classes == 2 else 0
    scores = np.empty(n_folds)
    cases, controls = np.empty(len(predictions)), np.empty(len(predictions))
    for fold in range(n_folds):
        total = 0.0
        for k in range(first, n_classes):
            n_cases = n_controls = 0
            for line in range(plan.starts[fold], plan.starts[fold + 1]):
                cases[n_cases] = controls[n_controls] = predictions[line, k]
                is_case = plan.y[plan.held_out[line]] == k
                n_cases += is_case
                n_controls += 1 - is_case
            total += _share_won(cases[:n_cases], controls[:n_controls])
        scores[fold] = total / (n_classes - first)
    return scores


@helper
def _share_won(cases: FloatArray, controls: FloatArray) -> float:
    """The share of pairs in which the case scores higher; ties count half."""
    half_wins = 0
    if len(cases) * len(controls) < 100_000:  # All pairs, vectorised, beat a sort.
        for i in range(len(cases)):
            for j in range(len(controls)):
                half_wins += (cases[i] > controls[j]) + (cases[i] >= controls[j])
    else:
        _sort(cases)
        _sort(controls)
        below = not_above = 0
        for i in range(len(cases)):
            while below < len(controls) and controls[below] < cases[i]:
                below += 1
            while not_above < len(controls) and controls[not_above] <= cases[i]:
                not_above += 1
            half_wins += below + not_above
    return half_wins / (2 * len(cases) * len(controls))


@helper
def _sort(values: FloatArray) -> None:
    """Shell's sort. numba's own takes seconds to compile."""
    gap = len(values)
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for i in range(gap, len(values)):
            value, place = values[i], i
            while place >= gap and values[place - gap] > value:
                values[place] = values[place - gap]
                place -= gap
            values[place] = value
