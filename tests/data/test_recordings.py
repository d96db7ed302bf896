"""Recordings as users save them: WAV files, tables and arrays."""

import gzip
import struct
import wave

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

from ni1000.data.dataset import read_dataset
from ni1000.data.reading import Reading

TRAINING = Reading(labelled=True, recordings=True)
UNLABELLED = Reading(labelled=False, recordings=True)


def write_pcm(path, samples, width, rate=8000):
    """16-bit samples at any depth, through the standard library, and not the reader's own."""
    path.parent.mkdir(exist_ok=True, parents=True)
    top = (samples.astype("<i4") << 16).reshape(-1, 1).view(np.uint8)[:, 4 - width :]
    with wave.open(str(path), "wb") as file:
        file.setparams((samples.shape[1], width, rate, 0, "NONE", ""))
        file.writeframes((top ^ 0x80 * (width == 1)).tobytes())


@pytest.fixture
def sound(rng):
    x = rng.integers(-128, 128, (50, 2)) * 256
    x[0] = -32768, 32512
    return x


@pytest.mark.parametrize("form", [1, 2, 3, 4, "float32", "float64", "tagged", "gzip", "streamed"])
def test_every_depth_gives_the_same_16_bit_values(tmp_path, sound, form, caplog):
    path = tmp_path / "a.WAV"
    write_pcm(path, sound, form if isinstance(form, int) else 2)
    plain = path.read_bytes()
    if str(form).startswith("float"):
        wavfile.write(path, 8000, (sound / 32768).astype(form))
    elif form == "tagged":
        body = plain[8:36] + b"bext\3\0\0\0abc\0" + plain[36:] + b"LIST\4\0\0\0INFO"
        path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    elif form == "gzip":
        path.write_bytes(gzip.compress(plain))
    elif form == "streamed":  # a recorder that writes to a pipe cannot know the lengths
        path.write_bytes(plain[:4] + b"\xff" * 4 + plain[8:40] + b"\xff" * 4 + plain[44:])
    found = read_dataset(path, UNLABELLED).samples
    assert (found.sample_rate, found.each[0].tolist()) == (8000, sound.tolist())
    assert ("shorter than its header" in caplog.text) == (form == "streamed")


def test_a_damaged_wav_file_never_gives_a_traceback(tmp_path, sound):
    write_pcm(path := tmp_path / "a.wav", sound, 2)
    plain, refused = path.read_bytes(), 0
    cut = [plain[:length] for length in range(12, 50)]
    changed = [
        plain[:at] + bytes([to]) + plain[at + 1 :] for at in range(4, 44) for to in (0, 7, 255)
    ]
    for contents in cut + changed:
        path.write_bytes(contents)
        try:
            assert len(read_dataset(path, UNLABELLED).samples) == 1
        except ValueError as error:
            assert str(error).startswith(str(path))
            refused += 1
    assert refused > 70


def test_class_folders_of_wav_files(tmp_path, sound):
    for name, length in (("yes/1.wav", 50), ("yes/2.wav", 9), ("no/1.wav", 20)):
        write_pcm(tmp_path / name, sound[:length], 2)
    (tmp_path / "testing_list.txt").write_text("yes/1.wav\n")
    found = read_dataset(tmp_path, TRAINING)
    assert (found.labels, [*map(len, found.samples.each)]) == (["no", "yes", "yes"], [20, 50, 9])
    assert found.files == ("no/1.wav", "yes/1.wav", "yes/2.wav")
    write_pcm(tmp_path / "yes/3.wav", sound, 2, rate=16000)
    with pytest.raises(
        ValueError, match=r"3.wav: the sample rate is 16,000 Hz, but that of .*no/1"
    ):
        read_dataset(tmp_path, TRAINING)
    write_pcm(tmp_path / "yes/3.wav", sound[:, :1], 2)
    with pytest.raises(ValueError, match=r"3.wav: it has 1 channel, but the first has 2"):
        read_dataset(tmp_path, TRAINING)
    with pytest.raises(ValueError, match="give --window-size"):
        read_dataset(tmp_path, Reading(labelled=True))


def test_a_table_is_one_recording_whose_labels_may_have_gaps(tmp_path, rng, caplog):
    labels = np.repeat(["10", "", "2"], 20)
    table = pd.DataFrame({"time": np.arange(60) / 50, "x": rng.normal(size=60), "label": labels})
    for name, rows in (("monday.csv", 60), ("tuesday.csv", 30)):
        table[:rows].to_csv(tmp_path / name, index=False)
    found = read_dataset(tmp_path, TRAINING)
    assert [each.shape for each in found.samples.each] == [(60, 1), (30, 1)]
    assert found.labels[0].tolist() == [10] * 20 + [None] * 20 + [2] * 20
    assert "the labels are column 3" in caplog.text and "is a class" not in caplog.text
    table.assign(state=["on", "off"] * 30).to_csv(tmp_path / "state.csv", index=False)
    with pytest.raises(ValueError, match="a channel must hold numbers: give --ignore state"):
        read_dataset(tmp_path / "state.csv", TRAINING)


@pytest.mark.parametrize("ending", ["csv", "npy"])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_file_for_each_take(tmp_path, rng, ending, channels):
    takes = {"idle-1": 40, "idle-2": 55, "run-1": 70}
    for name, length in takes.items():
        x, path = (
            rng.integers(-999, 999, (length, channels)).squeeze(),
            tmp_path / f"{name}.{ending}",
        )
        np.save(path, x) if ending == "npy" else np.savetxt(path, x, "%d", ",")
    found = read_dataset(tmp_path, TRAINING)
    assert [each.shape for each in found.samples.each] == [(n, channels) for n in takes.values()]
    assert [np.ravel(each)[0] for each in found.labels] == ["idle", "idle", "run"]


@pytest.mark.parametrize(
    ("x", "y", "shapes"),
    [
        ((4, 30, 3), (4,), [(30, 3)] * 4),
        ((4, 30), (4, 1), [(30, 1)] * 4),
        ((4, 30, 3), (4, 30), [(30, 3)] * 4),
        ((30, 3), (30,), [(30, 3)]),
        ((30,), (30,), [(30, 1)]),
        ((4, 3, 30), (4,), "time must come before the channels"),
        ((4, 30, 17), (4,), "17 channels, but the most is 16"),
        ((4, 30, 3), (5,), "5 labels, but 4 recordings"),
        ((30, 3), (29,), "30 readings has labels of shape"),
    ],
)
def test_arrays(tmp_path, x, y, shapes):
    np.savez(path := tmp_path / "a.npz", x=np.zeros(x), y=np.full(y, 3))
    if isinstance(shapes, str):
        with pytest.raises(ValueError, match=f"a.npz: .*{shapes}"):
            read_dataset(path, TRAINING)
    else:
        assert [each.shape for each in read_dataset(path, TRAINING).samples.each] == shapes
