"""Linear discriminant analysis, with Ledoit-Wolf shrinkage so that it bears wide data."""

from scipy.stats import uniform
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from swarmdx.learners.learner import Learner
from swarmdx.learners.named.logistic import export_linear

LEARNER = Learner(
    name="lda",
    title="Linear discriminant analysis",
    build=lambda seed: LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
    space={"shrinkage": uniform(0, 1)},
    export=export_linear,
)
