"""What the catalogue knows about a learner."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from swarmdx.model.predictors import Predictor


@dataclass(frozen=True)
class Learner:
    name: str
    title: str
    build: Callable[[int], Any]
    """From a seed, an unfitted scikit-learn classifier for z-scored input."""
    space: Mapping[str, Any]
    """Settings to tune, as lists and SciPy distributions."""
    export: Callable[[Any], Predictor]
    """From the fitted classifier, the plain numbers that predict as it does."""
    stores_rows: bool = False
    """Whether the saved model is made of training rows."""
    in_threads: bool = False
    """Whether its search is compiled and its fits are short, so that threads beat processes."""
    most_columns: int | None = None
    """For a learner that would take hours and gigabytes on all the genes of an array."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle by name, so that `build` can be a lambda and still reach a worker."""
        from swarmdx.learners.catalogue import get_learner

        return get_learner, (self.name,)
