"""The memory of the table of layers."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from ni1000.hdl.blocks.pipeline import ram, register
from ni1000.hdl.store import descriptor
from ni1000.hdl.store.contents import EMPTY, Contents
from ni1000.spec.config import Config


class LayerTable(wiring.Component):
    """Holds two tables: the loaded model's, and a draft of the next one's.

    So a table that turns out not to fit leaves the loaded model as it was. Every read takes
    ``latency`` cycles. No reset changes which table is which. A fixed model needs no draft.
    """

    loaded: Any  # reads the loaded model's table, unless the draft is being read
    draft: Any  # reads and writes the other
    replace: Signal  # pulses to make the draft the loaded model's table

    latency = 2

    def __init__(self, config: Config, contents: Contents = EMPTY) -> None:
        self._config, self._contents = config, contents
        super().__init__(
            {
                "loaded": In(descriptor.table_port(config)),
                "draft": In(descriptor.draft_port(config)),
                "replace": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, draft = self._config, self.draft
        cells = (1 if self._contents.fixed else 2) * descriptor.table_cells(config)
        m.submodules.memory = memory = ram(
            descriptor.cell_bits(config), cells, self._contents.table
        )
        write, read = memory.write_port(), memory.read_port()
        bank = Signal(reset_less=True)
        with m.If(self.replace):
            m.d.sync += bank.eq(~bank)
        found = register(m, read.data, "output")
        m.d.comb += [
            write.en.eq(draft.write),
            write.addr.eq(Cat(draft.address, ~bank)),
            write.data.eq(draft.value),
            read.addr.eq(Mux(draft.reading, write.addr, Cat(self.loaded.row, bank))),
            draft.found.eq(found),
            self.loaded.data.eq(found),
        ]
        return m
