"""Functional coverage: the bins, and which of them an exchange hits.

A bin is a tuple of words. The episodes count the rest themselves.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from ni1000.spec import formats, packets
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import NONE, LearnOption, Opcode, Section, Status, Verdict
from ni1000.spec.registers import Interrupt, Register

FRAMING = "OK BAD_HEADER EARLY_TLAST MISSING_TLAST BAD_LENGTH ILLEGAL_VALUE"
STATUSES = {
    "LOAD": f"{FRAMING} BAD_SHAPE BAD_CRC NO_LOAD",
    "CLASSIFY": f"{FRAMING} NO_MODEL WRONG_WIDTH WRONG_KIND",
    "CLASSIFY_RAW": f"{FRAMING.rpartition(' ')[0]} NO_MODEL WRONG_WIDTH WRONG_KIND UNKNOWN_OPCODE",
    "LEARN": f"{FRAMING} NO_MODEL WRONG_WIDTH WRONG_KIND UNKNOWN_OPCODE",
    "SAVE": f"{FRAMING} NO_MODEL WRONG_KIND UNKNOWN_OPCODE",
    "other": "UNKNOWN_OPCODE BAD_HEADER EARLY_TLAST",
}
KINDS = [kind.name for kind in Kind]
PROTOTYPES = KINDS[1:]
OPCODES = [opcode.name for opcode in Opcode]
ROUTES = ("drivers", "buffers", "window")
STALLS = (0.0, 0.3, 0.85)
SIZES = ("least", "between", "most")
LESSONS = ("committed", "shrank", "full", "counter-example", "new class", "nothing")
RECOVERIES = ("malformed", "soft reset", "hard reset")
COUNTS = ("counted", "restarted", "count saturated")
LAYERS = {
    "dense": lambda layer: layer.is_dense,
    "one row": lambda layer: layer.source.height == 1 < layer.grid.width,
    "two dimensions": lambda layer: min(*layer.kernel, layer.grid.height, layer.grid.width) > 1,
    "kernel of 1": lambda layer: layer.kernel == (1, 1),
    "kernel past the input": lambda layer: layer.kernel[1] > layer.source.width,
    "stride past the kernel": lambda layer: layer.stride[1] > layer.kernel[1] < layer.grid.width,
    "one channel": lambda layer: layer.source.channels == 1,
    "padding": lambda layer: min(layer.padding) > 0,
    "pool": lambda layer: min(layer.pool) > 1,
    "pool with a remainder": lambda layer: layer.grid != replace(layer, pool=(1, 1)).grid,
    "mean": lambda layer: layer.mean and layer.pooled.positions > 1,
    "pool and mean": lambda layer: layer.mean and 1 < layer.pooled.positions < layer.grid.positions,
    "sigmoid": lambda layer: layer.sigmoid,
}
FRONT_ENDS = {
    "table": lambda own, width: own.frame_inputs == width and own.hop == 1 and not own.bands,
    "mixtures": lambda own, width: own.mixtures,
    "overlapping": lambda own, width: own.hop * own.frame_inputs < width,
    "skipping": lambda own, width: own.hop * own.frame_inputs > width,
    "odd channels": lambda own, width: own.channels % 2,
    "one band": lambda own, width: own.bands == 1,
    "bands of channels": lambda own, width: min(own.bands, own.channels) > 1,
    "frame of one": lambda own, width: own.bands and own.frame == 1,
    "averaged": lambda own, width: own.averaged > 1,
    "mean of over 32 frames": lambda own, width: own.averaged > 32,
    "frame of over 1,024": lambda own, width: own.frame > 1024,
    "hop of over 4,096": lambda own, width: own.hop > 4096,
}
SWITCHES = ("layers", "coefficients", "one_distance", "two_distances", "relays")
SWITCHES += ("save_rams", "split_memories")
FORMS = ("window", "built_in", "wishbone", "sensor", "no_host", "active_low_reset")

BINS = frozenset(
    [
        *(("status", op, status) for op, names in STATUSES.items() for status in names.split()),
        *product(["after vectors"], ["CLASSIFY", "LEARN"], FRAMING.split()[2:]),
        *(
            ("sections", kind.name, low | trace)
            for kind, low, trace in product(Kind, range(4), (0, int(Section.TRACE)))
            if Section.SCORES in kind.answer.sections or not low & Section.SCORES
        ),
        *product(["verdict"], PROTOTYPES, [verdict.name for verdict in Verdict]),
        *product(["verdict"], KINDS[:1], ["IDENTIFIED", "UNCERTAIN"]),
        *product(["size"], KINDS, ["inputs", "neurons", "classes", "bits"], SIZES),
        *product(["size"], ["KNN"], ["neighbours"], SIZES),
        *product(["size"], KINDS, ["weights"], ["most"]),
        ("size", "CITYBLOCK", "output weights", "most"),
        *product(["vectors"], KINDS, ["none", "one", "some", "over 32"]),
        *product(["mlp"], ["hidden", "scores"], SIZES),
        *product(["mlp"], ["tie", "margin on the threshold", "largest distance"]),
        *product(["prototypes"], ["tie", "on the radius", "too few", "score saturated"]),
        *product(["lesson"], PROTOTYPES, LESSONS + COUNTS),
        *product(["save"], ["whole", "part", "nothing"]),
        *product(["route"], ROUTES, STALLS),
        *product(["load"], ["one packet", "in pieces", "with requests between"]),
        *product(["load"], ["refuses a lesson", "after a sensor's lesson", "keeps a label"]),
        ("load", "drops a window"),
        *product(["recovered"], RECOVERIES),
        *product(["mid-layer"], ["soft", "hard"], ["first", "later"]),
        ("wide", "short transfer"),
        *product(["sensor"], ["overrun", "wrong last", "restart", "no front end"]),
        *product(["sensor"], ["taught", "full", "label dropped"]),
        *product(["sensor"], ["host"], ["classifies", "read_back", "errs", "aborts", "loads"]),
        *product(["sensor"], ["hard reset"], ["filling", "under way", "with layers"]),
        *product(["soft reset"], OPCODES, ["aborted", "answered"]),
        ("soft reset", "not begun"),
        *product(["soft reset"], ["inside a vector's words", "answer held back", "in the window"]),
        *product(["hard reset"], OPCODES, [1, 2, 5]),
        ("hard reset", "model kept"),
        *product(["load and reset"], ["soft", "hard"], ["counted", "not counted"]),
        *product(["second host"], ["harmless", "noticed"]),
        *product(["queued"], ["flowing", "held back", "beside the window"]),
        *product(["read"], [register.name for register in Register if "SEND" not in register.name]),
        *product(["bus"], ["bad read", "bad write", "some strobes", "overlapped", "under traffic"]),
        *product(["window"], ["full", "empty", "answer waits"]),
        *product(["irq"], [cause.name for cause in Interrupt], [0, 1]),
        *product(["layers"], KINDS, ["one", "several", "most", "one distance", "no head neurons"]),
        *product(["layer"], LAYERS),
        *product(["layers"], ["soft reset", "hard reset"], OPCODES),
        *product(["layers"], ["lesson"], LESSONS + COUNTS[:2]),
        ("layers", "saved"),
        *product(["front end", "sensor"], [*FRONT_ENDS, "layers"]),
        *product(["front end"], ["continued", "saved", "OK", "ILLEGAL_VALUE"]),
        ("mlp", "one distance"),
        ("table", "OK", "no model"),
        ("table", "BAD_SHAPE", "model kept"),
        *product(["core"], [*SWITCHES, *FORMS, "paired products"], [False, True]),
        *product(["core"], ["samples"], [1, 2, 4, 6, 8]),
        *product(["core"], ["port_bits"], [32, 64, 128, 256]),
        *product(["core"], ["bits"], range(formats.MIN_BITS, formats.MAX_BITS + 1)),
        *product(["core"], KINDS, ["with", "without"]),
        *product(["core"], ["wide slots", "several units"], [False, True]),
    ]
)


def of_core(core):
    config = core.config
    yield from (("core", name, getattr(config, name)) for name in ("bits", "samples", "port_bits"))
    yield from (("core", name, bool(getattr(config, name))) for name in SWITCHES)
    yield from (("core", name, bool(getattr(core, name))) for name in FORMS)
    for kind in Kind:
        yield "core", kind.name, "with" if kind in config.kinds else "without"
    yield "core", "wide slots", config.hidden_per_cycle > 1
    yield "core", "several units", config.units > 1
    yield "core", "paired products", config.pairs_products and Kind.CITYBLOCK in config.kinds


def of_front_end(shape):
    found = (name for name, has in FRONT_ENDS.items() if has(shape.front_end, shape.width))
    return [*found, *["layers"] * bool(shape.layers)]


def opcode_of(words):
    return Opcode(words[0] & 0xFF).name if words[0] & 0xFF in list(Opcode) else "other"


def of_exchange(config, before, after, words, answer):
    """`before` and `after` are the images that the core held."""
    opcode, options = opcode_of(words), int(packets.COMMAND.unpack(words[0])["options"])
    yield "status", opcode, answer.status.name
    if answer.status is not Status.OK:
        if answer.count:
            yield "after vectors", opcode, answer.status.name
    elif opcode == "CLASSIFY":
        count = ["none", "one", "some", "over 32"][np.searchsorted([0, 1, 32], answer.count)]
        yield "vectors", after.shape.kind.name, count
        if answer.count:
            yield "sections", after.shape.kind.name, options
            yield from _of_shape(config, after.shape)
            yield from _of_stages(config, after, answer.stages)
    elif opcode == "CLASSIFY_RAW" and answer.count:
        found = of_front_end(after.shape) + ["continued"] * bool(options & 4)
        yield from (("front end", name) for name in found)
    elif opcode == "LEARN" and answer.count:
        for name in _of_lessons(before, after, options, answer.stages):
            yield ("layers", "lesson", name) if after.layers else ("lesson", after.kind.name, name)
    elif opcode == "SAVE":
        whole = 4 * len(answer.body) == len(after.encode())
        yield "save", "whole" if whole else "part" if answer.body else "nothing"
        yield from [("front end", "saved")] * bool(whole and after.front_end)
        if whole and after.layers:
            yield "layers", "saved"


def _size(value, least, most):
    return "most" if value == most else "least" if value == least else "between"


def _of_shape(config, shape):
    is_mlp = not shape.kind.family.learns
    for name, least in (("inputs", 1), ("neurons", is_mlp), ("classes", 1 + is_mlp), ("bits", 3)):
        yield (
            "size",
            shape.kind.name,
            name,
            _size(getattr(shape, name), least, getattr(config, name)),
        )
    if shape.kind is Kind.KNN:
        yield "size", "KNN", "neighbours", _size(shape.neighbours, 1, config.neighbours)
    if shape.layers:
        kind, count = shape.kind.name, len(shape.layers)
        yield (
            "layers",
            kind,
            "one" if count == 1 else "most" if count == config.layers else "several",
        )
        yield from [("layers", kind, "one distance")] * (shape.distances == 1)
        yield from [("layers", kind, "no head neurons")] * (shape.neurons == 0)
        yield from (("layer", name) for name, has in LAYERS.items() if any(map(has, shape.layers)))
    elif shape.distances == 1:
        yield "mlp", "one distance"
    if config.weights_for(shape) == config.weights:
        yield "size", shape.kind.name, "weights", "most"
    if config.output_weights_for(shape) == config.output_weights:
        yield "size", shape.kind.name, "output weights", "most"


def _of_stages(config, image, stages):
    kind = image.shape.kind
    for verdict in np.unique(stages["verdict"]):
        yield "verdict", kind.name, Verdict(verdict).name
    if kind is Kind.CITYBLOCK:
        for name in ("hidden", "scores"):
            for value in np.unique(stages[name]):
                yield "mlp", name, _size(value, 0, formats.SIGMOID_OUTPUT.max)
        found = {
            "tie": stages["margin"] == 0,
            "margin on the threshold": stages["margin"] == image.threshold,
            "largest distance": stages["minus"] == 2 * config.max_norm,
        }
    else:
        found = {
            "tie": np.diff(np.sort(stages["minus"])[:, :2]) == 0,
            "on the radius": stages["minus"] == image.radius,
            "too few": stages["prototypes"] == NONE,
            "score saturated": stages.get("scores") == formats.DENSITY.max,
        }
    group = "mlp" if kind is Kind.CITYBLOCK else "prototypes"
    yield from ((group, name) for name, hits in found.items() if np.any(hits))


def _of_lessons(before, after, options, stages):
    if options:
        found = {
            "counted": stages["changed"],
            "restarted": options & LearnOption.RESTART,
            "count saturated": options == LearnOption.COUNT
            and stages["changed"].sum() > after.count.sum() - before.count.sum(),
        }
    else:
        found = {
            "committed": stages["committed"],
            "shrank": stages["changed"],
            "full": stages["full"],
            "counter-example": stages["labels"] == NONE,
            "new class": after.classes > before.classes,
            "nothing": (stages["committed"] | stages["changed"] | stages["full"]) == 0,
        }
    return [name for name, hits in found.items() if np.any(hits)]
