"""A learner or an ensemble asked for by name: its own cross-validated score steers the search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from swarmdx.core.arrays import BoolArray, FloatArray, Folds, IntArray
from swarmdx.estimators.cross_validated import search_by_fitness
from swarmdx.estimators.recipe import NO_SEARCH, Plan, Proposal, Recipe
from swarmdx.estimators.sample import Sample
from swarmdx.fitness.engine import Fitness, make_fitness
from swarmdx.learners.ensembles import make_ensemble
from swarmdx.learners.export import export
from swarmdx.learners.learner import Learner
from swarmdx.model.predictors import Predictor
from swarmdx.search.driver import SearchResult
from swarmdx.search.spaces import JointSpace, ParameterSpace, Space, SubsetSpace
from swarmdx.search.stepwise import step_forward

_SEARCH_ROWS = 5_000
_INNER_FOLDS = 5
_COMMITTEE = 5
_TUNING_BUDGET = 50
# What one more feature must add to the score: enough to matter, or just enough to break a tie.
_FRUGAL_PRICE, _TIE_PRICE = 2e-3, 1e-6


@dataclass(frozen=True)
class LearnerRecipe(Recipe):
    learners: Sequence[Learner]
    """The first one chooses the panel."""
    tune: bool
    ensemble: str | None
    scoring: Any

    @property
    def name(self) -> str:  # type: ignore[override]
        names = " + ".join(learner.name for learner in self.learners)
        return f"{self.ensemble} of {names}" if self.ensemble else names

    @property
    def in_threads(self) -> bool:  # type: ignore[override]
        return self.learners[0].in_threads and not self.ensemble and self.scoring is None

    def propose(self, sample: Sample, plan: Plan) -> Proposal:
        searched = sample.at_most(_SEARCH_ROWS, plan.seed)
        found = _Fits(order=np.arange(sample.n_sources), sample=sample, recipe=self, seed=plan.seed)
        # Half of the time goes to the panel if members are still to be tuned on it.
        tuning_follows = self.ensemble is not None or plan.optimizer == NO_SEARCH
        if tuning_follows and plan.time_limit and plan.optimizer != NO_SEARCH:
            plan = replace(plan, time_limit=plan.time_limit / 2)
        if plan.optimizer != NO_SEARCH:
            found = self._with_panel(found, searched, plan)
        members = [_build(self.learners[0], sample, plan.seed).set_params(**found.params)]
        if tuning_follows:
            members = self._members(searched.narrow(np.sort(found.order)), plan)
        if self.tune and not self.ensemble:
            settings = members[0].get_params()
            found = replace(found, params={name: settings[name] for name in self.learners[0].space})
        return replace(found, members=members)

    def _with_panel(self, found: "_Fits", sample: Sample, plan: Plan) -> "_Fits":
        learner = self.learners[0]
        estimator = _build(learner, sample, plan.seed)
        scoring = self.scoring or _default_scoring(estimator, sample.guide)
        fitness = _fitness(estimator, replace(sample, y=sample.guide), scoring, plan.seed)
        subsets = SubsetSpace(sample.n_sources, plan.cap, sample.required, prior=sample.strength)
        space = JointSpace(subsets, ParameterSpace(learner.space)) if self.tune else subsets
        result = _search(space, fitness, plan, _FRUGAL_PRICE if plan.frugal else _TIE_PRICE)
        assert result.mask is not None
        params = result.params or {}

        def cost(masks: BoolArray) -> FloatArray:
            return np.asarray(-fitness(masks, [params] * len(masks)).mean(axis=1))

        order = np.flatnonzero(result.mask)
        if plan.ranked:
            order = step_forward(cost, result.mask, sample.required, plan.cap).order
        return replace(
            found,
            order=order,
            optimizer=result.optimizer,
            cost_name=f"1 − {scoring if isinstance(scoring, str) else 'score'}",
            curve=1 + result.curve,
            n_evaluations=result.n_evaluations,
            params=params,
        )

    def _members(self, sample: Sample, plan: Plan) -> list[Any]:
        """Different learners, or the best few settings of one."""
        alone = len(self.learners) == 1
        count = _COMMITTEE if alone and self.ensemble not in (None, "boosting", "bagging") else 1
        tuning = replace(
            plan,
            optimizer="auto" if plan.optimizer in (NO_SEARCH, "exhaustive") else plan.optimizer,
            budget=min(plan.budget or _TUNING_BUDGET, _TUNING_BUDGET),
            time_limit=plan.time_limit and plan.time_limit / len(self.learners),
        )
        members = []
        for learner in self.learners:
            settings: list[dict[str, Any]] = [{}]
            estimator = _build(learner, sample, plan.seed)
            if self.tune or count > 1:
                scoring = self.scoring or _default_scoring(estimator, sample.y)
                fitness = _fitness(estimator, sample, scoring, plan.seed)
                ranked = _search(ParameterSpace(learner.space), fitness, tuning).ranked(count)
                settings = [each.params or {} for each in ranked if np.isfinite(each.cost)]
            members += [clone(estimator).set_params(**params) for params in settings]
        return members


@dataclass(frozen=True, kw_only=True)
class _Fits(Proposal):
    sample: Sample
    recipe: LearnerRecipe
    seed: int
    members: Sequence[Any] = ()

    def fit(self, panel: IntArray) -> Predictor:
        if self.recipe.ensemble is None:
            return self.sketch(panel)
        folds = _inner_folds(self.sample, self.seed)
        members = [clone(member) for member in self.members]
        ensemble = make_ensemble(self.recipe.ensemble, members, folds=folds, seed=self.seed)
        return export(ensemble.fit(self.sample.narrow(panel).matrix, self.sample.y))

    def sketch(self, panel: IntArray) -> Predictor:
        learner, sample = clone(self.members[0]), self.sample.narrow(panel)
        grouping = {"groups": sample.groups} if has_fit_parameter(learner, "groups") else {}
        return export(learner.fit(sample.matrix, sample.y, **grouping))

    def own_auc(self, panel: IntArray, folds: Folds) -> float:
        sample, estimator = self.sample.narrow(panel), self.members[0]
        scoring = _default_scoring(estimator, sample.y)
        if "auc" not in scoring:
            return np.nan
        # The search's own folds, because it is on those that the panel looks best.
        sample = sample.at_most(_SEARCH_ROWS, self.seed)
        return float(_fitness(estimator, sample, scoring, self.seed)(None).mean())


def _build(learner: Learner, sample: Sample, seed: int) -> Any:
    estimator = learner.build(seed)
    if hasattr(estimator, "n_neighbors"):
        # An inner fold of a tiny cohort can hold fewer rows than the default asks for.
        fewest = min(len(train) for train, _ in _inner_folds(sample, seed))
        estimator.n_neighbors = min(estimator.n_neighbors, max(fewest // 2, 1))
    return estimator


def _fitness(estimator: Any, sample: Sample, scoring: Any, seed: int) -> Fitness:
    data = sample.matrix, sample.y, _inner_folds(sample, seed)
    return make_fitness(estimator, *data, scoring=scoring, sources=sample.sources, seed=seed)


def _search(space: Space, fitness: Fitness, plan: Plan, price: float = 0.0) -> SearchResult:
    return search_by_fitness(
        space,
        fitness,
        size_penalty=price,
        optimizer=plan.optimizer,
        budget=plan.budget,
        seed=plan.seed,
        time_limit=plan.time_limit,
        n_jobs=plan.n_jobs,
    ).result


def _inner_folds(sample: Sample, seed: int) -> Folds:
    """With a class too rare to split, all that is left is to score on the training rows."""
    rows = np.arange(len(sample.y))
    return sample.folds(_INNER_FOLDS, 1, seed) or [(rows, rows)]


def _default_scoring(estimator: Any, y: IntArray) -> str:
    if y.max() == 1:
        return "roc_auc"
    return "roc_auc_ovr" if hasattr(estimator, "predict_proba") else "balanced_accuracy"
