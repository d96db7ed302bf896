import numpy as np
import pytest
from scipy import ndimage

from ni1000.golden.train.examples import choose_hold_out
from ni1000.golden.train.front_end.augment import Augmentation, resample
from ni1000.golden.train.front_end.fitting import fit_front_ends
from ni1000.golden.train.intake import check_examples
from ni1000.golden.train.layers.descent import CROSS_ENTROPY
from ni1000.golden.train.layers.network import city_block_network
from ni1000.golden.train.layers.trials import Split, Trials
from ni1000.spec.shape import Shape


def test_resampling_equals_scipys(rng):
    images, maps = rng.random((4, 7, 11)), np.eye(2, 3) + rng.normal(0, 0.4, (4, 2, 3))
    for image, each, found in zip(images, maps, resample(images, maps), strict=True):
        expected = ndimage.affine_transform(image, each, order=1, mode="nearest")
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_mirroring_alone_flips_about_half_left_to_right(rng):
    images = rng.integers(0, 256, (200, 5, 8), np.uint8)
    copies = np.concatenate(list(Augmentation(mirror=True).apply(images, rng)))
    same, flipped = ((copies == each).all(axis=(1, 2)) for each in (images, images[:, :, ::-1]))
    assert (same ^ flipped).all()
    assert 70 < flipped.sum() < 130


def test_a_background_of_any_shade_stays_plain(rng):
    (copies,) = Augmentation(1.0).apply(np.full((9, 6, 6), 200), rng)
    assert (copies == 200).all()


def test_large_images_get_few_copies():
    small, large = (np.broadcast_to(0, (1000, side, side)) for side in (8, 1000))
    assert [Augmentation(1.0).copies(each, 64, 9500) for each in (small, large)] == [10, 1]
    assert Augmentation().copies(small, 64, 9500) == 0


def chosen(images, truth, rng):
    shape = Shape(5, images[0].size, 16, truth.max() + 1)
    examples = check_examples(images, truth, "raw")
    held = choose_hold_out(truth, rng)
    split = Split.of(examples, fit_front_ends(examples, held, shape, rng)[0], held)
    return Trials(city_block_network(shape), CROSS_ENTROPY, 0, lambda _: None).choose_augmentation(
        split
    )


def test_images_whose_class_is_a_position_are_left_alone(rng):
    truth = np.arange(1200) % 4
    stripes = np.arange(120) % 4 == truth[:, None, None]
    images = rng.normal(size=(1200, 2, 120)) + 0.4 * stripes
    assert chosen(images, truth, rng) == Augmentation()


@pytest.mark.accept
@pytest.mark.parametrize("either_way", [False, True])
def test_patterns_that_wander_are_warped_and_mirrored_only_if_they_face_either_way(rng, either_way):
    patterns = ndimage.gaussian_filter(rng.normal(size=(30, 16, 16)), (0, 1, 1))
    if not either_way:
        patterns[15:] = patterns[:15, :, ::-1]
    truth = np.arange(180) % 30
    images = np.concatenate(list(Augmentation(1.5, either_way).apply(patterns[truth], rng)))
    found = chosen(images, truth, rng)
    assert (found.strength > 0, found.mirror) == (True, either_way)


@pytest.mark.parametrize("sample_shape", [(6,), (6, 1), (3, 3, 3)])
def test_only_grey_images_are_tried(rng, sample_shape):
    assert str(chosen(rng.random((20, *sample_shape)), np.arange(20) % 2, rng)) == "none"
