"""The plain streams of ``--sensor`` and ``--no-host``. docs/sensor.md describes them."""

from enum import IntEnum
from typing import NamedTuple

from ni1000.spec import packets
from ni1000.spec.config import Config
from ni1000.spec.formats import Format
from ni1000.spec.front_end import RAW
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import Section
from ni1000.spec.words import WORD_BITS, Word

BIT = Format(1)
DETAILS = ("margin", "distances")  # the stages that can be an answer's detail

# On a board's serial line, each byte carries 7 bits of a number, the lowest first. The top bit
# marks a number's first byte.
GROUP_BITS = 7
# The sensor sends *items*. `kind` is an `Item`, and `value` a raw value or a label's class.
ITEM, ITEM_BYTES = Word(kind=Format(2), value=RAW), 3
# An answer is these 14 bits and then the detail. No verdict is 3, so no answer begins with 0xFF.
ANSWER_HEAD, ANSWER_BYTES = Word(verdict=Format(2), taught=BIT, best=Format(11)), 7
OVERRUN_BYTE = 0xFF


class Item(IntEnum):
    VALUE = 0
    LAST_VALUE = 1
    LABEL = 2
    RESTART = 3


class Port(NamedTuple):
    is_input: bool
    format: Format
    meaning: str


def sensor_ports(config: Config) -> dict[str, Port]:
    index = Format(config.last_class.bit_length())
    lessons = {
        "answer_taught": Port(False, BIT, "The window was taught, and not classified"),
        "label_valid": Port(True, BIT, "Teach the next window that begins to be answered"),
        "label_class": Port(True, index, "Its class"),
    }
    return {
        "sample_valid": Port(True, BIT, "A raw value comes, in this cycle only"),
        "sample_data": Port(True, RAW, "That value, in two's complement"),
        "sample_last": Port(True, BIT, "It is the last of its reading or row"),
        "sample_room": Port(False, BIT, "A value can come; one that comes without room is lost"),
        "restart": Port(True, BIT, "Pulse it to end a recording"),
        "overrun": Port(False, BIT, "Pulses for each value that is lost"),
        "answer_valid": Port(False, BIT, "There is an answer, until it is taken"),
        "answer_ready": Port(True, BIT, "Takes it"),
        "answer_class": Port(False, index, "The best class"),
        "answer_verdict": Port(False, packets.RESULT.fields["verdict"], "Whether to trust that"),
        "answer_detail": Port(False, Format(WORD_BITS), "The margin, or the nearest distance"),
        **(lessons if config.learns else {}),
    }


def detail_place(kind: Kind) -> int:
    """Which word of an answer with details is the margin, or the nearest prototype's distance."""
    words = (word for run in kind.answer.runs(Section.DETAILS) for word in run.words)
    return next(n for n, word in enumerate(words) if set(word.stages.values()) & {*DETAILS})
