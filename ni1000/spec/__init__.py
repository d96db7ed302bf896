"""What the hardware, the golden model and the driver agree on, each fact declared once."""

from ni1000.spec.config import Config
from ni1000.spec.packets import Status, Verdict
from ni1000.spec.presets import PRESETS

__all__ = ["PRESETS", "Config", "Status", "Verdict"]
