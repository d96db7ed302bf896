"""A model with layers, over the serial line."""

from dataclasses import replace

import numpy as np
import pytest

from ni1000.firmware import Driver, SerialLink
from ni1000.hdl import Core, timing
from ni1000.hdl.boards.bridge import PATIENCE_BITS, Bridge
from ni1000.hdl.boards.top import BoardTop
from ni1000.hdl.verilog import convert
from ni1000.spec.kinds import Kind
from ni1000.spec.presets import fit
from tests import models, nets
from tests.boards.conftest import DIVISOR
from tests.boards.simulated import PLL_STAND_IN, Board, board_program


@pytest.mark.accept  # as it needs a build of its own
def test_a_vector_of_many_frames_and_a_silence_longer_than_the_bridge_waits(rng):
    layers = nets.chain((28, 28, 1), dict(neurons=6, kernel=(5, 5), pool=(12, 12)))
    shape = nets.net_shape(layers, Kind.KNN)
    config = fit(replace(shape, neurons=8, classes=4), lanes=8)
    assert timing.latency(config, shape) > 1.5 * 2**PATIENCE_BITS
    model, x = models.as_model(nets.random_net(rng, shape)), models.random_inputs(rng, shape, 3)
    taught, _ = model.learn(x, ["new"] * 3)
    verilog = convert(BoardTop(Core(config), Bridge(DIVISOR)), "board") + PLL_STAND_IN
    board = Board(board_program(verilog, "board"), DIVISOR)
    try:
        with SerialLink(board.port, timeout=60) as link:
            driver = Driver(link)
            driver.load(model)
            driver.learn(x, ["new"] * 3)
            np.testing.assert_equal(vars(driver.classify(x)), vars(taught.classify(x)))
            assert driver.read_back().image.encode() == taught.image.encode()
            assert (link.retries, driver.take_errors()) == (0, set())
    finally:
        board.close()
