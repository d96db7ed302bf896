"""The scenario that runs in the simulator: a seeded sequence of episodes."""

import gc
from collections import Counter
from dataclasses import dataclass, field

import cocotb
from cocotb.task import resume

from ni1000.cosim.bench.harness import core_ports
from ni1000.cosim.bench.patience import PATIENCE
from ni1000.spec.config import Config
from ni1000.spec.registers import Feature
from ni1000.spec.sensor import sensor_ports
from tests.regression import coverage
from tests.regression.episodes import bus, resets, sensor, traffic, window
from tests.regression.host import Host

# How many of each there are in a deck, which a run shuffles and deals again and again.
EPISODES = {
    traffic.new_model: 24,
    traffic.on_the_edges: 2,
    traffic.load_in_pieces: 2,
    traffic.second_host: 1,
    traffic.malformed: 12,
    traffic.barrage: 2,
    traffic.every_bit: 2,
    traffic.queued: 3,
    traffic.stop_and_go: 4,
    traffic.timed: 3,
    resets.soft_reset: 7,
    resets.hard_reset: 3,
    resets.reset_in_a_torrent: 1,
    bus.reads: 3,
    bus.writes: 2,
    bus.polling: 1,
}
WINDOW_EPISODES = {
    window.slow_reader: 2,
    window.half_an_answer: 1,
    window.turns: 1,
    window.fair_turns: 1,
    window.dropped_words: 1,
}
LAYER_EPISODES = {traffic.odd_tables: 4, resets.reset_in_a_layer: 2}
WIDE_EPISODES = {traffic.short_transfers: 2}
FRONT_END_EPISODES = {traffic.odd_front_ends: 2}
RAW_EPISODES = {traffic.raw_values: 10, traffic.raw_close_up: 6}
SENSOR_EPISODES = {
    sensor.bursts: 5,
    sensor.lessons: 3,
    sensor.reset_in_a_window: 2,
    sensor.at_the_stated_rate: 1,
}
HOSTED_SENSOR_EPISODES = {
    sensor.taught_during_a_load: 2,
    sensor.close_up: 8,
    sensor.reloaded: 1,
    sensor.load_cut_off: 1,
    sensor.no_front_end: 1,
}
# A storm has so many times as many of these.
STORM = {
    traffic.barrage: 20,
    resets.soft_reset: 9,
    resets.hard_reset: 12,
    resets.reset_in_a_layer: 3,
    sensor.reset_in_a_window: 3,
}


@dataclass(frozen=True)
class CoreOptions:
    config: Config
    window: bool = False
    built_in: object = None  # a model
    wishbone: bool = False  # only with the window
    sensor: bool = False
    no_host: bool = False  # only with a sensor and a built-in model
    active_low_reset: bool = False

    @property
    def takes_raw(self):
        return bool(self.config.coefficients) and not self.sensor

    @property
    def episodes(self):
        config, hosted = self.config, not self.no_host
        groups = [
            (EPISODES, hosted),
            (WINDOW_EPISODES, self.window),
            (LAYER_EPISODES, hosted and config.layers),
            (WIDE_EPISODES, hosted and config.port_words > 1),
            (FRONT_END_EPISODES, hosted and config.coefficients),
            (RAW_EPISODES, self.takes_raw),
            (SENSOR_EPISODES, self.sensor),
            (HOSTED_SENSOR_EPISODES, hosted and self.sensor),
        ]
        return {each: count for group, has in groups if has for each, count in group.items()}

    @property
    def features(self):
        options = Feature.WINDOW * self.window | Feature.BUILT_IN * bool(self.built_in)
        options |= Feature.LAYERS * bool(self.config.layers)
        options |= Feature.ONE_DISTANCE * self.config.one_distance
        options |= Feature.FRONT_END * bool(self.config.coefficients)
        options |= Feature.SENSOR * self.sensor
        options |= Feature.WIDE * (self.config.samples > 1 or self.config.port_bits > 32)
        options |= Feature.NO_TWO_DISTANCES * (not self.config.two_distances)
        return Feature(options | Feature.MODEL_LOADS * self.config.learns)


@dataclass
class Record:
    episodes: Counter = field(default_factory=Counter)
    hits: Counter = field(default_factory=Counter)


@resume
async def watch_for_unknowns(dut, names):
    """A list that gains the name of each output that is ever X or Z from now on."""
    unknown = []

    async def watch(name):
        signal = getattr(dut.core, name)
        while signal.value.is_resolvable:
            await signal.value_change
        unknown.append(name)

    if "icarus" in cocotb.SIM_NAME.lower():  # Verilator has no X
        for name in names:
            cocotb.start_soon(watch(name))
    return unknown


def session(link, core, seed, length, storm=False, only=None):
    gc.freeze()  # or the collector spends a tenth of the run on what was imported
    outputs = [*core_ports(core.wishbone)[1]] * (not core.no_host) + ["irq"] * core.window
    ports = sensor_ports(core.config) if core.sensor else {}
    outputs += [name for name, port in ports.items() if not port.is_input]
    unknown = watch_for_unknowns(link.ports.dut, outputs)
    host, record, more = Host(link, core, seed), Record(), STORM if storm else {}
    deck = [each for each, count in core.episodes.items() for _ in range(count * more.get(each, 1))]
    deck = [each for each in deck if only in (None, each.__name__)]
    routes = ["buffers"] * 5 + ["drivers"] * 2 + ["window"] * core.window
    for number in range(length):
        if number % len(deck) == 0:
            host.rng.shuffle(deck)
        episode = deck[number % len(deck)]
        link.ports.patience = PATIENCE
        try:
            host.set_pace(host.pick(routes), host.pick([0.0, *coverage.STALLS]))
            episode(host)
            assert not unknown, f"{unknown} went to X or Z"
        except Exception as error:
            error.add_note(f"In episode {number}, {episode.__name__}")
            raise
        record.episodes[episode.__name__] += 1
    record.hits = host.link.hits
    return record
