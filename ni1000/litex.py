"""The core in a LiteX SoC. This needs the extra, ``litex``."""

import os
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from amaranth.lib.wiring import In

from ni1000.export.package import write_package
from ni1000.export.text import render
from ni1000.golden.model import Model
from ni1000.hdl.core import ports
from ni1000.hdl.store.contents import check_arguments
from ni1000.hdl.verilog import TOP, check_name
from ni1000.spec.arguments import as_flag, as_integer, path_text, refusal
from ni1000.spec.config import Config
from ni1000.spec.errors import InputError
from ni1000.spec.image import raw_shape
from ni1000.spec.preset_option import named_config
from ni1000.spec.presets import FIT, with_sensor
from ni1000.spec.registers import ADDRESS_BITS
from ni1000.spec.words import WORD_BITS
from ni1000.support.files import write_atomically

try:
    from litex.gen import LiteXModule
    from litex.soc.integration.soc import SoC, SoCRegion
    from litex.soc.interconnect import axi, wishbone
    from migen import ClockSignal, Instance, ResetSignal, Signal
except ImportError as error:
    advice = "in ni1000's folder, run pip install '.[litex]'"
    raise ImportError(f"ni1000.litex needs LiteX: {advice}") from error

__all__ = ["add_ni1000"]

REGION_BYTES = 1 << ADDRESS_BITS


def add_ni1000(
    soc: Any,
    preset: Config | str | os.PathLike[str] = FIT,
    *,
    model: Model | None = None,
    front_end: bool = False,
    name: str = TOP,
    origin: int | None = None,
    folder: str | os.PathLike[str] | None = None,
) -> list[Path]:
    """Add a core to the SoC's bus and interrupts, and write its package with the C driver.

    Returns the C files that the firmware must compile. docs/integration.md has the arguments.
    """
    if not isinstance(soc, SoC):
        raise refusal("soc", soc, "a LiteX SoC")
    check_name(name)
    if hasattr(soc, name) or name in soc.bus.regions:
        raise InputError(f"the SoC already has something named {name}: give another name")
    if origin is not None and as_integer("origin", origin, 0, 2**64) % REGION_BYTES:
        raise InputError(f"origin is {origin:#x}, but must be a multiple of {REGION_BYTES:#x}")
    config = _config(preset, model, as_flag("front_end", front_end))
    usual = Path("build", soc.platform.name, name)  # beside what LiteX's builder writes
    place = (usual if folder is None else Path(path_text("folder", folder))).absolute()
    is_wishbone = soc.bus.standard == "wishbone"
    paths = write_package(config, place, name=name, window=True, model=model, wishbone=is_wishbone)
    for end in "hc":
        paths.append(place / f"{name}_soc.{end}")
        with write_atomically(paths[-1]) as file:
            file.write(render(f"soc.{end}.jinja", name=name).encode())

    core = _Peripheral(config, name, is_wishbone)
    soc.bus.add_slave(name, core.bus, SoCRegion(origin, REGION_BYTES, cached=False))
    soc.add_module(name, core)
    soc.platform.add_source(str(paths[0]))
    if soc.irq.enabled:
        soc.irq.add(name, use_loc_if_exists=True)
    return [path for path in paths if path.suffix == ".c"]


def _config(preset: Any, model: Model | None, front_end: bool) -> Config:
    if not isinstance(model, Model | None):
        raise refusal("model", model, "a Model, such as load_model gives")
    shape = None if model is None else raw_shape(model) if front_end else model.image.shape
    if isinstance(preset, Config):
        config = preset
    elif preset == FIT and model is None:
        raise InputError("the preset 'fit' sizes the core for a model: give one, or another preset")
    else:
        config = named_config(path_text("preset", preset), shape)
    config = with_sensor(config, shape) if front_end else config
    check_arguments(config, model)
    return config


class _Peripheral(LiteXModule):
    """The core's Verilog on a LiteX bus, with its stream ports tied off."""

    def __init__(self, config: Config, name: str, is_wishbone: bool) -> None:
        # LiteX takes an interrupt from `ev.irq`. The core enables and clears its own.
        self.ev = SimpleNamespace(irq=Signal())
        wires = {"irq": self.ev.irq, "m_axis_tready": 1}
        wires |= self._wishbone() if is_wishbone else self._axi_lite()
        connections = {"i_clk": ClockSignal(), "i_rst": ResetSignal()}
        for path, member in ports(config, True, False, is_wishbone).members.flatten():
            port = "_".join(map(str, path))
            if member.is_port and member.flow is In:
                connections[f"i_{port}"] = wires.get(port, Signal(member.shape))
            elif port in wires:
                connections[f"o_{port}"] = wires[port]
        self.specials += Instance(name, **connections)

    def _wishbone(self) -> dict[str, Any]:
        self.bus = bus = wishbone.Interface(data_width=WORD_BITS, addressing="word")
        # Some of LiteX's CPUs ignore `err`, so its own bridges end an error with `ack` as well.
        ack = Signal()
        self.comb += bus.ack.eq(ack | bus.err)
        same = ("cyc", "stb", "we", "sel", "dat_w", "dat_r", "err")
        wires = {name: getattr(bus, name) for name in same}
        wires |= {"ack": ack, "adr": bus.adr[: ADDRESS_BITS - 2]}
        return {f"s_wb_{name}": wire for name, wire in wires.items()}

    def _axi_lite(self) -> dict[str, Any]:
        self.bus = bus = axi.AXILiteInterface(data_width=WORD_BITS)
        fields = {"aw": "addr", "w": "data strb", "b": "resp", "ar": "addr", "r": "data resp"}
        wires = {
            f"s_axil_{channel}{name}": getattr(getattr(bus, channel), name)
            for channel, names in fields.items()
            for name in ("valid", "ready", *names.split())
        }
        return wires | {port: wires[port][:ADDRESS_BITS] for port in wires if "addr" in port}
