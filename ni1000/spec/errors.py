"""The failure that is neither the user's nor the core's."""


class ToolError(Exception):
    """A simulator, a compiler or an FPGA tool could not be installed or run."""
