"""Feature selection as it is written with NiaPy: its optimizer around scikit-learn's scores."""

import numpy as np
from niapy.algorithms.basic import GreyWolfOptimizer
from niapy.problems import Problem
from niapy.task import Task
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from benchmarks.harness import seconds


class _Selection(Problem):
    def __init__(self, n_columns, error):
        super().__init__(dimension=n_columns, lower=0, upper=1)
        self.error = error

    def _evaluate(self, position):
        columns = tuple(np.flatnonzero(position > 0.5))
        return self.error(columns) if columns else 1.0


def niapy_seconds(n_columns, error, evaluations) -> float:
    """The time that 20 grey wolves take to minimise `error(columns)`."""
    task = Task(_Selection(n_columns, error), max_evals=evaluations)
    return seconds(lambda: GreyWolfOptimizer(population_size=20, seed=0).run(task), repeats=1)


def breast_cancer_search_seconds(evaluations) -> float:
    """With an SVM and 10 folds, on the standardised table."""
    X, y = load_breast_cancer(return_X_y=True)
    X = scale(X)
    return niapy_seconds(
        X.shape[1], lambda on: 1 - cross_val_score(SVC(), X[:, on], y, cv=10).mean(), evaluations
    )
