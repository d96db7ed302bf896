import numpy as np
import pytest

from ni1000.golden.train.teacher.layout import Grid, guess_grid, teacher_order
from ni1000.spec.volume import Volume


def first(x):
    return np.moveaxis(x, -1, 0)


@pytest.mark.parametrize(
    ("given", "wanted", "change"),
    [
        ((4, 5), (1, 4, 5), lambda x: x[None]),
        ((4, 5), (4, 5, 1), lambda x: x[..., None]),
        ((4, 5), (1, None, None), lambda x: x[None]),
        ((4, 5), (None, None, 1), lambda x: x[..., None]),
        ((4, 5), (20,), np.ravel),
        ((4, 5), (None,), np.ravel),
        ((4, 5), None, lambda x: x),
        ((4, 4), (4, 4), lambda x: x),
        ((9, 2), (2, 9), first),
        ((9, 2), (2, None), first),
        ((9, 1), (1, 9), first),
        ((9,), (1, None), lambda x: x[None]),
        ((4, 5, 3), (3, 4, 5), first),
        ((4, 5, 3), (3, None, None), first),
        ((3, 4, 5), (4, 5, 3), lambda x: np.moveaxis(x, 0, -1)),
        ((60,), (3, 4, 5), lambda x: x.reshape(3, 4, 5)),
        ((1,), (1,), lambda x: x),
    ],
)
def test_a_sample_is_laid_out_as_the_teacher_wants(given, wanted, change, rng):
    x = rng.random(given)
    np.testing.assert_array_equal(
        x.ravel()[teacher_order(given, wanted, "")], change(x), strict=True
    )


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ((5,), (4,)),
        ((4, 5), (3, 4, 5)),
        ((4, 6), (1, 3, 8)),
        ((20,), (1, None, None)),
        ((4, 5, 3), (1, None, None)),
    ],
)
def test_another_shape_is_refused(given, wanted):
    with pytest.raises(ValueError, match=r"it takes samples of .* but these have .*: try again"):
        teacher_order(given, wanted, "try again")


@pytest.mark.parametrize(
    ("given", "wanted", "volume", "is_first"),
    [
        ((7,), (7,), (1, 1, 7), False),
        ((70,), (1, 70), (1, 70, 1), False),
        ((28, 28), (784,), (28, 28, 1), False),
        ((784,), (1, 28, 28), (28, 28, 1), False),
        ((128, 3), (3, 128), (1, 128, 3), False),
        ((3, 128), (3, 128), (1, 128, 3), True),
        ((8, 9, 3), (3, 8, 9), (8, 9, 3), False),
        ((216,), (3, 8, 9), (8, 9, 3), True),
    ],
)
def test_the_channels_are_at_the_shorter_end(given, wanted, volume, is_first):
    assert guess_grid(given, wanted) == Grid(Volume(*volume), is_first)
