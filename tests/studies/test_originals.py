import gzip
import shutil
from string import ascii_lowercase, ascii_uppercase

import numpy as np
import pytest

from ni1000.data.dataset import read_labelled
from ni1000.studies.paper.originals import convert
from tests.data.test_idx import idx

PGM = b"P5\n92 112\n255\n"
IMAGES, LABELS = "t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz"
FACE = "orl_faces/s7/10.pgm"


def write(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)


def characters(prefix, rng, count, classes):
    x = rng.integers(256, size=(count, 28, 28), dtype=np.uint8)
    y = rng.integers(classes, size=count, dtype=np.uint8)
    for part, array in (("images-idx3", x), ("labels-idx1", y)):
        write(prefix.with_name(f"{prefix.name}-{part}-ubyte.gz"), gzip.compress(idx(array), 1))
    return x, y


@pytest.fixture
def downloads(tmp_path):
    (tmp_path / "downloads").mkdir()
    return tmp_path / "downloads"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "new" / "data"


@pytest.fixture
def mnist(downloads, rng):
    return characters(downloads / "train", rng, 30, 10), characters(downloads / "t10k", rng, 5, 10)


@pytest.fixture
def emnist(downloads, rng):
    # gzip.zip also has these, whose names end like MNIST's.
    characters(downloads / "gzip/emnist-mnist-train", rng, 3, 10)
    return (
        characters(downloads / "gzip/emnist-byclass-train", rng, 2000, 62),
        characters(downloads / "gzip/emnist-byclass-test", rng, 600, 62),
    )


@pytest.fixture
def orl(downloads, rng):
    """Noise, whose first two pixels are the numbers of the person and the photograph."""
    x = rng.integers(256, size=(40, 10, 112, 92), dtype=np.uint8)
    for i, j in np.ndindex(40, 10):
        x[i, j, 0, :2] = i + 1, j + 1
        write(downloads / f"orl_faces/s{i + 1}/{j + 1}.pgm", PGM + x[i, j].tobytes())
    return x


def both(folder, name):
    return [read_labelled(folder / f"{name}-{split}.npz") for split in ("train", "test")]


