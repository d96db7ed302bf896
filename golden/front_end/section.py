"""A front end as the optional section of an image, for a core that computes it."""

import numpy as np

from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.front_end.mixtures import Mixtures
from ni1000.golden.front_end.sensor import Sensor
from ni1000.spec import front_end as formats
from ni1000.spec.formats import Integers
from ni1000.spec.front_end import FINE_FRACTION, FrontEndImage, FrontEndShape
from ni1000.spec.words import pack_vectors

# With a shift below FINE_FRACTION, a larger bias than this saturates a mixture whatever its terms.
SATURATING_BIAS = 1 << 22


def section_of(front_end: FrontEnd) -> FrontEndImage:
    assert front_end.scaling is not None
    words = (formats.SOURCE, formats.SLOPE, formats.INTERCEPT)
    features = np.column_stack([word.pack(**vars(front_end.scaling)) for word in words])
    if not isinstance(front_end, Sensor):
        shape = FrontEndShape(channels=front_end.width, mixtures=len(front_end.mixtures))
        records = np.vstack([features, _mixture_records(front_end.mixtures)])
        return FrontEndImage(shape=shape, records=records)
    cut, bands = front_end.windowing, front_end.windowing.bands
    shape = FrontEndShape(
        channels=front_end.width,
        bands=len(bands),
        frame=cut.frame,
        averaged=cut.span if cut.averaged else 1,
        hop=cut.hop // cut.frame,
    )
    factors = np.column_stack([2 * bands.width.astype(np.int64), bands.tuning, 0 * bands.width])
    return FrontEndImage(
        shape=shape, records=np.vstack([features, formats.FACTOR.pack(factor=factors)])
    )


def _mixture_records(mixtures: Mixtures) -> Integers:
    """A core scales the sum of a mixture's terms as it does a feature, and then rounds it.

    These are the gain, shift and bias with which that equals ``Mixtures.apply`` exactly.
    """
    shift, bias = mixtures.shift.astype(np.int64), mixtures.bias.astype(np.int64)
    up, down = np.maximum(FINE_FRACTION - shift, 0), np.maximum(shift - FINE_FRACTION, 0)
    bias = np.where(up > 0, bias.clip(-SATURATING_BIAS, SATURATING_BIAS), bias)
    return np.column_stack(
        [
            pack_vectors(mixtures.terms)[:, 0],
            formats.SLOPE.pack(gain=1 << up, shift=down),
            formats.INTERCEPT.pack(bias=(bias << up) - (1 << FINE_FRACTION - 1 + down)),
        ]
    )
