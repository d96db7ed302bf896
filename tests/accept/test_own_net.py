"""Teachers and PyTorch's modules on real data, and the examples of docs/own-net.md.

The digits are MNIST (LeCun, Cortes and Burges), and the letters EMNIST's (Cohen and others).
docs/results.md has the figures.
"""

import shlex
import warnings

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ni1000.golden import load_model, save_model
from ni1000.golden.train import train
from tests.accept.test_deep_nets import load
from tests.golden.train.teacher.graphs import fitted, from_sklearn, from_torch, torch
from tests.golden.train.test_layers import accuracy
from tests.test_docs import examples

pytestmark = pytest.mark.accept
nn, cb = torch.nn, pytest.importorskip("ni1000.torch")


@pytest.fixture(autouse=True)
def one_thread():
    """Other tests run beside these."""
    torch.set_num_threads(1)


def classes_of(net, x):
    with torch.no_grad():
        return torch.cat(
            [net(part).argmax(1) for part in torch.tensor(x).float().split(100)]
        ).numpy()


def assert_exact(results, model, data):
    for options in (["--limit", 100, "--untraced"], ["--limit", 4]):
        found = results("cosim", model, data, *options)
        assert (found["samples"], found["mismatches"]) == (options[1], 0)


@pytest.mark.long
def test_the_zoos_net_teaches_the_digits_with_no_labels(results, real_data, tmp_path):
    data, model, test = tmp_path / "x.npz", tmp_path / "m.npz", real_data / "digits-test.npz"
    np.savez(data, x=load(real_data, "digits-train")[0])
    found = results("train", data, "--teacher", real_data / "onnx" / "mnist.onnx", "-o", model)
    assert found["layers"] == found["teacher_layers"] and found["agreement"] > 0.99
    assert results("eval", model, test)["accuracy"] >= 0.989 - 0.005
    assert_exact(results, model, test)


@pytest.mark.parametrize(
    ("name", "shape"), [("conv1d_small_keras", (10, 4)), ("three_layer_bn_pytorch", (16,))]
)
def test_the_other_nets_are_read(results, real_data, name, shape, rng, tmp_path):
    """Their data are not at hand, so these samples are random."""
    np.savez(data := tmp_path / "x.npz", x=rng.normal(size=(300, *shape)))
    teacher, model = real_data / "onnx" / f"{name}.onnx", tmp_path / "m.npz"
    found = results("train", data, "--teacher", teacher, "-o", model)
    assert found["layers"] == found["teacher_layers"] and found["classes"] == 5
    assert_exact(results, model, data)


def test_a_net_from_pytorch_teaches_the_letters(real_data, tmp_path):
    (x, y), (x_test, y_test) = (load(real_data, f"lowercase-{n}") for n in ("train", "test"))
    x, (names, truth) = x[:6000], np.unique(y[:6000], return_inverse=True)
    torch.manual_seed(0)
    net = nn.Sequential(
        *(nn.Conv2d(1, 12, 5, 2), nn.BatchNorm2d(12), nn.ReLU()),
        *(nn.Conv2d(12, 24, 3), nn.BatchNorm2d(24), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.Linear(600, 64), nn.ReLU(), nn.Linear(64, 26)),
    )
    fitted(net, x[:, None] / 255, truth, 8)
    path = from_torch(tmp_path / "n.onnx", net, (1, 1, 28, 28), dynamo=True)
    model = train(x, teacher=path, teacher_input="x/255")
    theirs = np.mean(names[classes_of(net, x_test[:, None] / 255)] == y_test)
    assert (
        theirs > 0.9 and np.mean(names[model.classify(x_test).classes] == y_test) > theirs - 0.015
    )


@pytest.mark.parametrize(
    ("table", "teacher"),
    [
        (load_breast_cancer, make_pipeline(StandardScaler(), MLPClassifier(random_state=0))),
        (load_digits, RandomForestClassifier(random_state=0)),
    ],
    ids=["mlp", "forest"],
)
def test_scikit_learn_teaches_a_table(table, teacher, tmp_path):
    x, x_test, y, y_test = train_test_split(*table(return_X_y=True), test_size=0.5, random_state=0)
    model = train(x, teacher=from_sklearn(tmp_path / "n.onnx", teacher, x, y))
    assert accuracy(model, x_test, y_test) > teacher.score(x_test, y_test) - 0.015


@pytest.mark.long
def test_the_modules_learn_the_digits_in_an_ordinary_loop(results, real_data, tmp_path):
    torch.manual_seed(0)
    net = nn.Sequential(
        cb.Input(1, 28, 28),
        *(cb.Conv2d(1, 16, 5), cb.Rectifier(), nn.MaxPool2d(2)),
        *(cb.Conv2d(16, 32, 5), cb.Rectifier(), nn.MaxPool2d(2)),
        *(nn.Flatten(), cb.Dense(512, 64), cb.Rectifier(), cb.Output(64, 10)),
    )
    fitted(net, *load(real_data, "digits-train"), epochs=3)
    (x, y), model = load(real_data, "digits-test"), cb.to_model(net)
    classes = classes_of(net, x)
    assert classes.tolist() == model.classify(x).classes.tolist() and np.mean(classes == y) >= 0.99
    save_model(model, tmp_path / "m.npz")
    assert_exact(results, tmp_path / "m.npz", real_data / "digits-test.npz")


def test_the_pages_examples(results, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names, found = {}, []
    for code, commands in zip(
        examples("own-net", "python"), examples("own-net", "sh"), strict=True
    ):
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            exec(code, names)
        capsys.readouterr()  # the exporter prints
        found += [results(*shlex.split(line)[1:]) for line in commands.splitlines()]
    taught, score, *simulated, matched = found
    assert taught["layers"] == "conv16:3x3:same,pool2,dense64" and score["accuracy"] > 0.97
    assert [each["mismatches"] for each in simulated] == [0, 0, 0]
    assert accuracy(load_model("trained.npz"), names["x_test"], names["y_test"]) > 0.97
    assert min(matched["recall"][digit] for digit in "89") > 0.9 and matched["accuracy"] > 0.96
