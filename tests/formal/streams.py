"""The proofs of a sensor's ports, of its turns at the datapath, and of a wide port's requests."""

from dataclasses import replace
from functools import partial

import numpy as np

from ni1000.golden.front_end.windows import Windowing
from ni1000.hdl import Core
from ni1000.hdl.bus.lookahead import Lookahead
from ni1000.hdl.bus.widths import Splitter
from ni1000.hdl.front_end.raw.path import QUEUE
from ni1000.hdl.hostless import HostlessCore
from ni1000.hdl.protocol.decoder import Decoder
from ni1000.hdl.sensor.inlet import Inlet
from ni1000.hdl.sensor.outlet import Outlet
from ni1000.spec import PRESETS
from ni1000.spec.kinds import Kind
from ni1000.spec.shape import Shape
from tests import models, sensors
from tests.bugs import Bug, cleared_by, stuck
from tests.formal.sby import BITS_ALONE, REGISTERED, Proof, cut

HOSTED = replace(
    PRESETS["tiny"],
    bits=3,
    lanes=4,
    inputs=8,
    neurons=4,
    classes=4,
    modes=("cityblock", "rce"),
    coefficients=16,
    scratch=16,
    history=32,
)


def model(learns):
    """Each of its windows is one reading of three channels."""
    rng = np.random.default_rng(0)
    if learns:
        image = models.random_prototypes(rng, Shape(3, 3, 2, 2, Kind.RCE, 1))
    else:
        image = models.random_image(rng, Shape(3, 3, 2, 2))
    windowing = Windowing(size=1, hop=1)
    return sensors.with_front_end(image, sensors.random_sensor(rng, 3, windowing, 3))


def hosted():
    """With a built-in model, a trace from reset need not load one."""
    return Core(HOSTED, model=model(learns=False), sensor=True)


def hostless(learns):
    return HostlessCore(model(learns))


def sensor():
    def proof(name, core, bug, breaks, within, *blocks, **values):
        blocks += ("datapath", "raw_path.scaler", "raw_path.windows")
        commands, values = (
            f"{REGISTERED}\n{cut(*blocks, within=within)}",
            values | {"within": within},
        )
        more = {"engine": BITS_ALONE, "commands": commands, "all_names": True}
        return Proof(f"sensor-{name}", core, "sensor", bug, breaks, values, 3, 14, 13, **more)

    free = ("model", "coefficients", "raw_path.filters", "raw_path.changes")
    values = {"learns": True, "queue": QUEUE, "channel_bits": 4}
    # Each value is taken for the last of its reading.
    bug = Bug(Inlet, "feed.ends_reading", stuck(1))
    yield proof("host", hosted, bug, "overrun_is_exact|takes_the_rest", "engine.", *free, **values)

    values = {"queue": 0, "channel_bits": 2}
    # A loss is not reported while there is room.
    bug, core = Bug(Inlet, "overrun", cleared_by("sample_room")), partial(hostless, False)
    yield proof("no-host", core, bug, "overrun_is_exact", "", learns=False, **values)
    # An answer is withdrawn before it is taken.
    bug, core = Bug(Outlet, "answer_ready", stuck(1)), partial(hostless, True)
    yield proof("no-host-learning", core, bug, "answer_holds", "", learns=True, **values)


def turns():
    # A request begins while a window has its turn.
    bug, breaks = Bug(Decoder, "hold", stuck(0)), "one_at_a_time|window_goes_next"
    commands = cut(
        "datapath", "coefficients", "raw_path.scaler", "raw_path.filters", within="engine."
    )
    more = {"engine": BITS_ALONE, "commands": commands, "all_names": True}
    yield Proof("turns", hosted, "turns", bug, breaks, {}, 5, 20, 19, **more)


def wide_input():
    # After a leap it goes back to the start of a transfer.
    bug, breaks = Bug(Splitter, "leap", stuck(0)), "in_order|never_extra_or_lost"
    for words in (2, 8):
        block, values = partial(Lookahead, words), {"words": words}
        more = {"depth": 6, "engine": BITS_ALONE, "all_names": True}
        yield Proof(f"wide_input-{32 * words}", block, "wide_input", bug, breaks, values, **more)


PROOFS = [*sensor(), *turns(), *wide_input()]
