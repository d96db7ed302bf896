"""Missing values, categories, names and strange samples, in Python."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from ni1000.golden import DataWarning, blank_model, load_model, save_model
from ni1000.golden.metrics import true_classes
from ni1000.golden.train import train
from tests import models

pytestmark = pytest.mark.filterwarnings("ignore::ni1000.golden.DataWarning")


def features(model, samples):
    return np.concatenate(list(model.front_end.feature_blocks(samples))).tolist()


def warned(call, *arguments, **options):
    with warnings.catch_warnings(record=True, action="always") as found:
        call(*arguments, **options)
    assert all(each.category is DataWarning and each.filename == __file__ for each in found)
    return " | ".join(str(each.message) for each in found)


@pytest.fixture
def table(rng):
    return models.gappy_table(rng)


def test_the_rules_are_the_median_and_a_feature_for_each_category(table, tmp_path):
    x, y = table
    save_model(train(x, y, kind="knn"), tmp_path / "m.npz")
    model, median = load_model(tmp_path / "m.npz"), x["size"].median()
    assert model.front_end.coding.categories == {1: ("red", "é*/", ""), 2: ("2", "3+"), 3: ()}
    rows = [[1.5, "é*/", 2.0, "a"], [None, np.nan, None, None], ["?", "blue", " 3+ ", 7]]
    assert features(model, rows) == [
        [1.5, 0, 1, 0, 1, 0],
        [median, 0, 0, 1, 1, 0],
        [median, 0, 0, 0, 0, 1],
    ]


def test_every_form_of_a_table_gives_the_same_model_and_vectors(table):
    x, y = table
    forms = [x.convert_dtypes(), x.astype({"colour": "category"}), x.to_numpy(), x.astype(str)]
    model = train(x, y, kind="knn")
    for form in (*forms, x.to_numpy().tolist()):
        assert train(form, y, kind="knn").image.encode() == model.image.encode()
        np.testing.assert_array_equal(model.encode(form), model.encode(x))
    np.testing.assert_array_equal(model.encode(x.iloc[5]), model.encode(x)[5:6])


def test_what_is_filled_unseen_or_left_out_is_counted(table):
    x, y = table
    notes = warned(train, x, y, kind="knn")
    assert f"{x.isna().sum().sum()} missing values are filled" in notes
    assert "'name' holds identifiers" in notes and "3 of 'colour', 2 of 'doors'" in notes
    notes = warned(train(x, y, kind="knn").classify, x.dropna()[:3].assign(colour="blue"))
    assert notes.startswith("in 3 of 3 samples, 'colour' is not") and notes.endswith("'blue'")


def test_validation_data_take_the_training_datas_rules(table):
    x, y = table
    model = train(x[:80], y[:80], kind="knn", validation=(x[80:].assign(colour="blue"), y[80:]))
    assert model.front_end.coding.fill[0] == x["size"][:80].median()
    assert "blue" not in model.front_end.coding.categories[1]


def test_a_stray_word_is_refused(table):
    x, y = table
    stray = x.astype({"size": object})
    stray.iloc[7, 0] = "oops"
    for call in (lambda: train(stray, y), lambda: train(x, y, kind="knn").classify(stray)):
        with pytest.raises(ValueError, match=r"index \[7, 0\] .*'size'.* is 'oops'"):
            call()


def test_images_and_blank_models_refuse_nan(rng):
    images = rng.normal(size=(9, 2, 2))
    for model in (train(images, np.arange(9) % 3, kind="knn"), blank_model(4, ["a"])):
        with pytest.raises(ValueError, match="is nan"):
            model.classify([[1, 2, 3, np.nan]])


@pytest.mark.parametrize("names", [["a", "b", 7], [400, 450, 500], ["a", 1.5, ("b", "c")]])
def test_names_that_are_not_text_still_match(rng, names):
    x = pd.DataFrame(rng.normal(size=(30, 3)), columns=names)
    model = train(x, np.arange(30) % 3, kind="knn")
    for other in (x.iloc[:, ::-1], pd.DataFrame(x.to_numpy())):
        np.testing.assert_array_equal(model.encode(other), model.encode(x.to_numpy()))


def test_numbered_columns_out_of_order_are_noted(rng):
    x = pd.DataFrame(rng.normal(size=(30, 3)))
    model = train(x, np.arange(30) % 3, kind="knn")
    assert "out of order" in warned(model.classify, x[[2, 0, 1]]) and not warned(model.classify, x)


def test_a_class_matches_however_its_number_or_accent_is_written():
    model = blank_model(1, ["1.0", "e\u0301 ", "1.5"])
    assert true_classes(model, [1, "é", 1.5, "1.00", "01"], 5).tolist() == [0, 1, 2, 0, -1]
    assert model.learn([[1]], [1])[0].class_names == model.class_names
    assert true_classes(blank_model(1, ["1.0", "1"]), ["1", "1.0"], 2).tolist() == [1, 0]


def test_one_long_label_takes_little_memory(rng):
    x, labels = rng.normal(size=(20_000, 2)), ["x" * 5000, *"ab" * 9_999, "a"]
    train(x[:99], labels[:99], kind="knn")  # imports are not counted
    tracemalloc.start()
    try:
        train(x, labels, kind="knn", neurons=9).classify(x)
        assert tracemalloc.get_traced_memory()[1] < 100e6  # as text, the labels alone are 400 MB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("shape", [(64,), (8, 8)])
def test_other_units_are_noted_and_the_usual_ones_are_not(shape):
    x, y = load_digits(return_X_y=True)
    x = x.reshape(-1, *shape)
    model, new = train(x[:1300], y[:1300], kind="knn"), x[1300:]
    assert not any(warned(model.classify, batch) for batch in (new, *new[:, None]))
    assert "outside the model's training range" in warned(model.classify, new * 1000 + 500)
    assert "outside the model's training range" in warned(model.classify, new * 16)
    assert "far below" in warned(model.classify, new / 16)
    assert warned(model.classify, np.concatenate([new, new[:1] * 0 - 9999])).startswith("1 of 498")


def test_one_column_in_other_units_is_named(rng):
    x = pd.DataFrame(rng.normal(5, 1, (90, 4)), columns=[*"abcd"])
    model = train(x, x.a > 5, kind="knn")
    assert "the values of 'c' lie outside" in warned(model.classify, x.assign(c=x.c * 1000))


def test_a_class_near_zero_is_not_strange(rng):
    y = np.arange(90) % 2
    x = rng.uniform(1, 2, (90, 8)) * np.where(y, 1000, 1)[:, None]
    assert not warned(train(x, y, kind="knn").classify, x[y == 0])


@pytest.mark.parametrize("width", [16, 384])
def test_unit_length_embeddings_are_noted(rng, width):
    x, model = rng.normal(size=(9, width)), blank_model(width, ["a"], kind="knn")
    unit = x / np.linalg.norm(x, axis=1, keepdims=True)
    assert "round to zero" in warned(model.classify, unit)
    assert "round to zero" in warned(model.learn, unit, ["a"] * 9)
    assert not warned(model.classify, x * 5) and not warned(model.classify, np.eye(width))


@pytest.mark.parametrize("axis", [1, 3])
def test_colour_arrays_become_grey(rng, axis):
    grey, y = rng.integers(256, size=(20, 6, 7), dtype=np.uint8), np.arange(20) % 2
    colour = np.stack([grey] * 3, axis)
    model = train(grey, y, kind="knn", features="gradient")
    assert train(colour, y, kind="knn", features="gradient").image.encode() == model.image.encode()
    np.testing.assert_array_equal(model.encode(colour), model.encode(grey))
    assert train(colour, y, kind="knn").inputs == 126


def test_masked_values_are_missing_and_intervals_are_categories(rng):
    x, y = rng.normal(size=(30, 2)), np.arange(30) % 2
    x[:20, 0] = -9999
    assert "20 missing values" in warned(train, np.ma.masked_equal(x, -9999), y, kind="knn")
    bins = pd.DataFrame({"band": pd.cut(x[:, 1], [-9, 0, 9])})
    assert set(train(bins, y, kind="knn").front_end.coding.categories[0]) == {"(-9, 0]", "(0, 9]"}


def test_true_matches_in_any_case():
    assert true_classes(blank_model(1, ["FALSE", "TRUE"]), [True, False], 2).tolist() == [1, 0]
