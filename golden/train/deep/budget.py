"""The memory and the work that training a net would take, so that too much is refused at once."""

from ni1000.golden.train.deep.batches import BATCH
from ni1000.golden.train.deep.course import QUIET_BATCH
from ni1000.golden.train.examples import Examples
from ni1000.spec.errors import InputError
from ni1000.spec.shape import Shape

MOST_MEBIBYTES = 1536
MOST_COMPARISONS = 1 << 30  # of a weight with an input, for one sample


def check_budget(examples: Examples, shape: Shape) -> None:
    """The grammar limits each layer, but many layers within those limits may still be too much."""
    batch = QUIET_BATCH if examples.guidance and examples.guidance.variants else BATCH
    comparisons = sum(layer.grid.size * layer.inputs for layer in shape.layers)
    for count, limit, what in (
        (comparisons, MOST_COMPARISONS, "comparisons of a weight for each sample"),
        (training_bytes(shape, batch) >> 20, MOST_MEBIBYTES, "MiB of memory to train"),
    ):
        if count > limit:
            raise InputError(
                f"the layers need {count:,} {what}, and the limit is {limit:,}: "
                "give fewer neurons, a stride or a pool, or --layers auto"
            )


def training_bytes(shape: Shape, batch: int) -> int:
    """About the peak of a step of descent. The factors are from traced allocations."""
    layers = shape.layers
    weights = sum(each.neurons * each.inputs for each in layers) + shape.inputs * shape.classes
    places = sum(each.grid.positions * each.inputs for each in layers)
    kept = sum(8 * each.source.size + 24 * each.pooled.size for each in layers)  # to go backward
    passing = max(
        16 * each.pooled.size + 4 * each.pool[0] * each.pool[1] * (each.inputs + each.neurons)
        for each in layers
    )
    return 24 * weights + 8 * places + batch * (kept + passing)
