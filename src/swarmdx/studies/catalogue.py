"""The studies by name. A new one takes a module in `named` and a line here."""

from importlib import import_module
from typing import Any

from swarmdx.core.errors import unknown_name
from swarmdx.studies.study import Study

# The name, which is also its module in `named`, and its class.
_CLASSES = {
    "cs-bgwo-svm": "CsBgwoSvm",
    "harmony-kmeans-knn": "HarmonyKmeansKnn",
    "pso-gwo-ensembles": "PsoGwoEnsembles",
    "woa-apso-ct": "WoaApsoCt",
    "islet-microarray": "IsletMicroarray",
}
STUDY_NAMES = tuple(_CLASSES)


def get_study(name: str) -> Study[Any]:
    if name not in _CLASSES:
        raise unknown_name("study", name, STUDY_NAMES)
    module = import_module(f"{__package__}.named.{name.replace('-', '_')}")
    study: Study[Any] = getattr(module, _CLASSES[name])()
    return study
