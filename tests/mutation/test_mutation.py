"""The parts of `make mutate`, held to one another on a few mutants."""

import pytest

from ni1000.cosim.build import build
from ni1000.cosim.runner import simulate
from ni1000.cosim.simulators import find_simulator
from tests.mutation import gates, trials
from tests.mutation.__main__ import plan, survivors, traces_of
from tests.mutation.idle import Netlist, is_idle
from tests.mutation.mutants import plant
from tests.mutation.screen import differences
from tests.regression.cores import WHOLE
from tests.regression.runs import Run

COUNT = 30


@pytest.fixture(scope="module")
def planted():
    return plant(WHOLE, COUNT, seed=1)


@pytest.mark.accept
def test_most_mutants_are_caught_and_none_of_those_is_proved_idle(planted):
    left = survivors(WHOLE, planted, planted.mutants, plan("whole", 40))
    caught = set(range(1, COUNT + 1)) - {mutant.number for mutant, _ in left}
    netlist = Netlist(planted.tables)
    assert len(caught) > 0.6 * COUNT
    assert not any(is_idle(netlist, number) for number in caught)


@pytest.mark.accept
def test_the_screen_hides_no_failure(planted):
    run, numbers = Run("whole", 0, 3), list(range(1, COUNT + 1))
    found = differences(planted.tables, traces_of(WHOLE, [run], planted.ports)[run], numbers)
    alike = [number for number in numbers if not found[number]]
    compiled = build(planted.verilog, find_simulator("verilator"))
    assert alike and not any(simulate(compiled, trials.failures, WHOLE, run, alike))


def test_a_fault_is_idle_only_if_no_later_state_shows_it():
    """`y` is `a | b` a cycle late. Bit n of the mutant's number turns on fault n."""
    faults, a, b, y, unread = [10, 11, 12], 2, 3, 4, 5
    logic = [
        ("$_XOR_", dict(A=a, B=faults[0], Y=20)),  # inverts what nothing reads
        ("$_DFF_P_", dict(D=20, Q=unread)),
        ("$_AND_", dict(A=b, B=faults[1], Y=21)),  # inverts `a` only while `b` decides
        ("$_XOR_", dict(A=a, B=21, Y=22)),
        ("$_XOR_", dict(A=22, B=faults[2], Y=23)),  # inverts `a` always
        ("$_OR_", dict(A=23, B=b, Y=24)),
        ("$_DFF_P_", dict(D=24, Q=y)),
    ]
    cells = {
        n: {"type": kind, "connections": {pin: [bit] for pin, bit in pins.items()}}
        for n, (kind, pins) in enumerate(logic)
    }
    ports = {"mutant": ("input", faults), "i": ("input", [a, b]), "y": ("output", [y])}
    ports = {name: {"direction": way, "bits": bits} for name, (way, bits) in ports.items()}
    netlist = Netlist(gates.tables({"ports": ports, "cells": cells}))
    assert [is_idle(netlist, number) for number in (1, 2, 4)] == [True, True, False]
