import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks.copies import copied_symptoms, estimates, three_signs, twelve_symptoms
from swarmdx.core.copies import group_copies, row_patterns


@pytest.mark.parametrize("form", [np.asarray, csr_array, pd.DataFrame])
def test_patterns_agree_with_numpy(form):
    X = np.random.default_rng(0).integers(0, 2, (300, 150)).astype(float)
    X[:, 3:145] = 1
    expected = pd.factorize(np.unique(X, axis=0, return_inverse=True)[1].ravel())[0]
    np.testing.assert_array_equal(row_patterns(form(X)), expected)


def test_missing_values_and_signed_zeros_match():
    frame = pd.DataFrame({"x": [0.0, -0.0, np.nan, -np.nan, 0], "t": ["a", "a", None, None, "b"]})
    assert row_patterns(frame).tolist() == [0, 0, 1, 1, 2]


def test_three_yes_no_columns_are_split_freely():
    assert group_copies(*three_signs(np.random.default_rng(0), 300), None, 5) is None


def test_a_common_pattern_of_symptoms_is_split_and_rare_ones_stay_together():
    X, y = twelve_symptoms(np.random.default_rng(0), 400)
    groups = group_copies(X, y, None, 5)
    assert (X.sum(axis=1) == 0).mean() > 0.15
    assert 1 < np.bincount(groups).max() < 5


@pytest.mark.parametrize("n_patients", [16, 60])
def test_oversampled_measurements_stay_together(n_patients):
    rows = np.arange(n_patients).repeat(20)
    X = np.random.default_rng(0).normal(size=(n_patients, 4))[rows]
    np.testing.assert_array_equal(group_copies(X, rows % 2, None, 5), rows)


@pytest.mark.parametrize("draw", [twelve_symptoms, copied_symptoms])
@pytest.mark.parametrize("model", [LogisticRegression(), RandomForestClassifier(8, random_state=0)])
def test_the_estimate_is_near_the_truth(draw, model):
    rng = np.random.default_rng(0)
    runs = [estimates(model, *draw(rng, 600), seed, draw(rng, 2000)) for seed in range(4)]
    truth, *_, estimate = np.mean(runs, axis=0)
    assert estimate == pytest.approx(truth, abs=0.04)
