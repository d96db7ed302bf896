"""The constants of the C driver's header, from their declarations in Python."""

from collections.abc import Iterable, Mapping
from enum import IntEnum, IntFlag
from typing import Any

from ni1000.export.text import quoted
from ni1000.golden.front_end import bands, mixtures, scaling
from ni1000.golden.front_end.cells import MISSING
from ni1000.golden.front_end.coding import UNSEEN
from ni1000.golden.front_end.samples import LARGEST_SAMPLE_VALUE
from ni1000.spec import front_end as section
from ni1000.spec import layer_table, packets, registers
from ni1000.spec import shape as limits
from ni1000.spec.families import prototypes
from ni1000.spec.image_layout import SHAPE_WORDS
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import Section
from ni1000.spec.shape import Per
from ni1000.spec.words import Word

ENUMERATIONS: dict[str, type[IntEnum] | type[IntFlag]] = {
    "REGISTER": registers.Register,
    "FEATURE": registers.Feature,
    "STATE": registers.State,
    "CONTROL": registers.Control,
    "INTERRUPT": registers.Interrupt,
    "OPCODE": packets.Opcode,
    "LOAD": packets.LoadOption,
    "LEARN": packets.LearnOption,
    "SECTION": packets.Section,
    "RAW": packets.RawOption,
    "KIND": Kind,
    "STRUCTURE": packets.Structure,
    "VERDICT": packets.Verdict,
    "STATUS": packets.Status,
}
WORDS = {
    name: getattr(packets, name)
    for name in (
        *("COMMAND", "LENGTH", "LABEL", "RESULT", "NEIGHBOUR", "LESSON", "TRAILER"),
        *("SHAPE_FIRST", "SHAPE_SECOND"),
    )
} | {"WINDOW_STATUS": registers.WINDOW_STATUS, "LAYER": layer_table.OPTIONS}
FILTER_WORDS = 6  # the memory of one filter in integers.c
# The only runs that ni1000.c can decode after an answer's first: two words for each neighbour, and
# then a score for each class.
_AFTER_RESULT = [(Per.NEIGHBOUR, Section.DETAILS, Section.DETAILS), (Per.CLASS, Section.SCORES)]


def header_constants() -> dict[str, dict[str, Any]]:
    """The macros of ``ni1000.h``, under the title of each group."""
    names = ", ".join(quoted(status.name) for status in packets.Status)
    return {
        "The protocol and its limits": {
            "IDENTITY": f"{registers.IDENTITY:#x}u",
            "PROTOCOL_VERSION": packets.PROTOCOL_VERSION,
            "MAX_CLASSES": limits.MAX_CLASSES,
            "MAX_NEIGHBOURS": limits.MAX_NEIGHBOURS,
            "NO_CLASS": f"({packets.NONE})",
            "UNSEEN": f"({UNSEEN})",
            "MISSING_NAMES": "{" + ", ".join(map(quoted, MISSING)) + "}",
            "LARGEST_FEATURE": LARGEST_SAMPLE_VALUE.hex(),
            **{
                f"MIXTURE_{name}": getattr(mixtures, name)
                for name in ("TERMS", "FRACTION", "REACH", "MAX_INPUTS")
            },
            "LOG_FRACTION": scaling.LOG_FRACTION,
            **{
                name: getattr(bands, name)
                for name in (
                    "COEFFICIENT_FRACTION",
                    "STATE_FRACTION",
                    "STATE_MAX",
                    "LEVEL_FRACTION",
                )
            },
            "FILTER_WORDS": FILTER_WORDS,
            "SHAPE_WORDS": SHAPE_WORDS,
            "PROTOTYPE_HEAD_WORDS": SHAPE_WORDS + len(prototypes.LAYOUT.settings),
            "PROTOTYPE_RECORD_WORDS": len(prototypes.LAYOUT.record),
            "STATUS_NAMES": f"{{{names}}}",
        },
        "Register addresses and bits, opcodes and their options, and codes": dict(_members()),
        "For ni1000.c: where each kind's answer and image have what it reads": {
            "KIND_LAYOUTS": "{" + ", ".join(map(_kind_layout, Kind)) + "}",
            "MAX_ANSWER_WORDS": max(map(_most_answer_words, Kind)),
            "KIND_MASK": f"{packets.SHAPE_FIRST.fields['kind'].max & ~sum(packets.Structure):#x}u",
            "OUTPUT_LAYER_KINDS": f"{_output_layer_kinds():#x}u",
        },
        "The table of layers: the words for the sample and for each layer, and their cells": {
            "SAMPLE_WORDS": len(layer_table.SAMPLE_CELLS) // layer_table.WORD_CELLS,
            "LAYER_WORDS": len(layer_table.LAYER_CELLS) // layer_table.WORD_CELLS,
            **{
                f"CELL_{name.upper()}": place
                for cells in (layer_table.SAMPLE_CELLS, layer_table.LAYER_CELLS)
                for place, name in enumerate(cells)
            },
        },
        "The front end's section: its header, and the words of each record that follows": {
            "FRONT_END_WORDS": len(section.HEADER),
            "RECORD_WORDS": section.RECORD_WORDS,
            "HISTORY_SLACK": section.HISTORY_SLACK,
            **{
                f"HEADER_{name.upper()}_WORD": place
                for place, word in enumerate(section.HEADER)
                for name in word.fields
            },
            **{name: value for word in section.HEADER for name, value in _fields({"HEADER": word})},
        },
        "A field is (word >> SHIFT) & MASK": dict(_fields(WORDS)),
    }


def _kind_layout(kind: Kind) -> str:
    """An initialiser of ``kind_layout`` in ni1000.c, from the family's declaration."""
    first, *rest = kind.answer.runs(Section.DETAILS | Section.SCORES)
    stages = [[*word.stages.values()] for word in first.words]
    order = [(run.per, *(word.section for word in run.words)) for run in rest]
    if first.per is not Per.ONCE or order != [each for each in _AFTER_RESULT if each in order]:
        raise NotImplementedError(f"ni1000.c cannot decode the answers of {kind.name}")
    family = kind.family
    members = {
        "kind": kind.value,
        "result_words": len(first.words),
        "margin_at": stages.index(["margin"]) if ["margin"] in stages else 0,
        "learns": int(family.learns),
        "record_words": len(family.layout.record),
    }
    return "{" + ", ".join(map(str, members.values())) + "}"


def _output_layer_kinds() -> int:
    """A bit for each kind, as in the register ``MODES``."""
    return sum(kind.family.layout.has_output_layer << kind for kind in Kind)


def _most_answer_words(kind: Kind) -> int:
    """The length of this kind's longest answer with details and no scores."""
    _, neighbours = kind.neighbour_limits(limits.MAX_NEIGHBOURS)
    counts = {Per.ONCE: 1, Per.NEIGHBOUR: neighbours}
    return sum(counts[run.per] * len(run.words) for run in kind.answer.runs(Section.DETAILS))


def _members() -> Iterable[tuple[str, str]]:
    for prefix, enumeration in ENUMERATIONS.items():
        for name, member in enumeration.__members__.items():
            if member is not packets.Section.TRACE:  # which is internal
                yield (
                    f"{prefix}_{name}",
                    f"{member:#04x}" if prefix == "REGISTER" else f"{member:d}",
                )


def _fields(words: Mapping[str, Word]) -> Iterable[tuple[str, str]]:
    for prefix, word in words.items():
        for name, bits in word.places().items():
            yield f"{prefix}_{name.upper()}_SHIFT", str(bits.start)
            yield f"{prefix}_{name.upper()}_MASK", f"{(1 << len(bits)) - 1:#x}u"
