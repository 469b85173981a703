"""The whole search, run again without some rows and judged on those.

A search's own inner predictions are overconfident. A rehearsal's are not, so the panel's size,
the calibration and the threshold rest on them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from swarmdx.core.arrays import FloatArray, Folds, IntArray
from swarmdx.core.metrics import log_losses
from swarmdx.core.seeds import derive_seed
from swarmdx.estimators.panel import PanelSearch
from swarmdx.estimators.recipe import Plan, Recipe
from swarmdx.estimators.sample import Sample
from swarmdx.model.calibration import Calibration
from swarmdx.search.choice import DEFAULT_BUDGET

# The log-loss that a smaller panel may give up and still count as about as good.
_MARGIN = 0.005
# Above zero, so that calibration keeps the patients' order even when it trusts it very little.
_SLOPES = (0.01, 20.0)
# A weak pull towards a slope of 1, without which separable classes would get certainty.
_SLOPE_PRIOR_SD = 2.0


@dataclass(frozen=True)
class Rehearsal:
    y: IntArray
    scores: FloatArray
    """(predictions, classes). With repeats, a row is predicted more than once."""
    n_rows: int
    calibration: Calibration

    @property
    def losses(self) -> FloatArray:
        return log_losses(self.y, self.calibration.apply(self.scores))

    def threshold(self, sensitivity: float | None, specificity: float | None) -> float:
        """The probability at which the one given target is just met."""
        risks = self.calibration.apply(self.scores)[:, 1]
        if sensitivity is not None:
            return float(np.quantile(risks[self.y == 1], 1 - sensitivity, method="lower"))
        highest_cleared = np.quantile(risks[self.y == 0], specificity or 0, method="higher")
        return float(np.nextafter(highest_cleared, 2))


def rehearsal_folds(recipe: Recipe, sample: Sample, seed: int) -> Folds:
    """More where rows are few and searches are cheap."""
    seed, n_rows = derive_seed(seed, "rehearsal"), len(sample.y)
    if not recipe.sizes_by_rehearsal or n_rows > 5_000:
        return sample.folds(3, 1, seed)
    return sample.folds(5, 2 if n_rows < 300 else 1, seed)


def rehearse(
    recipe: Recipe, sample: Sample, plan: Plan, folds: Folds, sizes: Sequence[int | None]
) -> list[Rehearsal]:
    """One rehearsal for each of `sizes`; None is whatever panel the search finds."""
    shared = replace(
        plan, ranked=False, time_limit=plan.time_limit and plan.time_limit / len(folds)
    )
    if not recipe.sizes_by_rehearsal and plan.optimizer != "exhaustive":
        shared = replace(shared, budget=max((plan.budget or DEFAULT_BUDGET) // len(folds), 1))
    scores = []
    for number, (train, test) in enumerate(folds):
        seed = derive_seed(plan.seed, "rehearsal", number)
        found = PanelSearch(recipe, sample.rows(train), replace(shared, seed=seed))
        scores.append([found.scores(size, sample, test) for size in sizes])
    y = sample.y[np.concatenate([test for _, test in folds])]
    by_size = [np.concatenate(parts) for parts in zip(*scores, strict=True)]
    return [
        Rehearsal(y, each, len(sample.y), _calibrate(each, y, len(sample.y))) for each in by_size
    ]


def smallest_as_good(rehearsals: Sequence[Rehearsal], frugal: bool) -> int:
    """The first panel that is near the best, and no worse than the largest by a standard error.

    The burden of proof lies on the smaller panel. With it on the larger one, as in the usual
    one-standard-error rule, small cohorts lose much of their AUC.
    """
    losses = np.array([rehearsal.losses for rehearsal in rehearsals])
    means, margin = losses.mean(axis=1), _MARGIN if frugal else 0.0
    errors = (losses - losses[-1]).std(axis=1) / np.sqrt(rehearsals[0].n_rows)
    as_good = (means + errors <= means[-1] + margin) & (means <= means.min() + margin)
    return int(as_good.argmax()) if as_good.any() else len(rehearsals) - 1


def _calibrate(scores: FloatArray, y: IntArray, n_rows: int) -> Calibration:
    """Maximum likelihood for one slope and each class's offset."""
    targets = np.eye(scores.shape[1])[y]
    means = scores.mean(axis=0)
    centred, pull = scores - means, 1 / (n_rows * _SLOPE_PRIOR_SD**2)

    def loss(numbers: FloatArray) -> tuple[float, FloatArray]:
        probabilities = Calibration(numbers[0], numbers[1:]).apply(centred)
        errors = (probabilities - targets) / len(y)
        away = numbers[0] - 1
        gradient = np.concatenate([[np.vdot(errors, centred) + pull * away], errors.sum(axis=0)])
        return log_losses(y, probabilities).mean() + pull * away**2 / 2, gradient

    start = np.r_[1.0, np.log(targets.mean(axis=0))]
    bounds = [_SLOPES] + [(None, None)] * len(means)
    best = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    return Calibration(float(best[0]), best[1:] - best[0] * means)
