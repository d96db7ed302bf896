"""The default sizes of models. They are outside ``train`` because that is slow to import."""

from ni1000.spec.footprint import Footprint
from ni1000.spec.presets import PRESETS, default_preset
from ni1000.spec.shape import Shape

DEFAULT_HIDDEN = 32  # the most hidden units that fit every preset
# Eq. 7 needs many inputs to follow a dot product, so a narrower table is widened to this.
DEFAULT_INPUTS = 64
DEFAULT_FALSE_ALARMS = 0.01
NORMAL_CLASS = "normal"  # of an anomaly detector that was given no label


def default_neurons(shape: Shape) -> int:
    """The most prototypes to train: an eighth of the default core is left free for learning."""
    return Footprint(PRESETS[default_preset(shape)], shape).room * 7 // 8
