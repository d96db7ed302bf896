import json

from ni1000.flow import carry_chains


def adder(carry_in, carry_out):
    directions = {"CIN": "input", "COUT": "output"}
    connections = {"CIN": [carry_in], "COUT": [carry_out]}
    return {"type": "CCU2C", "port_directions": directions, "connections": connections}


def test_only_a_carry_that_nothing_reads_is_disconnected(tmp_path):
    gate = {"type": "LUT4", "port_directions": {"A": "input"}, "connections": {"A": [4]}}
    cells = {"low": adder("0", 2), "high": adder(2, 3), "read": adder("1", 4), "out": adder("0", 5)}
    top = {"attributes": {"top": 1}, "ports": {"o": {"bits": [5]}}, "cells": cells | {"gate": gate}}
    (path := tmp_path / "netlist.json").write_text(json.dumps({"modules": {"top": top}}))
    carry_chains.trim(path)
    found = json.loads(path.read_text())["modules"]["top"]["cells"]
    assert [found[name]["connections"]["COUT"] for name in cells] == [[2], ["x"], [4], [5]]
