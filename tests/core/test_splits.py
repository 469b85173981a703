import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from swarmdx.core.errors import InputError
from swarmdx.core.splits import feasible_folds, make_folds


@given(st.integers(0, 10**6), st.integers(20, 300), st.integers(2, 4), st.integers(1, 6))
def test_folds_partition_rows_and_keep_groups_whole(seed, n_rows, n_classes, group_size):
    rng = np.random.default_rng(seed)
    y, groups = (
        rng.integers(n_classes, size=n_rows),
        rng.integers(n_rows // group_size, size=n_rows),
    )
    assume(feasible_folds(y, groups, 5) > 1)
    folds = make_folds(y, groups, seed=seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(n_rows))
    for train, test in folds:
        assert len(test)
        assert not set(groups[train]) & set(groups[test])
        assert set(y[train]) == set(y)


def test_classes_are_spread_evenly():
    y = np.repeat([0, 1, 2], [503, 41, 7])
    folds = make_folds(y, repeats=2)
    counts = np.array([np.bincount(y[test]) for _, test in folds])
    assert np.ptp(counts, axis=0).max() <= 1
    assert not np.array_equal(folds[0][1], folds[5][1])


def test_many_groups_stay_balanced():
    rng = np.random.default_rng(0)
    y, groups = rng.random(20_000) < 0.1, rng.integers(12_000, size=20_000)
    counts = np.array([np.bincount(y[test]) for _, test in make_folds(y, groups)])
    assert (np.ptp(counts, axis=0) / counts.mean(axis=0)).max() < 0.03


def test_folds_shrink_to_the_rarest_class():
    assert len(make_folds(np.repeat([0, 1], [30, 3]))) == 3


def test_a_class_of_one_is_refused():
    with pytest.raises(InputError, match="only 1 sample"):
        make_folds(np.repeat([0, 1], [30, 1]))
