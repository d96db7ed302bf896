import re

import pytest

from tests.formal.proofs import PROOFS
from tests.formal.sby import run

pytestmark = pytest.mark.formal
SLOWEST = ("lanes-small", "lanes-deep", "lanes-full", "paired_sums")


def each_proof(long=()):
    marked = (
        pytest.param(p, id=p.name, marks=[pytest.mark.long] * (p.name in long)) for p in PROOFS
    )
    return pytest.mark.parametrize("proof", [*marked])


@each_proof(long=SLOWEST)
def test_it_holds_by_induction(proof):
    verdict, log = run(proof, "prove")
    assert verdict == "PASS" and "successful proof by k-induction" in log, log


@each_proof()
def test_its_assumptions_can_be_met(proof):
    verdict, log = run(proof, "cover")
    assert verdict == "PASS" and "reached cover statement" in log.lower(), log


@each_proof()
def test_it_fails_on_a_planted_bug(proof):
    """With a trace from reset, and with no lemma to give the bug away."""
    with proof.bug.planted():
        verdict, log = run(proof, "bmc")
    assert verdict == "FAIL" and re.search(rf"failed assertion \S*({proof.breaks})", log), log
