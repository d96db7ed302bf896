"""A core with wide ports, over the serial line."""

from dataclasses import replace

import pytest

from ni1000.firmware import Driver, SerialLink
from ni1000.hdl import Core
from ni1000.hdl.boards.bridge import Bridge
from ni1000.hdl.boards.top import BoardTop
from ni1000.hdl.verilog import convert
from ni1000.spec.presets import fit
from ni1000.spec.shape import Shape
from tests import models
from tests.boards.conftest import DIVISOR
from tests.boards.simulated import PLL_STAND_IN, Board, board_program
from tests.cosim.scenarios import BOTH_ENDS, assert_exact


@pytest.mark.accept
def test_requests_and_answers_of_many_frames(rng):
    """A trace fills the reply's buffer, so the bridge must withdraw a transfer, and resend it."""
    shape = Shape(4, 25, 9, 3)
    config = replace(fit(shape), port_bits=128)
    top = BoardTop(Core(config), Bridge(DIVISOR, port_words=config.port_words))
    board = Board(board_program(convert(top, "board") + PLL_STAND_IN, "board"), DIVISOR)
    image = models.random_image(rng, shape)
    try:
        with SerialLink(board.port, timeout=60) as link:
            driver = Driver(link)
            driver.load(models.as_model(image))
            for count, sections in zip((25, 1, 2, 44), BOTH_ENDS * 2, strict=True):
                assert_exact(driver, image, models.random_inputs(rng, shape, count), sections)
            link.exchange(bytes(8), 4)
            assert driver.take_errors()  # and it writes the register, to clear them
            assert (link.retries, driver.take_errors()) == (0, set())
    finally:
        board.close()
