import numpy as np
import pytest
from scipy import ndimage

from ni1000.golden.front_end import features
from ni1000.golden.front_end.encoding import FrontEnd, compress
from ni1000.golden.front_end.mixtures import Mixtures, to_fine
from ni1000.golden.labels import class_indices, index_labels
from ni1000.spec.packets import NONE


def test_gradient_features_equal_an_independent_computation(rng):
    """SciPy's Sobel, each gradient split between its two nearest directions by the sine rule."""
    image = rng.integers(0, 256, (13, 9)).astype(float)
    dx, dy = (ndimage.sobel(image, axis, mode="nearest") for axis in (1, 0))
    step, angle = np.pi / 4, np.arctan2(dy, dx)

    def window(point, points, pixels):
        centre, sigma = pixels * (point + 1) / (points + 1), 0.55 * pixels / (points + 1)
        weights = np.exp(-0.5 * ((np.arange(pixels) + 0.5 - centre) / sigma) ** 2)
        return weights / weights.sum()

    expected = []
    for direction in range(8):
        away = np.abs((angle - direction * step + np.pi) % (2 * np.pi) - np.pi)
        plane = np.hypot(dx, dy) * np.sin(np.maximum(step - away, 0)) / np.sin(step)
        expected += [window(r, 5, 13) @ plane @ window(c, 3, 9) for r in range(5) for c in range(3)]
    found = features.extract("gradient", image.astype(np.uint8)[None])
    assert found.shape == (1, 120)
    np.testing.assert_allclose(found[0] ** 2, expected, atol=1e-9)


def test_a_resize_averages_areas():
    image = np.arange(6.0).reshape(1, 2, 3)
    np.testing.assert_allclose(features.extract("1x2", image), [[11 / 6, 19 / 6]])
    np.testing.assert_allclose(features.extract("4x3", image), [[0, 1, 2] * 2 + [3, 4, 5] * 2])


@pytest.mark.parametrize("name", ["16x8", "16X8", " 16 x 8 ", "16\u00d78"])
def test_sizes_as_people_type_them(name):
    assert features.canonical_name(name) == "16x8"


@pytest.mark.parametrize("name", ["sobel", "0x4", "16", "4x4x3", ""])
def test_unknown_features_are_refused(name):
    with pytest.raises(ValueError, match="raw, gradient or a size"):
        features.canonical_name(name)


FRONT_END = FrontEnd(features="raw", sample_shape=(2, 3), offset=np.ones(6), scale=np.full(6, 2.0))


@pytest.mark.parametrize("shape", [(1, 2, 3), (1, 6), (1, 2, 3, 1), (1, 1, 2, 3)])
def test_scaling_rounds_and_clips_whatever_the_layout(shape):
    samples = np.reshape([1, 2.2, 2.3, -100, 100, 0], shape)
    assert FRONT_END.encode(samples, bits=4).tolist() == [[0, 2, 3, -7, 7, -2]]


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.zeros((1, 5)), "has 5 values, but the model takes 2 x 3"),
        (np.zeros((1, 3, 2)), "has 3 x 2 values"),
        (np.zeros(6), "must be samples x values"),
        ([[0, 0, 0, 0, np.nan, 0]], r"index \[0, 4\] of the samples is nan"),
        (np.full((1, 6), np.inf, np.float16), "is inf"),
        (np.full((1, 6), "1"), "must be real numbers"),
    ],
)
def test_unusable_samples_are_refused(samples, message):
    with pytest.raises(ValueError, match=message):
        FRONT_END.encode(samples, bits=5)


@pytest.mark.parametrize(
    "labels",
    [[10, 2, 10], [10.0, 2.0, 10.0], ["10", "2", "10"], [b"10", b"2", b"10"], [[10], [2], [10]]],
)
def test_a_label_is_the_same_class_in_any_type(labels):
    assert class_indices(labels, 3, ("2", "10")).tolist() == [1, 0, 1]


def test_numbers_are_ordered_as_numbers():
    assert index_labels([10, 2, -1.5], 3)[0] == ("-1.5", "2", "10")


def test_labels_that_the_model_lacks():
    assert class_indices(["a", "z"], 2, ("a", "b")).tolist() == [0, NONE]
    with pytest.raises(ValueError, match=r"no label \('A'\) is one of the model's classes"):
        class_indices(["A"], 1, ("a", "b"))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.eye(2), "one for each of 2 samples"),
        ([1, np.nan], "index 1 is nan"),
        ([1, None], "index 1 is None"),
        ([1j, 2j], "type"),
    ],
)
def test_unusable_labels_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        index_labels(labels, 2)


def test_compression_is_a_logarithm_with_straight_pieces():
    values = 10 + np.array([[0, 1, 2, 4, 6, 14, -14, 2046]]).T * [1, 1]
    found = compress(values, np.array([10.0, 10.0]), np.array([0.5, 0]))
    assert found.T.tolist() == [[0, 0.5, 1, 1.5, 2, 3, -3, 10], values[:, 1].tolist()]


def test_mixtures_by_hand():
    mixtures = Mixtures(
        terms=np.array([[1, 0, 0, 0], [1, -2, 0, 0], [-2, -2, 1, 1], [2, 0, 0, 0]]),
        bias=np.array([0, 128, -1, 0]),
        shift=np.array([4, 8, 9, 12]),
    )
    found = mixtures.apply(to_fine(np.array([[0.25, 3], [-2, 1e30]]), 5), bits=5)
    assert found.tolist() == [[4, -3, -3, 0], [-15, -15, -15, 7]]
