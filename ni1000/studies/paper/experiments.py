"""The experiments on the four tasks: which runs they take, and the figures that come of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

from ni1000.golden.model import Model
from ni1000.golden.train.augment import Augmentation
from ni1000.spec.formats import DEFAULT_BITS
from ni1000.studies.paper import runs
from ni1000.studies.paper.literal import Literal
from ni1000.studies.paper.plan import Plan
from ni1000.studies.paper.runs import Method, Score
from ni1000.studies.paper.tasks import Data
from ni1000.studies.spread import Arrays, Run, Store

LITERALS = {
    "literal_standard": Literal(city_block=False),
    "literal": Literal(),
    "literal_gain": Literal(gain=True),
    "literal_exact": Literal(exact=True),
}
# Each of the two has its own search for an augmentation.
RIVALS = {"standard": Method("standard", rounded=False), "ours": Method()}
PROPOSALS = ("dot_backward", "exact", "plus", "minus", "output")


@dataclass(frozen=True)
class Population:
    """Nets that differ only in their seeds."""

    method: Method | Literal
    size: int

    def runs(self, data: Data) -> list[Run]:
        train = runs.train_literal if isinstance(self.method, Literal) else runs.train_net
        return [Run(train, (data, self.method, member)) for member in range(self.size)]


def run_tasks(
    tasks: Sequence[Data], plan: Plan, store: Store
) -> Iterator[tuple[Data, dict[str, Any], Model]]:
    """Each task with its results, and the ensemble that ``train`` would give."""
    trials = {(data, *name): run for data in tasks for name, run in _trials(data, plan).items()}
    tried = store.complete(trials, "Tuning on the hold-outs")
    populations = {data: _populations(data, plan, tried) for data in tasks}
    trained = store.complete(
        {
            (data, name, member): run
            for data in tasks
            for name, population in populations[data].items()
            for member, run in enumerate(population.runs(data))
        },
        "Training",
    )
    for data, each in populations.items():
        nets = {
            name: [dict(trained[data, name, n]) for n in range(each[name].size)] for name in each
        }
        ours = each["ours"].method
        assert isinstance(ours, Method)
        yield data, _results(data, plan, each, nets), runs.to_model(data, ours, nets["ours"])


def hidden_sizes(data: Data, plan: Plan) -> tuple[int, ...]:
    """The faces are left out, as few of the sizes would fit a core."""
    return () if data.task.name == "faces" else plan.hidden


def _trials(data: Data, plan: Plan) -> dict[tuple[Any, ...], Run]:
    trials: dict[tuple[Any, ...], Run] = {
        (name,): Run(runs.choose_augmentation, (data, method)) for name, method in RIVALS.items()
    }
    for name, literal in LITERALS.items():
        for method in _grid(literal, plan):
            trials[name, method] = Run(runs.train_literal, (data, method, 0))
    return trials


def _grid(literal: Literal, plan: Plan) -> list[Literal]:
    return [replace(literal, rate=r, spread=s) for r, s in product(plan.rates, plan.spreads)]


def _populations(
    data: Data, plan: Plan, tried: Mapping[tuple[Any, ...], Arrays]
) -> dict[str, Population]:
    def augmented(name: str) -> Method:
        choice = tried[data, name]
        chosen = Augmentation(float(choice["strength"]), bool(choice["mirror"]))
        return replace(RIVALS[name], augmentation=chosen)

    def tuned(name: str) -> Literal:
        errors = {each: tried[data, name, each]["error"] for each in _grid(LITERALS[name], plan)}
        return min(errors, key=lambda each: float(errors[each]))

    ours = augmented("ours")
    main: dict[str, Method | Literal] = {name: tuned(name) for name in LITERALS}
    main |= {
        "adam_standard": RIVALS["standard"],
        "adam": Method("dot_backward", rounded=False),
        "blend": Method(rounded=False),
        "standard": augmented("standard"),
        "augmented": replace(ours, rounded=False),
        "ours": ours,
    }
    populations = {name: Population(method, plan.nets) for name, method in main.items()}
    for name in PROPOSALS:
        populations[name] = Population(replace(ours, variant=name), plan.side_nets)
    for hidden in hidden_sizes(data, plan):
        same = hidden == data.task.hidden
        method = ours if same else replace(ours, hidden=hidden)
        populations[f"hidden {hidden}"] = Population(method, plan.nets if same else plan.size_nets)
    for bits in plan.bits:
        size = plan.nets if bits == DEFAULT_BITS else plan.side_nets
        populations[f"bits {bits}"] = Population(replace(ours, bits=bits), size)
    return populations


def _results(
    data: Data, plan: Plan, populations: dict[str, Population], nets: dict[str, list[Any]]
) -> dict[str, Any]:
    def scores(name: str, score: Callable[..., Score], members: int = 1) -> list[Score]:
        """Of each group of so many nets. No net is in two groups."""
        starts = range(0, len(nets[name]) - members + 1, members)
        method = populations[name].method
        return [score(data, method, nets[name][start : start + members]) for start in starts]

    def row(name: str, score: Callable[..., Score]) -> dict[str, Any]:
        method = populations[name].method
        return {
            "method": asdict(method),
            "nets": scores(name, score),
            "ensemble": score(data, method, nets[name]),
        }

    named = (name for name in populations if not name.startswith(("hidden", "bits")))
    methods = {
        name: row(name, runs.score_literal if name in LITERALS else runs.score_float)
        for name in named
    }
    integer = runs.score_integer
    return {
        "task": asdict(data.task),
        "inputs": runs.shape_of(data).inputs,
        "classes": len(data.class_names),
        "samples": len(data.truth),
        "test_samples": len(data.test_truth),
        "methods": methods | {"integer": row("ours", integer)},
        "members": {count: scores("ours", integer, count) for count in plan.members},
        "hidden": {size: scores(f"hidden {size}", integer) for size in hidden_sizes(data, plan)},
        "bits": {bits: scores(f"bits {bits}", integer) for bits in plan.bits},
    }
