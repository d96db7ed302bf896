"""The stream protocol. docs/protocol.md describes it for users."""

from enum import IntEnum, IntFlag

from ni1000.spec import formats
from ni1000.spec.formats import Format
from ni1000.spec.words import Word

PROTOCOL_VERSION = 1


class Opcode(IntEnum):
    LOAD = 1
    CLASSIFY = 2
    LEARN = 3
    SAVE = 4
    CLASSIFY_RAW = 5


class LoadOption(IntFlag):
    CONTINUE = 1


class LearnOption(IntFlag):
    COUNT = 1
    RESTART = 2  # with COUNT


class Section(IntFlag):
    """The options of ``CLASSIFY``: what to answer besides the class and the verdict."""

    DETAILS = 1  # an MLP's margin, or the neighbours among prototypes
    SCORES = 2
    TRACE = 128


class RawOption(IntFlag):
    """What ``CLASSIFY_RAW`` takes besides a ``Section``."""

    CONTINUE = 4  # the readings follow those of the last such request


class Structure(IntFlag):
    """The top bits of an image's ``kind``. A core that lacks one refuses it as an unknown kind."""

    FRONT_END = 32
    ONE_DISTANCE = 64
    LAYERS = 128


class Status(IntEnum):
    """How a request ended. Each failure also sets the bit of that number in ``ERRORS``."""

    OK = 0
    UNKNOWN_OPCODE = 1
    BAD_HEADER = 2
    EARLY_TLAST = 3
    MISSING_TLAST = 4
    BAD_LENGTH = 5
    BAD_SHAPE = 6
    ILLEGAL_VALUE = 7
    BAD_CRC = 8
    NO_MODEL = 9
    NO_LOAD = 10
    WRONG_WIDTH = 11
    ABORTED = 12
    BAD_REGISTER = 13
    WRONG_KIND = 14


class Verdict(IntEnum):
    """Whether to trust the best class. Anything but ``IDENTIFIED`` counts as rejected."""

    IDENTIFIED = 0
    UNCERTAIN = 1
    UNKNOWN = 2


COUNT = Format(24)
# The index of a class or of a prototype. NONE is a counter-example's class, and fills the places
# of neighbours that do not exist.
INDEX = Format(16, signed=True)
NONE = -1

# A request: these two words, then `length` words.
COMMAND = Word(opcode=Format(8), options=Format(8), width=Format(16))
LENGTH = Word(length=COUNT)
HEADER_WORDS = 2
LABEL = Word(label=INDEX)  # before each vector of LEARN
EXCERPT = Word(words=COUNT)  # the body of SAVE is two of these: the words to skip, the most to send

# An answer: for each vector the words that its family declares, and then the trailer.
RESULT = Word(best=Format(16), verdict=Format(2))
NEIGHBOUR = Word(label=INDEX, prototype=INDEX)  # and then a word of signed distance
LESSON = Word(changed=Format(16), committed=Format(1), full=Format(1))
TRACE_FIRST = Word(minus=Format(24), activation=formats.SIGMOID_OUTPUT)  # of each neuron
TRACE_SECOND = Word(plus=Format(32))  # of each neuron that has a product
TRAILER = Word(status=Format(8), count=COUNT)

# The image of a model: two words of shape, any table of layers, any front end, the layers'
# neurons, the family's own words, and a CRC-32.
SHAPE_FIRST = Word(kind=Format(8), bits=Format(4), neighbours=Format(4), inputs=Format(16))
SHAPE_SECOND = Word(neurons=Format(16), classes=Format(16))
