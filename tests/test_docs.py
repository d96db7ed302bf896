"""The docs agree with the code, and their examples run."""

import contextlib
import importlib
import json
import re
from dataclasses import asdict

import numpy as np
from sklearn.datasets import load_iris

from ni1000.cli.parser import make_parser
from ni1000.cosim.runner import simulate
from ni1000.data.dataset import read_dataset
from ni1000.data.reading import Reading
from ni1000.flow.board import KEYS
from ni1000.flow.boards import board_names
from ni1000.flow.families import DEVICES
from ni1000.flow.figures import known
from ni1000.golden import blank_model, load_model, save_model
from ni1000.golden.train import train
from ni1000.spec import PRESETS, Status, Verdict
from ni1000.spec.preset_option import choose_config
from ni1000.spec.registers import Register
from ni1000.spec.shape import Shape
from tests import models, nets
from tests.conftest import ROOT, core
from tests.formal.proofs import PROOFS
from tests.regression.cores import EPISODE_NAMES
from tests.soc.simulated import new_soc


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def examples(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.S)


def test_the_public_names_are_the_documented_ones():
    rows = re.findall(r"^\| `(ni1000\S+)` \| (.*) \|$", page("python"), re.M)
    assert len(rows) == 8
    for module, names in rows:
        if module == "ni1000.torch":  # an optional extra, which tests/torch checks
            continue
        assert set(importlib.import_module(module).__all__) == set(re.findall(r"\w+", names))


def driver_example(link, code, model, samples):
    exec(code, names := {})
    return names["classify_on_core"](link, model, samples)


def test_the_python_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    training, estimator, verilog, driver = examples("python", "python")
    exec(training + estimator + verilog, names := {})
    assert load_model("wine.npz").neurons == names["search"].best_params_["hidden"]
    assert "module ni1000(" in names["text"]
    small = core(PRESETS["small"], "verilator")
    found = simulate(small, driver_example, driver, names["model"], names["samples"])
    np.testing.assert_equal(vars(found), vars(names["answers"]))


def test_the_example_on_recordings():
    exec(*examples("recordings", "python"), names := {})
    assert names["windows"].start.tolist() == [0, 32, 64, 96, 128]
    assert set(names["model"].classify(names["windows"]).labels) == {"high"}


def add_nines(link, code, model, nines, folder):
    exec(code, names := {})
    with contextlib.chdir(folder):
        return names["add_nines"](link, model, nines)


def test_a_class_is_added_to_a_running_core(tmp_path):
    training, teaching = examples("prototypes", "python")
    exec(training, names := {})
    small, nines = core(PRESETS["small"], "verilator"), names["nines"]
    before, after = simulate(small, add_nines, teaching, names["model"], nines, tmp_path)
    assert 0.35 < np.mean(before.verdicts != Verdict.IDENTIFIED) < 0.75
    assert np.mean(after.labels == "nine") > 0.8
    saved = load_model(tmp_path / "with-nines.npz")
    np.testing.assert_equal(vars(saved.classify(nines[1::2])), vars(after))


def test_the_table_in_the_page_on_data(tmp_path):
    (tmp_path / "t.csv").write_text(*examples("data", "csv"))
    data = read_dataset(tmp_path / "t.csv", Reading())
    assert data.columns.names == ("Pressure", "Flow", "Valve open", "Grade")
    assert data.samples.fillna({0: -1}).to_numpy().tolist() == [
        [1.5, 1250.5, 1, "A"],
        [-1, 980, 0, "B"],
    ]
    assert data.labels.tolist() == ["normal", "worn"]


def test_the_model_files_arrays_are_the_documented_ones(tmp_path, rng):
    tables = page("model-file")
    saved = set()
    net = models.as_model(nets.random_net(rng, nets.net_shape(nets.MIXED)))
    for model in (models.table_model(rng), blank_model(2, ["a"]), net):
        save_model(model, tmp_path / "m.npz")
        saved |= {re.sub(r"^layer\d+", "layerN", name) for name in np.load(tmp_path / "m.npz")}
    assert saved == set(re.findall(r"`(\w+)`", tables))


def test_every_link_leads_somewhere():
    for path in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", path.read_text("utf-8")):
            text = (path.parent / name if name else path).read_text("utf-8")
            headings = re.findall(r"^#+ (.*)", text.lower(), re.M)
            anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
            assert anchor in ("", *anchors), (path.name, name, anchor)


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\((docs/[\w/-]+\.md)\)", (ROOT / "README.md").read_text("utf-8"))
    assert set(listed) == {str(path.relative_to(ROOT)) for path in (ROOT / "docs").rglob("*.md")}


