"""The rules that set one optimizer apart from another."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.stats import kstest

from swarmdx.core.errors import InputError
from swarmdx.optimizers.apso import step_factors
from swarmdx.optimizers.base import Optimizer
from swarmdx.optimizers.catalogue import get_optimizer
from swarmdx.optimizers.cs_bgwo import balance
from swarmdx.optimizers.cuckoo import _normals, mantegna_sigma
from swarmdx.optimizers.de import DE, _choices
from swarmdx.optimizers.firefly import sweep
from swarmdx.optimizers.ga import GA, breed
from swarmdx.optimizers.gwo import pull
from swarmdx.optimizers.pso import PSO
from swarmdx.optimizers.run import Cube, Run
from swarmdx.search.minimize import minimize


def batches(optimizer, budget=300):
    seen = []

    def total(x):
        seen.append(x)
        return x.sum(axis=1)

    minimize(total, [(0, 1)] * 4, optimizer, budget, vectorized=True)
    return seen


def test_check_values():
    assert mantegna_sigma(1.5) == pytest.approx(0.6965745)
    assert [balance(tau) for tau in (0, 0.5, 1)] == pytest.approx([1, 0.87375, -0.01])
    assert pull(*np.array([[0.6], [0.2], [1.5], [2]])) == pytest.approx(-0.9)


@pytest.mark.parametrize(
    ("optimizer", "sizes"),
    [
        ("ga", [18, 18]),
        ("apso", [20, 1, 20, 1]),
        ("woa-apso", [20, 20, 1, 20, 20, 1]),
        ("harmony", [1, 1, 1]),
        (get_optimizer("pso-gwo", hunt_chance=1), [20, 4, 5, 5, 5, 4]),
    ],
)
def test_evaluations_in_an_iteration(optimizer, sizes):
    assert [len(x) for x in batches(optimizer)][: 1 + len(sizes)] == [20, *sizes]


def test_progress_is_the_share_of_iterations_done():
    run, seen = Run(PSO(population=10), Cube(2), budget=50, seed=0), []
    run.complete(lambda x: seen.append(run.progress) or x.sum(axis=2))
    assert seen == [0, 0, 0.25, 0.5, 0.75]


def test_a_particle_moves_no_faster_than_its_limit():
    assert np.abs(np.diff(batches(PSO(v_max=0.05)), axis=0)).max() == pytest.approx(0.05)


def test_worse_particles_step_further():
    costs = np.array([[1, 3, 2, np.inf], [2, 2, 2, np.inf], [np.inf] * 4])
    expected = [[0.5, 1.5, 1, 1.5], [1, 1, 1, 1.5], [1.5] * 4]
    np.testing.assert_array_equal(step_factors(costs)[..., 0], expected)


def test_the_crows_fly_first_in_cs_bgwo():
    pairs = zip(batches("cs-bgwo", 220), batches("csa", 220), strict=True)
    assert [np.array_equal(*pair) for pair in pairs][:5] == [True, True, True, False, False]


def test_de_draws_three_distinct_others_and_always_crosses_one_coordinate():
    choices = _choices(Run(DE(), Cube(3), 100, seed=0), 4)
    for _ in range(40):
        members = np.vstack((next(choices)[0][:, 0], np.arange(4)))
        assert (np.arange(4) == np.sort(members, axis=0).T).all()
    start, trial = batches(DE(cr=0))[:2]
    assert ((start != trial).sum(axis=1) == 1).all()


def test_parents_are_drawn_by_rank_and_a_mutant_always_differs():
    run = Run(GA(), Cube(8), 100, seed=0)
    ranked = np.broadcast_to(np.arange(2.0, 6)[:, None], (1, 4, 8))
    mutants = breed(run, ranked, 20_000, crossover=0)[0]
    assert (mutants < 1).any(axis=1).all()
    weights = np.arange(1, 5) ** -0.5
    shares = np.bincount(mutants.max(axis=1).astype(int))[2:] / 20_000
    np.testing.assert_allclose(shares, weights / weights.sum(), atol=0.01)


def test_a_firefly_visits_each_brighter_one_from_worst_to_best():
    x, costs = np.random.default_rng(0).random((1, 4, 6)), np.array([[2.0, 0, 3, 2]])
    expected = x[0].copy()
    for i, brighter in enumerate([[1], [], [3, 0, 1], [1]]):
        for j in brighter:
            gap = x[0, j] - expected[i]
            expected[i] += 0.8 * np.exp(-2 * np.mean(gap**2)) * gap
    moved = sweep(x, costs, costs.argsort(kind="stable"), 0.0, 0.8, 2.0, 0)
    np.testing.assert_allclose(moved[0], expected)


def test_the_brightest_firefly_takes_one_uniform_step():
    costs = np.zeros((1, 1))
    step = sweep(
        np.zeros((1, 1, 20_000)), costs, costs.argsort(), 0.25, 1.0, 1.0, 2**32 - 9
    ).ravel()
    assert kstest(step, "uniform", (-0.25, 0.5)).pvalue > 0.01
    assert abs(np.corrcoef(step[1:], step[:-1])[0, 1]) < 0.02


def test_an_optimizer_of_the_users_own():
    @dataclass(frozen=True, kw_only=True)
    class Cloud(Optimizer):
        def steps(self, run):
            yield run.start(self.population)
            while True:
                shape = (run.swarms, self.population, run.dimensions)
                yield run.best + run.rng.normal(0, 0.1 * (1 - run.progress), shape)

    result = minimize(lambda x: abs(x - 3).sum(), [(0, 10)] * 2, Cloud(population=5))
    assert result.x == pytest.approx([3, 3], abs=0.05)
    assert result.optimizer == "cloud"


@pytest.mark.parametrize(("optimizer", "message"), [("pos", "'pso'"), (PSO, "instance")])
def test_an_unknown_optimizer_is_named(optimizer, message):
    with pytest.raises(InputError, match=message):
        get_optimizer(optimizer)


def test_the_cuckoos_normal_draws_are_normal():
    draws = _normals(Run(PSO(), Cube(1), 1, seed=0), (3, 7001))
    assert kstest(draws.ravel(), "norm").pvalue > 0.01
