"""The shape of a sample, or of a layer's output."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Volume:
    """Values in rows, columns and channels. In a vector, the channel changes fastest.

    A signal in time is one row, and a plain vector is one position with many channels.
    """

    height: int
    width: int
    channels: int

    @property
    def positions(self) -> int:
        return self.height * self.width

    @property
    def size(self) -> int:
        return self.positions * self.channels

    def __str__(self) -> str:
        sizes = [self.height, self.width, self.channels]
        while len(sizes) > 1 and sizes[0] == 1:
            del sizes[0]
        return " x ".join(map(str, sizes))
