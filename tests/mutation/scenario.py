"""The regression's session, on one mutant."""

from cocotb.task import resume

from tests.regression.session import session


@resume
async def _choose(ports, number):
    ports.dut.core.chosen.value = number
    await ports.reset()


def mutant_session(link, core, seed, length, number):
    _choose(link.ports, number)
    return session(link, core, seed, length)
