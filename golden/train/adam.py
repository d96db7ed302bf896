"""The Adam optimiser (Kingma and Ba, 2015)."""

import numpy as np

from ni1000.golden.train.kernels import compiled
from ni1000.golden.train.network import Parameters
from ni1000.spec.formats import Floats

MEAN_DECAY = 0.9
SQUARE_DECAY = 0.999
EPSILON = 1e-8


class Adam:
    def __init__(self, parameters: Parameters) -> None:
        self._moments = {
            name: np.zeros((2, values.size), values.dtype) for name, values in parameters.items()
        }
        self._steps = 0

    def step(self, parameters: Parameters, gradients: Parameters, rates: dict[str, float]) -> None:
        """Move the parameters in place."""
        self._steps += 1
        boost = (1 - SQUARE_DECAY**self._steps) ** 0.5 / (1 - MEAN_DECAY**self._steps)
        for name, gradient in gradients.items():
            values = parameters[name].reshape(-1, copy=False)
            _update(values, gradient.ravel(), self._moments[name], boost * rates[name])


@compiled
def _update(values: Floats, gradient: Floats, moments: Floats, rate: float) -> None:
    real, mean, square = values.dtype.type, moments[0], moments[1]
    for i in range(len(values)):
        mean[i] += real(1 - MEAN_DECAY) * (gradient[i] - mean[i])
        square[i] += real(1 - SQUARE_DECAY) * (gradient[i] * gradient[i] - square[i])
        values[i] -= real(rate) * mean[i] / (np.sqrt(square[i]) + real(EPSILON))
