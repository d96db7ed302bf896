"""The C driver under the sanitizers, in a process that asks Python for the core's answers."""

import atexit
import os
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ni1000.export import c_driver
from tests.firmware.c_programs import STRICT
from tests.fuzz.cases import MOST_SECONDS, CannotRun

FLAGS = [*STRICT, "-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
FLAGS += ["-fsanitize=float-cast-overflow"]  # which gcc leaves out of "undefined"
# The leak checker needs ptrace, which containers often forbid, and the driver allocates nothing.
ENVIRONMENT = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
ABSENT = 0xFFFFFFFFF

Registers = Mapping[int, int]
# From a request's words to the answer's, and the registers after it.
Serve = Callable[[list[int]], tuple[Sequence[int], Registers]]


class Result(NamedTuple):
    code: str
    values: list[int]


class Harness:
    """Runs the commands of harness.c. After a crash, it starts the program again."""

    def __init__(self, program: Path) -> None:
        self._program = program
        self._process: subprocess.Popen[str] | None = None
        atexit.register(self.stop)

    def call(self, command: str, *arguments: object, serve: Serve | None = None) -> Result:
        """An argument is a number, a path, an array or the registers."""
        try:
            self._send(command, *arguments)
            while not (line := self._line(command)).startswith("="):
                if line.endswith("?"):
                    assert serve, f"{command} sent a request"
                    words, registers = serve([int(word) for word in line.split()[:-1]])
                    self._send(np.array(words, np.uint32), registers)
        except BaseException:
            self.stop()
            raise
        _, code, *values = line.split()
        return Result(code, [int(value) for value in values])

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
        self._process = None

    def _send(self, *arguments: object) -> None:
        if not self._process:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            self._process = subprocess.Popen([self._program], text=True, env=ENVIRONMENT, **pipes)
        print(*map(_text, arguments), file=self._process.stdin, flush=True)

    def _line(self, command: str) -> str:
        assert self._process and self._process.stdout and self._process.stderr
        if not (line := self._process.stdout.readline()).endswith("\n"):
            report, status = self._process.stderr.read(), self._process.wait()
            report = report.partition("Shadow bytes")[0][:3000]
            raise AssertionError(f"{command} ended the program, with status {status}\n{report}")
        return line.strip()


def _text(argument: object) -> str:
    if isinstance(argument, Mapping):
        return " ".join(str(int(argument.get(4 * n, ABSENT))) for n in range(32))
    if isinstance(argument, np.ndarray):
        bits = np.ascontiguousarray(argument).view(f"u{argument.itemsize}").ravel()
        return " ".join(map(str, [len(bits), *bits.tolist()]))
    return str(argument)


def compile_c(folder: Path, *arguments: object) -> None:
    command = ["cc", *FLAGS, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert not done.returncode, done.stderr[:3000]


@cache
def driver_folder() -> Path:
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    for name, text in c_driver.driver_files().items():
        (Path(folder.name) / name).write_text(text)
    return Path(folder.name)


@cache
def harness() -> Harness:
    folder = driver_folder()
    (folder / "empty.c").write_text("int main(void) { return 0; }\n")
    try:
        compile_c(folder, "empty.c", "-o", "empty")
        subprocess.run([folder / "empty"], env=ENVIRONMENT, check=True, timeout=60)
    except (AssertionError, OSError, subprocess.CalledProcessError) as error:
        raise CannotRun(
            "cc has no working sanitizers of addresses and undefined behaviour"
        ) from error
    sources = "ni1000.c", "ni1000_fit.c", Path(__file__).with_name("harness.c")
    limits = f"-DSECONDS={MOST_SECONDS}", "-DNI1000_POLLS=1000"
    compile_c(folder, *limits, "-I.", *sources, "-ldl", "-o", "harness")
    return Harness(folder / "harness")
