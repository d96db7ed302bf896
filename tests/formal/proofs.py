"""What is proved, of which blocks, and the bug that each proof must find."""

from dataclasses import replace
from functools import partial

from amaranth import Mux, Signal
from amaranth.hdl import Fragment
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from ni1000.hdl import Core
from ni1000.hdl.blocks.queue import Queue
from ni1000.hdl.blocks.skid_buffer import SkidBuffer
from ni1000.hdl.bus.axi_lite import AxiLitePort
from ni1000.hdl.bus.wishbone import WishbonePort
from ni1000.hdl.engine import Engine
from ni1000.hdl.fabric.dealer import Dealer
from ni1000.hdl.fabric.input_buffer import InputBuffer
from ni1000.hdl.fabric.payloads import distance_range, distances_layout, sums_layout
from ni1000.hdl.fabric.readout import city_block_distances
from ni1000.hdl.fabric.reorder import Reorder
from ni1000.hdl.fabric.unit import Unit
from ni1000.hdl.front_end.assembler import Assembler
from ni1000.hdl.heads.mlp import payloads
from ni1000.hdl.heads.mlp.hidden_buffer import HiddenBuffer
from ni1000.hdl.heads.mlp.output_layer import OutputLayer
from ni1000.hdl.heads.prototypes.census import Census
from ni1000.hdl.heads.prototypes.score_banks import ScoreBanks
from ni1000.hdl.protocol.packer import Packer
from ni1000.hdl.protocol.payloads import BEAT
from ni1000.hdl.store.contents import EMPTY
from ni1000.hdl.store.payloads import layer_layout, shape_layout
from ni1000.spec import PRESETS
from ni1000.spec.formats import DENSITY
from ni1000.spec.kinds import Kind
from ni1000.spec.registers import WINDOW_WORDS
from tests.bugs import Bug, Named, cleared_by, replaced_by, set_by, stuck, truncated
from tests.formal import front_end, layers, streams
from tests.formal.sby import ANY_CONTENTS_AND_PRODUCTS, BITS_ALONE, REGISTERED, Proof
from tests.regression.cores import WHOLE

TINY = PRESETS["tiny"]
# Six columns, and up to four groups of two slots.
SHARED = replace(TINY, bits=3, lanes=8, units=2, inputs=8, neurons=8, samples=6, relays=1)
# The datapath's outputs become free, so that the proofs hold whatever it does, and for a core of
# any size.
AT_THE_PORTS = f"{REGISTERED}\ncutpoint proved.engine.datapath"


class Flattened(wiring.Component):
    """A block's own logic and more, in one module, so that properties see its signals."""

    def __init__(self, block, members):
        self._block = block
        super().__init__(members)

    def elaborate(self, platform):
        fragment = Fragment.get(self._block.elaborate(platform), platform)
        self._block._MustUse__used = True
        for name, member in self.signature.members.items():
            if hasattr(self._block, name):
                pair = getattr(self._block, name), getattr(self, name)
                sink, source = pair if member.flow is In else pair[::-1]
                fragment.add_statements("comb", sink.eq(source))
        return fragment


class Lanes(Flattened):
    """A unit, and the subtraction with which the readout turns its sums into distances."""

    def __init__(self, config):
        unit = Unit(config)
        more = {"norms": In(distance_range(config)), "found": Out(distances_layout(config))}
        super().__init__(unit, {**unit.signature.members, **more})

    def elaborate(self, platform):
        fragment = super().elaborate(platform)
        distances = city_block_distances(self.norms, self.o, len(self.norms))
        fragment.add_statements("comb", self.found.eq(distances))
        return fragment


def window_fifo():
    inputs = {"w_data": In(BEAT.size), "w_en": In(1), "r_en": In(1)}
    outputs = {"r_data": Out(BEAT.size), "w_rdy": Out(1), "r_rdy": Out(1)}
    level = {name: Out(range(WINDOW_WORDS + 1)) for name in ("w_level", "r_level")}
    fifo = SyncFIFOBuffered(width=BEAT.size, depth=WINDOW_WORDS)
    return Flattened(fifo, inputs | outputs | level)


def ports():
    cores = {"tiny": partial(Core, TINY), "whole": partial(Core, WHOLE.config, window=True)}
    cores["wide"] = partial(Core, replace(TINY, port_bits=64))
    bugs = {
        # A soft reset withdraws a word that is on offer.
        "stream": (Bug(Engine, "answers.valid", cleared_by("resetting", Packer)), "m_holds"),
        # A read is taken while the response to the one before still waits.
        "lite": (Bug(AxiLitePort, "bus.rvalid", stuck(0), misread=True), "r_holds|ar_has_one"),
    }
    for name, core in cores.items():
        for bus, (bug, breaks) in bugs.items():
            more = {"induction": 3, "commands": AT_THE_PORTS, "values": {"is_wide": name == "wide"}}
            yield Proof(f"axi_{bus}-{name}", core, f"axi_{bus}", bug, breaks, **more)


