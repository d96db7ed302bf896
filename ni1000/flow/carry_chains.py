"""Trimming an ECP5's carry chains.

nextpnr ends a chain with one more slice if its last carry has a net, even one that nothing reads
(``split_carry_chain`` in its ``ecp5/pack.cc``). The fabric has hundreds of short adders, so those
slices are over a twentieth of a core.
"""

from pathlib import Path

from ni1000.flow.netlist import editing, net

ADDER, CARRY = "CCU2C", "COUT"
UNCONNECTED = "x"


def trim(path: Path) -> None:
    """Disconnect each carry output that nothing reads, in the netlist at ``path``."""
    with editing(path) as top:
        cells = top["cells"].values()
        read = {bit for port in top["ports"].values() for bit in port["bits"]}
        for cell in cells:
            for port, bits in cell["connections"].items():
                read.update(bits if cell["port_directions"][port] != "output" else ())
        for cell in cells:
            if cell["type"] == ADDER and net(cell, CARRY) not in read:
                cell["connections"][CARRY] = [UNCONNECTED]
