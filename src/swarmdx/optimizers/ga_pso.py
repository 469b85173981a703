"""PSO with GA's breeding. Li, Zhang and Safara (2021) name the pairing; the rule is ours."""

from dataclasses import dataclass

from swarmdx.optimizers.base import Members, Steps
from swarmdx.optimizers.ga import GA, breed
from swarmdx.optimizers.pso import PSO, Particles
from swarmdx.optimizers.run import Run


@dataclass(frozen=True, kw_only=True)
class GAPSO(PSO):
    crossover: float = GA.crossover

    def iterate(self, run: Run, particles: Particles) -> Steps[None]:
        yield from super().iterate(run, particles)
        children = breed(run, particles.own_best.fittest(run).x, self.population, self.crossover)
        costs = yield children
        better = costs < particles.own_best.costs
        particles.own_best.replace(better, children, costs)
        Members(particles.x, particles.costs).replace(better, children, costs)
