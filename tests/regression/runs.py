"""One run. A core's name, a seed and a length say everything about it."""

from dataclasses import dataclass
from pathlib import Path

from ni1000.cosim.build import build
from ni1000.cosim.cache import content_key, source_digest
from ni1000.cosim.runner import simulate
from ni1000.cosim.simulators import find_simulator
from tests.regression.cores import CORES, verilog_of
from tests.regression.session import session

TESTS = Path(__file__).parents[1]
SHARED = ("conftest.py", "models.py", "nets.py", "sensors.py", "cosim/scenarios.py")


def code_key():
    """It changes with any code that the outcome of a run depends on."""
    files = [*sorted((TESTS / "regression").rglob("*.py")), *(TESTS / name for name in SHARED)]
    product = source_digest("spec", "hdl", "golden", "firmware", "cosim")
    return content_key(product, [each.read_bytes() for each in files if each.stem != "__main__"])


@dataclass(frozen=True)
class Run:
    core: str
    seed: int
    length: int
    simulator: str = "verilator"
    storm: bool = False  # most episodes are malformed packets and resets
    episode: str | None = None  # the only one that it deals

    @property
    def options(self):
        return CORES[self.core](self.seed)

    def __str__(self):
        named = f"--core {self.core} --seed {self.seed} --length {self.length}"
        more = " --storm" * self.storm + f" --episode {self.episode}" * bool(self.episode)
        return f"{named} --sim {self.simulator}{more}"

    def __call__(self, compiled=None, **settings):
        """The run's record. A failure carries the command that replays it."""
        options = self.options
        if compiled is None:
            simulator, counts = find_simulator(self.simulator), bool(settings.get("coverage"))
            compiled = build(verilog_of(options), simulator, coverage=counts)
        try:
            arguments = options, self.seed, self.length, self.storm, self.episode
            return simulate(compiled, session, *arguments, seed=self.seed, **settings)
        except Exception as error:
            error.add_note(f'To replay it: make regress ARGS="{self}"')
            raise
