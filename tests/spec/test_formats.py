import numpy as np
import pytest
from scipy.special import expit

from ni1000.golden.heads.mlp import sigmoid
from ni1000.spec import formats, packets
from ni1000.spec.formats import Format
from ni1000.spec.image_layout import HIDDEN_UNIT
from ni1000.spec.words import Word, pack_vectors, to_bytes


def test_format_ranges():
    assert (Format(8).min, Format(8).max) == (0, 255)
    assert (Format(8, signed=True).min, Format(8, signed=True).max) == (-128, 127)
    assert [formats.largest_value(bits) for bits in (3, 5, 8)] == [3, 15, 127]


def test_the_sigmoid_is_within_one_place_over_every_input():
    """Every value that the gain stage can give, and so far past both ends of the table."""
    z = np.arange(-(1 << 16), 1 << 16)
    found = sigmoid(z)
    assert formats.SIGMOID_OUTPUT.bits >= 8
    assert np.abs(found - 256 * expit(z / 64)).max() <= 1
    assert np.abs(found - 256 * expit(z / 64))[np.abs(z) < 5 * 64].max() <= 0.5
    assert (np.diff(found) >= 0).all()
    assert set(found) == set(range(256))


def test_fields_pack_from_bit_zero_up():
    word = Word(low=Format(4, signed=True), high=Format(8))
    assert word.pack(low=-2, high=0xA5) == 0xA5E
    assert word.unpack(0x3A5E) == {"low": -2, "high": 0xA5, "reserved": 3}


def test_arrays_of_fields_survive_packing(rng):
    fields = {
        name: np.append(rng.integers(form.min, form.max, 50), [form.min, form.max])
        for name, form in HIDDEN_UNIT.fields.items()
    }
    back = HIDDEN_UNIT.unpack(HIDDEN_UNIT.pack(**fields))
    for name, values in fields.items():
        np.testing.assert_array_equal(back[name], values)


def test_a_value_too_wide_for_its_field_is_refused():
    with pytest.raises(ValueError, match="length is 16777216, but must be from 0 to 16777215"):
        packets.LENGTH.pack(length=1 << 24)


def test_vectors_are_signed_bytes_padded_to_words():
    packed = pack_vectors(np.array([[1, -1, 15, -15, 2], [0, 0, 0, 0, -2]]))
    assert to_bytes(packed).hex(" ", 4) == "01ff0ff1 02000000 00000000 fe000000"
