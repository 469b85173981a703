import numpy as np
import pandas as pd
import pytest

import swarmdx

QUICK = {"model": "lda", "budget": 4, "folds": 2, "repeats": 1, "jobs": 1}


@pytest.fixture(scope="module")
def samples():
    values = np.random.default_rng(0).lognormal(4, 1, (30, 2500))
    index = [f"sample {number}" for number in range(30)]
    return pd.DataFrame(values, index).add_prefix("g").assign(y=[0, 1] * 15)


@pytest.fixture(scope="module")
def run(samples):
    return swarmdx.fit(samples, "y", **QUICK)


def test_lda_is_never_fitted_on_all_genes(samples, run):
    assert run.results["comparison"]["all_features"] is None
    assert "The panel" in run.report.html
    with pytest.raises(swarmdx.InputError, match="at most 2,000 columns"):
        swarmdx.fit(samples, "y", optimizer="none", **QUICK)
    methods = swarmdx.compare(samples, "y", optimizer="ga", **QUICK)
    assert {method["name"] for method in methods.results["methods"]} == {"ga", "random"}
    assert methods.report.html


def test_genes_may_be_a_frame_s_index(samples, run):
    by_gene = swarmdx.predict(run.model, samples.drop(columns="y").T)
    assert by_gene["sample"].tolist() == samples.index.tolist()
    np.testing.assert_allclose(by_gene["probability"], run.model.predict_proba(samples)[:, 1])
