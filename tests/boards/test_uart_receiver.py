import pytest

from ni1000.hdl.boards.uart_receiver import UartReceiver
from tests.hdl.simulation import run

DIVISOR = 24


def received(levels):
    uart, found = UartReceiver(DIVISOR), []

    async def bench(ctx):
        for level in [*levels, *[1] * 12 * DIVISOR]:
            ctx.set(uart.rx, level)
            await ctx.tick()
            if ctx.get(uart.o.valid):
                found.append(ctx.get(uart.o.payload))

    run(uart, bench)
    return bytes(found)


def line(data, period=DIVISOR, stop=1):
    bits = [(byte << 1 | stop << 9) >> n & 1 for byte in data for n in range(10)]
    return [bits[int(cycle / period)] for cycle in range(int(len(bits) * period))]


@pytest.mark.parametrize("error", [-0.04, 0, 0.04])
def test_bytes_with_no_gap_from_a_clock_that_is_off(error):
    data = bytes([0x00, 0xFF, 0x55, 0xAA, 0x80, 0x01, 0x00])
    assert received(line(data, DIVISOR * (1 + error))) == data


def test_a_glitch_and_a_break_give_nothing():
    idle = [1] * 2 * DIVISOR
    noise = [0] * (DIVISOR // 3) + idle + line(b"x", stop=0) + [0] * 30 * DIVISOR + idle
    assert received(noise + line(b"ok")) == b"ok"
