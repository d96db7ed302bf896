"""The Adam optimiser (Kingma and Ba, 2015)."""

import numpy as np

from ni1000.golden.train.network import Parameters

MEAN_DECAY = 0.9
SQUARE_DECAY = 0.999
EPSILON = 1e-8


class Adam:
    def __init__(self, parameters: Parameters) -> None:
        self._mean = {name: np.zeros_like(values) for name, values in parameters.items()}
        self._square = {name: np.zeros_like(values) for name, values in parameters.items()}
        self._steps = 0

    def step(self, parameters: Parameters, gradients: Parameters, rates: dict[str, float]) -> None:
        """Move the parameters in place."""
        self._steps += 1
        for name, gradient in gradients.items():
            mean, square = self._mean[name], self._square[name]
            mean += (1 - MEAN_DECAY) * (gradient - mean)
            square += (1 - SQUARE_DECAY) * (gradient**2 - square)
            size = np.sqrt(square / (1 - SQUARE_DECAY**self._steps)) + EPSILON
            parameters[name] -= rates[name] / (1 - MEAN_DECAY**self._steps) * mean / size
