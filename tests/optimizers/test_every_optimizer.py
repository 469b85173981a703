"""What holds for every optimizer of the catalogue. A new one is tested by being listed there."""

import numpy as np
import pytest

from swarmdx.core.errors import InputError
from swarmdx.optimizers.catalogue import OPTIMIZER_NAMES, get_optimizer, optimizer_name
from swarmdx.optimizers.run import Cube, Run
from swarmdx.search.minimize import minimize

OPTIMUM = np.linspace(0.2, 0.8, 10)
UNIT = [(0, 1)] * 10


# Exhaustive search needs a finite space, and is tested with the driver.
@pytest.fixture(params=[name for name in OPTIMIZER_NAMES if name not in ("auto", "exhaustive")])
def name(request):
    return request.param


def bowl(x):
    return ((x - OPTIMUM) ** 2).sum(axis=-1)


def points_tried(function, *arguments, **options):
    points = []
    result = minimize(lambda x: points.append(x) or function(x), *arguments, **options)
    return np.array(points), result


@pytest.mark.parametrize("budget", [1, 7, 20, 21, 41, 333])
def test_the_budget_is_kept_exactly_and_the_best_point_returned(name, budget):
    points, result = points_tried(bowl, UNIT, name, budget)
    assert len(points) == result.nfev == budget
    np.testing.assert_array_equal(result.curve, np.minimum.accumulate(bowl(points)))
    np.testing.assert_array_equal(result.x, points[bowl(points).argmin()])
    assert (result.fun, result.optimizer) == (result.curve[-1], name)


def test_points_stay_within_the_bounds(name):
    bounds = np.array([(-0.3, 0.1), (2, 2), (-1e6, -5), (0.1, 0.7)])
    points, _ = points_tried(lambda x: -x.sum(), bounds, name, 500)
    assert ((bounds[:, 0] <= points) & (points <= bounds[:, 1])).all()


def test_the_seed_decides_the_run(name):
    first, again, other = (points_tried(bowl, UNIT, name, 200, seed)[0] for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_undefined_costs_lose(name, bad):
    points, result = points_tried(lambda x: bad if x[0] < 0.5 else bowl(x), UNIT, name, 400)
    assert np.isfinite(points).all()
    assert result.x[0] >= 0.5
    assert result.fun == bowl(result.x)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cost", [np.nan, 1.0, -np.inf])
def test_on_a_plain_the_first_point_wins(name, cost):
    points, result = points_tried(lambda x: cost, UNIT, name, 150)
    assert np.isfinite(points).all()
    np.testing.assert_array_equal(result.x, points[0])
    assert result.success == (not np.isnan(cost))


def test_one_dimension(name):
    result = minimize(lambda x: (x[0] - 7) ** 2, [(-5, 10)], name, 500)
    assert result.x == pytest.approx([7], abs=0.3)


def test_the_smallest_population_runs_and_a_smaller_is_refused(name):
    smallest = {"de": 4, "ga": 3}.get(name, 1)
    assert minimize(bowl, UNIT, get_optimizer(name, population=smallest), 80).nfev == 80
    with pytest.raises(InputError, match="population"):
        get_optimizer(name, population=smallest - 1)


def median_of_runs(name):
    return np.median([minimize(bowl, UNIT, name, 2020, s, vectorized=True).fun for s in range(11)])


def test_it_beats_random_search_off_centre(name):
    if name == "random":
        assert 0.1 < median_of_runs(name) < 0.3
        return
    tight = {"apso": 1e-5, "pso": 2e-4, "gwo": 7e-4, "woa-apso": 2e-3, "egwo": 2e-2}
    assert median_of_runs(name) < tight.get(name, median_of_runs("random") / 2)


def test_swarms_side_by_side_each_find_their_own_optimum(name):
    optima = np.random.default_rng(0).uniform(0.1, 0.9, (30, 1, 3))
    run = Run(get_optimizer(name), Cube(3), budget=1000, seed=0, swarms=30)
    lowest = []

    def cost(x):
        costs = ((x - optima) ** 2).sum(axis=2)
        lowest.append(costs.min(axis=1))
        return costs

    run.complete(cost)
    np.testing.assert_array_equal(run.best_cost[:, 0], np.min(lowest, axis=0))
    np.testing.assert_array_equal(run.best_cost, cost(run.best))
    assert np.median(run.best_cost) < 0.006


def test_no_swarm_reads_another(name):
    def first_swarm(other_optimum):
        optima = np.array([0.3, other_optimum])[:, None, None]
        run = Run(get_optimizer(name), Cube(5), budget=300, seed=0, swarms=2)
        run.complete(lambda x: ((x - optima) ** 2).sum(axis=2))
        return run.best[0]

    np.testing.assert_array_equal(first_swarm(0.1), first_swarm(0.9))


def test_the_name_round_trips(name):
    assert optimizer_name(get_optimizer(name)) == name
