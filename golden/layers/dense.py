"""From a neuron's distances to its activation (the inner part of Eq. 9), in integers.

``narrow``, ``apply_gain``, ``sigmoid``, ``rectifier`` and ``to_lanes`` lose information. Each has
the same name in the hardware. Every right shift rounds towards minus infinity.
"""

from typing import Any

import numpy as np

from ni1000.golden.rounding import narrow, saturate
from ni1000.spec import formats
from ni1000.spec.formats import Integers

_TABLE = formats.sigmoid_table()


def product(minus: Any, plus: Any, input_norms: Any, distances: int) -> Any:
    """Eq. 9's difference of squares or, with one distance, footnote 5's identity.

    In the second, ``plus`` is the neuron's norm: ``|w|**2 + |x|**2 - |w - x|**2``.
    """
    return plus**2 - minus**2 + (input_norms**2 if distances == 1 else 0)


def apply_gain(squares: Integers, gain: Integers, shift: Integers, bias: Integers) -> Integers:
    """The activation's argument, from the ``product``."""
    narrowed = narrow(squares << formats.PRESHIFT, shift.astype(np.int64), formats.NARROWED)
    return bias.astype(np.int64) + (gain.astype(np.int64) * narrowed >> formats.GAIN.fraction)


def sigmoid(z: Integers) -> Integers:
    """Saturate, then look up."""
    return _TABLE[saturate(z, formats.SIGMOID_INPUT) - formats.SIGMOID_INPUT.min]


def rectifier(z: Integers) -> Integers:
    """A straight line over the sigmoid's range, which is level below ``RECTIFIER_FLOOR``."""
    line = saturate(z, formats.SIGMOID_INPUT) >> formats.RECTIFIER_SHIFT
    return np.maximum(line + formats.ACTIVATION_MIDDLE, formats.RECTIFIER_FLOOR)


def to_lanes(hidden: Integers, bits: int) -> Integers:
    """Activations as the next layer's inputs: their top ``bits`` bits, about the middle."""
    top = hidden.astype(np.int16) - formats.ACTIVATION_MIDDLE >> formats.SIGMOID_OUTPUT.bits - bits
    return np.maximum(top, -formats.largest_value(bits)).astype(np.int8)
