"""Helpers for pipelines that never stall.

Data registers have no reset and no enable, because either would be a high-fanout net to every lane,
which spoils placement. Only valid bits are reset.
"""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.hdl import ShapeLike, ValueLike
from amaranth.lib.memory import Memory

LUT_RAM = "distributed"  # the `style` that keeps a memory out of block RAM


def register(m: Module, value: Any, name: str, shape: ShapeLike | None = None) -> Any:
    """``value``, one cycle later. A ``shape`` must hold every value that can occur.

    Call it outside any ``If`` or ``State``, which would become the register's enable.
    """
    copy = Signal(value.shape() if shape is None else shape, name=name, reset_less=True)
    m.d.sync += copy.eq(value)
    return copy


def delay(m: Module, value: Any, cycles: int, name: str) -> Any:
    """``value``, ``cycles`` later."""
    for stage in range(cycles):
        value = register(m, value, f"{name}_{stage + 1}")
    return value


def valid_chain(m: Module, valid: Value, cycles: int, name: str = "valid") -> Signal:
    """Bit ``n`` is ``valid`` as it was ``n + 1`` cycles ago. A reset empties it."""
    chain = Signal(cycles, name=name)
    m.d.sync += chain.eq(chain << 1 | valid)
    return chain


def adder_tree(m: Module, terms: Sequence[Value], name: str) -> Value:
    """The sum of ``2**n`` terms, ``n`` cycles later. Each level is a bit wider, so it is exact."""
    while len(terms) > 1:
        terms = [
            register(m, terms[index] + terms[index + 1], f"{name}_{len(terms) // 2}_{index // 2}")
            for index in range(0, len(terms), 2)
        ]
    return terms[0]


def below(a: Value, b: Value) -> Value:
    """``a < b``, as the sign of a subtraction. Yosys's comparator adds a level of logic."""
    return (a - b)[-1]


def add_with_carry(a: Value, b: Value, carry: ValueLike) -> Value:
    """``a + b + carry`` in one adder, with both operands taken as unsigned.

    The carry comes from an extra low bit, which is then dropped.
    """
    return (Cat(1, a) + Cat(carry, b))[1:]


def masked(value: Value, keep: Value) -> Value:
    """``value`` if ``keep``, else zero, built from AND gates.

    Yosys would turn a ``Mux`` before a register into that register's synchronous reset.
    """
    result = value & keep.as_signed()
    return result if value.shape().signed else result[: len(value)]


def ram(shape: ShapeLike, depth: int, init: Sequence[int] = (), style: str | None = None) -> Memory:
    """A memory whose user never relies on reading a row in the cycle that it is written.

    The attributes tell Yosys and Quartus so. Without them, they may build a bypass as wide as
    the row.
    """
    attributes: dict[str, Any] = {"no_rw_check": 1, "ramstyle": "no_rw_check"}
    attributes |= {"ram_style": style} if style else {}
    return Memory(shape=shape, depth=max(depth, 2), init=init, attrs=attributes)


def lut_ram(shape: ShapeLike, depth: int, style: str | None = None) -> Memory:
    """A memory that is read asynchronously from an address in a register, or transparently.

    A tool may move that register into a block RAM, which must then give the new data when a read
    meets a write. Vivado ensures that only with this attribute (Yosys's issue 5082).
    """
    attributes: dict[str, Any] = {"rw_addr_collision": "yes"}
    attributes |= {"ram_style": style} if style else {}
    return Memory(shape=shape, depth=max(depth, 2), init=(), attrs=attributes)
