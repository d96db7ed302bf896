"""An I²S microphone in, and the spoken digit out on the LEDs of a ULX3S 25F.

    python examples/microphone.py MODEL -o FOLDER

docs/microphone.md has the wiring, and how to train the model.
"""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

from amaranth import Array, Cat, Elaboratable, Module, Mux, Signal, signed
from amaranth.build import Attrs, Pins, Resource, Subsignal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth_boards.ulx3s import ULX3S_25F_Platform

from ni1000.golden import Model, load_model
from ni1000.golden.front_end.sensor import Sensor
from ni1000.hdl import HostlessCore
from ni1000.spec.errors import InputError

CLOCK_HZ = 25_000_000
# From the INMP441's data sheet.
RATES_HZ = range(8_000, 48_001)  # it takes 7.8 to 50 kHz, and the divider is a whole number
FRAME_SLOTS = 64  # periods of SCK in one of WS
WORD_BITS = 24
# Speech at 70 dB SPL is only 0.2% of the microphone's full scale. Dropping 4 bits in place of 8
# gives it an RMS of about 1,200, like a recording's. Each bit fewer doubles the gain.
DROPPED_BITS = 4

HOPS = 8  # in a window, so that several windows hold the whole of a word
AGREEING = 3  # answers in a row. One or two may be wrong, as a word enters or leaves the window
HEARD = 0x80  # this LED is lit for any word, or zero would look like silence
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
I2S_PINS = {"sck": Out(1), "ws": Out(1), "sd": In(1)}


