"""The layers that are found in a graph give the sums that ONNX Runtime gives for it."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from ni1000.golden.train.deep.start import arguments
from ni1000.golden.train.teacher.chain import find_chain
from ni1000.golden.train.teacher.graph import NoChain
from tests.golden.train.teacher.graphs import by_hand, from_sklearn, from_torch, node, torch

pytestmark = pytest.mark.accept
nn = torch.nn


class Step(nn.Module):
    def __init__(self, function, inner=None):
        super().__init__()
        self.function, self.inner = function, inner

    def forward(self, x):
        return self.function(x, self.inner) if self.inner else self.function(x)


def opened(path):
    from ni1000.golden.train.teacher.runtime import Teacher

    return Teacher(path)


def chain_of(path):
    teacher = opened(path)
    return find_chain(teacher.trace(np.zeros(teacher.shape)))


def sums_of(chain, x):
    *_, sums = arguments(chain.layers, x.reshape(len(x), -1)[:, chain.places])
    return sums[:, 0]


def stirred(*modules):
    """With batch normalisation that does something."""
    net = nn.Sequential(*modules)
    for each in net.modules():
        if isinstance(each, nn.BatchNorm1d | nn.BatchNorm2d):
            for values in (each.weight.data, each.bias.data, each.running_mean, each.running_var):
                values.uniform_(0.5, 2)
    return net


NETS = {
    "conv4:3x3:same,pool2,conv5:2x3/2x1,dense6:sigmoid": lambda: (
        (3, 9, 12),
        *(nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(4, 5, (2, 3), (2, 1), bias=False), nn.ReLU(), nn.BatchNorm2d(5), nn.Flatten()),
        *(nn.Dropout(), nn.Linear(40, 6), nn.Tanh(), nn.Linear(6, 3), nn.BatchNorm1d(3)),
    ),
    "conv4:4:same:sigmoid,pool3,conv5:3/2,mean": lambda: (
        (2, 31),
        *(nn.Conv1d(2, 4, 4, padding="same"), nn.MaxPool1d(3), nn.BatchNorm1d(4), nn.Sigmoid()),
        *(nn.Conv1d(4, 5, 3, 2), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(5, 3)),
    ),
    "conv4:3x3,mean,dense5": lambda: (
        (7, 8, 2),
        *(Step(lambda x: (x.permute(0, 3, 1, 2) - 0.5) / 0.25), nn.Conv2d(2, 4, 3), nn.ReLU()),
        *(Step(lambda x: x.mean((2, 3))), nn.Linear(4, 5), nn.ReLU(), nn.Linear(5, 3)),
    ),
    "conv4:3x3,pool4x2": lambda: (
        (24,),
        *(Step(lambda x: x.view(x.size(0), 1, 6, 4)), nn.Conv2d(1, 4, 3), nn.ReLU()),
        *(Step(lambda x: x.amax((-1, -2))), nn.Linear(4, 3)),
    ),
    "conv3:3": lambda: (
        (10, 2),
        *(Step(lambda x: x.transpose(1, 2)[:, :, None]), nn.Conv2d(2, 3, (1, 3)), nn.ReLU()),
        *(Step(lambda x: x.permute(0, 2, 3, 1)), nn.Flatten(), nn.Linear(24, 3)),
    ),
    "dense7,dense4": lambda: (
        (4, 5),
        *(nn.Flatten(), nn.BatchNorm1d(20), nn.Linear(20, 7), nn.ReLU()),
        *(nn.Linear(7, 4, bias=False), nn.ReLU(), nn.Linear(4, 1), Step(lambda x: 1 - 2 * x)),
    ),
}


@pytest.mark.parametrize("spec", NETS)
@pytest.mark.parametrize(("dynamo", "batch"), [(True, 1), (False, 3), (False, None)])
def test_pytorchs_exporters(spec, dynamo, batch, tmp_path, rng):
    shape, *modules = NETS[spec]()
    net, x = stirred(*modules).eval(), rng.normal(size=(5, *shape))
    free = {"input_names": ["x"], "dynamic_axes": {"x": [0]}, "do_constant_folding": False}
    path = from_torch(
        tmp_path / "n.onnx", net, (batch or 2, *shape), dynamo, **{} if batch else free
    )
    chain, wanted = chain_of(path), net(torch.tensor(x).float()).detach().numpy()
    assert (chain.spec, chain.stand_ins) == (spec, {})
    np.testing.assert_allclose(sums_of(chain, x), wanted, atol=1e-4)
    (given,) = opened(path).ask(x, lambda block: block, print).values()
    np.testing.assert_allclose(given, wanted, atol=1e-4)


@pytest.mark.parametrize(
    ("load", "scaler", "activation", "spec"),
    [
        (load_wine, StandardScaler, "relu", "dense9,dense5"),
        (load_breast_cancer, MinMaxScaler, "tanh", "dense9:sigmoid,dense5:sigmoid"),
    ],
)
def test_an_mlp_behind_a_scaler(load, scaler, activation, spec, tmp_path):
    x, y = load(return_X_y=True)
    pipeline = make_pipeline(scaler(), MLPClassifier((9, 5), activation, max_iter=30))
    chain = chain_of(from_sklearn(tmp_path / "n.onnx", pipeline, x, y))
    sums = sums_of(chain, x)
    sums = sums if sums.shape[1] > 1 else np.hstack([0 * sums, sums])
    assert chain.spec == spec
    np.testing.assert_allclose(softmax(sums, axis=1), pipeline.predict_proba(x), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "spec"),
    [
        ("mnist", "conv8:5x5:same,pool2,conv16:5x5:same,pool3"),
        ("conv1d_small_keras", "conv3:4:same,conv2:4:same,conv1:4:same,dense5"),
        ("three_layer_bn_pytorch", "dense64,dense32,dense32"),
    ],
)
def test_nets_that_others_exported(name, spec, real_data, rng):
    teacher = opened(path := real_data / "onnx" / f"{name}.onnx")
    chain, x = chain_of(path), rng.normal(size=(9, *teacher.shape))
    (given,), sums = teacher.ask(x, lambda block: block, print).values(), sums_of(chain, x)
    assert chain.spec == spec
    np.testing.assert_allclose(sums if name == "mnist" else softmax(sums, 1), given, atol=1e-4)


def test_near_relatives_get_stand_ins(tmp_path):
    modules = nn.Conv2d(1, 2, 3), nn.LeakyReLU(), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(18, 2)
    chain = chain_of(from_torch(tmp_path / "n.onnx", nn.Sequential(*modules), (1, 1, 8, 8)))
    assert (chain.spec, [*chain.stand_ins]) == ("conv2:3x3,pool2", ["LeakyRelu", "AveragePool"])


@pytest.mark.parametrize(
    ("modules", "reason"),
    [
        (lambda: [Step(lambda x, f: x + f(x), nn.Conv2d(2, 2, 1))], "branches"),
        (lambda: [nn.Conv2d(2, 2, 3, groups=2), nn.ReLU()], "groups"),
        (lambda: [nn.Conv2d(2, 2, 3, dilation=2), nn.ReLU()], "dilation"),
        (lambda: [nn.Conv2d(2, 2, 5, padding=1), nn.ReLU()], "padding"),
        (lambda: [nn.Conv2d(2, 2, 3)], "no activation"),
        (lambda: [nn.Conv2d(2, 2, 3), nn.ReLU(), nn.MaxPool2d(3, 2)], "no pool like"),
        (lambda: [nn.Conv2d(2, 2, 3), nn.Softsign()], "branches"),
        (lambda: [nn.Conv2d(2, 2, 3), nn.ReLU(), Step(torch.sin)], "nothing for its 'Sin'"),
        (lambda: [nn.Linear(8, 3), nn.ReLU()], "a part of its input"),
        (lambda: [nn.Conv2d(2, 6, 3), nn.ReLU(), Step(lambda x: x.mean((1, 2)))], "positions"),
        (
            lambda: [
                nn.Conv2d(2, 2, 3),
                nn.ReLU(),
                Step(lambda x: x.transpose(2, 3)),
                nn.Conv2d(2, 2, 3),
            ],
            "rearranges",
        ),
        (lambda: [], "no hidden layer"),
    ],
)
def test_any_other_graph_is_no_chain(modules, reason, tmp_path):
    net = nn.Sequential(*modules(), nn.Flatten(), nn.LazyLinear(3))
    net(torch.zeros(1, 2, 8, 8))
    with pytest.raises(NoChain, match=reason):
        chain_of(from_torch(tmp_path / "n.onnx", net, (1, 2, 8, 8)))


def test_a_forest_is_no_chain(tmp_path):
    forest = RandomForestClassifier(3)
    with pytest.raises(NoChain, match="TreeEnsemble"):
        chain_of(from_sklearn(tmp_path / "n.onnx", forest, *load_wine(return_X_y=True)))


def test_gemms_factors(tmp_path, rng):
    nodes = [
        node("Gemm", ["x", "w", "b"], ["z"], alpha=0.5, beta=3.0),
        node("Relu", ["z"], ["h"]),
        node("MatMul", ["h", "v"], ["y"]),
    ]
    w, b, v, x = (rng.normal(size=size) for size in ((4, 3), (1, 3), (3, 2), (5, 4)))
    chain = chain_of(by_hand(tmp_path / "n.onnx", nodes, ["n", 4], {"w": w, "b": b, "v": v}))
    np.testing.assert_allclose(sums_of(chain, x), (0.5 * x @ w + 3 * b).clip(0) @ v, atol=1e-5)
