"""In evaluation mode the modules equal the integer model, with no tolerance."""

import copy
import re

import numpy as np
import pytest

from ni1000.golden import DataWarning, load_model, save_model
from ni1000.golden.kinds import stages
from ni1000.golden.quantise import sum_unit
from tests.golden.train.teacher.graphs import fitted, torch
from tests.test_docs import page

pytestmark = pytest.mark.accept
nn, cb = torch.nn, pytest.importorskip("ni1000.torch")


def image_net(**options):
    shared = cb.Rectifier()
    return nn.Sequential(
        cb.Input(3, 11, 14, bits=options.get("bits", 5)),
        nn.Sequential(cb.Conv2d(3, 5, (4, 3), padding="same", **options), nn.MaxPool2d((2, 1))),
        *(shared, nn.Dropout2d(0.1), cb.Conv2d(5, 4, (2, 3), (1, 2), **options), cb.Sigmoid()),
        *(nn.MaxPool2d(2), nn.Flatten(), cb.Dense(24, 9, **options), shared, nn.Dropout()),
        cb.Output(9, 4),
    )


def signal_net(**options):
    return nn.Sequential(
        cb.Input(6, 6, bits=options.get("bits", 5)),
        *(cb.Conv1d(6, 7, 5, 2, 2, **options), cb.Rectifier(), cb.Conv1d(7, 8, 1, **options)),
        *(cb.Rectifier(), cb.Mean(), cb.Output(8, 4)),
    )


def wide_net(**options):
    return nn.Sequential(
        cb.Input(2, 70, bits=options.get("bits", 5)),
        *(cb.Conv1d(2, 16, 2, padding="same", **options), cb.Sigmoid(), nn.Flatten()),
        cb.Output(1120, 4),
    )


def table_net(**options):
    first = cb.Input(7, bits=options.get("bits", 5))
    return nn.Sequential(first, cb.Dense(7, 6, **options), cb.Sigmoid(), cb.Output(6, 4))


def flat_net(**options):
    first, dense = cb.Input(2, 3, 4, bits=options.get("bits", 5)), cb.Dense(24, 6, **options)
    return nn.Sequential(first, nn.Flatten(), dense, cb.Rectifier(), cb.Output(6, 4))


NETS = [image_net, signal_net, wide_net, table_net, flat_net]


def samples_for(net, rng, count=130):
    shape = net[0].shape
    spreads = np.geomspace(1, 50, shape[0]).reshape(-1, *[1] * (len(shape) - 1))
    return 100 + spreads * rng.standard_t(3, (count, *shape))


def trained(make, rng, **options):
    torch.manual_seed(int(rng.integers(1000)))
    net = make(**options)
    return fitted(net, samples_for(net, rng, 129), rng.integers(4, size=129), 2, 0.03)


def assert_same_sums(net, model, x, given=None):
    wanted = stages(model.image, model.encode(x))["sums"]
    found = net(torch.as_tensor(x if given is None else given)).detach().double().numpy()
    np.testing.assert_array_equal(found * sum_unit(model.image), wanted)
    assert len(np.unique(wanted, axis=0)) > len(x) / 4


@pytest.mark.filterwarnings("ignore::ni1000.golden.DataWarning")
@pytest.mark.parametrize("make", NETS)
@pytest.mark.parametrize(("bits", "distances"), [(5, 2), (3, 1), (8, 2), (8, 1), (4, 2)])
def test_the_sums_are_the_integer_models(make, bits, distances, rng, tmp_path):
    net = trained(make, rng, bits=bits, distances=distances)
    for each in net.modules():
        if hasattr(each, "gain"):
            each.gain.data[:3] *= torch.tensor([-1, 0, 100])
    save_model(cb.to_model(net), tmp_path / "m.npz")
    model, x = load_model(tmp_path / "m.npz"), samples_for(net, rng)
    assert (model.bits, model.image.distances) == (bits, distances)
    assert_same_sums(net, model, x)
    with torch.inference_mode(), torch.autocast("cpu"):
        assert_same_sums(net, model, x)


@pytest.mark.parametrize("make", [image_net, signal_net])
def test_the_core_runs_the_export(make, results, rng, tmp_path):
    net = trained(make, rng)
    save_model(cb.to_model(net, ["a", "b", "c", "d"]), tmp_path / "m.npz")
    np.savez(tmp_path / "d.npz", x=samples_for(net, rng, 6))
    found = results("cosim", tmp_path / "m.npz", tmp_path / "d.npz")
    assert (found["samples"], found["mismatches"]) == (6, 0)


def test_the_loaders_scaling_is_folded_in(rng):
    net = trained(image_net, rng)
    given = samples_for(net, rng)
    x = (given * np.array([2, 4, 8])[:, None, None] + 16) * 256
    assert_same_sums(net, cb.to_model(net, input="(x/256 - 16) / [2, 4, 8]"), x, given)


def test_a_saved_state_gives_the_same_model(rng):
    net, other = trained(image_net, rng), image_net()
    other.load_state_dict(copy.deepcopy(net).state_dict())
    assert_same_sums(net, cb.to_model(other), samples_for(net, rng))
    assert other.training


