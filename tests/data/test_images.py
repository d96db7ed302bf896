import numpy as np
import pytest
from PIL import Image

from ni1000.data.dataset import read_dataset
from ni1000.data.reading import Reading

PIXELS = np.arange(0, 240, 20, dtype=np.uint8).reshape(3, 4)
LABELLED = Reading(labelled=True)


def save(path, image=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (image or Image.fromarray(PIXELS)).save(path, **options)


def test_classes_and_files_come_in_numerical_order(tmp_path, caplog):
    names = ["2/a9.png", "2/a10.BMP", "10/b.tif"]
    for n, name in enumerate(names):
        save(tmp_path / name, Image.fromarray(PIXELS + n))
    for other in ("2/.DS_Store", "2/._a9.png", "10/Thumbs.db", "notes.txt"):
        (tmp_path / other).write_text("x")
    data = read_dataset(tmp_path, LABELLED)
    assert (data.files, data.labels.tolist()) == (tuple(names), [2, 2, 10])
    np.testing.assert_array_equal(data.samples, [PIXELS + n for n in range(3)])
    assert caplog.messages == ["Note: 1 files are not images, so are left out: 'notes.txt'"]


def test_every_way_to_store_a_picture_gives_its_grey(tmp_path):
    grey, exif = Image.fromarray(PIXELS), Image.Exif()
    exif[0x0112] = 6  # turn it clockwise to view it
    ink = Image.new("RGBA", grey.size)
    ink.putalpha(Image.fromarray(255 - PIXELS))
    save(tmp_path / "colour.png", grey.convert("RGB"))
    save(tmp_path / "palette.gif", grey.convert("P"))
    save(tmp_path / "deep.png", Image.fromarray(PIXELS.astype(np.uint16) * 257))
    save(tmp_path / "ink.png", ink)
    save(tmp_path / "turned.png", Image.fromarray(np.rot90(PIXELS)), exif=exif)
    data = read_dataset(tmp_path, Reading())
    np.testing.assert_array_equal(data.samples, [PIXELS] * 5)
    assert data.labels is None


def test_other_sizes_are_resized_and_noted(tmp_path, caplog):
    save(tmp_path / "a/1.png", Image.fromarray(np.kron(PIXELS, np.ones((2, 2), np.uint8))))
    save(tmp_path / "a/2.png")
    save(tmp_path / "b/3.png")
    np.testing.assert_array_equal(read_dataset(tmp_path, LABELLED).samples, [PIXELS] * 3)
    assert "1 image is resized to 3 x 4: 'a/1.png'" in caplog.text
    assert read_dataset(tmp_path, Reading(sample_shape=(6, 8))).samples.shape == (3, 6, 8)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "a folder with no images"),
        (["1.png"], "put each class in a folder"),
        (["a/1.png", "2.png"], "2.png is in no class's folder"),
        (["train/a/1.png"], "train/a/1.png is in a folder within a folder"),
    ],
)
def test_a_wrong_layout_is_named(tmp_path, names, message):
    for name in names:
        save(tmp_path / name)
    with pytest.raises(ValueError, match=message):
        read_dataset(tmp_path, LABELLED)


def test_a_damaged_image_is_named(tmp_path):
    save(path := tmp_path / "a/1.png")
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(ValueError, match=r"a/1\.png cannot be read"):
        read_dataset(tmp_path, LABELLED)


def test_a_link_back_up_is_followed_once(tmp_path):
    save(tmp_path / "a/1.png")
    (tmp_path / "a/up").symlink_to(tmp_path)
    assert read_dataset(tmp_path, LABELLED).files == ("a/1.png",)


def test_sixteen_bits_keep_their_small_values(tmp_path):
    save(tmp_path / "1.png", Image.fromarray(PIXELS.astype(np.uint16)))
    np.testing.assert_allclose(read_dataset(tmp_path, Reading()).samples * 257, [PIXELS], 1e-6)


def test_a_stack_of_pictures_is_refused(tmp_path):
    save(tmp_path / "1.tif", save_all=True, append_images=[Image.fromarray(PIXELS)])
    with pytest.raises(ValueError, match="several pictures"):
        read_dataset(tmp_path, Reading())
