from dataclasses import replace

import pytest

from swarmdx.core.workers import Workers
from swarmdx.runs.compare import compare_results
from swarmdx.runs.results import validation_results
from tests.report.cohorts import SCRIPT, clinic, fitted, genes


@pytest.fixture(scope="session")
def binary_run():
    return fitted(
        clinic(), repeats=2, subgroups=["SITE", "年龄 age"], prevalence=0.05, max_features=4
    )


@pytest.fixture(scope="session")
def binary(binary_run):
    return binary_run[0]


@pytest.fixture(scope="session")
def several():
    cohort = clinic(classes=("well", "_ill", "<i>other</i>"))
    return fitted(
        cohort,
        model="naive-bayes",
        optimizer="random",
        budget=8,
        require=["site"],
        subgroups=["site"],
    )[0]


@pytest.fixture(scope="session")
def expression():
    return fitted(genes(), max_features=2)[0]


@pytest.fixture(scope="session")
def external(binary_run):
    """Another cohort, which spells a column otherwise and measures it in other units."""
    cohort = clinic(seed=1)
    features = cohort.features.assign(**{SCRIPT: cohort.features[SCRIPT] / 18})
    cohort = replace(cohort, features=features.rename(columns=str.upper))
    return validation_results(binary_run[1].model_, cohort, subgroups=["site"], data_hash="cd" * 32)


@pytest.fixture(scope="session")
def comparison():
    return compare_results(
        clinic(),
        optimizers=["gwo", "random"],
        models=["auto", "naive-bayes"],
        classifier_options={"budget": 8},
        folds=3,
        repeats=1,
        seed=0,
        workers=Workers(),
    )
