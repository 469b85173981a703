"""Two workers against one, through the command and through Python: the best of two runs each.

A command's time includes what one core does alone: importing, reading and drawing the report.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import swarmdx
from benchmarks.commands import command, made_up, made_up_arrays
from benchmarks.ct_manifests import lidc_manifest
from benchmarks.harness import seconds, table


def _commands(folder: Path):
    aim, example = "--target=outcome", "example:breast-cancer"
    middling = made_up(2000, 20)
    yield "`fit`, breast cancer", ("fit", example)
    yield "`fit --model svm`, breast cancer", ("fit", example, "--model=svm")
    yield "`fit`, 50,000 × 40", ("fit", made_up(50_000, 40, classes=3, messy=True), aim)
    yield "`fit --model knn`, 2,000 × 20", ("fit", middling, aim, "--model=knn")
    forest = "--model=forest", "--budget=100"
    yield "`fit --model forest --budget 100`, 300 × 20", ("fit", made_up(300, 20), aim, *forest)
    yield (
        "`compare --model knn`, 2,000 × 20",
        ("compare", middling, aim, "--model=knn", "--repeats=1"),
    )
    yield (
        "`extract`, 994 nodules, no masks",
        ("extract", lidc_manifest(folder, masks=False), "--out=o.csv"),
    )


def _functions():
    small, tall = made_up_arrays(600, 30), made_up_arrays(50_000, 30)
    masks = np.random.default_rng(0).random((2000, 30)) < 0.4
    score = partial(swarmdx.score_subsets, cv=10)
    for name, learner in ("KNN", KNeighborsClassifier()), ("SVM", SVC()):
        yield f"`score_subsets`, {name}, 600 × 30", partial(score, learner, *small, masks)
    yield (
        "`score_subsets`, logistic, 50,000 × 30",
        partial(score, LogisticRegression(), *tall, masks[:50]),
    )
    yield (
        "`score_subsets`, generic path, 600 × 30",
        partial(score, RidgeClassifier(), *small, masks[:200]),
    )
    yield (
        "`SwarmSelector`, SVM, 600 × 30",
        lambda n_jobs: swarmdx.SwarmSelector(SVC(), cv=10, n_jobs=n_jobs).fit(*small),
    )
    forest, space = (
        RandomForestClassifier(),
        {"max_depth": range(2, 20), "max_features": range(1, 10)},
    )
    yield (
        "`SwarmSearchCV`, forest, 600 × 30",
        lambda n_jobs: swarmdx.SwarmSearchCV(forest, space, budget=100, n_jobs=n_jobs).fit(*small),
    )
    yield "`evaluate`, forest, 600 × 30", partial(swarmdx.evaluate, forest, *small, repeats=4)


def run() -> str:
    with tempfile.TemporaryDirectory() as folder:
        times = {
            name: [command(*arguments, f"--jobs={n}", repeats=2).seconds for n in (1, 2)]
            for name, arguments in _commands(Path(folder))
        }
    for name, function in _functions():
        times[name] = [seconds(partial(function, n_jobs=n), repeats=2) for n in (1, 2)]
    rows = [
        [name, f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}×"]
        for name, (one, two) in times.items()
    ]
    return table(["Job", "One worker", "Two", "Ratio"], rows)
