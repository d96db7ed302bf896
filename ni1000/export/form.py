"""What a package's core looks like from outside."""

from typing import NamedTuple

from ni1000.hdl.verilog import TOP


class Form(NamedTuple):
    """The options of ``to_verilog`` that decide the top module's name and ports."""

    name: str = TOP
    window: bool = False
    active_low_reset: bool = False
    sensor: bool = False
    no_host: bool = False
    wishbone: bool = False

    @property
    def has_streams(self) -> bool:
        return self.sensor or self.no_host
