"""Ridge logistic regression."""

from typing import Any

from scipy.stats import loguniform
from sklearn.linear_model import LogisticRegression

from swarmdx.learners.learner import Learner
from swarmdx.model.predictors import Linear, both_sides


def export_linear(fitted: Any) -> Linear:
    return Linear(both_sides(fitted.coef_), both_sides(fitted.intercept_))


LEARNER = Learner(
    name="logistic",
    title="Logistic regression",
    build=lambda seed: LogisticRegression(max_iter=1000),
    space={"C": loguniform(1e-3, 1e3)},
    export=export_linear,
    in_threads=True,
)
