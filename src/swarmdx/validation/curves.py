"""Curves of a two-class `HeldOut`.

Each is read at the same fixed points whatever the cohort, so none has a point for each patient.
"""

import numpy as np

from swarmdx.core.arrays import Array, FloatArray
from swarmdx.validation.heldout import HeldOut

GRID = np.arange(101) / 100
THRESHOLDS = GRID[1:-1]


def roc_curve(held_out: HeldOut) -> FloatArray:
    """Sensitivity at each false-positive rate of `GRID`, as a mean over folds like the AUC."""
    curves = []
    for fold in held_out.folds:
        hits, alarms = _running_counts(held_out.y[fold.test], fold.probabilities[:, 1])
        if hits[-1] and alarms[-1]:
            rates, sensitivities = np.r_[0, alarms] / alarms[-1], np.r_[0, hits] / hits[-1]
            # The nudge reads a vertical step at its top.
            curves.append(np.interp(GRID + 1e-12, rates, sensitivities))
    return np.asarray(np.mean(curves, axis=0))


def precision_recall_curve(held_out: HeldOut) -> tuple[FloatArray, float]:
    """Precision where recall first reaches each value of `GRID`, and the average precision."""
    y, probabilities = held_out.stacked
    hits, alarms = _running_counts(y, probabilities[:, 1])
    precision, recall = hits / (hits + alarms), hits / hits[-1]
    reached = np.searchsorted(recall, np.maximum(GRID, GRID[1]) - 1e-12)
    return precision[reached], float(np.diff(recall, prepend=0) @ precision)


def net_benefit(held_out: HeldOut) -> tuple[FloatArray, FloatArray]:
    """At each of `THRESHOLDS`, the net benefit of the model and of treating everyone.

    Vickers and Elkin (2006): true positives, less false positives weighted by the threshold's odds.
    """
    y, probabilities = held_out.stacked
    hits, alarms = (
        (len(risks) - np.searchsorted(risks, THRESHOLDS)) / len(y)
        for risks in (np.sort(probabilities[y == label, 1]) for label in (1, 0))
    )
    odds = THRESHOLDS / (1 - THRESHOLDS)
    return hits - alarms * odds, y.mean() - (1 - y.mean()) * odds


def _running_counts(y: Array, risks: Array) -> tuple[Array, Array]:
    """True and false positives as the threshold falls through the distinct risks."""
    order = np.argsort(-risks)
    last_of_tie = np.flatnonzero(np.diff(risks[order], append=-np.inf))
    hits = np.cumsum(y[order])[last_of_tie]
    return hits, last_of_tie + 1 - hits
