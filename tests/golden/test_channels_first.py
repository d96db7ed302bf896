from dataclasses import replace

import numpy as np
import pytest

from ni1000.golden import blank_model, load_model, save_model


def model_of(shape, channels_first=True):
    model = blank_model(int(np.prod(shape)), ["a"], bits=8)
    front_end = replace(model.front_end, sample_shape=shape, channels_first=channels_first)
    return replace(model, front_end=front_end)


@pytest.mark.parametrize("shape", [(5, 2), (4, 4), (4, 5, 2), (4, 5, 3), (3, 3, 3), (3, 5, 4)])
def test_the_core_gets_the_channels_last(shape, rng, tmp_path):
    last = rng.integers(-100, 100, (3, *shape))
    first = np.moveaxis(last, -1, 1)
    save_model(model_of(shape), tmp_path / "m.npz")
    model = load_model(tmp_path / "m.npz")
    is_plain = first.shape != last.shape  # then channels last can mean only one thing
    for samples in (first, first.reshape(3, -1), *[last] * is_plain):
        np.testing.assert_equal(model.encode(samples), last.reshape(3, -1))


def test_another_shape_is_refused_in_the_users_order():
    with pytest.raises(ValueError, match="has 3 x 5 values, but the model takes 2 x 5"):
        model_of((5, 2)).encode(np.zeros((1, 3, 5)))


def test_a_row_has_no_channels_to_move():
    with pytest.raises(ValueError, match="channels_first is for images and signals"):
        model_of((6,))
