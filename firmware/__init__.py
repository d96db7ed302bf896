"""The driver: blocking Python over any link to a core. It needs only NumPy."""

from ni1000.firmware.driver import Driver
from ni1000.firmware.errors import (
    CoreTimeout,
    DriverError,
    LinkError,
    ModelDoesNotFit,
    ProtocolError,
    RequestRefused,
)
from ni1000.firmware.link import Link

__all__ = [
    "CoreTimeout",
    "Driver",
    "DriverError",
    "Link",
    "LinkError",
    "ModelDoesNotFit",
    "ProtocolError",
    "RequestRefused",
]
