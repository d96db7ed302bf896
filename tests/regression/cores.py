# amaranth: UnusedElaboratable=no
"""The cores of the regression, each made from a seed."""

from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np

from ni1000.hdl import HostlessCore, to_verilog
from ni1000.spec import PRESETS, Config
from ni1000.spec.image import raw_shape
from ni1000.spec.kinds import Kind
from ni1000.spec.presets import fit_streams
from ni1000.spec.shape import Shape
from tests import models, nets, sensors
from tests.conftest import LAYERED, WIDE
from tests.cosim.scenarios import random_core, random_layered_core
from tests.generated import cached_convert
from tests.regression import stimulus
from tests.regression.coverage import FORMS
from tests.regression.session import CoreOptions

# Every block of the design, several wide wherever it can be, and memories that a run can fill.
WHOLE = CoreOptions(
    Config(
        lanes=64,
        units=8,
        weights=2048,
        neurons=64,
        inputs=64,
        classes=16,
        output_weights=384,
        hidden_per_cycle=2,
        classes_per_cycle=3,
    ),
    window=True,
)
# The same for a core that has every feature, but for those that `OTHERS` has in their place.
EVERY = CoreOptions(
    Config(
        lanes=32,
        units=4,
        samples=4,
        port_bits=64,
        relays=1,
        weights=2048,
        neurons=64,
        inputs=64,
        classes=16,
        output_weights=256,
        hidden_per_cycle=2,
        classes_per_cycle=2,
        neighbours=2,
        save_rams=True,
        one_distance=True,
        layers=4,
        activations=256,
        pooled_neurons=16,
        coefficients=32,
        scratch=128,
        history=128,
    ),
    window=True,
    sensor=True,
)
# Wishbone, CLASSIFY_RAW, lanes of both distances, split memories and paired products.
OTHERS = CoreOptions(
    replace(
        WHOLE.config,
        units=16,
        hidden_per_cycle=16,
        classes_per_cycle=2,
        output_weights=512,
        split_memories=True,
        coefficients=32,
        scratch=128,
        history=128,
    ),
    window=True,
    wishbone=True,
)
EPISODE_NAMES = sorted(each.__name__ for each in EVERY.episodes | OTHERS.episodes)


def random_front_end(rng):
    return {
        "coefficients": int(rng.choice([2, 9, 33, 70])),
        "scratch": int(rng.choice([0, 4, 40, 300])),
        "history": int(rng.choice([32, 64, 512])),
    }


def random_options(seed):
    """The seed's low digits walk through the widths, the sets of modes and the switches."""
    rng = np.random.default_rng([seed, 1])
    config, _ = random_core(rng, bits=3 + seed % 6)
    modes = [kind.name for kind in Kind if seed * 7 % 15 + 1 >> kind & 1]
    config = replace(config, modes=modes, neighbours=int(rng.integers(1, 7)))
    config = replace(config, relays=seed % 5 == 3, split_memories=seed % 7 % 2 == 1)
    config = replace(config, **random_front_end(rng)) if seed % 3 == 2 else config
    built_in = models.as_model(stimulus.small_image(rng, config)) if seed % 3 == 1 else None
    return CoreOptions(config, seed % 4 == 2, built_in, active_low_reset=seed % 5 == 4)


def random_layered_options(seed):
    """The same for a core with layers."""
    rng = np.random.default_rng([seed, 2])
    modes = [kind.name for kind in Kind if seed * 7 % 15 + 1 >> kind & 1]
    config = replace(random_layered_core(rng, bits=3 + seed % 6), modes=modes)
    config = replace(config, relays=seed % 5 == 3, split_memories=seed % 7 % 2 == 1)
    config = replace(config, save_rams=seed % 2 == 0, one_distance=seed % 4 != 3)
    config = replace(config, **random_front_end(rng)) if seed % 3 else config
    built_in = None
    if seed % 3 == 1:
        shape = nets.random_shape(rng, config, config.kinds[-1], 5, 100)
        built_in = models.as_model(nets.random_net(rng, shape))
    return CoreOptions(config, window=seed % 4 == 2, built_in=built_in)


def random_wide_options(seed):
    """Either of those, with any of the features of preset `fast`."""
    core = (random_layered_options if seed % 3 == 2 else random_options)(seed)
    config = replace(core.config, samples=(2, 4, 1, 8, 6)[seed % 5])
    port_bits, more_units = (64, 128, 32, 64, 256, 32, 64)[seed % 7], seed % 4 == 1
    slot = 16 if more_units else config.hidden_per_cycle
    units = max(config.units, slot)
    lanes = units * max(config.unit_lanes, port_bits // 8, 2 * slot * bool(config.layers))
    config = replace(
        config,
        port_bits=port_bits,
        lanes=lanes,
        units=units,
        weights=config.weight_rows * lanes,
        hidden_per_cycle=slot,
        output_weights=config.output_rows * slot * config.classes_per_cycle,
        activations=max(config.activations, 8 * slot),
        one_distance=seed % 8 != 0,
        two_distances=seed % 8 not in (3, 6),
    )
    image = core.built_in and stimulus.small_image(np.random.default_rng([seed, 3]), config)
    return replace(core, config=config, built_in=image and models.as_model(image))


def random_sensor_options(seed):
    """Any of those, with a sensor's streams."""
    core = (random_options, random_layered_options, random_wide_options)[seed % 3](seed)
    config = replace(core.config, coefficients=40, scratch=130, history=256)
    model = stimulus.raw_model(np.random.default_rng([seed, 4]), config) if seed % 2 else None
    return replace(core, config=config, built_in=model, sensor=True)


def random_hostless_options(seed):
    """A random model with no host, on such a core or on the one that just fits it."""
    config = (random_layered_options if seed % 2 else random_options)(seed).config
    config = replace(config, coefficients=40, scratch=130, history=256)
    model = stimulus.raw_model(np.random.default_rng([seed, 3]), config)
    config = HostlessCore(model, config if seed % 3 else fit_streams(raw_shape(model))).config
    return CoreOptions(config, built_in=model, sensor=True, no_host=True)


def every_feature(seed):
    """Its model is always the same, as a mutant's number depends on the netlist."""
    rng, shape = np.random.default_rng(0), Shape(5, 24, 5, 3, Kind.PRCE, 1)
    model = sensors.sensor_model(rng, "plain", image=models.random_prototypes(rng, shape))
    return replace(EVERY, built_in=model)


CORES = {
    "whole": lambda seed: WHOLE,
    "every": every_feature,
    "others": lambda seed: OTHERS,
    "layered": lambda seed: CoreOptions(LAYERED),
    # An even seed has no window, so it shares other tests' build.
    "wide": lambda seed: CoreOptions(WIDE, window=seed % 2 == 1),
    "wishbone": lambda seed: replace(random_options(seed), window=True, wishbone=True),
    "random": random_options,
    "random-layered": random_layered_options,
    "random-wide": random_wide_options,
    "sensor": random_sensor_options,
    "no-host": random_hostless_options,
    **{name: lambda seed, name=name: CoreOptions(PRESETS[name]) for name in PRESETS},
}


@cache
def verilog_of(core):
    form = {name: getattr(core, name) for name in FORMS if name != "built_in"}
    form["sensor"] &= not core.no_host
    with patch("ni1000.hdl.verilog.convert", cached_convert):
        return to_verilog(core.config, model=core.built_in, **form).encode()
