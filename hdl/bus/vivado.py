"""Attributes that tell Vivado's IP integrator what each port is, as AMD's UG994 lists them.

Without them it guesses from the names, and lets a reset of either polarity connect to ``rst``.
"""

from collections.abc import Collection

STREAM = "interface:axis"
# For each bus's prefix: its kind, and its parameters.
BUSES = {
    "s_axis": (STREAM, None),
    "m_axis": (STREAM, None),
    "s_axil": ("interface:aximm", "PROTOCOL AXI4LITE"),
}
RESETS = {"rst": "ACTIVE_HIGH", "rst_n": "ACTIVE_LOW"}


def port_attributes(ports: Collection[str]) -> dict[str, str]:
    """The Verilog attribute that goes before each port's declaration. A sensor's have none."""
    (reset,) = (name for name in RESETS if name in ports)
    buses = ":".join(bus for bus in BUSES if any(port.startswith(bus) for port in ports))
    clocked = f"ASSOCIATED_BUSIF {buses}, " * bool(buses) + f"ASSOCIATED_RESET {reset}"
    found = {
        "clk": _attribute("signal:clock", "clk", "CLK", clocked),
        reset: _attribute("signal:reset", reset, "RST", f"POLARITY {RESETS[reset]}"),
        "irq": _attribute("signal:interrupt", "irq", "INTERRUPT", "SENSITIVITY LEVEL_HIGH"),
    }
    for bus, (kind, parameters) in BUSES.items():
        members = [port for port in ports if port.startswith(f"{bus}_")]
        for port in members:
            signal = port.removeprefix(f"{bus}_").upper()
            # Any one port carries the parameters for its whole bus.
            found[port] = _attribute(kind, bus, signal, parameters if port == members[0] else None)
    return {port: found[port] for port in ports if port in found}


def _attribute(kind: str, interface: str, signal: str, parameters: str | None) -> str:
    text = f'(* X_INTERFACE_INFO = "xilinx.com:{kind}:1.0 {interface} {signal}" *)'
    if parameters:
        text += f' (* X_INTERFACE_PARAMETER = "XIL_INTERFACENAME {interface}, {parameters}" *)'
    return text
