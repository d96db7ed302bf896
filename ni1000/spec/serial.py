"""The frames of the serial link. docs/protocol.md describes them for users."""

from enum import IntEnum

from ni1000.spec.formats import Format
from ni1000.spec.words import Word

VERSION = 1
DEFAULT_BAUD = 1_000_000  # the USB serial chips of both boards generate this rate exactly
MIN_BAUD = 1200
MAX_BAUD = 12_000_000
BITS_PER_BYTE = 10  # a start bit, 8 data bits, no parity and one stop bit

# SLIP (RFC 1055): END delimits frames, and an END or ESCAPE within one becomes ESCAPE and a code.
END = 0xC0
ESCAPE = 0xDB
CODES = {END: 0xDC, ESCAPE: 0xDD}

# A frame is a header word, a body of up to BODY_WORDS, and the CRC-32 of both.
BODY_WORDS = 62
NUMBER = Format(16)
CALL = Word(number=NUMBER, action=Format(8))
REPLY = Word(number=NUMBER, taken=Format(8), outcome=Format(4), ended=Format(1))


class Action(IntEnum):
    OPEN = 0
    READ = 1
    WRITE = 2
    SEND = 3
    SEND_LAST = 4


class Outcome(IntEnum):
    # Numbered from 1, so that a call echoed by a looped-back line is never a valid reply.
    DONE = 1
    NOT_OPEN = 2
    BAD_CALL = 3
    BUS_ERROR = 4
