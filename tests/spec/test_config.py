import pickle
from dataclasses import asdict, replace

import numpy as np
import pytest

from ni1000.spec import PRESETS, Config
from ni1000.spec.families.prototypes import LAYOUT
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import TRACE_FIRST
from ni1000.spec.preset_option import choose_config
from ni1000.spec.presets import explain_misfit, fit
from ni1000.spec.registers import FRONT_END_GEOMETRY, GEOMETRY, LAYER_GEOMETRY, WIDE_GEOMETRY
from ni1000.spec.shape import MAX_INPUTS, MAX_NEURONS, Shape


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bits": 2}, "bits is 2, but must be from 3 to 8"),
        ({"bits": 5.0}, "bits is 5.0, but must be an integer"),
        ({"lanes": 96}, "lanes is 96, but must be a power of two"),
        ({"units": 128}, "units is 128, but must be from 1 to 64"),
        ({"hidden_per_cycle": 16}, "hidden_per_cycle is 16, but must be from 1 to 8"),
        ({"weights": 1000}, "weights is 1000, but must be a multiple of 256"),
        ({"weights": 10**30}, "weights is 10+, but must be"),
        ({"output_weights": 8192}, "output_weights is 8192, but must be a multiple of 10"),
        ({"neighbours": 16}, "neighbours is 16, but must be from 1 to 15"),
        ({"modes": []}, "must list one or more of"),
        ({"modes": "rce"}, "modes is 'rce', but must list"),
        ({"modes": ["rce", "svm"]}, "must list one or more of"),
    ],
)
def test_an_impossible_core_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        Config(**change)


def test_every_parameter_that_decides_what_fits_has_a_register():
    names = [
        *GEOMETRY,
        "modes",
        "relays",
        "split_memories",
        "save_rams",
        *LAYER_GEOMETRY,
        "one_distance",
        *FRONT_END_GEOMETRY,
        "two_distances",
        *WIDE_GEOMETRY,
    ]
    assert names == list(asdict(Config()))


def test_the_largest_core_still_fits_the_words_of_an_answer():
    largest = Config(bits=8, inputs=MAX_INPUTS, neurons=MAX_NEURONS)
    assert 2 * largest.max_norm <= TRACE_FIRST.fields["minus"].max
    assert 2 * largest.max_norm < LAYOUT.record[0].fields["radius"].max
    assert 2 * largest.max_sum < 2**31


def test_modes_have_one_spelling():
    assert Config(modes=["KNN", "rce", "knn"]) == Config(modes=("rce", "knn"))


@pytest.mark.parametrize("inputs", [1, 32, 33, 128, 129, 2304])
def test_capacity_is_the_most_prototypes_that_fit(inputs):
    small = PRESETS["small"]
    shape = Shape(5, inputs, small.capacity(inputs), 2, Kind.RCE, 1)
    assert small.misfit(shape) is None
    assert small.misfit(replace(shape, neurons=shape.neurons + 1))


def test_a_core_that_cannot_run_such_prototypes_holds_none():
    assert PRESETS["small"].capacity(2305) == PRESETS["tiny"].capacity(16) == 0
    with pytest.raises(ValueError, match="inputs is 0"):
        PRESETS["small"].capacity(0)


def test_numpys_integers_are_sizes_too():
    assert repr(Config(classes=np.int8(10))) == repr(Config(classes=10))


@pytest.mark.parametrize(
    ("preset", "shape"),
    [
        ("tiny", Shape(5, 120, 10, 10)),
        ("small", Shape(5, 2294, 12, 40)),
        ("small", Shape(5, 120, 1024, 10)),
        ("small", Shape(5, 120, 200, 26)),
        ("full", Shape(5, 2294, 120, 40)),
        ("full", Shape(5, 256, 1024, 16)),
    ],
)
def test_memory_trades_inputs_for_neurons(preset, shape):
    assert PRESETS[preset].misfit(shape) is None


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (Shape(5, 129, 1, 2), "129 inputs, but the core has 128; preset 'small'"),
        (Shape(5, 1, 1, 17), "17 classes, but the core has 16; preset 'small'"),
        (Shape(5, 256, 1024, 2), "256 inputs, but the core has 128; preset 'full'"),
        (Shape(6, 1, 1, 2), "6 bits, but the core has 5; preset 'fit'"),
        (Shape(5, 4, 0, 1, Kind.RCE, 1), "mode rce, but the core has only cityblock; preset 'sm"),
        (Shape(5, 4, 9, 2, Kind.KNN, 5), "; preset 'fit'"),
        (Shape(5, 16384, 16384, 2), "no preset would hold it"),
    ],
)
def test_a_misfit_names_the_limit_and_a_preset_that_would_do(shape, message):
    assert message in explain_misfit(PRESETS["tiny"], shape)


