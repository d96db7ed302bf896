"""The interface between the decoder and an opcode's handler."""

from enum import IntFlag

from amaranth import Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import register
from ni1000.hdl.protocol.payloads import STATUS
from ni1000.hdl.store.payloads import last_value
from ni1000.spec import packets
from ni1000.spec.words import WORD_BITS

# Directions are as the decoder sees them.
REQUEST = wiring.Signature(
    {
        "command": Out(layouts.word(packets.COMMAND)),
        "refusal": In(STATUS),
        "start": Out(1),
        "body": Out(stream.Signature(WORD_BITS)),
        "finish": Out(1),
        "broken": Out(1),
        "done": In(1),
        "status": In(STATUS),
    }
)


class Request(wiring.PureInterface):
    """The members of ``REQUEST``, in the order in which a request uses them."""

    command: View  # the header's first word, steady until the next request
    # OK, or why the handler refuses `command`; it may lag `command` by a cycle. A refused request
    # gets no `start`
    refusal: Signal
    start: Signal  # pulses once; the datapath is reset in the next cycle, and then the body comes
    # the words after the header; the handler must take all, even after a fault
    body: stream.Interface
    finish: Signal  # no more words will come; high until `done`
    broken: Signal  # with `finish`: TLAST and the length disagreed
    done: Signal  # during `finish`: the handler has sent every word of its answer
    status: Signal  # with `done`: the status for the trailer, unless the request is `broken`


def wrong_width(m: Module, command: View, shape: View) -> Value:
    """Whether the request's width differs from the model's inputs. It lags by a cycle."""
    return register(m, command.width != register(m, last_value(shape) + 1, "width"), "wrong_width")


def has_option(command: View, option: IntFlag) -> Value:
    return command.options[option.bit_length() - 1]


def unknown_options(command: View, known: type[IntFlag]) -> Value:
    return (command.options & ~sum(known)).any()
