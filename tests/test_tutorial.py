"""The commands of docs/tutorial.md, in one folder and in their order."""

import re

import pandas as pd
import pytest

from tests.native import run
from tests.test_docs import examples

pytestmark = pytest.mark.accept

*TO_VERILOG, TO_BITSTREAM = examples("tutorial", "sh")


def test_from_a_table_to_verified_verilog(tmp_path):
    out = "".join(run("sh", "-ec", block, folder=tmp_path).stdout for block in TO_VERILOG)
    for line in ("feature count +13", "inputs +64", "mismatches +0", "recall", "clipped +[0-4].*"):
        assert re.search(f"^{line}$", out, re.M), line
    answers, test = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("answers", "test"))
    assert (answers.label == test.target).mean() > 0.9
    assert "Pass: 0 mismatches" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert '12 "proline"' in (tmp_path / "ip/ni1000_model.h").read_text()


def test_the_bitstream(tmp_path):
    run("sh", "-ec", TO_BITSTREAM, folder=tmp_path)
    assert b"\x7e\xaa\x99\x7e" in (tmp_path / "board/ni1000.bin").read_bytes()[:64]
