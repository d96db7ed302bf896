"""Data past a limit are refused before they are held in memory."""

import gzip
import io
import tracemalloc
import zipfile

import numpy as np
import pytest
from PIL import Image
from scipy.io import wavfile

from ni1000.data.dataset import read_dataset
from ni1000.data.reading import Reading
from ni1000.data.table import cells
from ni1000.support.npz import MAX_BYTES
from tests.memory import peak_of


def sparse_file(path):
    with path.open("wb") as file:
        file.truncate(MAX_BYTES + 1)


def gzip_whose_trailer_is_small(path):
    path.write_bytes(gzip.compress(bytes(1 << 23)) * 129 + gzip.compress(b"1"))


def false_array_header(path, shape=(10**6, 10**6), kind="<f8"):
    header = {"descr": kind, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(member := io.BytesIO(), header)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("x.npy", member.getvalue())


def endless_empty_strings(path):
    false_array_header(path, (10**12,), "<U0")


def many_lines(path):
    path.write_bytes(b"1,a\n" + b"\n" * 10_000_000)


def many_columns(path):
    path.write_text("1," * 30_000 + "a\n")


def many_cells(path):
    path.write_text("1," * 1000 + "a" + "\n" * 300_000)


def a_huge_image(path):
    path.mkdir()
    Image.new("1", (9000, 9000)).save(path / "a.png")


def many_large_images(path):
    path.mkdir()
    Image.new("1", (6000, 6000)).save(path / "a.png")
    for n in range(30):
        (path / f"{n}.png").hardlink_to(path / "a.png")


@pytest.mark.parametrize(
    "make",
    [
        *(sparse_file, gzip_whose_trailer_is_small, false_array_header, endless_empty_strings),
        *(many_lines, many_columns, many_cells, a_huge_image, many_large_images),
    ],
)
def test_it_is_refused_with_its_limit(tmp_path, make):
    make(path := tmp_path / "data")
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="the limit"):
            read_dataset(path, Reading())
        assert tracemalloc.get_traced_memory()[1] < MAX_BYTES / 10
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("kind", "size"), [("u1", 2), ("i2", 2), ("i4", 4), ("f4", 4)])
def test_a_wav_file_is_held_in_the_smallest_type_that_is_exact(tmp_path, kind, size):
    wavfile.write(path := tmp_path / "a.wav", 8000, np.zeros(1 << 21, kind))
    found = []
    peak = peak_of(lambda: found.append(read_dataset(path, Reading(recordings=True)).samples))
    assert found[0].nbytes == size << 21 and peak < 3.5 * found[0].nbytes


def test_a_column_of_text_is_read_in_blocks_that_may_have_no_sample(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "BLOCK_CELLS", 12)
    (path := tmp_path / "t.csv").write_text("a,b,label\n1,2,x\n" + "\n" * 20 + "3,5,y\n" * 20)
    assert read_dataset(path, Reading(labelled=True)).labels.tolist() == ["x", *"y" * 20]