def refused(downloads, out, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        convert(downloads, out)
    assert "\n" not in str(caught.value)
    assert not out.parent.exists()


def test_all_eight_files_come_out_the_same_twice(downloads, out, mnist, emnist, orl, caplog):
    counts = convert(downloads, out)
    first = {path.name: read_labelled(path) for path in out.iterdir()}
    assert len(first) == 8
    assert counts == {name: len(x) for name, (x, _) in first.items()}
    assert not caplog.records
    convert(downloads, out)
    np.testing.assert_equal({name: read_labelled(out / name) for name in first}, first)


def test_digits_keep_their_split_and_absent_sources_are_logged(downloads, out, mnist, caplog):
    assert convert(downloads, out) == {"digits-train.npz": 30, "digits-test.npz": 5}
    np.testing.assert_equal(both(out, "digits"), mnist)
    assert {array.dtype.name for pair in both(out, "digits") for array in pair} == {"uint8"}
    assert [record.levelname for record in caplog.records] == ["WARNING"] * 2
    assert "gzip.zip" in caplog.messages[0] and "att_faces.zip" in caplog.messages[1]


@pytest.mark.parametrize(
    ("name", "letters", "first", "share"),
    [
        ("uppercase", ascii_uppercase, 10, 7000 / (28_739 + 7000)),
        ("lowercase", ascii_lowercase, 36, 7000 / (23_866 + 7000)),
    ],
)
def test_letters_are_pooled_turned_upright_and_cut(
    downloads, out, emnist, name, letters, first, share
):
    convert(downloads, out)
    (train_x, train_y), (test_x, test_y) = emnist
    # 45 is to 2,000 as 15,820 is to 697,932.
    pool = zip([*test_x, *train_x[-45:]], [*test_y, *train_y[-45:]], strict=True)
    expected = [(x.T.tobytes(), letters[y - first]) for x, y in pool if first <= y < first + 26]
    train, test = (
        [(image.tobytes(), label) for image, label in zip(x, y, strict=True)]
        for x, y in both(out, name)
    )
    assert sorted(train + test) == sorted(expected)
    assert expected not in (train + test, test + train)
    assert len(test) == round(len(expected) * share)
    assert [(x.dtype, y.dtype) for x, y in both(out, name)] == [("uint8", "U1")] * 2


def test_faces_are_cut_seven_to_three(downloads, out, orl):
    convert(downloads, out)
    (train, _), (test, _) = sets = both(out, "faces")
    for (x, y), each in zip(sets, (7, 3), strict=True):
        np.testing.assert_array_equal(y, np.arange(40, dtype=np.uint8).repeat(each), strict=True)
        np.testing.assert_array_equal(x, orl[y, x[:, 0, 1] - 1], strict=True)
    assert len({image.tobytes() for image in [*train, *test]}) == 400
    # The published split, for the first and the last person: NumPy may change its shuffle.
    assert test[:, 0, 1].reshape(40, 3)[[0, -1]].tolist() == [[2, 6, 7], [1, 3, 5]]


def test_other_names_equal_copies_and_clutter_are_fine(downloads, out, mnist):
    for path in list(downloads.iterdir()):
        # Some unpackers make a folder that has the file's own name.
        name = path.stem.replace("-idx", ".idx")
        write(downloads / path.stem / name, gzip.decompress(path.read_bytes()))
        write(downloads / f"._{path.name}", b"attributes")
        if path.name != LABELS:
            path.unlink()
    write(downloads / "__MACOSX/s1/._1.pgm", b"attributes")
    convert(downloads, out)
    np.testing.assert_equal(both(out, "digits"), mnist)


def test_nothing_to_convert(downloads, out):
    refused(downloads / "absent", out, "is not a folder")
    write(downloads / "._gzip.zip", b"")
    refused(downloads, out, "holds no files of MNIST, EMNIST ByClass or ORL$")
    for name in ("gzip.zip", "att_faces.tar.Z"):
        write(downloads / name, b"")
    refused(downloads, out, r"unpack the archives first \(att_faces.tar.Z, gzip.zip\)")
    refused(downloads / "gzip.zip", out, "is not a folder")


def test_part_of_a_source(downloads, out, mnist, orl):
    shutil.rmtree(downloads / "orl_faces/s40")
    refused(downloads, out, "part of ORL: it lacks s40/1.pgm, s40/2.pgm, s40/3.pgm and 7 more")
    (downloads / LABELS).unlink()
    refused(downloads, out, "part of MNIST: it lacks t10k-labels-idx1-ubyte$")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({IMAGES: b"<html>"}, f"{IMAGES}: it is not a 3-dimensional IDX file"),
        ({IMAGES: idx(np.zeros((5, 28, 27)))}, r"shape \(28, 27\), not \(28, 28\)"),
        ({LABELS: idx(np.zeros(4))}, "has 5 images, but .* has 4 labels"),
        ({LABELS: idx(np.full(5, 10))}, "the label 10, and the limit is 9"),
        ({IMAGES: idx(np.zeros((0, 28, 28))), LABELS: idx(np.zeros(0))}, "has no images"),
        ({f"fashion/{LABELS}": idx(np.zeros(5))}, f"fashion/{LABELS} and .* differ"),
    ],
)
def test_bad_digits(downloads, out, mnist, files, cause):
    for name, contents in files.items():
        write(downloads / name, contents)
    refused(downloads, out, cause)


def test_too_few_letters(downloads, out, rng):
    for split in ("train", "test"):
        characters(downloads / f"emnist-byclass-{split}", rng, 50, 36)
    refused(downloads, out, "too few lowercase letters")


BAD_FACES = {
    "empty": (FACE, b"", "damaged"),
    "short": (FACE, PGM + bytes(10_303), "damaged"),
    "huge": (FACE, b"P5\n99999 99999\n255\n", "damaged"),
    "turned": (FACE, b"P5\n112 92\n255\n" + bytes(10_304), "not an 8-bit grey image"),
    "colour": (FACE, b"P6\n92 112\n255\n" + bytes(3 * 10_304), "not an 8-bit grey image"),
    "crlf": (FACE, PGM.replace(b"\n", b"\r\n") + bytes(10_304), "line endings"),
    "ambiguous": ("other/s7/10.pgm", PGM + bytes(10_304), "differ"),
}


@pytest.mark.parametrize("fault", BAD_FACES)
def test_a_bad_face_stops_the_sound_digits_too(downloads, out, mnist, orl, fault):
    name, contents, cause = BAD_FACES[fault]
    write(downloads / name, contents)
    refused(downloads, out, f"{name} .*{cause}")


def test_a_blocked_output_stops_the_others(downloads, out, mnist):
    (out / "digits-test.npz").mkdir(parents=True)
    with pytest.raises(IsADirectoryError):
        convert(downloads, out)
    assert not (out / "digits-train.npz").exists()
