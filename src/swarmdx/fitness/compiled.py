"""Cross-validation of stock scikit-learn classifiers by kernels, where they agree with it."""

import functools
import importlib
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.multiclass import type_of_target

from swarmdx.core.arrays import Array, FloatArray, Folds, IntArray
from swarmdx.fitness.family import Family, Params, one_of
from swarmdx.fitness.scoring import find_scorer
from swarmdx.fitness.task import Declined, Task, make_plan

# By name, so that only the family in use is imported.
_FAMILIES = {
    "DecisionTreeClassifier": "forest.TREE",
    "ExtraTreesClassifier": "forest.EXTRA_TREES",
    "GaussianNB": "bayes.BAYES",
    "GradientBoostingClassifier": "boosting.BOOSTING",
    "KNeighborsClassifier": "knn.KNN",
    "LinearDiscriminantAnalysis": "lda.LDA",
    "LogisticRegression": "logistic.LOGISTIC",
    "RandomForestClassifier": "forest.FOREST",
    "SVC": "svm.SVM",
}


class CompiledPath:
    """Scores one candidate at a time. `prefix` is what a pipeline puts before parameter names."""

    def __init__(self, estimator: Any, prefix: str, task: Task, scoring: str | None) -> None:
        self._arguments = (estimator, prefix, task, scoring)
        self._prefix, self._task = prefix, task
        self._family = _family(type(estimator))
        self._params = estimator.get_params(deep=False)
        scorer = find_scorer(scoring, self._family.output, task.plan)
        if scorer is None or not self._allows(self._params):
            raise Declined
        self._scorer = scorer

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledPath, self._arguments

    def score(self, columns: IntArray | None, overrides: Params) -> FloatArray | None:
        """The score in each fold, or None if this candidate needs the generic path."""
        own = {name.removeprefix(self._prefix): value for name, value in overrides.items()}
        if not all(name.startswith(self._prefix) for name in overrides) or not self._allows(own):
            return None
        task, params = self._task, self._params | own
        n_columns = task.X.shape[1] if columns is None else len(columns)
        if self._family.too_large(task, n_columns, params):
            return None
        try:
            predictions = self._family.predict(task, task.subset(columns), params)
        except Declined:
            return None
        return self._scorer(predictions, task.plan)

    def _allows(self, params: Params) -> bool:
        rules, defaults = self._family.rules, _defaults(self._family.estimator)
        return all(
            name in defaults and (rules.get(name) or one_of(defaults[name]))(value)
            for name, value in params.items()
        )


def compiled_path(
    estimator: Any, X: Any, y: Array | None, folds: Folds, scoring: Any, seed: int
) -> CompiledPath | None:
    """The compiled path, if the estimator, the data, the folds and the scoring all allow it."""
    prefix, scaled = "", False
    if type(estimator) is Pipeline and estimator.steps:
        *before, (name, estimator) = estimator.steps
        prefix, scaled = f"{name}__", bool(before)
        if len(before) > 1 or not all(_standardises(step) for _, step in before):
            return None
    if y is None or not (scoring is None or isinstance(scoring, str)):
        return None
    try:
        _family(type(estimator))
        task = _make_task(X, y, folds, scaled, seed)
        return CompiledPath(estimator, prefix, task, scoring)
    except Declined:
        return None


def _make_task(X: Any, y: Array, folds: Folds, scaled: bool, seed: int) -> Task:
    dtypes = list(X.dtypes) if hasattr(X, "dtypes") else [X.dtype]
    if not all(getattr(dtype, "kind", "O") in "biuf" for dtype in dtypes):
        raise Declined
    try:
        matrix = X if isinstance(X, np.ndarray) else np.asarray(X, dtype=float)
        labelled = y.ndim == 1 and type_of_target(y) in ("binary", "multiclass")
        classes, codes = np.unique(y, return_inverse=True)
    except (TypeError, ValueError) as error:  # A sparse matrix, or missing labels.
        raise Declined from error
    if matrix.ndim != 2 or not labelled or len(classes) < 2:
        raise Declined
    plan = make_plan(codes, folds)
    sizes = plan.counts.sum(axis=1)
    repeats_rows = any(
        len(train) != size or len(np.unique(test)) != len(test)
        for size, (train, test) in zip(sizes, folds, strict=True)
    )
    # Kernels pass over every row in every fold, which is wasteful if few of them train.
    few_train = sizes.mean() < len(y) / 3
    if repeats_rows or few_train or not plan.counts.all() or not np.diff(plan.starts).all():
        raise Declined
    return Task(matrix, classes, plan, scaled, seed)


def _standardises(step: Any) -> bool:
    return type(step) is StandardScaler and step.with_mean is True and step.with_std is True


def _family(estimator: type) -> Family:
    if estimator.__name__ not in _FAMILIES:
        raise Declined
    module, name = _FAMILIES[estimator.__name__].split(".")
    family: Family = getattr(importlib.import_module(f"swarmdx.fitness.kernels.{module}"), name)
    if family.estimator is not estimator:
        raise Declined
    return family


@functools.cache
def _defaults(estimator: type) -> Params:
    return dict(estimator().get_params(deep=False))
