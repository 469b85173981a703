"""A network of densely connected layers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from swarmdx.core.arrays import FloatArray
from swarmdx.model.predictors import Linear, Predictor, in_blocks, sigmoid
from swarmdx.model.records import require

_ACTIVATIONS: dict[str, Callable[[FloatArray], FloatArray]] = {
    "identity": lambda values: values,
    "logistic": sigmoid,
    "relu": lambda values: np.maximum(values, 0, out=values),
    "tanh": np.tanh,
}


@dataclass(frozen=True, eq=False)
class Network(Predictor):
    kind = "network"
    layers: tuple[Linear, ...]
    activation: str
    """Follows every layer but the last."""

    def scores(self, matrix: FloatArray) -> FloatArray:
        return in_blocks(self._forward, matrix, max(len(layer.weights) for layer in self.layers))

    def check(self, n_inputs: int, n_classes: int) -> None:
        require(self.layers and self.activation in _ACTIVATIONS, "the network is incomplete")
        for layer in self.layers[:-1]:
            layer.check(n_inputs, len(layer.weights))
            n_inputs = len(layer.weights)
        self.layers[-1].check(n_inputs, n_classes)

    def _forward(self, block: FloatArray) -> FloatArray:
        for layer in self.layers[:-1]:
            block = _ACTIVATIONS[self.activation](layer.scores(block))
        return self.layers[-1].scores(block)
