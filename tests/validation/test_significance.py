import numpy as np
import pytest
from scipy import stats

from swarmdx.validation import significance

SCORES = np.random.default_rng(0).normal([0.80, 0.82, 0.85, 0.80], 0.03, (15, 4)).round(2)


def test_the_corrected_t_test_is_the_paired_one_with_a_larger_variance():
    plain = stats.ttest_rel(SCORES[:, 2], SCORES[:, 0])
    gaps = SCORES[:, 2] - SCORES[:, 0]
    uncorrected = significance.corrected_t_test(gaps, 0)
    assert uncorrected.p_value == pytest.approx(plain.pvalue)
    assert (uncorrected.low, uncorrected.high) == pytest.approx(tuple(plain.confidence_interval()))
    expected = 2 * stats.t.sf(plain.statistic / np.sqrt(1 + 15 / 4), 14)
    assert significance.corrected_t_test(gaps, 1 / 4).p_value == pytest.approx(expected)


@pytest.mark.parametrize("gap", [0, 0.1])
def test_folds_that_agree_exactly_prove_nothing_on_few_patients(gap):
    difference = significance.corrected_t_test(np.full(15, gap), 1 / 4, patients=13)
    assert difference.low < 0 < difference.high
    assert difference.p_value > 0.05


def test_holm_agrees_with_statsmodels():
    multitest = pytest.importorskip("statsmodels.stats.multitest")
    p_values = [0.04, 0.001, 0.6, 0.012, 0.012, 0.3]
    expected = multitest.multipletests(p_values, method="holm")[1]
    assert significance.holm(p_values) == pytest.approx(expected)


def test_friedman_agrees_with_scipy_despite_ties():
    found = significance.friedman(SCORES)
    assert (found.statistic, found.p_value) == pytest.approx(
        tuple(stats.friedmanchisquare(*SCORES.T))
    )
    assert found.mean_ranks.argmin() == 2
    # 2.569 is Nemenyi's tabulated value for four methods.
    assert found.critical_difference == pytest.approx(2.569 * np.sqrt(4 * 5 / (6 * 15)), rel=1e-3)


def test_identical_methods_do_not_differ_by_any_test():
    same = SCORES[:, 0]
    assert significance.friedman(np.column_stack([same, same])).p_value == 1
    assert significance.wilcoxon(same, same) == 1
    assert significance.mcnemar(same > 0.8, same > 0.8) == 1
    assert significance.corrected_t_test(same - same, 1 / 4).p_value == 1


def test_wilcoxon_agrees_with_scipy():
    first, second = np.random.default_rng(1).random((2, 15))
    assert significance.wilcoxon(first, second) == pytest.approx(
        stats.wilcoxon(first, second).pvalue
    )


def test_mcnemar_agrees_with_statsmodels():
    tables = pytest.importorskip("statsmodels.stats.contingency_tables")
    first, second = np.random.default_rng(0).random((2, 80)) < np.array([[0.85], [0.7]])
    expected = tables.mcnemar(stats.contingency.crosstab(first, second).count).pvalue
    assert significance.mcnemar(first, second) == pytest.approx(expected)
