"""A netlist of gates and memories from Yosys, as the tables that `screen.c` takes.

Nets are numbered in this order: 0, 1, the mutant's number, the inputs, the flip-flops, the gates
in an order that they can be evaluated in, and a buffer before each flip-flop. Every gate is
`c ^ (s & (a ^ b))`. A memory's read port takes the place of a gate for each bit of its data.
Every flip-flop starts at 0.
"""

import re
from itertools import pairwise

import numpy as np

# The nets a, b, s and c.
GATES = {
    "$_NOT_": "101A",
    "$_AND_": "B0A0",
    "$_OR_": "A1BA",
    "$_XOR_": "B01A",
    "$_XNOR_": "AB11",
    "$_MUX_": "ABSA",
}
# An output matters only while these ports are high. Any other is a handshake that always does.
WHEN = {
    r"m_axis_t(data|keep|last)": "m_axis_tvalid m_axis_tready",
    r"s_axil_r(data|resp)": "s_axil_rvalid s_axil_rready",
    r"s_axil_bresp": "s_axil_bvalid s_axil_bready",
    r"s_wb_dat_r": "s_wb_ack",
    r"answer_(class|verdict|detail|taught)": "answer_valid answer_ready",
    r"s_axis_tready": "s_axis_tvalid",
}


def traced_ports(module):
    """A trace has these in this order from its lowest bit, and then a bit that is always 1."""
    ports = {name: port for name, port in module["ports"].items() if name not in ("clk", "mutant")}
    return dict(sorted(ports.items(), key=lambda item: item[1]["direction"]))


def tables(module):
    ports, (logic, flops, memories) = traced_ports(module), _cells(module)
    inputs = [bit for p in ports.values() if p["direction"] == "input" for bit in p["bits"]]
    select = module["ports"]["mutant"]["bits"]
    order = ["0", "1", *select, *inputs, *flops]
    first_gate, reads = len(order), {}
    for memory in memories:
        for address, data in zip(memory["RD_ADDR"], memory["RD_DATA"], strict=True):
            reads[data[0]] = memory, address, data
            logic |= {data[0]: address} | {bit: data[:1] for bit in data[1:]}
    later = {bit for _, _, data in reads.values() for bit in data[1:]}
    for bit in _depth_first(logic):
        order += reads[bit][2] if bit in reads else [bit] * (bit not in later)
    number = {bit: n for n, bit in enumerate(order)}

    def nets(bits):
        return [number.get(bit, 0) for bit in bits]  # what is undefined reads as 0

    gates = [[n, 0, 0, n] if bit in later or n < first_gate else [] for n, bit in enumerate(order)]
    pins, blocks, edges = [], [], []

    def add_pins(numbers):
        pins.extend(numbers)
        return len(pins) - len(numbers)

    def add_port(memory, address, *rest):
        sizes = memory["row"], memory["rows"], memory["width"], len(address)
        blocks.append([*sizes, add_pins(nets(address)), *rest])

    for memory in memories:
        wake = [*nets(data[0] for data in memory["RD_DATA"]), 0]
        for address, data, enables, either in memory["writers"]:
            places = add_pins(nets(data)), add_pins(nets(enables) + wake)
            add_port(memory, address, *places, *nets([either]))
    writers = len(blocks)
    for n, bit in enumerate(order):
        if bit in reads:
            gates[n] = [-1, len(blocks), 0, 0]
            add_port(*reads[bit][:2], n, 0, 0)
        gates[n] = gates[n] or nets(logic[bit])
        edges += [(each, n) for each in {*nets(logic.get(bit, []))} if bit not in later]
    for source in nets(flops.values()):
        edges.append((source, len(gates)))
        gates.append([0, 0, 0, source])
    edges = np.array(sorted(edges))

    state = [bit == "1" for bit in [*order, *flops]]
    state += [value == "1" for memory in memories for value in memory["initial"]]
    outputs, bits = _outputs(ports, nets)
    first_flop = first_gate - len(flops)
    sizes = [len(gates), first_gate, len(order), first_flop, 2, 2 + len(select), len(inputs)]
    sizes += [writers, len(outputs), len(state) - len(gates), 2 + bits // 32]
    starts = np.searchsorted(edges[:, 0], np.arange(len(gates) + 1))
    found = sizes, gates, blocks, pins, starts, edges[:, 1], outputs, state
    return [np.ascontiguousarray(each, np.int32) for each in found]


def _cells(module):
    """The inputs of each gate and of each flip-flop, by its output, and the memories."""
    logic, flops, memories, row = {}, {}, [], 0
    for cell in module["cells"].values():
        pins = cell["connections"]
        if cell["type"] == "$_DFF_P_":
            flops[pins["Q"][0]] = pins["D"][0]
        elif cell["type"] == "$mem_v2":
            memories.append(memory := _memory(cell, logic) | {"row": row})
            row += memory["rows"] * memory["width"]
        else:
            logic[pins["Y"][0]] = [pins.get(pin, pin)[0] for pin in GATES[cell["type"]]]
    return logic, flops, memories


def _memory(cell, logic):
    """It adds gates to `logic`, which say whether a port writes any bit."""
    size = {name: int(cell["parameters"][name], 2) for name in ("SIZE", "WIDTH", "ABITS")}
    assert "1" not in cell["parameters"]["RD_CLK_ENABLE"] + cell["parameters"]["OFFSET"]

    def each_port(pin):
        count = len(cell["connections"][f"{pin[:2]}_CLK"])
        bits, width = cell["connections"][pin], size["ABITS" if "ADDR" in pin else "WIDTH"]
        return [bits[n * width :][:width] for n in range(count)]

    writers = []
    for port in zip(*map(each_port, ("WR_ADDR", "WR_DATA", "WR_EN")), strict=True):
        either = "0"
        for bit in dict.fromkeys(port[2]):
            logic[either, bit] = [either, "1", bit, either]
            either = either, bit
        writers.append((*port, either))
    memory = {name: each_port(name) for name in ("RD_ADDR", "RD_DATA")}
    initial = cell["parameters"]["INIT"][::-1].ljust(size["SIZE"] * size["WIDTH"], "0")
    return memory | dict(rows=size["SIZE"], width=size["WIDTH"], writers=writers, initial=initial)


def _depth_first(logic):
    """Each gate comes soon after its inputs, so that the processor's caches still hold them."""
    order, seen = [], set()
    for root in logic:
        stack = [(root, False)]
        while stack:
            bit, is_ready = stack.pop()
            if is_ready:
                order.append(bit)
            elif bit in logic and bit not in seen:
                seen.add(bit)
                stack += [(bit, True), *((source, False) for source in logic[bit])]
    return order


def _outputs(ports, nets):
    """A row for each bit of an output, and the number of bits that the ports have."""
    ends = np.cumsum([0, *(len(port["bits"]) for port in ports.values())]).tolist()
    places, rows = dict(zip(ports, pairwise(ends), strict=True)), []
    for name, port in ports.items():
        when = next((WHEN[each] for each in WHEN if re.fullmatch(each, name)), "").split()
        for n, net in enumerate(nets(port["bits"]) * (port["direction"] == "output")):
            flags = [places[each][0] for each in when]
            if name == "m_axis_tdata" and "m_axis_tkeep" in ports:
                flags.append(places["m_axis_tkeep"][0] + n // 8)
            is_data = bool(when) and not name.endswith("ready")
            rows.append([net, places[name][0] + n, is_data, *[*flags, *ends[-1:] * 3][:3]])
    return rows, ends[-1]
