import json
from collections import Counter, defaultdict
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from ni1000.golden import save_model
from ni1000.golden.front_end.columns import Columns
from ni1000.hdl.layers.sigmoid import Sigmoid
from ni1000.report import precision
from ni1000.report.info import describe
from ni1000.report.precision import affordable_rows, compare_with_floats
from ni1000.report.rejection import reject_curve
from ni1000.spec.kinds import Kind
from ni1000.spec.presets import fit
from ni1000.spec.shape import Shape
from tests import models, nets
from tests.bugs import Bug, stuck
from tests.cli.faults import with_bug

pytestmark = pytest.mark.accept

NAMES = ("<script>alert(1)</script>", 'a &amp; "b"', "</table>")
SHORT = nets.chain((3, 4, 1), dict(neurons=3, kernel=(2, 2), pool=(2, 2)), dict(neurons=4))


class Page(HTMLParser):
    """Its tags, its text, and the cells of each table that has an id."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.tables, self.text, self.links = Counter(), defaultdict(list), "", []
        self._rows = self._cell = None
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]
        if tag == "table":
            self._rows = self.tables[dict(attributes).get("id")]
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("td", "th"):
            self._cell = ""

    def handle_data(self, data):
        self.text += data
        if self._cell is not None:
            self._cell += data

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self._rows[-1].append(self._cell)
            self._cell = None


@pytest.fixture
def cosim(ni1000, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(model, *options, **data):
        save_model(model, "<m>.npz")
        np.savez("d.npz", **data)
        core = options if "--verilog" in options else ("--preset", "fit", *options)
        report = ("--sim", "icarus", "--json", "--report", "r.html")
        status, out, _ = ni1000("cosim", "<m>.npz", "d.npz", *core, *report)
        return status, json.loads(out), Page("r.html")

    return run


@pytest.mark.parametrize("kind", [Kind.CITYBLOCK, Kind.RCE])
def test_the_figures_and_the_users_text(cosim, rng, kind):
    shape = Shape(5, 3, 6, 3, kind, int(kind.family.learns))
    image = (models.random_prototypes if kind.family.learns else models.random_image)(rng, shape)
    model = replace(models.as_model(image), class_names=NAMES, columns=Columns(names=NAMES))
    x = models.random_inputs(rng, shape, 20).astype(float)
    x[:5, 0] = 40
    truth, said = np.arange(20) % 4, model.classify(x).classes
    status, results, page = cosim(model, x=x, y=np.array([*NAMES, "new"])[truth])
    assert status == 0 and "Pass: 0 mismatches" in page.text
    accuracies = [row[1] for row in page.tables["accuracy"][2:]]
    assert accuracies == [f"{np.mean(said == truth):.2%}"] * 2
    header, *rows = page.tables["confusion"]
    assert header[1:4] == [row[0] for row in rows[:3]] == list(NAMES)
    counts = [[str(np.sum((truth == a) & (said == b))) for b in range(3)] for a in range(4)]
    assert [row[1:4] for row in rows] == counts
    assert page.tables["clipped"][1:] == [[NAMES[0], "25.00%"]]
    assert page.tables["stages"][1][:2] == ["features", "8.33%"]
    assert page.tables["cycles"][1][1] == str(results["latency_cycles"])
    assert (page.tags["svg"], page.tags["script"], page.tags["m"]) == (1, 0, 0)
    assert all(link.startswith("#") for link in page.links)


def test_with_no_labels_and_no_trace(cosim, rng):
    shape = Shape(5, 3, 4, 2)
    model, x = models.as_model(models.random_image(rng, shape)), models.random_inputs(rng, shape, 9)
    _, _, page = cosim(model, "--untraced", x=x)
    assert "confusion" not in page.tables
    assert sum(int(row[1]) for row in page.tables["answers"][1:]) == 9
    compared = [row[0] for row in page.tables["stages"][1:] if row[5]]
    assert compared == ["class", "verdict"]


def test_a_faulty_core_fails_at_its_stage(cosim, rng):
    shape = Shape(5, 3, 4, 2)
    model, x = models.as_model(models.random_image(rng, shape)), models.random_inputs(rng, shape, 9)
    fault = with_bug(fit(shape), Bug(Sigmoid, "o", stuck(0x55)), model=model)
    status, results, page = cosim(model, *fault, x=x, y=["c0"] * 9)
    assert status == 1 and f"Fail: {results['mismatches']} mismatches" in page.text
    wrong = {row[0]: row[5] for row in page.tables["stages"][1:]}
    assert (wrong["minus"], wrong["plus"], wrong["hidden"]) == ("0", "0", "9")


@pytest.mark.parametrize("kind", [Kind.CITYBLOCK, Kind.KNN])
def test_each_layer_is_shown(cosim, rng, monkeypatch, kind):
    shape = nets.net_shape(SHORT, kind)
    model, x = models.as_model(nets.random_net(rng, shape)), models.random_inputs(rng, shape, 5)
    sampled = kind is Kind.CITYBLOCK
    if sampled:
        monkeypatch.setattr(precision, "MOST_COMPARISONS", 0)
        monkeypatch.setattr(precision, "FEWEST_ROWS", 3)
    status, _, page = cosim(model, x=x, y=model.classify(x).labels)
    assert status == 0 and "12 inputs of 5 bits, 2 layers," in page.text
    _, front, first, second, head = page.tables["layers"]
    assert (front[2], head[0]) == ("3 x 4 x 1", "Head")
    assert first[:6] == ["Layer 1", "conv3:2x2,pool2", "3", "12", "48", "15"]
    parts = describe(model, "fit").parts[1:-1]
    assert [row[6] for row in (first, second)] == [str(part.cycles) for part in parts]
    stages = {row[0]: row for row in page.tables["stages"][1:]}
    assert second[8:] == stages["layer2_hidden"][1:3] and stages["layer2_hidden"][5] == "0"
    assert ("minus" in stages, "hidden" in stages) == (shape.has_neurons, False)
    assert ("a random 3 of the samples" in page.text) == sampled
    assert {row[1] for row in page.tables["accuracy"] if "Integer" in row[0]} == {"100.00%"}


def test_only_large_layers_are_compared_on_a_sample():
    rows = affordable_rows(nets.net_shape(nets.DIGITS), 10_000)
    assert 400 < len(set(rows)) == len(rows) < 500 and rows.max() > 9000
    for shape in (nets.net_shape(nets.MIXED), Shape(5, 2000, 1000, 10)):
        assert affordable_rows(shape, 10_000).tolist() == list(range(10_000))


@pytest.mark.parametrize("kind", [Kind.CITYBLOCK, Kind.KNN])
def test_floating_point_follows_the_layers_into_the_head(rng, kind):
    shape = nets.net_shape(SHORT, kind, bits=8)
    model = models.as_model(nets.random_net(rng, shape))
    _, losses = compare_with_floats(model, models.random_inputs(rng, shape, 100))
    for stage in ("layer1_hidden", "layer2_hidden", "minus" if shape.has_neurons else "sums"):
        assert 0 < losses[stage].error < 0.1 * losses[stage].spread


def test_a_saturated_layer_shows_as_clipped(rng):
    shape = nets.net_shape(nets.MIXED)
    image = nets.random_net(rng, shape)
    first, second, third = image.layers
    # A rectifier at its floor is not clipped, but a sigmoid is at either end.
    first = replace(first, gain=0 * first.gain, bias=np.array([511, 512, -513, 0, 0]))
    second = replace(second, gain=0 * second.gain, bias=np.array([511, 512, -512, -513, 600, 0]))
    model = models.as_model(replace(image, layers=(first, second, third)))
    _, losses = compare_with_floats(model, models.random_inputs(rng, shape, 4))
    clipped = [losses[f"layer{n}_hidden"] for n in (1, 2)]
    assert [loss.clipped / loss.values for loss in clipped] == [1 / 5, 3 / 6]


def test_rounding_an_input_is_the_only_error_in_a_distance(rng):
    shape = Shape(5, 1, 4, 2)
    model = models.as_model(models.random_image(rng, shape))
    _, losses = compare_with_floats(model, np.array([[0.25], [3.25], [-7.25], [9.75]]))
    for stage in ("features", "minus", "plus"):
        assert (losses[stage].error, losses[stage].largest) == (0.25, 0.25)


def test_the_reject_curve_keeps_equal_margins_together():
    shares, errors = reject_curve(np.array([5, 1, 9, 1]), np.array([True, True, False, False]))
    assert (shares.tolist(), errors.tolist()) == ([0, 0.5, 0.75], [0.5, 0.5, 0])
