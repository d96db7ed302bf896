# amaranth: UnusedElaboratable=no
"""The parts of examples/microphone.py, and the check that its simulation makes."""

from dataclasses import replace
from itertools import groupby
from types import SimpleNamespace

import microphone
import numpy as np
import pytest
import simulate_microphone
from amaranth import Module, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tests import sensors
from tests.hdl.simulation import run

# Words of 24 bits, and the samples that they give.
SAMPLES = {0: 0, -1: -1, 0x12345: 0x1234, -0x55550: -0x5555, 0x7FFFF: 32767, -0x80000: -32768}
SAMPLES |= {0x80000: 32767, -0x80001: -32768, 0x7FFFFF: 32767, -0x800000: -32768}
# Answers, and the LEDs after each.
CLASSES = ("seven", "silence", "zero")
ANSWERS = [0, 0, 2, 2, 2, 2, 2, 0, 1, 1, 0, 0, 0, 1, 2, 1, 1, 1]
LEDS = [0] * 4 + [0x80] * 8 + [0x87] * 5 + [0]


@pytest.mark.parametrize("divider", [2, 49])
def test_the_receiver_keeps_to_the_data_sheet(divider):
    receiver, found, pins = microphone.Receiver(divider), [], []

    async def bench(ctx):
        words, bits = iter(SAMPLES), []
        for _ in range(64 * divider * len(SAMPLES) + 32 * divider - 1):
            sck, ws = ctx.get(receiver.sck), ctx.get(receiver.ws)
            pins.append((sck, ws))
            await ctx.tick()
            if ws and not ctx.get(receiver.ws):
                bits = [1, *map(int, f"{next(words) % 2**24:024b}")]
            if sck and not ctx.get(receiver.sck):
                ctx.set(receiver.sd, bits.pop(0) if bits else 1)
            else:
                assert ws == ctx.get(receiver.ws)
            if ctx.get(receiver.valid):
                found.append(ctx.get(receiver.sample))

    run(receiver, bench)
    assert found == list(SAMPLES.values())
    sck, ws = map(run_lengths, zip(*pins, strict=True))
    assert sck == {divider // 2, divider - divider // 2} and ws == {32 * divider}


def run_lengths(levels):
    """Of all but the last run, which is cut short."""
    return set([len(list(each)) for _, each in groupby(levels)][:-1])


class StandIn(wiring.Component):
    sample_valid: In(1)
    sample_data: In(signed(16))
    sample_last: In(1)
    answer_valid: Out(1)
    answer_ready: In(1)
    answer_class: Out(2)

    def elaborate(self, platform):
        return Module()


def test_the_leds_change_only_when_three_answers_agree(monkeypatch):
    monkeypatch.setattr(microphone, "HostlessCore", lambda model: StandIn())
    listener, found = microphone.Listener(SimpleNamespace(class_names=CLASSES), 2), []

    async def bench(ctx):
        for answer in ANSWERS:
            for valid, value in ((1, answer), (0, 3), (0, answer)):
                ctx.set(listener.core.answer_valid, valid)
                ctx.set(listener.core.answer_class, value)
                await ctx.tick()
            found.append(ctx.get(listener.leds))

    run(listener, bench)
    assert found == LEDS


def test_a_wrong_led_and_a_flicker_are_mismatches():
    answers = SimpleNamespace(classes=np.array(ANSWERS))
    model = SimpleNamespace(class_names=CLASSES, window_size=64, hop=8, classify=lambda _: answers)
    leds = np.concatenate([np.zeros(64 + 3, int), np.repeat(LEDS, 8)])
    assert simulate_microphone.mismatches(model, leds, leds) == 0
    for times in (slice(67, 75), 68):
        (wrong := leds.copy())[times] = 0x81
        assert simulate_microphone.mismatches(model, leds, wrong) > 0


@pytest.mark.parametrize(
    ("names", "expected"),
    [(("3", "9", "silence"), [0x83, 0x89, 0]), (("go", "silence", "two"), [0x80, 0, 0x81])],
)
def test_digits_show_their_value_and_other_words_their_place(names, expected):
    assert microphone.patterns(SimpleNamespace(class_names=names)) == expected


def test_a_model_that_does_not_suit_is_refused(rng):
    model = sensors.sensor_model(rng, "skipping bands")

    def rate_of(names=("go", "silence"), hop=8, **changes):
        windowing = replace(model.front_end.windowing, size=64, hop=hop)
        sensor = replace(model.front_end, windowing=windowing, **{"sample_rate": 8000} | changes)
        return microphone.sample_rate(SimpleNamespace(front_end=sensor, class_names=names))

    assert rate_of() == 8000
    for changes, message in (
        (dict(names=("go", "stop")), "--silence"),
        (dict(scale=np.array([4.0])), "16 bits"),
        (dict(sample_rate=0), "8 to 48 kHz"),
        (dict(hop=32), "--hop"),
    ):
        with pytest.raises(ValueError, match=message):
            rate_of(**changes)
