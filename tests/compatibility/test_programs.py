"""Programs, commands and designs that were written for a release, with today's ni1000."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from ni1000.firmware import Driver, ModelDoesNotFit
from ni1000.golden import load_model
from ni1000.hdl import to_verilog
from ni1000.spec import Config
from tests.compatibility.python_host import StreamLink
from tests.compatibility.releases import HERE, RELEASES, command_of, package, run_from, source_tree
from tests.compatibility.surface import surface
from tests.compatibility.test_fixtures import FOLDERS, facts_of
from tests.compatibility.test_releases import CORE, other_core
from tests.native import run

pytestmark = pytest.mark.accept

each_release = pytest.mark.parametrize("release", RELEASES.values(), ids=list(RELEASES))
FIRST = RELEASES["0.1.0"]


def manual_of(release, page):
    return (source_tree(release) / "docs" / f"{page}.md").read_text(encoding="utf-8")


def examples_of(release, page, language):
    return re.findall(rf"```{language}\n(.*?)```", manual_of(release, page), re.S)


def with_data(release, name, folder):
    """One of the release's model files, and a file of its samples."""
    file = HERE / release.fixtures / f"{name}.npz"
    np.savez(folder / "d.npz", x=facts_of(file)["samples"], y=facts_of(file)["labels"][::-1])
    return file, folder / "d.npz"


def ports_of(verilog):
    top = re.search(r"^module ni1000\(.*?^endmodule", verilog, re.M | re.S)[0]
    return set(re.findall(r"^ *((?:input|output) .*);", top, re.M))


@each_release
def test_every_documented_name_parameter_and_option_is_still_there(release):
    then, now = json.loads(run_from(source_tree(release), HERE / "surface.py").stdout), surface()
    manual = manual_of(release, "python")
    is_documented = re.compile(r"ni1000|.* = |\w+\.(\w+)$")
    promised = [n for n in then if not (m := is_documented.match(n)[1]) or f"`{m}" in manual]
    assert len(promised) > 150 and set(promised) <= set(now)
    for name in set(promised) - {"ni1000.golden.Model"}:  # which only ni1000 constructs
        for each, (place, default) in then[name].items():
            assert now[name][each][0] == place, (name, each)
            assert default in ("required", now[name][each][1]), (name, each)
        added = (now[name][each] for each in now[name].keys() - then[name].keys())
        assert all(default != "required" for _, default in added), name


@each_release
def test_the_examples_in_its_manual_run(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("".join(examples_of(release, "python", "python")), names := {})
    assert "module ni1000(" in names["text"] and Path("wine.npz").is_file()
    *to_verified_verilog, _ = examples_of(release, "tutorial", "sh")
    out = run("sh", "-ec", "".join(to_verified_verilog), folder=tmp_path).stdout
    assert re.search("^mismatches +0$", out, re.M)


@each_release
@pytest.mark.parametrize(
    "words",
    [
        "eval MODEL DATA",
        "predict MODEL DATA",
        "threshold MODEL --data DATA -o OUT",
        "verilog --preset fit --model MODEL -o OUT",
        "train DATA --kind knn -o OUT",
    ],
    ids=lambda words: words.split()[0],
)
def test_a_command_keeps_its_keys_and_its_results(release, words, results, tmp_path):
    model, data = with_data(release, "cityblock", tmp_path)
    files = {"MODEL": model, "DATA": data, "OUT": tmp_path / "out"}
    arguments = [files.get(word, word) for word in words.split()]
    then, now = json.loads(command_of(release, *arguments, "--json").stdout), results(*arguments)
    if words.startswith("train"):  # which may find other weights
        assert set(then) <= set(now)
    else:
        assert set(then.pop("files", ())) <= set(now.get("files", ()))
        assert {key: now[key] for key in then} == then


@each_release
def test_a_design_can_take_todays_core_in_place_of_the_released_one(release, results, tmp_path):
    released = (package(release, CORE, None) / "ni1000.v").read_text()
    assert ports_of(to_verilog(Config(**CORE), window=True)) == ports_of(released) != set()
    model = HERE / release.fixtures / "knn.npz"
    results("verilog", "--preset", "fit", "--model", model, "--window", "-o", tmp_path)
    bench = package(release, None, model) / "ni1000_tb.v"
    run("iverilog", "-g2005", "ni1000.v", bench, folder=tmp_path)
    assert "\nPASS\n" in run("vvp", "-n", "a.out", folder=tmp_path).stdout


@each_release
@pytest.mark.parametrize("name", ["cityblock", "knn"])
def test_each_cosim_passes_the_others_verilog_in_the_same_cycles(release, name, results, tmp_path):
    model, data = with_data(release, name, tmp_path)
    results("verilog", "--preset", "fit", "--model", model, "--window", "-o", tmp_path)
    cosim = ("cosim", model, data, "--sim", "icarus", "--limit", 4, "--verilog")
    then = json.loads(command_of(release, *cosim, tmp_path / "ni1000.v", "--json").stdout)
    now = results(*cosim, package(release, None, model) / "ni1000.v")
    assert {key: now[key] for key in then} == then and now["mismatches"] == 0


def test_the_first_release_asks_for_an_upgrade_to_open_a_later_model(tmp_path):
    _, data = with_data(FIRST, "cityblock", tmp_path)
    done = command_of(FIRST, "eval", FOLDERS[-1] / "cityblock.npz", data, status=2)
    assert "upgrade ni1000" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(("name", "lack"), [("layers", "layers"), ("categories", "one distance")])
def test_the_first_releases_core_is_not_sent_a_model_that_it_cannot_run(name, lack):
    driver = Driver(StreamLink(other_core(FIRST, "current")))
    with pytest.raises(ModelDoesNotFit, match=lack):
        driver.load(load_model(FOLDERS[1] / f"{name}.npz"))
