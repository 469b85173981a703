"""A swarm reduction of a whole microarray, beside one small NiaPy search.

The reductions fit and transform a made-up 77 × 22,960 matrix: 2,870 swarms of 210 evaluations
each. The peer is NiaPy's GWO, scoring 100 subsets of the standardised breast cancer table by
scikit-learn's 10-fold cross-validation of an SVM.
"""

from functools import partial

import numpy as np
from niapy.algorithms.basic import GreyWolfOptimizer
from niapy.problems import Problem
from niapy.task import Task
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from benchmarks.harness import seconds, table
from swarmdx.estimators.reductions import CuckooReduction, FireflyReduction


class Selection(Problem):
    def __init__(self) -> None:
        X, self.y = load_breast_cancer(return_X_y=True)
        self.X = scale(X)
        super().__init__(X.shape[1], 0.0, 1.0)

    def _evaluate(self, x: np.ndarray) -> float:
        mask = x > 0.5
        return (
            1 - cross_val_score(SVC(), self.X[:, mask], self.y, cv=10).mean() if mask.any() else 1
        )


def run() -> str:
    genes = np.random.default_rng(0).normal(size=(77, 22_960))
    task = Task(Selection(), max_evals=100)
    peer = seconds(partial(GreyWolfOptimizer(population_size=20, seed=0).run, task), repeats=1)
    rows = [["NiaPy, 100 SVM evaluations", f"{peer:.2f}", ""]]
    for kind in (FireflyReduction, CuckooReduction):
        own = seconds(partial(kind().fit_transform, genes))
        rows.append([f"`{kind.__name__}`, 77 × 22,960", f"{own:.2f}", f"{peer / own:.0f}×"])
    return table(["Job", "Seconds", "NiaPy ÷ ours"], rows)
