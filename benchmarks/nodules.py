"""`extract` and `fit` on lidc_nodules, by patient, with at most 8 features, beside volume alone.

All settings are the defaults. Other seeds give other folds, and show how much that matters.
"""

import tempfile
from pathlib import Path

import swarmdx
from benchmarks.ct_manifests import lidc_manifest
from benchmarks.harness import table

OTHER_SEEDS = range(1, 6)


def _interval(auc) -> str:
    return "{estimate:.3f} ({low:.3f} to {high:.3f})".format(**auc)


def _row(name: str, masks: bool):
    with tempfile.TemporaryDirectory() as folder:
        features = swarmdx.extract(lidc_manifest(Path(folder), masks=masks)).table

    def fit(**options):
        return swarmdx.fit(features, "label", group="patient", **options).results

    results = fit(max_features=8)
    others = [
        fit(max_features=8, seed=seed)["performance"]["auc"]["estimate"] for seed in OTHER_SEEDS
    ]
    volume = fit(max_features=1, require="ct_morph_volume")["performance"]["auc"]
    return [
        name,
        _interval(results["performance"]["auc"]),
        f"{min(others):.3f} to {max(others):.3f}",
        _interval(volume),
    ]


def run() -> str:
    header = ["Outlines", "Held-out AUC (95% interval)", "Five other seeds", "Volume alone"]
    return table(header, [_row("The radiologists'", True), _row("swarmdx's own", False)])