def test_every_page_that_the_code_names_exists():
    folders = ("ni1000", "golden", "hdl", "firmware", "cosim", "examples", "benchmarks")
    files = [
        f for name in folders for f in (ROOT / name).rglob("*") if f.suffix in (".py", ".jinja")
    ]
    named = {name for f in files for name in re.findall(r"docs/[\w-]+\.md", f.read_text("utf-8"))}
    assert named and all((ROOT / name).is_file() for name in named), named


def test_the_map_of_features_names_every_episode_and_proof_and_only_real_tests():
    table = page("verification").partition("## What checks what")[2].partition("\n## ")[0]
    rows = [line.split("|")[2:5] for line in table.splitlines() if line.startswith("| ")]
    tests, episodes, proofs = (
        set(re.findall("`(.*?)`", "".join(c))) for c in zip(*rows, strict=True)
    )
    assert tests and all((ROOT / "tests" / name).is_file() for name in tests)
    assert episodes == set(EPISODE_NAMES)
    assert proofs - {"rst"} == {proof.properties for proof in PROOFS}


def test_the_protocols_numbers():
    statuses = re.findall(r"^\| (\d+) \| `([A-Z_]+)`", page("protocol"), re.M)
    registers = re.findall(r"^\| (0x\w+) \| `([A-Z_]+)`", page("protocol"), re.M)
    for rows, names in ((statuses, Status), (registers, Register)):
        assert {name: int(number, 0) for number, name in rows} == dict(names.__members__)


def test_the_presets_and_the_toml_example(tmp_path):
    rows = re.findall(r"^\| `(\w+)` \| " + r"(\w+) \| " * len(PRESETS), page("core"), re.M)
    for column, config in enumerate(PRESETS.values(), start=1):
        sizes = {row[0]: json.loads(row[column]) for row in rows}
        assert sizes | {"modes": config.modes} == asdict(config)
    (tmp_path / "core.toml").write_text(examples("core", "toml")[0])
    assert choose_config(str(tmp_path / "core.toml"), None).bits == 8
    (tmp_path / "core.toml").write_text(examples("core", "toml")[1])
    assert choose_config(str(tmp_path / "core.toml"), Shape(4, 64, 12, 10)).weights == 768


def test_the_datasheets_figures_for_the_presets_are_the_published_ones(tmp_path):
    table = page("results").partition("## Area and clock")[2]
    rows = [line.split("|")[2:-1] for line in table.splitlines() if line.startswith("| ")]
    for column, config in enumerate(PRESETS.values()):
        (found,) = known(tmp_path, config, None, (False, False))
        cells = [row[column].strip(" *").split()[0].replace(",", "") for row in rows[1:8]]
        due = [found.device, found.luts, found.ffs, found.brams, found.dsps, found.fmax_mhz]
        assert [*cells[:5], cells[6]] == [str(each) for each in due]


def test_every_board_and_device_is_listed():
    rows = re.findall(r"^\| (`\w[^|]*) \| `", page("boards").partition("\n## Your own")[0], re.M)
    assert {name for row in rows for name in re.findall(r"\w+", row)} == set(board_names())
    assert all(f"`{name}`" in page("boards") for name in DEVICES)
    assert all(f"`{key}`" in page("boards") for key in KEYS)


def test_the_example_for_litex(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(train(*load_iris(return_X_y=True), kind="knn"), "model.npz")
    exec(examples("integration", "python")[-1], names := {"soc": new_soc(), "__name__": "example"})
    assert "ni1000" in names["soc"].bus.slaves and all(path.is_file() for path in names["sources"])


def test_the_synopsis_has_every_option(ni1000):
    _, *entries = examples("commands", "text")[0].split("ni1000 ")
    assert len(entries) == len(re.findall(r"^    \w", make_parser().format_help(), re.M))
    table = re.search("the `TABLE` options: (.*?)\\.", page("commands"), re.S)[1]
    for entry in (each.replace("[TABLE]", table) for each in entries):
        offered = set(re.findall(r"--[\w-]+", ni1000(entry.split()[0], "--help")[1]))
        assert offered - {"--help", "--json", "--output"} == set(re.findall(r"--[\w-]+", entry))
