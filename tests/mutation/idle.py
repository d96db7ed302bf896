"""Proving that a mutant changes no output, ever, whatever the inputs.

The sound core and the mutant start alike. Some of their bits of state *may differ*, and at first
none does. z3 is asked which others could differ a cycle later, from any state in which the rest
agree, and those are added. If that ends before it reaches an output, the mutant is *idle*. It
knows nothing of which states can occur, so a mutant that it cannot prove idle may still be so.
"""

import sys
from functools import cache
from heapq import heappop, heappush

import z3

MOST_BITS = 150  # that may differ, before it gives up
EFFORT = 2_000_000  # for each question, in z3's own units, so that any machine answers alike


def is_idle(netlist, number):
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 20_000))
    sound, states = _Logic(netlist, 0, set()), set()
    sources = {n for n in netlist.selects if number >> n - netlist.selects[0] & 1}
    while len(states) <= MOST_BITS:
        mutant = _Logic(netlist, number, states, sound, sources)
        found = set()
        for net in mutant.changed:
            reached = netlist.reached.get(net, set()) - states - found
            if reached and _may_differ(sound.value(net), mutant.value(net)):
                found |= reached
        if not found or "output" in found:
            return not found
        states |= found
    return False


class Netlist:
    """`reached` has what each net decides: a flip-flop, the data of a read port, or an output."""

    def __init__(self, tables):
        sizes, self.gates, ports, pins, self.starts, self.readers, outputs, _ = (
            each.tolist() for each in tables
        )
        nets, self.first_gate, first_buffer, first_flop, first_select, first_input = sizes[:6]
        self.selects, writers = range(first_select, first_input), sizes[7]
        self.reached = {net: {"output"} for net, *_ in outputs}
        pairs = [(n, n - first_buffer + first_flop) for n in range(first_buffer, nets)]
        self.is_read = set()
        for row, _, width, bits, address, data, _, _ in ports[writers:]:
            self.is_read.update(range(data, data + width))
            for n in range(width):
                own = pins[address:][:bits]
                for other, _, _, _, at, values, enables, _ in ports[:writers]:
                    own += [*pins[at:][:bits], pins[values + n], pins[enables + n]] * (other == row)
                pairs += [(net, data + n) for net in own]
        for net, state in pairs:
            self.reached.setdefault(net, set()).add(state)


class _Logic:
    """Each net as a formula in the state and the inputs. A mutant shares the unchanged ones."""

    def __init__(self, netlist, number, states, sound=None, sources=()):
        self._netlist, self._number, self._states, self._sound = netlist, number, states, sound
        self.value, self.changed = cache(self._value), set()
        stale = sorted({*sources, *states})
        while stale:
            net = heappop(stale)
            if net in self.changed or (stale and stale[0] == net):
                continue
            self.changed.add(net)
            if _same(self._value(net), sound.value(net)):
                self.changed.remove(net)
                continue
            for reader in netlist.readers[netlist.starts[net] : netlist.starts[net + 1]]:
                if reader not in netlist.is_read:
                    heappush(stale, reader)

    def _value(self, net):
        netlist = self._netlist
        if self._sound and net not in self.changed:
            return self._sound.value(net)
        if net < 2:
            return bool(net)
        if net in netlist.selects:
            return bool(self._number >> net - netlist.selects[0] & 1)
        if net < netlist.first_gate or net in netlist.is_read:
            return z3.Bool(f"{net}{'*' * (net in self._states)}")
        a, b, s, c = netlist.gates[net]
        if (select := self.value(s)) is False:
            return self.value(c)
        if a == c and select is True:
            return self.value(b)
        return _xor(self.value(c), _and(select, _xor(self.value(a), self.value(b))))


def _same(a, b):
    return a is b or (not isinstance(a, bool) and not isinstance(b, bool) and a.eq(b))


def _xor(a, b):
    if isinstance(a, bool) and isinstance(b, bool):
        return a != b
    if isinstance(a, bool) or isinstance(b, bool):
        constant, other = (a, b) if isinstance(a, bool) else (b, a)
        return z3.Not(other) if constant else other
    return z3.Xor(a, b)


def _and(a, b):
    if isinstance(a, bool) or isinstance(b, bool):
        constant, other = (a, b) if isinstance(a, bool) else (b, a)
        return constant and other
    return z3.And(a, b)


def _may_differ(a, b):
    solver = z3.SolverFor("QF_FD")
    solver.set(rlimit=EFFORT)
    solver.add(_xor(a, b))
    return solver.check() != z3.unsat
