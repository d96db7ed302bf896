import zlib
from dataclasses import replace

import numpy as np
import pytest

from ni1000.spec.mlp_image import MlpImage

IMAGE = MlpImage(
    bits=5,
    weights=np.array([[1, -15, 3]]),
    gain=np.array([-2]),
    shift=np.array([3]),
    bias=np.array([-1]),
    output_weights=np.array([[127], [-128]]),
    output_bias=np.array([5, -5]),
    score_shift=7,
    threshold=0x01020304,
)


def test_the_encoding_is_the_documented_one():
    body = bytes.fromhex(
        "00050300 01000200 07000000 04030201"  # shape, score shift, threshold
        "01f10300 fe3ffeff"  # the neuron
        "7f000000 05000000 80000000 fbffff00"  # the classes
    )
    assert IMAGE.encode() == body + zlib.crc32(body).to_bytes(4, "little")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": np.array([[1, -16, 3]])}, "weights holds -16, but must be from -15 to 15"),
        ({"weights": np.array([[0.5, 0, 0]])}, "weights is of type float64"),
        ({"weights": np.zeros(3, int)}, "two dimensions"),
        ({"bits": 9}, "bits is 9"),
        ({"gain": np.array([2048])}, "gain holds 2048"),
        ({"bias": np.array([0, 0])}, r"bias has shape \(2,\), not \(1,\)"),
        ({"output_weights": np.array([[1]])}, "number of classes is 1"),
        ({"threshold": -1}, "threshold is -1"),
    ],
)
def test_an_illegal_image_cannot_be_made(change, message):
    with pytest.raises(ValueError, match=message):
        replace(IMAGE, **change)
