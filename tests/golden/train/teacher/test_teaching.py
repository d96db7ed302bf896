"""Training with a teacher, on samples as users have them."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_digits, load_iris
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from ni1000.golden import load_model
from ni1000.golden.train import train
from ni1000.golden.train.deep import course
from tests.golden.train.teacher.graphs import fitted, from_sklearn, from_torch, torch

pytestmark = pytest.mark.accept
nn = torch.nn

IRIS = load_iris()
SPECIES = IRIS.target_names[IRIS.target]
DIGITS = load_digits()


@pytest.fixture(autouse=True)
def short_descents(monkeypatch):
    monkeypatch.setattr(course, "MOST_QUIET_STEPS", 200)
    monkeypatch.setattr(course, "FEW_STEPS", 200)
    monkeypatch.setattr(course, "TRIAL_STEPS", 20)
    monkeypatch.setattr(course, "EPOCHS", 5)


@pytest.fixture(scope="module")
def forest(tmp_path_factory):
    path = tmp_path_factory.mktemp("forest") / "n.onnx"
    return from_sklearn(path, RandomForestClassifier(20, random_state=0), IRIS.data, SPECIES)


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    """A net for pixels from 0 to 1."""
    torch.manual_seed(0)
    net = nn.Sequential(
        *(nn.Conv2d(1, 12, 3, padding=1), nn.BatchNorm2d(12), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(12, 16, 3), nn.BatchNorm2d(16), nn.Sigmoid(), nn.Flatten()),
        *(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 10)),
    )
    fitted(net, DIGITS.images[:, None] / 16, DIGITS.target, 10)
    return from_torch(tmp_path_factory.mktemp("digits") / "n.onnx", net, (1, 1, 8, 8))


@pytest.fixture
def taught(ni1000, tmp_path):
    """The results, the notes and the model."""

    def run(data, teacher, *options):
        path = tmp_path / "m.npz"
        status, out, err = ni1000(
            "train", data, "--teacher", teacher, "-o", path, *options, "--json"
        )
        assert status == 0, err
        return json.loads(out), err, load_model(path)

    return run


def accuracy(model, x, labels):
    return np.mean(model.classify(x).labels == np.asarray(labels).astype(str))


def iris_table(path, labels=None, name="kind", header=True):
    table = pd.DataFrame(IRIS.data, columns=IRIS.feature_names)
    table = table if labels is None else table.assign(**{name: labels})
    table.to_csv(path, index=False, header=header)
    return path


@pytest.mark.parametrize("header", [True, False])
def test_a_table_with_no_labels(taught, forest, header, tmp_path):
    found, notes, model = taught(iris_table(tmp_path / "t.csv", header=header), forest)
    assert "not a chain" in notes and "Note" not in notes
    assert (found["teacher_layers"], found["layers"]) == (None, "dense128,dense64")
    assert found["agreement"] > 0.93 and found["hold_out_samples"] == 30
    assert found["teacher_accuracy"] is found["hold_out_accuracy"] is model.hold_out is None
    assert model.class_names == tuple(IRIS.target_names)
    assert accuracy(model, IRIS.data, SPECIES) > 0.97


@pytest.mark.parametrize(
    "labels",
    [SPECIES, IRIS.target + 1, np.where(np.arange(150) % 3, SPECIES, "")],
    ids=["its own", "numbers", "some"],
)
def test_one_column_more_is_the_labels(taught, forest, labels, tmp_path):
    found, _, model = taught(iris_table(tmp_path / "t.csv", labels), forest)
    assert found["label_column"] == "kind" and found["teacher_accuracy"] > 0.95
    assert model.class_names == tuple(sorted({*map(str, labels)} - {""}))
    assert model.hold_out.accuracy == found["hold_out_accuracy"] > 0.85


@pytest.mark.parametrize(("labels", "none"), [(IRIS.target + 1, np.nan), (SPECIES, "")])
def test_an_array_may_lack_some_labels(taught, forest, labels, none, tmp_path):
    np.savez(tmp_path / "d.npz", x=IRIS.data, y=np.where(np.arange(150) % 2, labels, none))
    found, _, model = taught(tmp_path / "d.npz", forest)
    assert model.class_names == tuple(map(str, np.unique(labels)))
    assert 5 < found["hold_out_samples"] < 25


def test_labels_for_the_validation_alone(taught, forest, tmp_path):
    labelled = iris_table(tmp_path / "v.csv", np.char.upper(SPECIES))
    found, _, model = taught(iris_table(tmp_path / "t.csv"), forest, "--validation", labelled)
    assert (found["hold_out_samples"], found["teacher_accuracy"]) == (150, 1)
    assert found["agreement"] == found["hold_out_accuracy"] and model.class_names[0] == "SETOSA"


def test_labels_correct_a_teacher(tmp_path):
    wrong = np.where(
        IRIS.data[:, 2] > 4.2, 2, IRIS.target
    )  # half of one class is taken for another
    path = from_sklearn(tmp_path / "n.onnx", LogisticRegression(), IRIS.data, wrong)
    alone, helped = (train(IRIS.data, y, teacher=path, hidden=8) for y in (None, IRIS.target))
    assert accuracy(alone, IRIS.data, IRIS.target) + 0.05 < accuracy(helped, IRIS.data, IRIS.target)


def test_a_teacher_with_a_rule_for_gaps_sees_them_and_so_does_the_model(rng, tmp_path):
    x, truth = rng.normal(size=(400, 3)), np.arange(400) % 2
    x[truth == 1, 0] = np.nan
    pipeline = make_pipeline(SimpleImputer(strategy="constant", fill_value=9), LogisticRegression())
    model = train(x[:200], teacher=from_sklearn(tmp_path / "n.onnx", pipeline, x, truth))
    assert accuracy(model, x[200:], truth[200:]) > 0.98


def test_any_other_gets_the_median(rng, tmp_path):
    path = from_sklearn(tmp_path / "n.onnx", LogisticRegression(), IRIS.data, IRIS.target)
    x = np.where(rng.random((150, 4)) < [0.3, 0, 0, 0], np.nan, IRIS.data)
    model = train(x, teacher=path)
    assert model.front_end.coding.fill[0] == np.nanmedian(x[:, 0])
    assert accuracy(model, x, IRIS.target) > 0.9


def test_pixels_cannot_be_missing(digits):
    with pytest.raises(ValueError, match="cannot have missing values"):
        train(np.where(DIGITS.data == 16, np.nan, DIGITS.data), teacher=digits)


def test_a_column_that_was_left_out_is_named(ni1000, forest, tmp_path):
    table = pd.DataFrame(IRIS.data, columns=[*"abcd"]).assign(c=np.nan)
    table.to_csv(tmp_path / "t.csv", index=False)
    status, _, err = ni1000("train", tmp_path / "t.csv", "--teacher", forest, "-o", tmp_path / "m")
    assert status == 2 and "--keep, as these are not among them: 'c'" in err


def test_text_is_refused(ni1000, forest, tmp_path):
    pd.DataFrame(IRIS.data[:, :3]).assign(colour=SPECIES).add_prefix("c").to_csv(tmp_path / "t.csv")
    status, _, err = ni1000("train", tmp_path / "t.csv", "--teacher", forest, "-o", tmp_path / "m")
    assert status == 2 and "holds text, but a teacher takes numbers" in err


@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (SVC(), {}),
        (LinearSVC(), {}),
        (AdaBoostClassifier(), {}),
        (KNeighborsClassifier(), {"zipmap": False}),
        (GradientBoostingClassifier(n_estimators=10), {"zipmap": "columns"}),
        (LogisticRegression(), {"zipmap": False, "output_class_labels": True}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_any_classifier_teaches(estimator, options, tmp_path):
    path = from_sklearn(tmp_path / "n.onnx", estimator, IRIS.data, SPECIES, **options)
    model = train(IRIS.data, teacher=path, layers="dense32")
    assert model.layers == "dense32"
    assert accuracy(model, IRIS.data, estimator.predict(IRIS.data)) > 0.95


@pytest.mark.parametrize("kind", ["cityblock", "rce", "prce", "knn"])
def test_a_class_that_no_sample_has_keeps_its_place(forest, kind):
    rows = IRIS.target != 1
    model = train(IRIS.data[rows], teacher=forest, kind=kind)
    assert model.class_names == tuple(IRIS.target_names)
    assert accuracy(model, IRIS.data[rows], SPECIES[rows]) > 0.97


def test_one_seed_gives_one_model(forest):
    first, second = (train(IRIS.data, teacher=forest, seed=3).image.encode() for _ in range(2))
    assert first == second


def test_the_start_is_the_teachers_net(digits, monkeypatch):
    monkeypatch.setattr(course, "STARTED_PACE", 0.0)
    model = train(DIGITS.images, teacher=digits, teacher_input="x/16", augment="none")
    assert model.layers == "conv12:3x3:same,pool2,conv16:3x3:sigmoid,dense32"
    assert accuracy(model, DIGITS.images, DIGITS.target) > 0.93


def test_too_narrow_a_shape_is_noted(tmp_path):
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(64, 4), nn.Tanh(), nn.Linear(4, 10))
    x = DIGITS.data / 16
    path = from_torch(tmp_path / "n.onnx", fitted(net, x, DIGITS.target, 20), (1, 64))
    with pytest.warns(match=r"agrees with the teacher on only .* try --layers auto"):
        train(x, teacher=path, bits=3)


@pytest.mark.parametrize(
    ("options", "layers", "starts"),
    [
        ([], "conv12", True),
        (["--layers", "conv12:3:same,pool2,conv16:3:sigmoid,dense32"], "conv12", True),
        (["--kind", "knn", "--bits", 4, "--distances", 1], "conv12", True),
        (["--layers", "dense48"], "dense48", False),
        (["--features", "6x6"], "conv32", False),
        (["--hidden", 24, "--augment", "none"], "", False),
    ],
)
def test_pixels_in_a_tables_rows(taught, digits, options, layers, starts, tmp_path):
    pd.DataFrame(DIGITS.data).add_prefix("p").to_csv(path := tmp_path / "t.csv", index=False)
    found, notes, model = taught(path, digits, "--teacher-input", "x/16", *options)
    assert model.layers.partition(":")[0] == layers and found["teacher_layers"].startswith("conv12")
    assert ("starts from the teacher's weights" in notes) == starts
    assert accuracy(model, DIGITS.data, DIGITS.target) > 0.93


def test_a_wrong_scale_is_noted(taught, digits, tmp_path):
    np.savez(path := tmp_path / "d.npz", x=DIGITS.images[:300] / 16 - 40)
    assert "look like noise" in taught(path, digits)[1]
    np.savez(path, x=DIGITS.images[:300] / 16 - 40, y=DIGITS.target[:300])
    assert "with --teacher-input '(x - min) / (max - min)'" in taught(path, digits)[1]


def colours(rng, count):
    """Images of 3 x 8 x 10. The class is the channel whose left half is brighter."""
    x, truth = rng.integers(0, 150, (count, 3, 8, 10)), np.arange(count) % 3
    x[np.arange(count), truth, :, :5] += 100
    return x, truth


@pytest.mark.parametrize("form", ["first", "last", "flat", "files"])
def test_colour_in_any_layout(taught, form, rng, tmp_path):
    torch.manual_seed(0)
    (x, truth), mean = colours(rng, 150), np.array([0.1, 0.4, 0.8])[:, None, None]
    net = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(384, 3))
    path = from_torch(tmp_path / "n.onnx", fitted(net, x / 255 - mean, truth, 10), (1, 3, 8, 10))
    last, names = np.moveaxis(x, 1, 3), np.array(["red", "green", "blue"])[truth]
    samples = {"first": x, "flat": x.reshape(150, -1)}.get(form, last)
    np.savez(data := tmp_path / "d.npz", x=samples, y=names)
    for n in range(150 * (form == "files")):
        ((data := tmp_path / "images") / names[n]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(last[n].astype(np.uint8)).resize((20, 16)).save(
            data / names[n] / f"{n}.png"
        )
    found, _, model = taught(data, path, "--teacher-input", "x/255 - [0.1, 0.4, 0.8]")
    assert model.class_names == ("red", "green", "blue") and model.layers == "conv8:3x3"
    assert found["teacher_accuracy"] == accuracy(model, samples, names) == 1


def tones(rng, count, steps):
    """Recordings of steps x 2. The class is the channel that has a tone."""
    x, truth = rng.normal(0, 0.1, (count, steps, 2)), np.arange(count) % 2
    x[np.arange(count), :, truth] += np.sin(np.arange(steps))
    return x, truth


@pytest.fixture
def listener(rng, tmp_path):
    torch.manual_seed(0)
    x, truth = tones(rng, 200, 32)
    net = nn.Sequential(
        nn.Conv1d(2, 8, 5, padding=2),
        nn.ReLU(),
        nn.AdaptiveAvgPool1d(1),
        nn.Flatten(),
        nn.Linear(8, 2),
    )
    return from_torch(tmp_path / "n.onnx", fitted(net, x.mT, truth, 40, 0.05), (1, 2, 32))


@pytest.mark.parametrize("is_first", [True, False])
def test_signals_with_their_channels_at_either_end(listener, is_first, rng):
    x, truth = tones(rng, 200, 32)
    model = train((x := x.mT if is_first else x)[:100], teacher=listener)
    assert model.layers == "conv8:5:same,mean" and accuracy(model, x[100:], truth[100:]) == 1


@pytest.mark.parametrize(("bands", "labelled"), [(None, False), (None, True), (4, False)])
def test_recordings(taught, listener, bands, labelled, rng, tmp_path):
    x, truth = tones(rng, 12, 200)
    for n, own in enumerate(np.rint(x * 1000)):
        table = pd.DataFrame(own, columns=["a", "b"]).assign(
            **{"tone": "pq"[n % 2]} if labelled else {}
        )
        (tmp_path / "runs").mkdir(exist_ok=True)
        table.to_csv(tmp_path / "runs" / f"run{n}.csv", index=False)
    options = (
        "--window-size",
        32,
        "--teacher-input",
        "x/1000",
        *(["--bands", bands] if bands else []),
    )
    found, _, model = taught(tmp_path / "runs", listener, *options)
    assert (found["layers"] == found["teacher_layers"]) == (bands is None)
    assert model.class_names == (("p", "q") if labelled else ("0", "1"))
    windows = model.windows(np.rint(x * 1000))
    assert model.classify(windows).classes.tolist() == truth[windows.recording].tolist()
