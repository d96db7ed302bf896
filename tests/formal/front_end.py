"""The proofs of the integer front end, for any words that a load accepts."""

from dataclasses import replace
from functools import partial

from amaranth import Shape

from ni1000.hdl.blocks.layouts import index
from ni1000.hdl.front_end.raw.compressor import Compressor
from ni1000.hdl.front_end.raw.filters import Filters
from ni1000.hdl.front_end.raw.levels import Levels
from ni1000.hdl.front_end.raw.mixer import Mixer
from ni1000.hdl.front_end.raw.payloads import Sizes
from ni1000.hdl.front_end.raw.scaler import Scaler
from ni1000.hdl.front_end.raw.windows import Windows
from ni1000.hdl.store.coefficients import Coefficients
from ni1000.hdl.store.contents import EMPTY
from ni1000.spec import PRESETS
from ni1000.spec.config import MIN_HISTORY
from ni1000.spec.front_end import HISTORY_SLACK, INTERCEPT, LEVEL, MAX_KNEE, RAW, STATE
from tests.bugs import Bug, Named, stuck, truncated
from tests.formal.sby import ANY_CONTENTS_AND_PRODUCTS, BITS_ALONE, Proof

DEEP = Sizes.of(PRESETS["deep"], EMPTY)
WIDEST = Sizes.of(replace(PRESETS["deep"], bits=8), EMPTY)  # its mixtures have the most bits
PLAIN = Sizes.of(replace(PRESETS["deep"], scratch=0), EMPTY)  # with no bands or mixtures


def proof(name, block, bug, breaks="never_overflows", values=(), commands="", **more):
    values = {"max_knee": MAX_KNEE, "most_latency": Scaler.most_latency, **dict(values)}
    commands = f"{ANY_CONTENTS_AND_PRODUCTS} {commands}"
    more = {"engine": BITS_ALONE, "commands": commands, "all_names": True} | more
    return Proof(name, block, name.split("-")[0], bug, breaks, values, **more)


def arithmetic():
    # Each feature is taken for a mixture, and is not checked.
    bug = Bug(Coefficients, Named("past_features"), stuck(1))
    values = {"config": DEEP.config}
    block = partial(Coefficients, DEEP, EMPTY, [0])
    yield proof(
        "coefficients", block, bug, "refuses_exactly", values, induction=3, depth=17, skip=15
    )

    bug = Bug(Filters, Named("b"), truncated(STATE.bits))
    yield proof("filters", partial(Filters, DEEP), bug, induction=8, depth=35, skip=33)
    bug = Bug(Levels, Named("word"), truncated(LEVEL.bits))
    yield proof("levels", partial(Levels, DEEP), bug, depth=24, skip=22)

    bug = Bug(Compressor, Named("difference"), truncated(RAW.bits))
    block, values = partial(Compressor, DEEP.value, DEEP.knees), {"latency": Compressor.latency}
    yield proof("compressor", block, bug, values=values, induction=6, depth=8, skip=6)

    for name, sizes in (("deep", DEEP), ("8-bits", WIDEST)):
        fine_bits = Shape.cast(sizes.fine).width
        values = {"latency": Mixer.latency, "fine_bits": fine_bits, "limit": sizes.fine[-1]}
        bug = Bug(Mixer, Named("total"), truncated(fine_bits + 1))
        block = partial(Mixer, sizes)
        yield proof(f"mixer-{name}", block, bug, values=values, induction=5, depth=11, skip=10)

    # The sum has only as many bits as its bias.
    bug = Bug(Scaler, Named("total"), truncated(INTERCEPT.fields["bias"].bits))
    for name, sizes in (("deep", DEEP), ("8-bits", WIDEST), ("no-scratch", PLAIN)):
        latency, mixes = Scaler.latency_for(sizes), sizes.has_mixtures
        values = {"latency": latency, "has_mixtures": mixes}
        more = {"induction": 9, "depth": latency + 2, "skip": latency + 1}
        more["commands"] = "proved.compressor" + " proved.mixer" * mixes
        yield proof(f"scaler-{name}", partial(Scaler, sizes), bug, values=values, **more)


def windows():
    sizes = Sizes.of(replace(PRESETS["deep"], bits=3, history=MIN_HISTORY), EMPTY)
    values = {"history": MIN_HISTORY, "slack": HISTORY_SLACK, "most_latency": Scaler.most_latency}
    values["place_bits"] = Shape.cast(index(sizes.config.width)).width
    # The memory is written as if it had only four places.
    bug, block = Bug(Windows, Named("head"), truncated(2)), partial(Windows, sizes)
    more = {"engine": BITS_ALONE, "all_names": True}
    yield Proof("windows", block, "windows", bug, "as_written", values, 3, 12, 11, **more)


PROOFS = [*arithmetic(), *windows()]
