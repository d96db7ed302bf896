"""Front ends at the edges of what a core accepts, and readings that show their faults."""

from dataclasses import dataclass, replace

import numpy as np

from ni1000.golden.front_end.bands import MAX_FRAME, Bands
from ni1000.golden.front_end.windows import MAX_AVERAGED, Windowing
from ni1000.golden.model import Model
from ni1000.golden.train.front_end.recordings import design
from ni1000.spec import front_end as formats
from ni1000.spec.front_end import MAX_KNEE, FrontEndImage
from ni1000.spec.image import raw_shape
from tests import sensors
from tests.regression import front_ends, stimulus
from tests.regression.stimulus import scaled

WORDS = (formats.SOURCE, formats.SLOPE, formats.INTERCEPT)


@dataclass(frozen=True, eq=False, kw_only=True)
class WildModel(Model):
    """Only its section says what the core computes: see `front_ends.vectors`."""

    section: FrontEndImage

    def image_for(self, config):
        return replace(self.image, front_end=self.section)


def with_any_records(rng, model):
    """Every field takes any size that it can hold, and the reserved bits are noise."""
    own = model.image_for(None).front_end
    shape, count = own.shape, own.shape.records
    fields = formats.SOURCE.fields | formats.SLOPE.fields | formats.INTERCEPT.fields
    found = {name: scaled(rng, form, count) for name, form in fields.items()}
    found["knee"] = rng.integers(0 if shape.bands else -MAX_KNEE, MAX_KNEE + 1, count)
    found["centre"] *= not shape.bands
    # Most shifts keep the larger of the product and the bias on the slope, where no fault hides.
    size = np.maximum(found["gain"] << rng.integers(4, 16, count), np.abs(found["bias"]))
    shift = np.log2(size + 1).astype(int) - model.bits - rng.integers(5, 9, count)
    found["shift"] = np.where(rng.random(count) < 0.8, shift.clip(0), rng.integers(32, size=count))
    records = np.column_stack([_with_noise(rng, word, found) for word in WORDS])
    if shape.bands:
        factors = {"factor": scaled(rng, formats.COEFFICIENT, (shape.bands, 3))}
        records[shape.features :] = _with_noise(rng, formats.FACTOR, factors)
    else:
        records[shape.features :, 0] = own.records[shape.features :, 0]  # the terms
    return WildModel(**vars(model), section=replace(own, records=records))


def magnified(rng, model, readings):
    """Each feature's input changes with the last bit of its value, around that of one frame."""
    own = model.image_for(None).front_end
    records, frames = own.records.copy(), front_ends.frames_of(own, readings.tolist())
    for n, value in enumerate(stimulus.pick(rng, frames)):
        centre = 0 if own.shape.bands else int(scaled(rng, formats.RAW))
        knee = stimulus.between(rng, 0, MAX_KNEE) if own.shape.bands or rng.random() < 0.6 else -1
        gain = int(rng.integers(1 << 7, 1 << 15)) >> int(rng.integers(7))
        shift = max(gain.bit_length() - 9 + int(rng.integers(3)), 0)
        bias = int(rng.integers(-700, 700) << shift) - gain * sensors.plain_value(
            centre, knee, value
        )
        found = dict(centre=centre, knee=knee, gain=gain, shift=shift, bias=bias)
        records[n] = [word.pack(**found) for word in WORDS]
    return WildModel(**vars(model), section=replace(own, records=records))


def close_up(rng, config, is_long):
    """A magnified model, and readings for a window or two. They are often very loud or quiet."""
    model = _slow_model(rng, config) if is_long else stimulus.raw_model(rng, config)
    shape = raw_shape(model)
    size = shape.readings(1 if shape.front_end.frame > 1024 else 2), shape.front_end.channels
    loud, noise = rng.choice([-32768, 32767], size), rng.integers(-32768, 32768, size)
    readings = stimulus.pick(rng, [loud, noise]) >> stimulus.between(rng, 0, 15) * (
        rng.random() < 0.6
    )
    return magnified(rng, model, readings), readings.astype(np.int16)


def _slow_model(rng, config):
    """A long frame, a mean of many frames, a long hop, or as many filters as fit."""
    style = stimulus.pick(rng, ["frame", "mean", "hop", "filters"])
    channels = bands = frame = span = 1
    if style == "filters":
        channels = stimulus.between(rng, 1, 16)
        most = min(config.coefficients // (channels + 1), config.scratch // (4 * channels), 8)
        bands, frame = max(most, 1), int(rng.integers(1, 6))
    elif style == "frame":
        most = min(1 << int(rng.integers(5, 18)), MAX_FRAME)
        frame = int(rng.integers(most // 2, most) + 1)
    elif style == "mean":
        bands, frame = stimulus.pick(rng, [1, 1, 2]), int(rng.integers(1, 3))
        most = int(np.clip(config.scratch // bands - 3, 1, MAX_AVERAGED))
        span = stimulus.pick(rng, [most, int(rng.integers(1, most + 1))])
    hop = stimulus.between(rng, 1, 70_000) if style == "hop" else 1
    # These pass nearly all of a white noise, so its sums reach their top bits.
    filters = design(np.full(bands, 0.25), rng.uniform(0.1, 0.5, bands))
    filters = Bands() if style == "hop" else filters
    cut = Windowing(
        size=span * frame, hop=hop * frame, frame=frame, bands=filters, averaged=style == "mean"
    )
    if image := stimulus.clear_head(rng, config, channels * bands):
        model = sensors.with_front_end(image, sensors.random_sensor(rng, channels, cut, image.bits))
        if model.image_for(config).front_end:
            return model
    return stimulus.raw_model(rng, config)


def _with_noise(rng, word, fields):
    packed = word.pack(**fields)
    return packed | rng.integers(1 << word.reserved, size=packed.shape) << 32 - word.reserved
