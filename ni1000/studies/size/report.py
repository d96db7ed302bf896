"""What ``ni1000 size`` writes and says: the preset, the table, the plot and the report."""

import csv
import io
import json
import logging
from collections.abc import Mapping
from dataclasses import asdict
from math import isfinite
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ni1000.report.svg import to_svg
from ni1000.spec.preset_option import FROM_THE_MODEL
from ni1000.spec.presets import FIT
from ni1000.spec.registers import GEOMETRY, LAYER_GEOMETRY
from ni1000.studies.page import finish, panels, prose, table
from ni1000.studies.size.confirm import Confirmed
from ni1000.studies.size.geometries import Sized, front
from ni1000.studies.size.scores import CONFIDENCE
from ni1000.studies.size.search import Candidate
from ni1000.support.files import write_atomically

log = logging.getLogger(__name__)

MODEL_KEYS = ("kind", "bits", "distances", "neurons", "layers")
CORE_KEYS = ("lanes", "units", "hidden_per_cycle", "classes_per_cycle")


def results(choice: Confirmed, tried: list[Candidate]) -> dict[str, Any]:
    best, built = choice.candidate, choice.built
    return {
        "met": choice.is_met,
        "device": best.target.device.title,
        **_model(best),
        "lanes": best.core.config.lanes,
        "accuracy": best.score.accuracy,
        "least_accuracy": best.score.bounds[0],
        "hold_out_samples": best.score.samples,
        "stage": built.stage(best.target.device),
        **asdict(built.area),
        "fmax_mhz": built.fmax_mhz,
        "clock_mhz": float(choice.clock_mhz),
        "latency_cycles": choice.cycles,
        "latency_us": choice.latency_us,
        "cosimulated": choice.samples,
        "models_tried": len(tried),
    }


def explain(choice: Confirmed, tried: list[Candidate]) -> None:
    """Say on standard error what the results alone would not."""
    if choice.built.fmax_mhz is None:
        log.warning("Note: the core was not routed, so %g MHz is assumed", choice.clock_mhz)
    if not choice.is_met or not choice.candidate.is_surely_accurate:
        log.warning(_verdict(choice, tried))


def write(choice: Confirmed, tried: list[Candidate], seed: int, paths: Mapping[str, Path]) -> None:
    best = choice.candidate
    rows = [_row(each, each is best) for each in tried]
    cores = front(best.model.image.shape, best.target.device)
    sheet = io.StringIO()
    writer = csv.DictWriter(sheet, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    contents = {
        "preset": _preset(best).encode(),
        "table": sheet.getvalue().encode(),
        "plot": to_svg(_plot(choice, tried, cores)),
        "report": _page(choice, tried, cores, seed, paths).encode(),
    }
    for name, content in contents.items():
        with write_atomically(paths[name]) as file:
            file.write(content)


def _model(each: Candidate) -> dict[str, Any]:
    model, shape = each.model, each.model.image.shape
    distances = shape.distances if shape.has_products else None
    values = model.kind, model.bits, distances, model.neurons or None, model.layers or None
    return dict(zip(MODEL_KEYS, values, strict=True))


def _row(each: Candidate, is_chosen: bool) -> dict[str, Any]:
    accuracy = "meets" if each.is_surely_accurate else "within chance" if each.is_accurate else ""
    outcome = (accuracy if each.is_in_time else "too slow") if accuracy else "too inaccurate"
    return {
        **_model(each),
        "lanes": each.core.config.lanes,
        "accuracy": round(each.score.accuracy, 4),
        "least_accuracy": round(each.score.bounds[0], 4),
        "estimated_luts": each.core.area.luts,
        "latency_us": round(each.core.cycles / each.target.clock_mhz, 3),
        "outcome": outcome + ", chosen" * is_chosen,
    }


def _preset(best: Candidate) -> str:
    """It gives every size, so it needs no model. Its base makes ``build`` optimise for area."""
    config = best.core.config
    keys = {*FROM_THE_MODEL, *GEOMETRY, "one_distance", "two_distances"}
    keys |= LAYER_GEOMETRY.keys() if config.layers else set()
    values = {"base": FIT} | {key: value for key, value in asdict(config).items() if key in keys}
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items())
    return f"# A core that ni1000 size chose for the {best.target.device.title}.\n{lines}"


def _verdict(choice: Confirmed, tried: list[Candidate]) -> str:
    best, target = choice.candidate, choice.candidate.target
    wanted = f"{100 * target.accuracy:g}%"
    wanted += f" in {target.latency_us:g} µs" if isfinite(target.latency_us) else ""
    wanted += f" on the {target.device.title}"
    has = f"{best.score.accuracy:.2%} in {choice.latency_us:.2f} µs"
    if choice.is_met and best.is_surely_accurate:
        return f"The smallest core found for {wanted} scores {has}."
    if choice.is_met:
        return (
            f"No model meets {wanted} beyond chance. This is the most accurate, with {has}, but "
            f"its {best.score.samples:,} held-out samples show only {best.score.bounds[0]:.1%} "
            "with confidence. More data would settle it."
        )
    text = f"No core was found that meets {wanted}. The files are for the nearest, with {has}."
    if in_time := [each.score.accuracy for each in tried if each.is_in_time]:
        text += f" The best accuracy in time is {max(in_time):.2%}."
    if accurate := [each.core.cycles for each in tried if each.is_accurate]:
        least = min(accurate) / target.clock_mhz
        text += f" The least latency at {100 * target.accuracy:g}% is {least:.2f} µs."
    return text


