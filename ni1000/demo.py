"""The whole flow on the 8 x 8 digits that come with scikit-learn."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ni1000.cosim.bench.compare import Comparison
from ni1000.cosim.cosimulate import cosimulate
from ni1000.data.bundled import bundled_digits
from ni1000.export.package import write_package
from ni1000.golden.float_mlp import city_block_mlp
from ni1000.golden.kinds import mlp_of
from ni1000.golden.labels import class_indices
from ni1000.golden.model_file import save_model
from ni1000.golden.quantise import dequantise
from ni1000.golden.train import train
from ni1000.spec.preset_option import choose_config
from ni1000.support.files import check_writable, write_atomically

FILES = ("digits-model.npz", "digits-test.npz")


@dataclass(frozen=True)
class Demo:
    comparison: Comparison
    accuracy: dict[str, float]  # of "float", "integer" and "rtl", on digits kept from training
    model: Path
    data: Path
    verilog: Path


def run_demo(folder: Path, preset: str, simulator: str) -> Demo:
    """Train, write the model, the test data and the Verilog into ``folder``, and co-simulate."""
    model_path, data_path = (folder / name for name in FILES)
    check_writable(model_path)
    images, test_images, labels, test_labels = bundled_digits()
    model = train(images, labels, progress=True)
    verilog, *_ = write_package(choose_config(preset, model.image.shape), folder)
    save_model(model, model_path)
    with write_atomically(data_path) as file:
        np.savez(file, x=test_images, y=test_labels)

    x = model.encode(test_images)
    comparison = cosimulate(model, x, verilog, simulator=simulator)
    classes = {
        "float": city_block_mlp(dequantise(mlp_of(model.image)), x)["sums"].argmax(axis=1),
        "integer": model.classify(test_images).classes,
        "rtl": comparison.rtl["class"],
    }
    truth = class_indices(test_labels, len(x), model.class_names)
    accuracy = {name: float(np.mean(found == truth)) for name, found in classes.items()}
    return Demo(comparison, accuracy, model_path, data_path, verilog)