def test_fit_has_no_row_to_spare():
    shape = Shape(7, 50, 9, 5)
    config = fit(shape)
    assert config.misfit(shape) is None
    assert replace(config, weights=config.weights - config.lanes).misfit(shape)
    assert replace(config, output_weights=config.output_weights - config.multipliers).misfit(shape)


@pytest.mark.parametrize("text", ["bits = 6\nclasses = 8\n", "\ufeffbits = 6\r\n\r\nclasses=8"])
def test_a_toml_file_changes_some_fields_of_small(tmp_path, text):
    (tmp_path / "core.toml").write_bytes(text.encode())
    assert choose_config(str(tmp_path / "core.toml"), None) == Config(bits=6, classes=8)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"lane = 4", "unknown key 'lane'"),
        (b"", "sets nothing"),
        (b"bits = true", "core.toml: bits is True"),
        (b"bits: 4", "not a TOML file"),
        ("bits = 4".encode("utf-16"), "in UTF-8"),
        pytest.param(b"base = 0x" + b"f" * 5000, "base is too long .* 64 bits", id="huge"),
        pytest.param(b"bits" + b".a" * 30000 + b" = 1", "over 500 dots", id="dotted"),
        pytest.param(b"bits = " + b"[" * 200_000, "nested too deeply", id="nested"),
        pytest.param(b"#" * 300_000, "over 262,144 characters", id="long"),
        pytest.param(b"a" * 5000 + b" = 1", "unknown key '.{78}';", id="long key"),
        (b"base.name = 'tiny'", "base is .* no table or inner list"),
    ],
)
def test_a_bad_toml_file_is_explained(tmp_path, content, message):
    (tmp_path / "core.toml").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        choose_config(str(tmp_path / "core.toml"), None)


def test_relays_follow_the_lanes_unless_they_are_set():
    small, full = PRESETS["small"], PRESETS["full"]
    assert (small.relays, full.relays) == (0, 1)
    assert (replace(small, lanes=512).relays, replace(full, lanes=256).relays) == (1, 0)
    assert replace(replace(small, relays=0), lanes=512).relays == 0
    assert replace(replace(full, relays=True), lanes=256).relays == 1
    assert replace(full, relays=1) == full != replace(full, relays=False)
    assert pickle.loads(pickle.dumps(small)) == small


@pytest.mark.parametrize("relays", [2, -1, "yes", 1.0])
def test_relays_are_on_or_off(relays):
    with pytest.raises(ValueError, match=f"relays is {relays!r}, but must be"):
        Config(relays=relays)


@pytest.mark.parametrize("value", ["false", 2, None])
def test_split_memories_is_true_or_false(value):
    with pytest.raises(ValueError, match=f"split_memories is {value!r}, but must be true or false"):
        Config(split_memories=value)


def from_file(tmp_path, text, shape=None):
    (tmp_path / "core.toml").write_text(text)
    return choose_config(str(tmp_path / "core.toml"), shape)


def test_a_toml_file_may_have_another_base(tmp_path):
    assert from_file(tmp_path, 'base = "Tiny"\nbits = 4') == replace(PRESETS["tiny"], bits=4)
    shape = Shape(4, 30, 7, 3)
    assert from_file(tmp_path, 'base = "fit"', shape) == fit(shape)
    text = 'base = "fit"\nlanes = 64\nunits = 4\nhidden_per_cycle = 2\nclasses_per_cycle = 3'
    wide = from_file(tmp_path, text, shape)
    assert (wide.weights, wide.output_weights, wide.neurons) == (2 * 2 * 64, 4 * 6, 7)


def test_the_memories_of_fit_follow_the_neurons_that_a_file_asks_for(tmp_path):
    roomy = from_file(tmp_path, 'base = "fit"\nneurons = 100', Shape(4, 30, 7, 3, Kind.KNN, 1))
    assert roomy.capacity(30) == 100


@pytest.mark.parametrize(
    ("text", "shape", "message"),
    [
        ('base = "huge"', None, "base is 'huge', but must be one of tiny"),
        ("base = 3", None, "base is 3"),
        ('base = "fit"\nlanes = 8', None, "give one with --model"),
        ('base = "fit"\nlanes = 0', Shape(4, 30, 7, 3), "lanes is 0"),
        ('base = "fit"\nclasses_per_cycle = "two"', Shape(4, 30, 7, 3), "must be an integer"),
        ('base = "fit"\nneurons = 5', Shape(4, 30, 7, 3), "needs 7 neurons"),
    ],
)
def test_a_bad_base_is_explained(tmp_path, text, shape, message):
    with pytest.raises(ValueError, match=message):
        from_file(tmp_path, text, shape)
