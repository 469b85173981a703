"""From a predictor's scores to probabilities that mean what they say."""

from dataclasses import dataclass

from swarmdx.core.arrays import FloatArray
from swarmdx.model.predictors import softmax


@dataclass(frozen=True, eq=False)
class Calibration:
    slope: float
    offsets: FloatArray
    """(classes,)"""

    def apply(self, scores: FloatArray) -> FloatArray:
        """softmax(slope * scores + offsets)"""
        return softmax(self.slope * scores + self.offsets)
