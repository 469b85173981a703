"""A learner or an ensemble asked for by name: its own cross-validated score steers the search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from swarmdx.core.arrays import FloatArray, Folds, IntArray
from swarmdx.core.errors import InputError
from swarmdx.estimators.recipe import NO_SEARCH, Plan, Proposal, Recipe
from swarmdx.estimators.sample import Sample
from swarmdx.fitness.engine import make_fitness
from swarmdx.learners.catalogue import Learner
from swarmdx.learners.ensembles import make_ensemble
from swarmdx.learners.export import export
from swarmdx.model.predictors import Predictor
from swarmdx.search.driver import SearchResult, search
from swarmdx.search.spaces import JointSpace, Masks, ParameterSpace, Params, Space, SubsetSpace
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

    def propose(self, sample: Sample, plan: Plan) -> Proposal:
        searched = sample.at_most(_SEARCH_ROWS, plan.seed)
        found = _Fits(order=np.arange(sample.n_sources), sample=sample, recipe=self, seed=plan.seed)
        # Half of the time goes to the panel if members are still to be tuned on it.
        tuning_follows = self.ensemble is not None or plan.optimizer == NO_SEARCH
        if tuning_follows and plan.time_limit and plan.optimizer != NO_SEARCH:
            plan = replace(plan, time_limit=plan.time_limit / 2)
        if plan.optimizer != NO_SEARCH:
            found = self._with_panel(found, searched, plan)
        members = [self.learners[0].build(plan.seed).set_params(**found.params)]
        if tuning_follows:
            members = self._members(searched.narrow(np.sort(found.order)), plan)
        if self.tune and not self.ensemble:
            settings = members[0].get_params()
            found = replace(found, params={name: settings[name] for name in self.learners[0].space})
        return replace(found, members=members)

    def _with_panel(self, found: "_Fits", sample: Sample, plan: Plan) -> "_Fits":
        learner = self.learners[0]
        price = _FRUGAL_PRICE if plan.frugal else _TIE_PRICE
        cost = _Cost(learner, replace(sample, y=sample.guide), self.scoring, price, plan.seed)
        subsets = SubsetSpace(sample.n_sources, plan.cap, sample.required, prior=sample.strength)
        joint = self.tune and learner.space
        result = cost.minimise(
            JointSpace(subsets, ParameterSpace(learner.space)) if joint else subsets, plan
        )
        assert result.mask is not None
        params = result.params or {}
        order = np.flatnonzero(result.mask)
        if plan.ranked:
            order = step_forward(
                lambda masks: cost(masks, [params] * len(masks)),
                result.mask,
                sample.required,
                plan.cap,
            ).order
        return replace(
            found,
            order=order,
            optimizer=result.optimizer,
            cost_name=cost.name,
            curve=result.curve,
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
            if learner.space and (self.tune or count > 1):
                cost = _Cost(learner, sample, self.scoring, 0.0, plan.seed)
                ranked = cost.minimise(ParameterSpace(learner.space), tuning).ranked(count)
                settings = [each.params or {} for each in ranked if np.isfinite(each.cost)]
            members += [learner.build(plan.seed).set_params(**params) for params in settings]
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
        return export(clone(self.members[0]).fit(self.sample.narrow(panel).matrix, self.sample.y))

    def own_auc(self, panel: IntArray, folds: Folds) -> float:
        sample, estimator = self.sample.narrow(panel), self.members[0]
        scoring = _default_scoring(estimator, sample.y)
        if "auc" not in scoring:
            return np.nan
        # The search's own folds, because it is on those that the panel looks best.
        sample = sample.at_most(_SEARCH_ROWS, self.seed)
        folds = _inner_folds(sample, self.seed)
        fitness = make_fitness(estimator, sample.matrix, sample.y, folds, scoring=scoring)
        return float(fitness(None).mean())


class _Cost:
    """One minus the mean inner score, plus a price for each feature."""

    def __init__(self, learner: Learner, sample: Sample, scoring: Any, price: float, seed: int):
        estimator = learner.build(seed)
        scoring = scoring or _default_scoring(estimator, sample.y)
        self.name = f"1 − {scoring if isinstance(scoring, str) else 'score'}"
        self._price, self._learner = price, learner.name
        self._fitness = make_fitness(
            estimator,
            sample.matrix,
            sample.y,
            _inner_folds(sample, seed),
            scoring=scoring,
            sources=sample.sources,
            seed=seed,
        )

    def __call__(self, masks: Masks, params: Params) -> FloatArray:
        sizes = 0 if masks is None else masks.sum(axis=1)
        return np.asarray(1 - self._fitness(masks, params).mean(axis=1) + self._price * sizes)

    def minimise(self, space: Space, plan: Plan) -> SearchResult:
        result = search(
            space,
            self,
            optimizer=plan.optimizer,
            budget=plan.budget,
            seed=plan.seed,
            time_limit=plan.time_limit,
            n_jobs=plan.n_jobs,
            threads=self._fitness.compiled,
        )
        if not np.isfinite(result.cost):
            # Workers in other processes keep their errors, so meet one here.
            masks = None if result.mask is None else result.mask[None]
            self._fitness(masks, [result.params or {}])
            cause = next(iter(self._fitness.errors), "its score was undefined")
            raise InputError(f"Every fit of {self._learner!r} failed: {cause}")
        return result


def _inner_folds(sample: Sample, seed: int) -> Folds:
    """With a class too rare to split, all that is left is to score on the training rows."""
    rows = np.arange(len(sample.y))
    return sample.folds(_INNER_FOLDS, 1, seed) or [(rows, rows)]


def _default_scoring(estimator: Any, y: IntArray) -> str:
    if y.max() == 1:
        return "roc_auc"
    return "roc_auc_ovr" if hasattr(estimator, "predict_proba") else "balanced_accuracy"
