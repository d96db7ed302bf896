"""The register map. docs/protocol.md describes it for users."""

from enum import IntEnum, IntFlag

from ni1000.spec.formats import Format
from ni1000.spec.words import Word

ADDRESS_BITS = 12
WORD_ADDRESS_BITS = ADDRESS_BITS - 2
IDENTITY = int.from_bytes(b"NI1K", "big")


class Register(IntEnum):
    IDENTITY = 0x00
    PROTOCOL = 0x04
    MODES = 0x08
    FEATURES = 0x0C
    STATUS = 0x10
    ERRORS = 0x14
    CONTROL = 0x18
    PORT_BITS = 0x1C
    REQUESTS = 0x20
    VECTORS = 0x24
    MODEL_NEURONS = 0x28
    MODEL_CLASSES = 0x2C
    MODEL_CRC = 0x30
    MODEL_LOADS = 0x34
    SAMPLES = 0x38
    HISTORY = 0x3C
    BITS = 0x40
    LANES = 0x44
    UNITS = 0x48
    WEIGHTS = 0x4C
    NEURONS = 0x50
    INPUTS = 0x54
    CLASSES = 0x58
    OUTPUT_WEIGHTS = 0x5C
    HIDDEN_PER_CYCLE = 0x60
    CLASSES_PER_CYCLE = 0x64
    NEIGHBOURS = 0x68
    LAYERS = 0x6C
    ACTIVATIONS = 0x70
    POOLED_NEURONS = 0x74
    COEFFICIENTS = 0x78
    SCRATCH = 0x7C
    WINDOW_STATUS = 0x80
    WINDOW_SEND = 0x84
    WINDOW_SEND_LAST = 0x88
    WINDOW_RECEIVE = 0x8C
    INTERRUPT_ENABLE = 0x90
    INTERRUPTS = 0x94


def _by_field(*registers: Register) -> dict[str, Register]:
    return {register.name.lower(): register for register in registers}


# Each of these reads as the field of `Config` that has its name. Every core has `GEOMETRY`, and
# `geometry_registers` says which have the others.
GEOMETRY = _by_field(*(each for each in Register if Register.BITS <= each <= Register.NEIGHBOURS))
LAYER_GEOMETRY = _by_field(Register.LAYERS, Register.ACTIVATIONS, Register.POOLED_NEURONS)
FRONT_END_GEOMETRY = _by_field(Register.COEFFICIENTS, Register.SCRATCH, Register.HISTORY)
WIDE_GEOMETRY = _by_field(Register.SAMPLES, Register.PORT_BITS)

LOAD_COUNT = Format(16)  # of `MODEL_LOADS`, which wraps
WINDOW_WORDS = 16  # in each direction
WINDOW_STATUS = Word(room=Format(8), waiting=Format(8), ends=Format(1))


class Feature(IntFlag):
    """The bits of ``FEATURES``."""

    WINDOW = 1
    BUILT_IN = 2
    MODEL_LOADS = 4  # the register of that name, which every core that learns has
    LAYERS = 8
    ONE_DISTANCE = 16
    FRONT_END = 32
    SENSOR = 64  # its streams have the front end, so there is no `CLASSIFY_RAW`
    WIDE = 128  # it has several samples, or wide ports
    NO_TWO_DISTANCES = 256  # inverted, as a core of the first release has Eq. 9 and reads 0 here


def geometry_registers(features: Feature) -> dict[str, Register]:
    """The registers that give the sizes of a core with these features, by field of ``Config``."""
    return {
        **GEOMETRY,
        **(LAYER_GEOMETRY if Feature.LAYERS in features else {}),
        **(WIDE_GEOMETRY if Feature.WIDE in features else {}),
        **(FRONT_END_GEOMETRY if Feature.FRONT_END in features else {}),
    }


class Interrupt(IntFlag):
    """The bits of ``INTERRUPT_ENABLE`` and ``INTERRUPTS``."""

    ANSWER = 1
    ROOM = 2
    ERROR = 4


class State(IntFlag):
    """The bits of ``STATUS``."""

    LOADED = 1
    BUSY = 2
    RESETTING = 4
    FRONT_END = 8  # the loaded image has one


class Control(IntFlag):
    """The bits of ``CONTROL``."""

    SOFT_RESET = 1