class Receiver(wiring.Component):
    """The I²S controller, for a microphone on the left channel. SCK is the clock over ``divider``.

    WS and SD change as SCK falls, and SD is read as it rises. The word's top bit is in the second
    slot after WS falls. ``valid`` pulses once a frame, and ``sample`` saturates.
    """

    sck: Signal
    ws: Signal
    sd: Signal
    valid: Signal
    sample: Signal

    def __init__(self, divider: int) -> None:
        if divider < 2:
            raise InputError(f"the divider is {divider}, but must be 2 or more")
        self.divider = divider
        super().__init__(I2S_PINS | {"valid": Out(1), "sample": Out(signed(16))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        phase, word = Signal(range(self.divider)), Signal(signed(WORD_BITS))
        slot = Signal(range(FRAME_SLOTS), init=FRAME_SLOTS // 2)  # so that a whole frame is first
        m.d.comb += self.ws.eq(slot[-1])
        m.d.sync += [phase.eq(phase + 1), self.valid.eq(0)]
        with m.If(phase == self.divider // 2 - 1):
            m.d.sync += [self.sck.eq(1), word.eq(Cat(self.sd, word))]
        with m.If(phase == self.divider - 1):
            m.d.sync += [self.sck.eq(0), phase.eq(0), slot.eq(slot + 1)]
            with m.If(slot == WORD_BITS):
                value = word >> DROPPED_BITS
                clipped = Mux(value > 32767, 32767, Mux(value < -32768, -32768, value))
                m.d.sync += [self.valid.eq(1), self.sample.eq(clipped)]
        return m


class Listener(wiring.Component):
    """From the microphone's pins to the LEDs.

    They show the class that ``AGREEING`` answers in a row last agreed on. Silence is all dark.
    """

    sck: Signal
    ws: Signal
    sd: Signal
    leds: Signal

    def __init__(self, model: Model, divider: int) -> None:
        self.patterns = patterns(model)
        self.receiver = Receiver(divider)
        self.core: Any = HostlessCore(model)
        super().__init__(I2S_PINS | {"leds": Out(8)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.receiver = receiver = self.receiver
        m.submodules.core = core = self.core
        m.d.comb += [
            self.sck.eq(receiver.sck),
            self.ws.eq(receiver.ws),
            receiver.sd.eq(self.sd),
            core.sample_valid.eq(receiver.valid),
            core.sample_data.eq(receiver.sample),
            core.sample_last.eq(1),
            core.answer_ready.eq(1),
        ]
        last, run = Signal.like(core.answer_class), Signal(range(AGREEING + 1))
        with m.If(core.answer_valid):
            with m.If(core.answer_class != last):
                m.d.sync += [last.eq(core.answer_class), run.eq(1)]
            with m.Elif(run != AGREEING):
                m.d.sync += run.eq(run + 1)
        with m.If(run == AGREEING):
            m.d.sync += self.leds.eq(Array(self.patterns)[last])
        return m


class Top(Elaboratable):
    def __init__(self, listener: Listener) -> None:
        self.listener = listener

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.listener = listener = self.listener
        pins = platform.request("microphone")
        m.d.comb += [
            pins.sck.o.eq(listener.sck),
            pins.ws.o.eq(listener.ws),
            listener.sd.eq(pins.sd.i),
            Cat(platform.request("led", n).o for n in range(8)).eq(listener.leds),
        ]
        platform.request("esp32_gpio0")
        return m


class Board(ULX3S_25F_Platform):
    required_tools = ()  # `build` finds its own, and openFPGALoader is only for programming
    resources = (
        *ULX3S_25F_Platform.resources,
        Resource(
            "microphone",
            0,
            Subsignal("sck", Pins("0+", dir="o", conn=("gpio", 0))),
            Subsignal("ws", Pins("1+", dir="o", conn=("gpio", 0))),
            # The microphone lets SD float between its words.
            Subsignal("sd", Pins("2+", dir="i", conn=("gpio", 0)), Attrs(PULLMODE="DOWN")),
            Attrs(IO_TYPE="LVCMOS33"),
        ),
        # If the ESP32's GPIO0 is low, its firmware loads another bitstream. That is L2 up to v3.0
        # of the board and F1 from v3.1, so both are pulled up and neither is driven.
        Resource(
            "esp32_gpio0", 0, Pins("L2 F1", dir="i"), Attrs(IO_TYPE="LVCMOS33", PULLMODE="UP")
        ),
    )


def patterns(model: Model) -> list[int]:
    """The LEDs for each class: a digit in binary. Other words are numbered in the model's order."""
    words = [name for name in model.class_names if name != "silence"]
    numbers = {name: n for n, word in enumerate(DIGITS) for name in (word, str(n))}
    if not numbers.keys() >= set(words):
        numbers = {name: n for n, name in enumerate(words)}
    return [HEARD | numbers[name] if name in words else 0 for name in model.class_names]


def sample_rate(model: Model) -> int:
    """The model's, in hertz. A model that does not suit this design is refused."""
    sensor = model.front_end
    if not isinstance(sensor, Sensor) or "silence" not in model.class_names:
        raise InputError("the model has no class for silence: train it with --silence")
    if sensor.width != 1 or sensor.offset[0] != 0 or sensor.scale[0] != 1:
        raise InputError("the model must be trained on WAV files of one channel and 16 bits")
    if sensor.sample_rate not in RATES_HZ:
        raise InputError("the model must be trained on WAV files of 8 to 48 kHz")
    if sensor.windowing.hop * HOPS != sensor.windowing.size:
        raise InputError(f"the model must be trained with a --hop of 1/{HOPS} of its --window-size")
    return sensor.sample_rate


def build(model: Model, folder: Path) -> None:
    divider = round(CLOCK_HZ / FRAME_SLOTS / sample_rate(model))
    for tool in ("yosys", "nextpnr-ecp5", "ecppack"):
        program = Path(sys.executable).with_name(f"yowasp-{tool}")
        os.environ.setdefault(tool.upper().replace("-", "_"), str(program))
    Board().build(Top(Listener(model, divider)), "microphone", folder)
    print(f"{folder / 'microphone.bit'} samples at {CLOCK_HZ / FRAME_SLOTS / divider:,.0f} Hz")
    for pattern, name in sorted(zip(patterns(model), model.class_names, strict=True)):
        print(f"{pattern:08b}  {name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path, help="from ni1000 train --silence")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/microphone"))
    arguments = parser.parse_args()
    try:
        build(load_model(arguments.model), arguments.output)
    except (InputError, OSError) as error:
        parser.error(str(error))