def wishbone():
    """Only `ack` and `err` follow an input within a cycle."""
    commands = AT_THE_PORTS.replace("o:* %i;", "o:* %i o:s_wb_ack o:s_wb_err %u %d;")
    bugs = {
        # A transfer's reply is taken for the start of the next, so a FIFO would be popped twice.
        "tiny": (TINY, Bug(WishbonePort, Named("due"), set_by(Named("replies")))),
        # A master that has given up still gets its reply.
        "whole": (WHOLE.config, Bug(WishbonePort, "bus.ack", set_by(Named("replies")))),
    }
    for name, (config, bug) in bugs.items():
        core, breaks = (
            partial(Core, config, wishbone=True),
            "replies_|has_one|never_ack|reads_|writes_",
        )
        yield Proof(f"wishbone-{name}", core, "wishbone", bug, breaks, {}, 3, commands=commands)


def overwritten(spare, find):
    """A word that is offered to a full skid buffer takes the place of the spare one."""
    return Mux(find("i.valid"), find("i.payload"), spare)


def buffers():
    bug, width = Bug(SkidBuffer, Named("spare"), overwritten), {"width": BEAT.size}
    yield Proof("skid_buffer", partial(SkidBuffer, BEAT), "skid_buffer", bug, "in_order", width)
    # In both FIFOs, a new item pushes out one that has not been taken.
    bug = Bug(Queue, "o.ready", set_by("i.valid"))
    for items in (4, 8, 16, 32, 64, 128):  # a queue of two is a skid buffer
        values, block = {"width": 8, "items": items}, partial(Queue, 8, items)
        yield Proof(f"queue-{items}", block, "queue", bug, "o_holds|in_order", values)
    bug, values = Bug(SyncFIFOBuffered, "r_en", set_by("w_en")), width | {"items": WINDOW_WORDS}
    yield Proof("window_fifo", window_fifo, "window_fifo", bug, "true_levels|in_order", values)

    bug = Bug(InputBuffer, "room", stuck(1))  # it admits one vector too many
    breaks = "as_written|never_extra_or_lost"
    for name, config in (("tiny", TINY), ("whole", WHOLE.config), ("shared", SHARED)):
        values = {"config": config, "latency": InputBuffer.latency_for(config)}
        values["banks"] = InputBuffer.banks(config)
        block = partial(InputBuffer, config)
        yield Proof(f"input_buffer-{name}", block, "input_buffer", bug, breaks, values, induction=5)
    # A later pass does not go back to the start of its sample.
    bug = Bug(HiddenBuffer, Named("tail"), replaced_by(Named("cursor")))
    values, block = {"config": TINY, "shape": shape_layout(TINY)}, partial(HiddenBuffer, TINY)
    breaks = "as_written|never_lost"
    yield Proof("hidden_buffer-tiny", block, "hidden_buffer", bug, breaks, values, induction=3)


def sharing():
    # A vector that arrives during a batch joins it.
    bug, values = Bug(Dealer, "opening", stuck(1)), {"banks": InputBuffer.banks(SHARED)}
    block = partial(Dealer, SHARED)
    yield Proof("dealer", block, "dealer", bug, "oldest_first", values | {"config": SHARED})
    # A batch's later vectors do not go back to its first group.
    bug = Bug(Reorder, Named("tail"), replaced_by(Named("cursor")), misread=True)
    for config in (replace(SHARED, samples=2, relays=0), replace(SHARED, units=1, neurons=4)):
        values = {"config": config, "layer": layer_layout(config), "ring": Reorder.groups(config)}
        values["latency"] = Reorder.latency_for(config)
        block = partial(Reorder, config, sums_layout(config), mirrors=True)
        name = f"reorder-{config.samples}"
        yield Proof(name, block, "reorder", bug, "as_", values, 7, 23, 22, BITS_ALONE)


def arithmetic(name, config):
    def proof(properties, block, bug, breaks="never_overflows", **more):
        values = {"config": config, "sum_bits": len(Signal(payloads.class_sum(config)))}
        more |= {"engine": BITS_ALONE, "commands": ANY_CONTENTS_AND_PRODUCTS}
        block = partial(block, config)
        return Proof(f"{properties}-{name}", block, properties, bug, breaks, values, **more)

    # One lane takes two negative values to differ in sign.
    signs = Bug(Unit, "w.0.negative", cleared_by("x.0.negative"))
    yield proof("lanes", Lanes, signs, "is_minus|is_plus", skip=config.unit_lanes.bit_length() + 3)
    yield proof("norm", Assembler, Bug(Assembler, Named("norm"), truncated(8)))
    narrow = Bug(OutputLayer, Named("total_0"), truncated(16))
    layer, tree = partial(OutputLayer, contents=EMPTY), config.hidden_per_cycle.bit_length()
    yield proof("class_sums", layer, narrow, induction=tree, skip=tree + 3)
    if config.learns:
        yield proof("census", Census, Bug(Census, Named("changed"), truncated(3)))
    if Kind.PRCE in config.kinds:
        # The adder forgets the carry that says that a sum has passed the limit.
        forgets = Bug(ScoreBanks, Named("fetched_0"), truncated(DENSITY.bits), misread=True)
        yield proof("scores", ScoreBanks, forgets, "sum_0_saturates", induction=tree + 1)


PROOFS = [*ports(), *wishbone(), *buffers(), *sharing()]
PROOFS += [proof for name, config in PRESETS.items() for proof in arithmetic(name, config)]
PROOFS += [next(arithmetic("one-distance", replace(TINY, samples=2)))]  # its lanes, at 5 bits
PROOFS += [*layers.PROOFS, *front_end.PROOFS, *streams.PROOFS]