def _plot(choice: Confirmed, tried: list[Candidate], cores: list[Sized]) -> Figure:
    best, target = choice.candidate, choice.candidate.target
    figure, (models, lanes) = panels(2)
    figure.set_size_inches(9, 3.8)
    groups: dict[str, list[Candidate]] = {}
    for each in tried:
        groups.setdefault("layers" if each.model.layers else each.model.kind, []).append(each)
    for (name, group), marker in zip(sorted(groups.items()), "os^vD", strict=False):
        points = [(each.core.area.luts, 100 * each.score.accuracy) for each in group]
        models.plot(*zip(*points, strict=True), marker, markersize=4, alpha=0.8, label=name)
    points = [(each.area.luts, each.cycles / target.clock_mhz) for each in cores]
    lanes.plot(*zip(*points, strict=True), "o-", markersize=4)
    models.set(title="Each model, in its core", ylabel="Hold-out accuracy, %")
    lanes.set(title="The chosen model, in other cores", ylabel="Latency, µs", ylim=(0, None))
    for axes, has, wanted in (
        (models, 100 * best.score.accuracy, 100 * target.accuracy),
        (lanes, best.core.cycles / target.clock_mhz, target.latency_us),
    ):
        axes.plot(best.core.area.luts, has, "ko", markersize=11, fillstyle="none", label="chosen")
        axes.set_xlabel(f"{target.device.family.lut_name}, estimated")
        if isfinite(wanted):
            axes.axhline(wanted, color="grey", linestyle="--", label="target")
            axes.set_ylim(top=max(axes.get_ylim()[1], 1.005 * wanted))
    return finish(figure)


def _page(
    choice: Confirmed,
    tried: list[Candidate],
    cores: list[Sized],
    seed: int,
    paths: Mapping[str, Path],
) -> str:
    best, built, mhz = choice.candidate, choice.built, choice.candidate.target.clock_mhz
    family, area = best.target.device.family, built.area
    rows = [_row(each, each is best) for each in tried]
    for row in rows:
        row |= {key: f"{row[key]:.2%}" for key in row if key.endswith("accuracy")}
    how = "synthesised" if family.backend else "estimated by Yosys"
    fmax = f"; Fmax {built.fmax_mhz:.1f} MHz, routed" if built.fmax_mhz else ", assumed"
    facts = {
        "Model": f"`{paths['model'].name}`, from `ni1000 train {best.recipe} --seed {seed}`",
        "Core": f"`{paths['preset'].name}`, with {best.core.config.lanes} lanes",
        "Hold-out accuracy": f"{best.score.accuracy:.2%} of {best.score.samples:,} samples",
        f"Area, {how}": f"{area.luts:,} {family.lut_name}, {area.ffs:,} flip-flops, "
        f"{area.brams} block RAMs and {area.dsps} multipliers",
        "Clock": f"{choice.clock_mhz:g} MHz{fmax}",
        "Latency, simulated": f"{choice.cycles:,} cycles, or {choice.latency_us:.2f} µs",
        "Co-simulation": f"{choice.samples} samples, with no mismatch",
    }
    others = [
        [*(getattr(e.config, key) for key in CORE_KEYS), e.area.luts, f"{e.cycles / mhz:.2f}"]
        for e in cores
    ]
    parts = [
        "# The smallest core",
        prose(_verdict(choice, tried)),
        table(("", "The core alone, with the model built in"), facts.items()),
        f"![Accuracy and latency against area]({paths['plot'].name})",
        "## The models that were tried",
        prose(
            f"""Each is in its smallest core that is in time, or else in about its fastest. The LUTs
            are the area model's, and the latency is calculated for {mhz:g} MHz. The least accuracy
            is a lower bound with {CONFIDENCE:.0%} confidence, for further samples like the
            hold-out's. `{paths["table"].name}` has the same rows."""
        ),
        table(_titles(rows[0]), [[cell or "" for cell in row.values()] for row in rows]),
        "## Other cores for the chosen model",
        prose(
            """For one of these, write its four values in a TOML file with `base = "fit"`, and give
            that as `--preset`, with the model."""
        ),
        table([*(f"`{key}`" for key in CORE_KEYS), "Estimated LUTs", "Latency, µs"], others),
    ]
    return "\n\n".join(parts) + "\n"


def _titles(row: Mapping[str, Any]) -> list[str]:
    special = {"estimated_luts": "Estimated LUTs", "latency_us": "Latency, µs"}
    return [special.get(key, key.replace("_", " ").capitalize()) for key in row]
