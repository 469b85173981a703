"""How well held-out rows were predicted. `fit` and `validate` share all of it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from swarmdx.runs.sections.subgroups import subgroup_performance
from swarmdx.validation import curves
from swarmdx.validation.calibration import calibration_line, risk_bands
from swarmdx.validation.heldout import HeldOut
from swarmdx.validation.prevalence import check_prevalence, predictive_values


def describe_performance(
    held_out: HeldOut,
    classes: Sequence[str],
    subgroups: Sequence[pd.Series],
    prevalence: float | None,
) -> dict[str, Any]:
    performance = held_out.performance()
    restated = None
    if prevalence is not None:
        check_prevalence(prevalence, len(classes))
        ppv, npv = predictive_values(
            performance["sensitivity"], performance["specificity"], prevalence
        )
        restated = {"prevalence": prevalence, "ppv": asdict(ppv), "npv": asdict(npv)}
    if len(classes) == 2:
        views = {classes[1]: held_out}
    else:
        views = {name: held_out.against_rest(label) for label, name in enumerate(classes)}
    return {
        "performance": {name: asdict(interval) for name, interval in performance.items()},
        "confusion": held_out.confusion,
        "at_prevalence": restated,
        "by_class": [
            {"class": name} | _against_rest(view)
            for name, view in views.items()
            if 0 < view.y.mean() < 1
        ],
        "subgroups": [subgroup_performance(held_out, column) for column in subgroups],
    }


def _against_rest(view: HeldOut) -> dict[str, Any]:
    performance = view.performance()
    precision, average_precision = curves.precision_recall_curve(view)
    model, treat_all = curves.net_benefit(view)
    slope, intercept = calibration_line(view)
    return {
        "prevalence": view.y.mean(),
        **{m: asdict(performance[m]) for m in ("auc", "sensitivity", "specificity", "ppv", "npv")},
        "average_precision": average_precision,
        "calibration": {
            "slope": asdict(slope),
            "intercept": asdict(intercept),
            "bands": [asdict(band) for band in risk_bands(view)],
        },
        "roc": curves.roc_curve(view).round(4),
        "precision": precision.round(4),
        "net_benefit": {"model": model.round(4), "treat_all": treat_all.round(4)},
    }
