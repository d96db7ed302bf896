"""The sensor's ports, which ``--sensor`` and ``--no-host`` share."""

from typing import Any

from amaranth import Module, Shape
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ni1000.spec.config import Config
from ni1000.spec.sensor import sensor_ports


def sensor_members(config: Config) -> dict[str, wiring.Member]:
    return {
        name: (In if port.is_input else Out)(Shape(port.format.bits, port.format.signed))
        for name, port in sensor_ports(config).items()
    }


def pass_through(m: Module, config: Config, outer: Any, *blocks: Any) -> None:
    """Connect each of ``outer``'s sensor ports to the first of the blocks that has one so named."""
    for name, port in sensor_ports(config).items():
        inner = next(getattr(block, name) for block in blocks if name in block.signature.members)
        own = getattr(outer, name)
        m.d.comb += inner.eq(own) if port.is_input else own.eq(inner)
