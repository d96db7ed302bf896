"""The memory of a sample and of each layer's output."""

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.banked_memory import BankedMemory
from ni1000.hdl.blocks.pipeline import delay, masked, register, valid_chain
from ni1000.hdl.blocks.rotate import rotated
from ni1000.hdl.front_end.payloads import value_layout
from ni1000.hdl.layers.patches.payloads import appended_layout, beat_layout, read_layout
from ni1000.spec.config import Config


class Ring(wiring.Component):
    """A ring buffer of values. Each layer reads its input there, and appends its output.

    The rows are a beat wide, and alternate between two memories. So a beat can start at any value.
    Nothing checks for overflow: a load accepts a layer only if its input and output fit together.
    """

    i: stream.Interface  # values to append; they can be read 2 cycles later
    turn: Signal  # pulse it while `i` is idle: reads then count from the turn before this one
    reads: stream.Interface  # the beats to read, each by its place
    o: stream.Interface  # their values, `latency` cycles later

    latency = 2 + BankedMemory.latency + 1

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "i": In(layouts.flow(appended_layout(config))),
                "turn": In(1),
                "reads": In(layouts.flow(read_layout(config))),
                "o": Out(layouts.flow(beat_layout(config))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, new, read, out = self._config, self.i.payload, self.reads.payload, self.o.payload
        beat, value = config.beat, value_layout(config)
        end, mark, start = (
            Signal(range(config.activations), name=n) for n in ("end", "mark", "start")
        )
        with m.If(self.i.valid):
            m.d.sync += end.eq(end + sum(new.live))
        with m.If(self.turn):
            m.d.sync += [start.eq(mark), mark.eq(end)]

        data = register(m, Cat(rotated([each.as_value() for each in new.values], end)), "data")
        written = Signal(2 * beat)
        m.d.sync += written.eq(self._columns(masked(new.live, self.i.valid), end))
        address = register(m, start + read.offset, "address", end.shape())
        wanted = self._columns(register(m, read.inside, "inside"), address)
        wanted = delay(m, wanted, 1 + BankedMemory.latency, "wanted")

        halves = []
        for half in range(2):
            rows = config.activations // (2 * beat)
            memory = BankedMemory(value, beat, rows, split=config.split_memories)
            m.submodules[f"half_{half}"] = memory
            m.d.comb += [
                memory.write.banks.eq(written.word_select(half, beat)),
                memory.write.row.eq(register(m, self._row(end, half), f"write_row_{half}")),
                memory.write.data.eq(data.replicate(beat // len(new.values))),
                memory.row.eq(register(m, self._row(address, half), f"read_row_{half}")),
            ]
            halves.append(
                Cat(masked(memory.o[n].as_value(), wanted[half * beat + n]) for n in range(beat))
            )
        m.d.comb += [
            self.o.valid.eq(valid_chain(m, self.reads.valid, self.latency)[-1]),
            out.values.eq(register(m, halves[0] | halves[1], "values")),
            out.turn.eq(delay(m, address[: len(out.turn)], self.latency - 1, "turn")),
        ]
        for name in ("last_place", "last", "position"):
            m.d.comb += out[name].eq(delay(m, read[name], self.latency, name))
        return m

    def _columns(self, mask: Value, address: Value) -> Value:
        """The columns of both memories that hold the values of ``mask``, from ``address`` on."""
        zeros = Const(0, 2 * self._config.beat - len(mask))
        return Cat(rotated(list(Cat(mask, zeros)), address))

    def _row(self, address: Value, half: int) -> Value:
        """A memory's row for a beat that starts at ``address``."""
        rows = address[exact_log2(self._config.beat) :]
        return (rows + (1 - half))[1 : len(rows)]
