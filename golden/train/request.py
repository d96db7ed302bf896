"""What the user asked ``train`` for, on its way to the examples and the layers."""

from typing import Any, NamedTuple

from ni1000.golden.front_end.columns import Columns
from ni1000.golden.train.examples import Examples
from ni1000.golden.train.heads import PLAIN_OPTIONS
from ni1000.spec.layer_shape import LayerShape

Pair = tuple[Any, Any]  # samples, and their labels or None
Plan = tuple[Examples, tuple[LayerShape, ...]]


class Request(NamedTuple):
    """The options, which are not checked yet."""

    spec: Any
    features: Any
    window: dict[str, Any]
    columns: Columns
    others: dict[str, Any]
    progress: bool

    @property
    def is_plain(self) -> bool:
        """Whether they ask for an MLP with no layers."""
        has_sizes = any(self.others.get(name) is not None for name in PLAIN_OPTIONS)
        return has_sizes and self.spec is None and self.window["window_size"] is None
