"""Each optimizer's own time per evaluation, beside NiaPy's and mealpy's.

All minimise the sum of squares around an off-centre point of the unit cube, one Python call per
point, with 20 members and their default settings. The overhead is the best of several runs' time
per evaluation, less that of the function alone. A peer without the same method is left blank.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial

import mealpy
import numpy as np
from niapy.algorithms import basic
from niapy.problems import Problem
from niapy.task import Task

from benchmarks.harness import table
from swarmdx.search.minimize import minimize

POPULATION = 20
BUDGET = 1020
# Dimensions, and the runs to take the best of.
CASES = [(30, 9), (3000, 2)]
PEERS = {
    "random": (None, None),
    "ga": (basic.GeneticAlgorithm, mealpy.GA.BaseGA),
    "pso": (basic.ParticleSwarmAlgorithm, mealpy.PSO.OriginalPSO),
    "apso": (None, None),
    "de": (basic.DifferentialEvolution, mealpy.DE.OriginalDE),
    "gwo": (basic.GreyWolfOptimizer, mealpy.GWO.OriginalGWO),
    "egwo": (None, None),
    "agwo": (None, None),
    "csa": (None, None),
    "cs-bgwo": (None, None),
    "woa": (None, mealpy.WOA.OriginalWOA),
    "iwoa": (None, None),
    "woa-apso": (None, None),
    "pso-gwo": (None, None),
    "ga-pso": (None, None),
    "harmony": (basic.HarmonySearch, mealpy.HS.OriginalHS),
    "firefly": (basic.FireflyAlgorithm, mealpy.FFA.OriginalFFA),
    "cuckoo": (basic.CuckooSearch, mealpy.CSA.OriginalCSA),
}


class Bowl(Problem):
    """The function, which counts its calls because the peers may overrun a budget."""

    def __init__(self, dimensions: int) -> None:
        super().__init__(dimensions, 0.0, 1.0)
        self.optimum = np.linspace(0.2, 0.8, dimensions)
        self.calls = 0

    def _evaluate(self, x: np.ndarray) -> float:
        self.calls += 1
        gap = x - self.optimum
        return gap.dot(gap)


def alone(bowl: Bowl) -> Callable[[], object]:
    points = [np.full(bowl.dimension, 0.5)] * BUDGET
    return lambda: list(map(bowl._evaluate, points))


def ours(name: str, bowl: Bowl) -> Callable[[], object]:
    bounds = np.column_stack((bowl.lower, bowl.upper))
    return partial(minimize, bowl._evaluate, bounds, name, BUDGET)


def by_niapy(kind: type, budget: int, bowl: Bowl) -> Callable[[], object]:
    algorithm = kind(population_size=POPULATION, seed=0)
    return partial(algorithm.run, Task(bowl, max_evals=budget))


def by_mealpy(kind: type, budget: int, bowl: Bowl) -> Callable[[], object]:
    bounds = mealpy.FloatVar(lb=bowl.lower, ub=bowl.upper)
    problem = mealpy.Problem(bounds, "min", obj_func=bowl._evaluate, log_to=None)
    model = kind(epoch=budget // POPULATION - 1, pop_size=POPULATION)
    return partial(model.solve, problem, seed=0)


def microseconds_each(prepare: Callable, dimensions: int, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        bowl = Bowl(dimensions)
        work = prepare(bowl)
        bowl.calls = 0
        start = time.process_time()
        work()
        times.append(1e6 * (time.process_time() - start) / bowl.calls)
    return min(times)


def compare(name: str, dimensions: int, repeats: int) -> list[str]:
    function = microseconds_each(alone, dimensions, repeats)
    own = microseconds_each(partial(ours, name), dimensions, repeats) - function
    # Some peers loop over coordinates in Python, and would take minutes at full length.
    budget = BUDGET if dimensions < 100 else 5 * POPULATION
    peers = [
        kind and microseconds_each(partial(runner, kind, budget), dimensions, repeats) - function
        for runner, kind in zip((by_niapy, by_mealpy), PEERS[name], strict=True)
    ]
    ratio = f"{min(filter(None, peers)) / own:.1f}×" if any(peers) else ""
    return [f"{own:.1f}", *(f"{peer:,.0f}" if peer else "" for peer in peers), ratio]


def run() -> str:
    header = ["Optimizer"]
    for dimensions, _ in CASES:
        header += [
            f"{dimensions:,} dimensions: swarmdx, µs",
            "NiaPy",
            "mealpy",
            "Faster peer ÷ ours",
        ]
    with warnings.catch_warnings(action="ignore"):
        rows = [[f"`{n}`", *(cell for case in CASES for cell in compare(n, *case))] for n in PEERS]
    return table(header, rows)
