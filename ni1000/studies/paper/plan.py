"""How much the study does."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Plan:
    quick: bool
    most_pixels: int | None  # of a task's training images
    nets: int  # in Tables 1 and 2, and members of an ensemble
    side_nets: int  # for each step between the tables' two forms, and for each proposal
    rates: tuple[float, ...]  # tried for Eq. 11, with each spread
    spreads: tuple[float, ...]
    noises: tuple[float, ...]  # tried for the standard MLP, with each pace
    paces: tuple[float, ...]
    bits: tuple[int, ...]
    hidden: tuple[int, ...]
    members: tuple[int, ...]
    presets: tuple[str, ...]
    pixel_net: tuple[str, int]  # the features and hidden units of the net with no front end


FULL = Plan(
    quick=False,
    most_pixels=None,
    nets=10,
    side_nets=3,
    rates=(0.04, 0.16, 0.64),
    spreads=(0.3, 0.1, 0.03),
    noises=(0.0, 0.1, 0.25, 0.4),
    paces=(0.5, 1.0, 2.0),
    bits=(3, 4, 5, 6, 7, 8),
    hidden=(5, 10, 20, 40, 80, 160, 320),
    members=(1, 2, 5, 10),
    presets=("small", "full"),
    pixel_net=("16x16", 512),
)
QUICK = Plan(
    quick=True,
    most_pixels=400_000,
    nets=2,
    side_nets=1,
    rates=(0.04,),
    spreads=(0.3, 0.1),
    noises=(0.1, 0.25),
    paces=(1.0,),
    bits=(3, 5, 8),
    hidden=(10, 20, 40),
    members=(1, 2),
    presets=("small",),
    pixel_net=("16x16", 64),
)
