"""How a co-simulation can fail without reaching a comparison."""


class ToolError(Exception):
    """A simulator could not be installed, built or started."""


class SimulationFailed(Exception):
    """The simulation started, but ended without a result."""
