"""Reading the image's table of layers back, for SAVE."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ni1000.hdl.blocks.layouts import index
from ni1000.hdl.blocks.pace import Pace
from ni1000.hdl.blocks.pipeline import register
from ni1000.hdl.store import descriptor
from ni1000.hdl.store.descriptor import FIRST_GIVEN, GIVEN_CELLS
from ni1000.hdl.store.layer_table import LayerTable
from ni1000.spec.config import Config
from ni1000.spec.layer_table import CELL_BITS

CELL_BYTES = CELL_BITS // 8


class TableReader(wiring.Component):
    """Sends the given cells of each row, a byte every few cycles. A reset returns to the first."""

    enable: Signal  # it has the table's read port
    last_layer: Signal  # the number of layers, less one
    table: Any  # that port
    o: stream.Interface  # the bytes, as they are in the image. It runs past the table's end
    ended: Signal  # every byte of the table has left; valid 2 cycles after each byte

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "enable": In(1),
                "last_layer": In(index(config.layers)),
                "table": Out(descriptor.table_port(config)),
                "o": Out(stream.Signature(8)),
                "ended": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.pace = pace = Pace(LayerTable.latency + 2)
        row_bytes = GIVEN_CELLS * CELL_BYTES
        most = descriptor.table_rows(self._config) * row_bytes
        count, sent = (
            Signal(range(most), init=FIRST_GIVEN * CELL_BYTES),
            self.o.valid & self.o.ready,
        )
        with m.If(sent):
            m.d.sync += count.eq(count + 1)
        m.d.sync += self.ended.eq(count[exact_log2(row_bytes) :] == self.last_layer + 2)
        m.d.comb += [
            pace.take.eq(sent | ~self.enable),
            self.table.row.eq(descriptor.given_address(count[exact_log2(CELL_BYTES) :])),
            self.o.valid.eq(pace.available),
            self.o.payload.eq(register(m, self.table.data.word_select(count[0], 8), "byte")),
        ]
        return m
