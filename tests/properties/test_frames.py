"""The serial link's framing."""

from hypothesis import given
from hypothesis import strategies as st

from ni1000.firmware import frames
from ni1000.spec.serial import BODY_WORDS, CODES, END, ESCAPE

BYTES = st.sampled_from([END, ESCAPE, *CODES.values()]) | st.integers(0, 255)
WORD = st.lists(BYTES, min_size=4, max_size=4).map(bytes)
CONTENTS = st.lists(WORD, min_size=1, max_size=BODY_WORDS + 1).map(b"".join)
NOISE = st.lists(BYTES, max_size=12).map(bytes)


def received(line):
    return [found for part in line.split(bytes([END])) if (found := frames.unwrap(part))]


@given(st.lists(st.tuples(NOISE, CONTENTS), max_size=4))
def test_frames_come_through_whatever_is_between_them(sent):
    line = b"".join(noise + frames.wrap(contents) for noise, contents in sent)
    assert received(line) == [contents for _, contents in sent]


@given(CONTENTS, CONTENTS, st.floats(0, 1), st.integers(0, 3), NOISE)
def test_damage_never_gives_other_contents_or_harms_the_next_frame(
    first, second, where, cut, noise
):
    frame = frames.wrap(first)
    at = int(where * len(frame))
    found = received(frame[:at] + noise + frame[at + cut :] + frames.wrap(second))
    assert found in ([second], [first, second])