def test_the_input_has_the_moments_of_all_its_batches(rng):
    first, x = cb.Input(3), rng.normal([0, 1e4, 7], [1, 0.5, 0], (1000, 3))
    for batch in torch.tensor(np.sort(x, axis=0)).split(64):
        first(batch)
    np.testing.assert_allclose(first.running_mean, x.mean(axis=0), atol=0.01)
    np.testing.assert_allclose(first.running_var, x.var(axis=0), atol=0.01)
    assert first.eval()(torch.tensor([[0, 1e4, 9]]))[0, 2] == 0


@pytest.mark.parametrize("make", NETS)
def test_training_stays_on_the_nets_device(make):
    net = make().to("meta")  # which holds no values, so any trip to the host fails
    net(torch.zeros(5, *net[0].shape, device="meta")).sum().backward()
    assert {each.grad.device.type for each in net.parameters()} == {"meta"}


@pytest.mark.parametrize(
    ("optimiser", "rate", "autocast"), [("SGD", 0.1, False), ("Adam", 0.01, True)]
)
def test_any_optimiser_trains_it(optimiser, rate, autocast):
    torch.manual_seed(0)
    net, x = flat_net(), torch.randn(256, 2, 3, 4)
    truth = x.flatten(1)[:, :4].argmax(1)
    steps = getattr(torch.optim, optimiser)(net.parameters(), rate)
    for _ in range(150):
        steps.zero_grad()
        with torch.autocast("cpu", enabled=autocast):
            nn.functional.cross_entropy(net(x), truth).backward()
        steps.step()
    assert (net.eval()(x).argmax(1) == truth).float().mean() > 0.75


class Scaled(cb.Rectifier):
    def forward(self, z):
        return 2 * super().forward(z)


@pytest.mark.parametrize(
    ("place", "module", "message"),
    [
        (2, nn.ReLU(), "module 2, ReLU, is not a layer that the core has: use .*Rectifier"),
        (2, nn.Sequential(nn.GELU()), "module 2.0, GELU, is not .* --teacher"),
        (2, Scaled(), "module 2, Scaled, is not a layer"),
        (3, nn.BatchNorm2d(5), "BatchNorm2d, .* leave it out"),
        (-1, nn.Linear(9, 4), "Linear, .* Output for the last"),
        (0, nn.Identity(), "must begin with Input"),
        (2, nn.Identity(), "module 4, Conv2d: the layer before it needs a Rectifier"),
        (3, cb.Sigmoid(), "only one activation"),
        (6, nn.MaxPool2d(2, 1), "MaxPool2d: the core's pools do not overlap"),
        (6, nn.MaxPool2d(2, ceil_mode=True), "ceil_mode"),
        (6, nn.MaxPool1d(2), "must be a MaxPool2d"),
        (7, nn.Identity(), "add nn.Flatten"),
        (7, nn.Flatten(2), "all but the first axis"),
        (8, cb.Dense(25, 9), "takes 25 inputs, but gets 24"),
        (8, cb.Dense(24, 9, bits=4), "its bits differ"),
        (8, cb.Dense(24, 9, distances=1), "its distances differ"),
        (10, cb.Mean(), "must follow a convolution"),
        (10, nn.Softmax(1), "only be at an end"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_the_core_lacks_is_refused_by_name(place, module, message):
    net = image_net()
    net[place] = module
    with pytest.raises(ValueError, match=message):
        cb.to_model(net)


def test_other_refusals(rng):
    net = trained(table_net, rng)
    assert cb.to_model(net.append(nn.LogSoftmax(1)), np.arange(4, 8)).class_names == tuple("4567")
    for call, message in [
        (lambda: cb.to_model(net[1]), "the net is a Dense"),
        (lambda: cb.to_model(table_net()), "seen no batch"),
        (lambda: cb.to_model(net, "abcd"), "a list of 4 names"),
        (lambda: cb.to_model(net, [*"aabb"]), "4 distinct class names"),
        (lambda: cb.to_model(net, input="x - mean"), "may have only x, numbers"),
        (lambda: cb.Conv2d(1, 2, 5, padding=1), "'valid' or 'same'"),
        (lambda: cb.Dense(4, 2, bits=9), "bits is 9"),
        (
            lambda: cb.Input(1, 28, 28)(torch.zeros(2, 784)),
            "takes N x 1 x 28 x 28, but got 2 x 784",
        ),
        (lambda: cb.Dense(4, 2)(torch.zeros(2, 1, 4)), "takes N x 4, but got 2 x 1 x 4"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    net.train()(torch.full((2, 7), np.nan))
    with pytest.raises(ValueError, match="running_mean is not finite"):
        cb.to_model(net)


def test_a_net_that_is_too_large_gets_a_note():
    net = nn.Sequential(cb.Input(2000), cb.Dense(2000, 200), cb.Rectifier(), cb.Output(200, 2))
    net(torch.randn(2, 2000))
    with pytest.warns(DataWarning, match="does not fit the default core, 'deep'"):
        cb.to_model(net)


def test_the_public_names_are_the_documented_ones():
    names = re.search(r"^\| `ni1000.torch` \| (.*) \|$", page("python"), re.M)[1]
    assert set(cb.__all__) == set(re.findall(r"\w+", names))
    assert all(f"`{name}" in page("own-net") for name in cb.__all__)
