"""The optimizers by name. A new one takes a module in this package and a line here."""

from dataclasses import replace
from importlib import import_module
from typing import Any

from swarmdx.core.errors import InputError, unknown_name
from swarmdx.optimizers.base import Optimizer

_CLASSES = {
    "random": "random_search.RandomSearch",
    "exhaustive": "exhaustive.Exhaustive",
    "ga": "ga.GA",
    "pso": "pso.PSO",
    "apso": "apso.APSO",
    "de": "de.DE",
    "gwo": "gwo.GWO",
    "egwo": "egwo.EGWO",
    "agwo": "agwo.AGWO",
    "csa": "csa.CSA",
    "cs-bgwo": "cs_bgwo.CSBGWO",
    "woa": "woa.WOA",
    "iwoa": "iwoa.IWOA",
    "woa-apso": "woa_apso.WOAAPSO",
    "pso-gwo": "pso_gwo.PSOGWO",
    "ga-pso": "ga_pso.GAPSO",
    "harmony": "harmony.Harmony",
    "firefly": "firefly.Firefly",
    "cuckoo": "cuckoo.Cuckoo",
}

# "auto" is not one optimizer: each search resolves it for its own space and budget.
OPTIMIZER_NAMES = ("auto", *_CLASSES)


def get_optimizer(optimizer: str | Optimizer, **settings: Any) -> Optimizer:
    """The optimizer of that name with `settings`, such as `population`; or `optimizer` itself."""
    if isinstance(optimizer, Optimizer):
        return replace(optimizer, **settings) if settings else optimizer
    if not isinstance(optimizer, str):
        raise InputError(
            f"The optimizer must be a name or an instance such as PSO(), not {optimizer!r}."
        )
    if optimizer == "auto":
        raise InputError("'auto' is chosen by each search. Name an optimizer here, such as 'ga'.")
    if optimizer not in _CLASSES:
        raise unknown_name("optimizer", optimizer, OPTIMIZER_NAMES)
    module, name = _CLASSES[optimizer].split(".")
    built: Optimizer = getattr(import_module(f"{__package__}.{module}"), name)(**settings)
    return built


def optimizer_name(optimizer: Optimizer) -> str:
    """The catalogue's name for `optimizer`, or else its class's name in lower case."""
    kind = type(optimizer)
    names = {f"{__package__}.{path}": name for name, path in _CLASSES.items()}
    return names.get(f"{kind.__module__}.{kind.__name__}", kind.__name__.lower())
