"""The register file."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import masked
from ni1000.hdl.bus.access import ACCESS, Access
from ni1000.hdl.protocol.payloads import STATUS
from ni1000.hdl.store.payloads import place_layout, shape_layout
from ni1000.spec.config import Config
from ni1000.spec.packets import PROTOCOL_VERSION, Status
from ni1000.spec.registers import (
    IDENTITY,
    LOAD_COUNT,
    Control,
    Feature,
    Register,
    State,
    geometry_registers,
)
from ni1000.spec.words import WORD_BITS


class Registers(wiring.Component):
    """Identity, configuration, state, sticky errors, counters and the soft reset.

    If an error occurs in the cycle that its bit is cleared, the bit stays set.
    """

    access: Access  # from the bus adapter
    shape: View  # the loaded model's, for `MODEL_CLASSES`
    free: View  # its `neuron` is the number of neurons, for `MODEL_NEURONS`
    crc: Signal  # for `MODEL_CRC`
    loaded: Signal  # for `STATUS`; while it is clear, the three registers above read as zero
    committed: Signal  # pulses for each load that completes, which `MODEL_LOADS` counts
    busy: Signal  # for `STATUS`: a request or its answer is in the core
    resetting: Signal  # for `STATUS`: a soft reset is under way
    answered: Signal  # pulses for each vector answered, which `VECTORS` counts
    closed: stream.Interface  # each request's status, for `REQUESTS` and `ERRORS`
    soft_reset: Signal  # pulses in the cycle of a write of 1 to `CONTROL`
    erred: Signal  # `ERRORS` is not zero
    window: Access  # if the core has the window: every access, for it to answer its own addresses

    def __init__(self, config: Config, features: Feature) -> None:
        self._config, self._features = config, features
        super().__init__(
            {
                "access": In(ACCESS),
                "shape": In(shape_layout(config)),
                "free": In(place_layout(config)),
                "crc": In(WORD_BITS),
                **{
                    name: In(1) for name in ("loaded", "committed", "busy", "resetting", "answered")
                },
                "closed": In(layouts.flow(STATUS)),
                "soft_reset": Out(1),
                "erred": Out(1),
                "window": Out(ACCESS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        port = self.access
        if Feature.WINDOW in self._features:
            wiring.connect(m, wiring.flipped(port), wiring.flipped(self.window))
        errors, cleared = Signal(max(Status) + 1), Signal(max(Status) + 1)
        requests, vectors = Signal(WORD_BITS), Signal(WORD_BITS)

        geometry = geometry_registers(self._features)
        contents = {
            Register.IDENTITY: IDENTITY,
            Register.PROTOCOL: PROTOCOL_VERSION,
            Register.MODES: self._config.mode_bits,
            Register.FEATURES: self._features.value,
            Register.STATUS: Mux(self.loaded, State.LOADED.value, 0)
            | Mux(self.busy, State.BUSY.value, 0)
            | Mux(self.resetting, State.RESETTING.value, 0),
            Register.ERRORS: errors,
            Register.CONTROL: 0,
            Register.REQUESTS: requests,
            Register.VECTORS: vectors,
            Register.MODEL_NEURONS: masked(self.free.neuron, self.loaded),
            Register.MODEL_CLASSES: masked(self.shape.last_class + 1, self.loaded),
            Register.MODEL_CRC: masked(self.crc, self.loaded),
            **{address: getattr(self._config, name) for name, address in geometry.items()},
        }
        if Feature.FRONT_END in self._features:
            has_one = self.loaded & self.shape.front_end
            contents[Register.STATUS] |= Mux(has_one, State.FRONT_END.value, 0)
        if Feature.MODEL_LOADS in self._features:
            # If `rst` cleared it, a host could find its own count again after another's load.
            loads = Signal(LOAD_COUNT.bits, reset_less=True)
            contents[Register.MODEL_LOADS] = loads
            with m.If(self.committed):
                m.d.sync += loads.eq(loads + 1)
        with m.Switch(port.read_address):
            for address, value in contents.items():
                with m.Case(address.value):
                    m.d.comb += [port.read_data.eq(value), port.readable.eq(1)]

        with m.If(port.write), m.Switch(port.write_address):
            with m.Case(Register.ERRORS.value):
                m.d.comb += [port.writable.eq(1), cleared.eq(port.write_data)]
            with m.Case(Register.CONTROL.value):
                m.d.comb += port.writable.eq(1)
                m.d.comb += self.soft_reset.eq((port.write_data & Control.SOFT_RESET.value).any())

        unmapped = Signal()
        m.d.sync += unmapped.eq((port.read & ~port.readable) | (port.write & ~port.writable))
        for status in Status:
            if status is not Status.OK:
                reported = self.closed.valid & (self.closed.payload == status)
                raised = unmapped if status is Status.BAD_REGISTER else reported
                m.d.sync += errors[status].eq(raised | (errors[status] & ~cleared[status]))
        m.d.comb += self.erred.eq(errors.any())
        with m.If(self.closed.valid):
            m.d.sync += requests.eq(requests + 1)
        with m.If(self.answered):
            m.d.sync += vectors.eq(vectors + 1)
        return m
