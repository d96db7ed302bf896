"""Finding a simulator, or installing conda-forge's."""

import asyncio
import logging
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ni1000.cosim.cache import cache_root, cached
from ni1000.spec.errors import ToolError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Requirement:
    title: str
    program: str
    oldest: str
    helpers: tuple[str, ...]  # other programs that it cannot work without
    package: str


REQUIREMENTS = {
    "verilator": Requirement(
        "Verilator", "verilator", "5.036", ("make", "perl", "c++"), "verilator>=5.036,<6"
    ),
    "icarus": Requirement("Icarus Verilog", "iverilog", "11.0", ("vvp",), "iverilog>=12"),
}


@dataclass(frozen=True)
class Simulator:
    name: str
    program: str
    version: str
    search_path: str  # the PATH that finds it and its helpers


def find_simulator(name: str) -> Simulator:
    """A suitable simulator from PATH if there is one, and otherwise from the user's cache."""
    needs, search_path = REQUIREMENTS[name], os.environ.get("PATH", os.defpath)
    if name == "verilator" and " " in str(cache_root()):
        raise ToolError(
            f"Verilator cannot build in {cache_root()}: set NI1000_CACHE to a path with no spaces"
        )
    program, version = _probe(needs, search_path)
    missing = [helper for helper in needs.helpers if not shutil.which(helper, path=search_path)]
    if program is None:
        reason = f"{needs.title} is not on PATH"
    elif version is None:
        reason = f"{program} does not report a version"
    elif _numbers(version) < _numbers(needs.oldest):
        reason = f"{needs.title} {version} on PATH is older than {needs.oldest}"
    elif missing:
        reason = f"{needs.title} needs {missing[0]}, which is not on PATH"
    else:
        return Simulator(name, program, version, search_path)

    prefix = cached(f"simulators/{name}", lambda folder: _install(needs, folder, reason))
    search_path = f"{prefix / 'bin'}{os.pathsep}{search_path}"
    program, version = _probe(needs, search_path)
    if program is None or version is None or not Path(program).is_relative_to(prefix):
        raise ToolError(f"the {needs.title} in {prefix} does not run: delete that folder")
    return Simulator(name, program, version, search_path)


def _probe(needs: Requirement, search_path: str) -> tuple[str | None, str | None]:
    """The program that a PATH finds, and its version."""
    program = shutil.which(needs.program, path=search_path)
    if program is None:
        return None, None
    try:
        banner = subprocess.run(
            [program, "-V"],
            capture_output=True,
            text=True,
            errors="replace",
            env=os.environ | {"PATH": search_path},
            timeout=60,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return program, None
    version = re.search(r"(?:Verilator|Icarus Verilog version) (\d+\.\d+)", banner)
    return program, version[1] if version else None


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _install(needs: Requirement, prefix: Path, reason: str) -> None:
    import rattler  # slow to import, and needed once

    async def solve_and_install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [needs.package],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)

    downloads = cache_root() / "downloads"
    log.info("%s, so installing conda-forge's into %s", reason, prefix)
    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # rattler's exceptions share no base class
        detail = (str(error).splitlines() or [type(error).__name__])[0]
        wanted = ", ".join((f"{needs.title} {needs.oldest} or later", *needs.helpers))
        raise ToolError(
            f"{reason}, and conda-forge's could not be installed ({detail}): "
            f"check the network, or put these on PATH: {wanted}"
        ) from error
