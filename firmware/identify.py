"""Finding out from its registers which core is behind a link."""

from typing import Any

from ni1000.firmware.errors import ProtocolError
from ni1000.firmware.link import Link
from ni1000.spec.config import Config
from ni1000.spec.errors import InputError
from ni1000.spec.kinds import KINDS
from ni1000.spec.packets import PROTOCOL_VERSION
from ni1000.spec.registers import (
    IDENTITY,
    Feature,
    Register,
    geometry_registers,
)


def identify(link: Link) -> tuple[Config, int]:
    """The core's configuration and its ``Feature`` bits. ``ProtocolError`` if it is not known."""
    identity = link.read_register(Register.IDENTITY)
    if identity != IDENTITY:
        raise ProtocolError(
            f"the identity register reads {identity:#010x}, not an ni1000's {IDENTITY:#010x}"
        )
    version = link.read_register(Register.PROTOCOL)
    if version != PROTOCOL_VERSION:
        raise ProtocolError(
            f"the core speaks protocol {version}, but this driver speaks {PROTOCOL_VERSION}"
        )
    features = link.read_register(Register.FEATURES)
    sizes = geometry_registers(Feature(features))
    geometry: dict[str, Any] = {name: link.read_register(at) for name, at in sizes.items()}
    geometry["one_distance"] = bool(features & Feature.ONE_DISTANCE)
    geometry["two_distances"] = not features & Feature.NO_TWO_DISTANCES
    kinds = link.read_register(Register.MODES)
    modes = tuple(name for name, kind in KINDS.items() if kinds >> kind & 1)
    try:
        return Config(**geometry, modes=modes), features
    except InputError as error:
        raise ProtocolError(f"the core reports an impossible geometry: {error}") from error
