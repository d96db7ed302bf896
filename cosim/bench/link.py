"""The driver's ``Link`` to a simulated core."""

from cocotb.task import resume

from ni1000.cosim.bench import feeder
from ni1000.cosim.bench.clocked import Clocked
from ni1000.cosim.bench.ports import Ports
from ni1000.spec.formats import Integers
from ni1000.spec.words import WORD_BYTES, from_bytes, to_bytes


class SimulatedSensor:
    """Blocking calls, from a thread under ``cocotb.task.bridge``, that advance the simulation."""

    def __init__(self, ports: Clocked) -> None:
        self.ports = ports

    def start(self, script: Integers) -> None:
        """Begin to play a script of ``feeder``'s on the sensor's ports. Other calls may follow."""
        resume(feeder.start)(self.ports, script)

    def finish(self) -> feeder.Played:
        return resume(feeder.finish)(self.ports)


class SimulatedLink(SimulatedSensor):
    """A ``Link`` to a core with a host. It can also play the core's sensor, if it has one."""

    ports: Ports

    def __init__(self, ports: Ports) -> None:
        super().__init__(ports)
        self.max_request = 1 << 22

    def exchange(self, request: bytes, max_answer: int) -> bytes:
        words = from_bytes(request)
        return to_bytes(resume(self.ports.exchange)(words, max_answer // WORD_BYTES))

    def discard(self) -> None:
        resume(self.ports.discard)()

    def read_register(self, address: int) -> int:
        return resume(self.ports.read)(int(address))

    def write_register(self, address: int, value: int) -> None:
        resume(self.ports.write)(int(address), int(value))
