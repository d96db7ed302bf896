"""The planner's arithmetic."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.enum import EnumView
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks.pipeline import add_with_carry, masked, register
from ni1000.hdl.store.plan import Op


class Calculator(wiring.Component):
    """An unsigned accumulator with one adder. It multiplies and divides a bit a cycle.

    A division by zero gives the largest quotient.
    """

    op: EnumView  # steady from the cycle before `start` until `done`; KEEP and END change nothing
    operand: Signal  # steady from `start` until `done`
    start: Signal  # pulse it for each operation
    done: Signal  # pulses when `value` and `failed` are up to date
    value: Signal  # the result so far
    failed: Signal  # a value overflowed, went negative or passed its limit; set until a reset

    def __init__(self, bits: int) -> None:
        super().__init__(
            {
                "op": In(Op),
                "operand": In(bits),
                "start": In(1),
                "done": Out(1),
                "value": Out(bits),
                "failed": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        value, bits = self.value, len(self.value)

        def is_one_of(name: str, *ops: Op) -> Signal:
            return register(m, self.op.as_value().matches(*(op.value for op in ops)), name)

        multiplies, tests = is_one_of("multiplies", Op.MULTIPLY), is_one_of("tests", Op.AT_MOST)
        divides = is_one_of("divides", Op.DIVIDE, Op.REMAINDER)
        subtracts = is_one_of("subtracts", Op.SUBTRACT, Op.AT_MOST, Op.DIVIDE, Op.REMAINDER)
        is_serial = is_one_of("is_serial", Op.MULTIPLY, Op.DIVIDE, Op.REMAINDER)
        # The multiplier's or the dividend's bits leave at the top, and the quotient's enter below.
        queue, left = Signal(bits, reset_less=True), Signal(range(bits), reset_less=True)
        augend = Mux(is_serial, Cat(queue[-1] & divides, value), value)
        addend = masked(self.operand, ~multiplies | queue[-1])
        addend = Cat(addend, 0, 0) ^ subtracts.replicate(bits + 2)
        # A test subtracts one more, so that its result must be negative.
        total = add_with_carry(augend, addend, subtracts & ~tests)[: bits + 2]
        negative = total[-1]

        m.d.sync += self.done.eq(0)
        with m.FSM():
            with m.State("idle"), m.If(self.start):
                m.d.sync += [queue.eq(value), left.eq(Mux(is_serial, bits - 1, 0))]
                with m.If(is_serial | (self.op == Op.TAKE)):
                    m.d.sync += value.eq(0)
                m.next = "add"
                with m.If((self.op == Op.KEEP) | (self.op == Op.END)):
                    m.next = "finish"
            with m.State("add"):
                m.d.sync += [queue.eq(Cat(~negative, queue)), left.eq(left - 1)]
                with m.If(~tests):
                    m.d.sync += value.eq(Mux(negative, augend, total))
                with m.If(Mux(tests, ~negative, total[bits:].any()) & ~divides):
                    m.d.sync += self.failed.eq(1)
                with m.If(left == 0):
                    m.next = "finish"
            with m.State("finish"):
                with m.If(self.op == Op.DIVIDE):
                    m.d.sync += value.eq(queue)
                m.d.sync += self.done.eq(1)
                m.next = "idle"
        return m
