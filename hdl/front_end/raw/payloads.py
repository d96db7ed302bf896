"""The sizes of the raw path, and what passes between its blocks."""

from dataclasses import dataclass

from amaranth import Shape, signed
from amaranth.lib import wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.store.contents import Contents
from ni1000.spec.config import Config
from ni1000.spec.formats import largest_value
from ni1000.spec.front_end import (
    FILTER_WORDS,
    FINE_FRACTION,
    FINE_REACH,
    HEADER_FIELDS,
    LEVEL,
    LINEAR,
    MAX_KNEE,
    RAW,
    STATE,
)
from ni1000.spec.words import WORD_BITS

# The coefficients and the scratch memory each have one read port. So work starts only in every
# fourth cycle, a *turn*, and each of its reads has a phase of its own.
PHASES = 4
MAX_CHANNELS = 16  # the most that a model with bands can have

# A raw value, and whether it is its reading's last.
RAW_VALUE = layouts.sequence(layouts.number(RAW))

# What the filters need to know of a raw value.
CHANGE = StructLayout(
    {
        "change": signed(RAW.bits + 1),  # since the reading before the last
        "age": 2,  # a bit for each of the last two readings that the recording has had
        "parity": 1,  # of the reading's number: the word that holds the older of a filter's outputs
        "begins_frame": 1,
        "last": 1,  # the reading's last channel
        "ends_frame": 1,  # and that of the frame's last reading
    }
)


@dataclass(frozen=True)
class Sizes:
    """What the raw path must be able to do: run any model that fits, or only a fixed one."""

    config: Config
    is_fixed: bool
    most: dict[str, int]  # the largest value of each field of the header
    knees: frozenset[int]  # those that a compressed feature can have
    has_mixtures: bool
    has_bands: bool

    @classmethod
    def of(cls, config: Config, contents: Contents) -> "Sizes":
        if contents.fixed:
            assert contents.front_end is not None
            own, knees = contents.front_end.shape, frozenset(contents.front_end.knees.tolist())
            return cls(config, True, own.header, knees - {LINEAR}, own.mixtures > 0, own.bands > 0)
        most = {name: form.max for name, form in HEADER_FIELDS.items()}
        most |= dict.fromkeys(
            ("last_record", "last_feature", "last_channel"), config.coefficients - 1
        )
        has_scratch, knees = config.scratch > 0, frozenset(range(MAX_KNEE + 1))
        return cls(
            config, False, most | {"scratch": config.scratch}, knees, has_scratch, has_scratch
        )

    @property
    def header(self) -> StructLayout:
        return StructLayout({name: layouts.index(most + 1) for name, most in self.most.items()})

    @property
    def record(self) -> range:
        return layouts.index(self.most["last_record"] + 1)

    @property
    def value(self) -> Shape:
        """What is scaled: a raw value, or a band's level."""
        return signed(LEVEL.bits + 1) if self.has_bands else layouts.number(RAW)

    @property
    def fine(self) -> range:
        """A scaled feature, as a mixture takes it."""
        limit = FINE_REACH * largest_value(self.config.bits) << FINE_FRACTION
        return range(-limit, limit + 1)

    @property
    def sum_bits(self) -> int:
        """The width of a sum of levels: over a frame's readings, or over a mean's frames."""
        shifts = (self.most["last_reading"], self.most["last_averaged"])
        return LEVEL.bits + max(shifts).bit_length()

    @property
    def scratch_bits(self) -> int:
        fine = Shape.cast(self.fine).width * self.has_mixtures
        return max(fine, STATE.bits, self.sum_bits) if self.has_bands else fine

    @property
    def fetch_latency(self) -> int:
        """From a record's number to its word. A loaded word's address has to be worked out."""
        return 2 if self.is_fixed else 4

    @property
    def takes_every_cycle(self) -> bool:
        """Whether it can take a raw value in every cycle, so that it needs no queue."""
        return self.is_fixed and not (self.has_bands or self.has_mixtures)

    @property
    def row(self) -> range:
        """An address in the scratch memory."""
        return layouts.index(self.config.scratch)


def fetch_port(sizes: Sizes) -> wiring.Signature:
    """One word of each record, as its reader sees it. ``word`` follows by ``fetch_latency``."""
    return wiring.Signature({"valid": Out(1), "record": Out(sizes.record), "word": In(WORD_BITS)})


def scratch_port(sizes: Sizes) -> wiring.Signature:
    """The scratch memory, as its user sees it."""
    offset = range(FILTER_WORDS + sizes.most["last_averaged"] + 2)  # up to the next filter
    place = StructLayout({"base": sizes.row, "offset": offset})
    return wiring.Signature(
        {
            "read_at": Out(place),
            "found": In(sizes.scratch_bits),
            "write": Out(1),
            "write_at": Out(place),
            "value": Out(sizes.scratch_bits),
        }
    )
