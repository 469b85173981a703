"""Every learner by name. A module is imported only when its learner is asked for."""

import importlib

from swarmdx.core.errors import unknown_name
from swarmdx.learners.learner import Learner

# The name, which is also its module in `named`, and the class of the estimator that it builds.
ESTIMATOR_CLASSES = {
    "logistic": "LogisticRegression",
    "lda": "LinearDiscriminantAnalysis",
    "knn": "KNeighborsClassifier",
    "svm": "SVC",
    "linear-svm": "SVC",
    "naive-bayes": "GaussianNB",
    "tree": "DecisionTreeClassifier",
    "forest": "RandomForestClassifier",
    "extra-trees": "ExtraTreesClassifier",
    "gradient-boosting": "GradientBoostingClassifier",
    "lightgbm": "LGBMClassifier",
    "xgboost": "XGBClassifier",
    "mlp": "MLPClassifier",
    "dense": "DenseNetwork",
    "ann": "DenseNetwork",
    "nlr": "NonlinearRegression",
    "linear": "GradientDescentRegression",
    "gmm": "GaussianMixtures",
    "bldc": "BayesianDiscriminant",
    "sdc": "SoftmaxDiscriminant",
    "svm-rbf": "SVC",
}
LEARNER_NAMES = tuple(ESTIMATOR_CLASSES)


def get_learner(name: str) -> Learner:
    if name not in LEARNER_NAMES:
        raise unknown_name("model", name, LEARNER_NAMES)
    module = importlib.import_module(f"swarmdx.learners.named.{name.replace('-', '_')}")
    learner: Learner = module.LEARNER
    return learner
