"""The same few cases of each target in every run."""

import re
from collections import Counter

import pytest

from ni1000.golden.train.deep import grammar
from tests.fuzz.cases import TARGETS, CannotRun, CaseFailed, run_case

SEED = 1000
# The number of cases, and outcomes that they must reach: refusals alone would test little.
SHORT = {
    "layer_lists": (1000, {"refused", "planned", "auto", "sound"}),
    "model_files": (250, {"refused", "opened"}),
    "core_files": (600, {"refused", "taken"}),
    "board_files": (300, {"refused", "taken"}),
    "c_images": (200, {"OK", "BAD_SHAPE", "BAD_CRC", "ILLEGAL_VALUE", "bad answers"}),
    "c_models": (15, {"rows", "recordings"}),
}


@pytest.mark.parametrize("target", TARGETS)
def test_a_short_run(target: str) -> None:
    cases, due = SHORT[target]
    try:
        outcomes = Counter(run_case(target, SEED, number) for number in range(cases))
    except CannotRun as reason:
        pytest.skip(str(reason))
    assert outcomes.keys() >= due, outcomes


def test_a_failure_says_how_to_replay_it(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(grammar, "_check_sizes", lambda layers, is_last: None)
    with pytest.raises(CaseFailed) as first:
        for number in range(1500):
            run_case("layer_lists", SEED, number)
    found = re.search(r'make fuzz ARGS="(\w+) --seed (\d+) --first (\d+)', str(first.value))
    assert found
    with pytest.raises(CaseFailed) as again:
        run_case(found[1], int(found[2]), int(found[3]))
    assert again.value.__cause__.__notes__ == first.value.__cause__.__notes__
