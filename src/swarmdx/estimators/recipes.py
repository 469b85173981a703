"""Which recipe a model's name and options ask for."""

from collections.abc import Sequence
from typing import Any

from swarmdx.core.errors import InputError, unknown_name
from swarmdx.estimators.equation_recipe import EquationRecipe
from swarmdx.estimators.learner_recipe import LearnerRecipe
from swarmdx.estimators.recipe import Recipe
from swarmdx.learners.catalogue import get_learner
from swarmdx.learners.ensembles import ENSEMBLE_MODES


def choose_recipe(
    model: str | Sequence[str], tune: bool, ensemble: str | None, scoring: Any
) -> Recipe:
    names = list(map(str, model)) if isinstance(model, list | tuple) else [str(model)]
    if ensemble is not None and ensemble not in ENSEMBLE_MODES:
        raise unknown_name("ensemble", ensemble, ENSEMBLE_MODES)
    if names == ["auto"]:
        if tune or ensemble or scoring:
            raise InputError(
                "Tuning, ensembles and a choice of scoring apply to a model asked for by name. "
                "Add one, such as `--model forest`."
            )
        return EquationRecipe()
    if len(names) != 1 and not (names and ensemble):
        raise InputError("Give one model, or join several with `--ensemble`, such as stacking.")
    return LearnerRecipe([get_learner(name) for name in names], tune, ensemble, scoring)
