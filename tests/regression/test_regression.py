"""A short regression, and proof that it can fail. `make regress` is the long one."""

import re
from collections import Counter
from functools import partial

import pytest
from amaranth import Mux

from ni1000.cosim.build import build
from ni1000.cosim.runner import simulate
from ni1000.cosim.simulators import find_simulator
from ni1000.firmware import ProtocolError
from ni1000.hdl import to_verilog
from ni1000.hdl.protocol.packer import Packer
from ni1000.spec import Status
from ni1000.spec.packets import Opcode
from tests.bugs import Bug
from tests.regression import lines
from tests.regression.__main__ import attempt
from tests.regression.cores import CORES, WHOLE, verilog_of
from tests.regression.coverage import BINS
from tests.regression.episodes import resets
from tests.regression.host import Host
from tests.regression.runs import Run
from tests.regression.session import Record


def bins_of(*groups):
    return {name for name in BINS if name[0] in groups}


LAYER_BINS = bins_of("layer", "layers", "table", "mid-layer")
RAW_BINS = bins_of("front end") | {name for name in BINS if "CLASSIFY_RAW" in name}


def one_deck(core, seed, **settings):
    """A run that deals each of the core's episodes."""
    episodes = CORES[core](seed).episodes
    record = Run(core, seed, sum(episodes.values()))(**settings)
    assert record.episodes == {each.__name__: count for each, count in episodes.items()}
    return set(record.hits)


@pytest.mark.accept
def test_the_default_core():
    assert Run("small", 0, 60)().episodes.total() == 60


@pytest.mark.accept
def test_every_episode_on_a_core_with_every_block(tmp_path):
    record = Run("whole", 0, 240)(coverage=tmp_path / "coverage.dat")
    assert set(record.episodes) == {each.__name__ for each in WHOLE.episodes}
    bins = BINS - LAYER_BINS - RAW_BINS - bins_of("sensor", "core")
    assert len(bins & set(record.hits)) > 0.8 * len(bins)
    counts = lines.of_logic(lines.read_counts(tmp_path / "coverage.dat"), verilog_of(WHOLE))
    assert len(lines.missed(counts, verilog_of(WHOLE))) < 0.05 * len(counts)


def test_a_core_with_layers_and_a_front_end():
    bins = LAYER_BINS | RAW_BINS
    assert len(bins & one_deck("layered", 0)) > 0.5 * len(bins)


@pytest.mark.accept
def test_a_core_with_shared_reads_and_wide_ports():
    assert ("wide", "short transfer") in one_deck("wide", 0)


@pytest.mark.accept
def test_a_core_with_every_feature():
    assert len(bins_of("sensor") & one_deck("every", 0)) > 0.6 * len(bins_of("sensor"))


@pytest.mark.accept
def test_a_short_storm():
    hits = Run("every", 1, 150, storm=True)().hits
    assert hits["recovered", "malformed"] > 300
    assert min(hits["recovered", "soft reset"], hits["recovered", "hard reset"]) > 10


@pytest.mark.parametrize("run", [Run("no-host", 1, 22), Run("no-host", 2, 11, "icarus")], ids=str)
@pytest.mark.accept
def test_a_core_with_no_host(run):
    assert run().hits["recovered", "hard reset"]


def test_a_run_that_has_passed_is_not_made_again_until_the_code_changes(monkeypatch, tmp_path):
    made = []

    def run_it(run, coverage):
        made.append(run.seed)
        assert run.seed, "a mismatch"
        return Record(episodes=Counter(reads=run.seed))

    monkeypatch.setenv("NI1000_CACHE", str(tmp_path))
    monkeypatch.setattr(Run, "__call__", run_it)
    for key in ("old", "old", "new"):
        assert attempt(key, Run("tiny", 7, 1))[0].episodes == {"reads": 7}
        assert attempt(key, Run("tiny", 0, 1))[0] is None
    assert made == [7, 0, 0, 7, 0]


@pytest.mark.accept
@pytest.mark.parametrize("seed", [1, 3])
def test_random_cores_under_icarus(seed):
    assert Run("random", seed, 40, "icarus")().episodes.total() == 40


@pytest.mark.accept
def test_a_core_on_wishbone():
    """cocotbext-wishbone reads and writes every register, and carries the window's packets."""
    hits = one_deck("wishbone", 2)
    assert {("bus", "bad read"), ("bus", "bad write"), ("window", "full")} <= hits


def only_loads_and_resets(link, core):
    host = Host(link, core, seed=0)
    request = partial(host.request, Opcode.LOAD)
    host.request = lambda _=None, **settings: request(**settings)
    for episode in [resets.hard_reset, resets.hard_reset, resets.soft_reset] * 20:
        episode(host)
    return set(host.link.hits)


@pytest.mark.accept
@pytest.mark.parametrize(("seed", "is_built_in"), [(1, True), (3, False)])
def test_loads_that_meet_a_reset_are_counted_exactly(seed, is_built_in):
    core = Run("random", seed, 0).options
    assert core.config.learns and bool(core.built_in) == is_built_in
    hits = simulate(build(verilog_of(core), find_simulator("icarus")), only_loads_and_resets, core)
    assert hits >= {name for name in BINS if name[0] == "load and reset"}


def run_on(verilog, run):
    return run(build(verilog.encode(), find_simulator("icarus")))


def aborted_becomes_bad_crc(word, find):
    return word ^ Mux(find("resetting"), Status.ABORTED ^ Status.BAD_CRC, 0)


def test_a_failure_names_its_episode_and_how_to_replay_it():
    run = Run("random", 0, 100, "icarus")
    with Bug(Packer, "o.payload.data", aborted_becomes_bad_crc).planted():
        verilog = to_verilog(run.options.config)
    with pytest.raises(AssertionError, match="the trailer is") as failure:
        run_on(verilog, run)
    notes = "\n".join(failure.value.__notes__)
    assert re.search(r"In episode \d+, (soft_reset|reset_in_a_torrent)", notes)
    assert 'make regress ARGS="--core random --seed 0 --length 100 --sim icarus"' in notes


def test_an_output_that_is_unknown_while_it_is_not_valid_is_a_failure():
    run = Run("random", 0, 5, "icarus")
    sound = verilog_of(run.options).decode()
    pattern, unknown = (
        r"assign m_axis_tdata = (.*);",
        r"assign m_axis_tdata = m_axis_tvalid ? \1 : 'x;",
    )
    with pytest.raises(AssertionError, match=r"\['m_axis_tdata'\] went to X or Z"):
        run_on(re.sub(pattern, unknown, sound, count=1), run)


def test_a_core_that_never_stops_answering_is_a_failure():
    run = Run("no-host", 2, 1, "icarus")
    sound = verilog_of(run.options).decode()
    babbling = re.sub(r"\.answer_ready\(answer_ready\)", ".answer_ready(1'b0)", sound)
    with pytest.raises(ProtocolError, match="goes on answering"):
        run_on(babbling, run)
