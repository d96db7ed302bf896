"""The proofs of what layers add, and of the output layer's paired products."""

from dataclasses import replace
from functools import partial

from amaranth import Shape

from ni1000.hdl.blocks.narrow import Narrow
from ni1000.hdl.datapath import Datapath
from ni1000.hdl.heads.mlp.output_layer import OutputLayer
from ni1000.hdl.heads.mlp.pairing import CrossTerms
from ni1000.hdl.heads.mlp.payloads import class_sum
from ni1000.hdl.layers.dense import DenseLayer
from ni1000.hdl.layers.gain import ApplyGain
from ni1000.hdl.layers.patches.payloads import appended_layout
from ni1000.hdl.layers.patches.ring import Ring
from ni1000.hdl.layers.pooling import Pooling
from ni1000.hdl.layers.runner import Runner
from ni1000.hdl.layers.squarer import Squarer
from ni1000.hdl.product import CITY_BLOCK
from ni1000.hdl.store.calculator import Calculator
from ni1000.hdl.store.contents import EMPTY
from ni1000.hdl.store.plan import Op
from ni1000.spec import PRESETS, formats
from tests.bugs import Bug, Named, stuck, truncated
from tests.formal.sby import ANY_CONTENTS_AND_PRODUCTS, BITS_ALONE, NO_OUTPUTS, Proof, cut

TINY, DEEP = PRESETS["tiny"], PRESETS["deep"]
LAYERED = replace(TINY, bits=3, lanes=8, inputs=16, neurons=8, layers=2, activations=16)


def proof(name, block, bug, breaks="never_overflows", **more):
    more = {"engine": BITS_ALONE, "all_names": True} | more
    return Proof(name, block, name.split("-")[0], bug, breaks, **more)


def buffers():
    # Each write spills into the next place, which in a full ring holds the input's first value.
    bug = Bug(Ring, Named("written"), lambda written, find: written | written.rotate_left(1))
    for config in (
        LAYERED,
        replace(LAYERED, lanes=64, units=4, hidden_per_cycle=4, activations=32),
    ):
        count = appended_layout(config)["live"].width
        values = {"config": config, "count": count, "latency": Ring.latency}
        more = {"values": values, "induction": 6, "depth": 18, "skip": 17}
        yield proof(f"ring-{config.beat}", partial(Ring, config), bug, "as_written", **more)

    # A sample comes while the one before is still in its layers.
    bug, config = Bug(Runner, "vacant", stuck(1)), replace(LAYERED, modes=("cityblock", "rce"))
    commands = cut("loader", "cursor", "fabric", "dense", "mlp", "prototypes", "loop.pooling")
    block = partial(Datapath, config, EMPTY, CITY_BLOCK)
    yield proof(
        "runner", block, bug, "sample_waits", commands=commands, induction=3, depth=19, skip=18
    )

    # A mean's sum has only the bits of an activation.
    bug, config = (
        Bug(Narrow, "i", truncated(8)),
        replace(DEEP, hidden_per_cycle=2, pooled_neurons=8),
    )
    values = {"config": config, "rows": 4, "latency": Pooling.latency}
    values["sum_bits"] = formats.MEAN.bits + (config.activations - 1).bit_length()
    more = {"values": values, "induction": 6, "depth": 14, "skip": 13}
    yield proof("pooling", partial(Pooling, config), bug, **more)


def arithmetic():
    # A product of sizes that is too large wraps, and the load goes on.
    bug, values = Bug(Calculator, "failed", stuck(0)), {"bits": 5, "Op": Op}
    more = {"values": values, "induction": 8, "depth": 15, "skip": 14}
    yield proof("calculator", partial(Calculator, 5), bug, **more)

    # With two inputs, the largest product nearly fills its bits.
    for name, config in (("two", TINY), ("one", replace(TINY, one_distance=True))):
        config = replace(config, inputs=2)
        bug, block = Bug(Squarer, "o", truncated(12)), partial(DenseLayer, config)
        more = {"values": {"config": config}, "induction": 4, "depth": 5, "skip": 4}
        yield proof(f"squarer-{name}", block, bug, commands=NO_OUTPUTS, **more)

    values = {"preshift": formats.PRESHIFT, "fraction": formats.GAIN.fraction}
    largest = (2 * DEEP.max_norm) ** 2
    block = partial(ApplyGain, Shape.cast(range(-largest, largest + 1)))
    bug = Bug(ApplyGain, Named("z"), truncated(formats.NARROWED.bits))
    more = {"values": values, "induction": 6, "depth": 7, "skip": 6}
    yield proof("gain", block, bug, commands=ANY_CONTENTS_AND_PRODUCTS, **more)

    config = replace(PRESETS["small"], units=16, hidden_per_cycle=16, classes_per_cycle=1)
    values = {"config": config, "sum_bits": Shape.cast(class_sum(config)).width}
    # The cross terms wrap sooner than the sum that they correct.
    bug = Bug(CrossTerms, "o", truncated(20))
    more = {"values": values, "induction": 8, "depth": 13, "skip": 12}
    more["commands"] = ANY_CONTENTS_AND_PRODUCTS
    yield proof("paired_sums", partial(OutputLayer, config), bug, "sum_is_exact", **more)


PROOFS = [*buffers(), *arithmetic()]
