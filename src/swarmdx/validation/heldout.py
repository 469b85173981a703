"""From predictions on held-out rows to measures with intervals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from swarmdx.core import metrics
from swarmdx.core.arrays import Array, BoolArray, FloatArray, IntArray
from swarmdx.validation.intervals import (
    Interval,
    auc_variance,
    corrected_variance,
    delong_variance,
    proportion_variance,
    score_interval,
    wilson_interval,
)
from swarmdx.validation.outer import FoldResult
from swarmdx.validation.significance import Difference, corrected_t_test

MEASURES = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "f1": "F1",
    "mcc": "Matthews correlation",
    "kappa": "Cohen's kappa",
    "jaccard": "Jaccard index",
    "brier": "Brier score",
}
_SIGNED = ("mcc", "kappa")


@dataclass(frozen=True)
class HeldOut:
    """Predictions for rows that the model had not seen: many folds, or a frozen model's one."""

    y: IntArray
    folds: Sequence[FoldResult]
    groups: Array | None = None

    @classmethod
    def frozen(
        cls, y: IntArray, probabilities: FloatArray, predicted: IntArray, groups: Array | None
    ) -> HeldOut:
        """One model's predictions for another cohort."""
        return cls(y, [FoldResult(np.arange(len(y)), probabilities, predicted)], groups)

    def among(self, rows: BoolArray) -> HeldOut:
        """The same predictions, for some of the rows."""
        position = np.cumsum(rows) - 1
        folds = [
            replace(
                fold,
                test=position[fold.test[kept]],
                probabilities=fold.probabilities[kept],
                predicted=fold.predicted[kept],
            )
            for fold in self.folds
            if (kept := rows[fold.test]).any()
        ]
        return HeldOut(self.y[rows], folds, None if self.groups is None else self.groups[rows])

    def against_rest(self, label: int) -> HeldOut:
        """The two-class view in which `label` is the disease."""
        folds = [
            replace(
                fold,
                probabilities=np.column_stack([1 - risk, risk]),
                predicted=(fold.predicted == label).astype(np.intp),
            )
            for fold in self.folds
            for risk in [fold.probabilities[:, label]]
        ]
        return HeldOut((self.y == label).astype(np.intp), folds, self.groups)

    @property
    def n_classes(self) -> int:
        return int(self.folds[0].probabilities.shape[1])

    @cached_property
    def stacked(self) -> tuple[IntArray, FloatArray]:
        """The class and the probabilities of every prediction, all folds end to end."""
        rows = np.concatenate([fold.test for fold in self.folds])
        return self.y[rows], np.concatenate([fold.probabilities for fold in self.folds])

    @property
    def repeats(self) -> int:
        """How many times each row was held out."""
        return max(1, sum(len(fold.test) for fold in self.folds) // len(self.y))

    @cached_property
    def test_to_train(self) -> float:
        held = np.mean([len(fold.test) for fold in self.folds])
        return float(held / (len(self.y) - held)) if held < len(self.y) else 0.0

    @cached_property
    def patients(self) -> int:
        """The count of rows, or of groups where rows are grouped."""
        return self._count(np.ones(len(self.y), dtype=bool))

    @cached_property
    def confusion(self) -> FloatArray:
        """Rows by true and predicted class, as a mean over the repeats."""
        total = np.sum(self._fold_confusions, axis=0)
        return np.asarray(total * len(self.y) / total.sum())

    @cached_property
    def fold_aucs(self) -> FloatArray:
        return np.array([metrics.auc(self.y[fold.test], fold.probabilities) for fold in self.folds])

    @cached_property
    def fold_scores(self) -> dict[str, FloatArray]:
        """Each measure in each fold."""
        counted = [metrics.confusion_metrics(counts) for counts in self._fold_confusions]
        scores = {name: np.array([fold[name] for fold in counted]) for name in counted[0]}
        briers = [
            np.nan if fold.ranks_only else metrics.brier(self.y[fold.test], fold.probabilities)
            for fold in self.folds
        ]
        scores |= {"auc": self.fold_aucs, "brier": np.array(briers)}
        return {name: scores[name] for name in MEASURES}

    def performance(self) -> dict[str, Interval]:
        """All of `MEASURES`.

        The measures of the confusion matrix come from its sum over the folds, because a small
        fold leaves some of them undefined.
        """
        intervals = {"auc": self.auc(), "brier": self._brier()}
        for name, estimate in metrics.confusion_metrics(self.confusion).items():
            variance = proportion_variance(self._denominators[name])
            observed = self._fold_variance(self.fold_scores[name])
            if name in _SIGNED:
                halved = score_interval((estimate + 1) / 2, variance, observed / 4)
                intervals[name] = halved.map(lambda share: 2 * share - 1)
            else:
                intervals[name] = score_interval(estimate, variance, observed)
        return {name: intervals[name] for name in MEASURES}

    def auc(self) -> Interval:
        """The mean over folds; pooling would compare the scores of different models."""
        defined = self.fold_aucs[~np.isnan(self.fold_aucs)]
        if not len(defined):
            return Interval()
        cases = self._class_patients
        if self.n_classes == 2:
            variance = auc_variance(cases[1], cases[0])
        else:
            variance = auc_variance(self._balanced_patients / 2, self._balanced_patients / 2)
        observed = self._fold_variance(self.fold_aucs)
        if len(self.folds) == 1 and self.n_classes == 2:
            y, probabilities = self.stacked
            observed = delong_variance(y == 1, probabilities[:, 1], cases[1], cases[0])
        return score_interval(float(defined.mean()), variance, observed)

    def difference(self, other: HeldOut, measure: str = "auc") -> Difference:
        """This minus `other`, paired on the folds that both share."""
        if measure == "auc":
            gaps = self.fold_aucs - other.fold_aucs
        else:
            gaps = self.fold_scores[measure] - other.fold_scores[measure]
        if measure not in _SIGNED:
            return corrected_t_test(gaps, self.test_to_train, self.patients)
        half = corrected_t_test(gaps / 2, self.test_to_train, self.patients)
        return Difference(2 * half.estimate, 2 * half.low, 2 * half.high, half.p_value)

    def _brier(self) -> Interval:
        if self.folds[0].ranks_only:
            return Interval()
        y, probabilities = self.stacked
        errors = ((probabilities - np.eye(self.n_classes)[y]) ** 2).sum(axis=1) / 2
        estimate = float(errors.mean())
        observed = max(
            self._fold_variance(self.fold_scores["brier"]),
            float(errors.var()) / self.patients,
        )
        # Squared errors vary less than right-or-wrong calls, so only their own spread counts...
        interval = score_interval(estimate, proportion_variance(np.inf), observed)
        # ...but so many patients may still have failed to show a rare, confident mistake.
        unseen = wilson_interval(0, self.patients).high
        return replace(interval, high=max(interval.high, estimate + (1 - estimate) * unseen))

    def _fold_variance(self, scores: FloatArray) -> float:
        """Nadeau and Bengio's variance, plus that between the repeats.

        The model refitted on all rows is one more draw from the same procedure. Repeats differ
        only by which models were drawn, so they show how far it may stray from the mean.
        """
        repeats = [part[~np.isnan(part)] for part in np.array_split(scores, self.repeats)]
        means = np.array([part.mean() for part in repeats if len(part)])
        between = float(means.var(ddof=1)) if len(means) > 1 else 0.0
        return corrected_variance(scores, self.test_to_train) + between

    def _count(self, rows: BoolArray) -> int:
        return int(rows.sum()) if self.groups is None else len(np.unique(self.groups[rows]))

    @cached_property
    def _fold_confusions(self) -> list[IntArray]:
        return [metrics.confusion(self.y[f.test], f.predicted, self.n_classes) for f in self.folds]

    @cached_property
    def _class_patients(self) -> list[int]:
        return [self._count(self.y == label) for label in range(self.n_classes)]

    @cached_property
    def _balanced_patients(self) -> float:
        """How many patients, in equal classes, would be as informative as these."""
        return min(self.patients, _count_behind_mean(np.array(self._class_patients)))

    @cached_property
    def _denominators(self) -> dict[str, float]:
        """The count of patients that each measure of the confusion matrix rests on."""
        rows = np.maximum(self.confusion.sum(axis=1, keepdims=True), 1)
        counts = self.confusion / rows * np.array(self._class_patients)[:, None]
        actual, called, total = counts.sum(axis=1), counts.sum(axis=0), counts.sum()
        either = actual + called - np.diag(counts)
        by_class = {
            "sensitivity": actual,
            "specificity": total - actual,
            "ppv": called,
            "npv": total - called,
            "f1": either,
            "jaccard": either,
        }
        return (
            {"accuracy": self.patients}
            | dict.fromkeys(("balanced_accuracy", *_SIGNED), self._balanced_patients)
            | {
                name: min(self.patients, n[1] if self.n_classes == 2 else _count_behind_mean(n))
                for name, n in by_class.items()
            }
        )


def _count_behind_mean(counts: Array) -> float:
    """The one count whose proportion varies as much as the mean of proportions of `counts`."""
    present = counts[counts > 0]
    return float(len(present) ** 2 / (1 / present).sum()) if len(present) else 0.0
