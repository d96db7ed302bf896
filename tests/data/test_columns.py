"""Which columns training takes for the labels, for numbers and for categories, and leaves out."""

import numpy as np
import pandas as pd
import pytest

from ni1000.data.reading import Reading

SENSORS = ("hum", "buzz", "heat")
N = np.arange(60)
SHUFFLED = np.random.default_rng(0).permutation(60)
CODES = {"idle": 0, "light": 1, "heavy": 2}


def first(table, name, values):
    return pd.concat([pd.Series(values, name=name), table], axis=1)


USELESS = [
    ("Id", N + 1),
    ("id", SHUFFLED * 7919 + 10**6),
    ("PassengerId", SHUFFLED + 892),
    ("device_id", N % 5 + 100),
    ("subject", [f"S{n % 6}" for n in N]),
    ("Sample Number", N % 20 + 1),
    ("#", N),
    ("anything", N),
    ("anything", SHUFFLED + 1),
    ("file", [f"img_{n}.png" for n in N]),
    ("ticket", [f"A/{n} 2117" if n % 4 == 0 else str(30000 + 97 * n) for n in SHUFFLED]),
    ("millis", N * 10 + N % 3),
    ("Time (s)", N / 100),
    ("t", SHUFFLED / 8),
    ("timestamp", SHUFFLED**2),
    ("when", 1_700_000_000_000 + N**2),
    ("when", pd.date_range("2031-01-01", periods=60, freq="1500ms").astype(str)),
    ("when", [f"{1 + n % 3:02}.02.2031" for n in N]),
    ("when", [f"{n % 12 + 1}:{n:02} PM" for n in N]),
]


@pytest.mark.parametrize(("name", "values"), USELESS, ids=lambda each: str(each)[:12])
@pytest.mark.parametrize("is_last", [False, True])
def test_identifiers_and_times_are_left_out(read, pumps, caplog, name, values, is_last):
    table = pumps.assign(**{name: values}) if is_last else first(pumps, name, values)
    data = read(table)
    assert (data.columns.names, data.columns.label) == (SENSORS, "load")
    assert [*data.columns.left_out.values()] == [name] and "--keep" in caplog.text
    assert name in read(table, keep=(name,)).columns.names


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Id", SHUFFLED / 7),  # a drain current
        ("reaction time", SHUFFLED**2 % 89 + 200),
        ("body mass index", SHUFFLED * 3 + 100),
        ("acid", SHUFFLED * 3 + 100),
        ("weekday", N % 7),
        ("NO", SHUFFLED * 3),
        ("count", SHUFFLED * 3),
        ("rise_time", np.sort(SHUFFLED**2.5).round()),
        ("temperature", np.sort(SHUFFLED**1.5).round(1)),
    ],
)
def test_measurements_that_resemble_them_stay(read, pumps, name, values):
    assert read(first(pumps, name, values)).columns.names == (name, *SENSORS)


def test_a_doubtful_column_is_noted(read, pumps, caplog):
    read(first(first(pumps, "odometer", N**2 / 3), "code", pumps.load.map(CODES)))
    assert "('odometer') rises in every row" in caplog.text
    assert "('code') repeats the labels" in caplog.text


@pytest.mark.parametrize("stamps", [N * 20 + 5, [f"10:15:{n:02}" for n in N]])
@pytest.mark.parametrize("columns", [slice(5), slice(4), slice(1, 5), slice(1, 4)])
def test_with_no_header_later_files_may_have_the_stamps_or_not(read, pumps, stamps, columns):
    table = first(pumps.assign(load=pumps.load.map(CODES)), "t", stamps)
    trained = read(table.to_csv(index=False, header=False))
    model = Reading(sample_shape=(3,), columns=trained.columns, class_names=("0", "1", "2"))
    later = read(table.iloc[:, columns].to_csv(index=False, header=False), model)
    np.testing.assert_array_equal(later.samples, pumps[[*SENSORS]])
    assert (later.labels is not None) == (columns.stop == 5)


def test_the_only_feature_is_kept(read):
    assert read(pd.DataFrame({"x": N, "y": N // 30})).columns.names == ("x",)


@pytest.mark.parametrize("name", ["class", "Label", "target", "class_id"])
def test_a_column_named_for_labels_wins(read, pumps, name):
    table = first(pumps[[*SENSORS]], name, pumps.load.map(CODES))
    assert read(table).columns.label == read(table.assign(door=N % 2)).columns.label == name


def test_a_set_point_named_target_does_not(read, pumps):
    for load in (pumps.load, pumps.load.map(CODES)):
        assert read(first(pumps.assign(load=load), "target", N % 3 * 10)).columns.label == "load"


def test_a_last_column_of_class_numbers_may_be_named_like_an_identifier(read, pumps):
    table = pumps[[*SENSORS]].assign(gesture_id=pumps.load.map(CODES))
    assert read(table).columns.label == "gesture_id"
    with pytest.raises(ValueError, match="--label gesture_id or --label hand"):
        read(first(table, "hand", ["left", "right"] * 30))


def test_a_usual_name_wins_over_a_last_column_with_gaps(read, pumps):
    table = first(pumps.drop(columns="load"), "species", pumps.load).assign(island=[*"AB"] * 30)
    assert read(table.assign(sex=["m", "f", "NA"] * 20)).columns.label == "species"
    assert read(table.assign(home_id=["NA", *table.species[1:]])).columns.label == "species"
    assert read(table.assign(year=2007 + N % 3)).columns.label == "species"
    with pytest.raises(ValueError, match="--label species or --label island"):
        read(table)


def test_one_column_of_text_may_be_the_labels_or_a_category(read, pumps):
    with pytest.raises(ValueError, match="--label load or --label door"):
        read(first(pumps[[*SENSORS]], "load", pumps.load).assign(door=N % 2))
    for last in ([*"AB"] * 30, "checked"):
        with pytest.raises(ValueError, match="--label load or --label remark"):
            read(pumps.assign(remark=last))
    coded = pumps.assign(load=pumps.load.map(CODES))
    assert read(first(coded, "grade", [*"AB"] * 30)).columns.label == "load"


@pytest.mark.parametrize(
    "values", [SHUFFLED * 3, (500 + np.random.default_rng(0).normal(0, 4, 60)).round(), N % 30 / 10]
)
def test_a_continuous_target_is_refused(read, pumps, values):
    with pytest.raises(ValueError, match=r"holds measurements.* try --label load"):
        read(first(pumps[[*SENSORS]], "load", pumps.load).assign(level=values))


@pytest.mark.parametrize("values", [N % 3 * 0.007, N % 15 + 97, np.minimum(N // 2, 13), N % 30])
def test_numbers_can_still_be_classes(read, pumps, values):
    assert len(set(read(pumps.assign(load=values)).labels)) == len(set(values))


def test_one_sample_of_each_class(read, pumps):
    assert len(set(read(pumps.assign(load=[f"part {n}" for n in N])).labels)) == 60
    assert len(set(read(pumps.assign(load=N), label="load").labels)) == 60
    assert len(set(read(pumps[:12].assign(load=N[:12])).labels)) == 12


def test_a_one_hot_set_is_refused_until_the_others_are_ignored(read, pumps):
    table = pd.get_dummies(pumps)  # TRUE and FALSE
    unlabelled = pd.get_dummies(pumps.assign(load=pumps.load.mask(N == 7)))
    for each in (table, unlabelled, pd.get_dummies(pumps, drop_first=True)):
        with pytest.raises(ValueError, match="one-hot set"):
            read(each)
    assert read(table, ignore=("load_heavy", "load_idle")).columns.names == SENSORS


@pytest.mark.parametrize(
    ("cells", "is_category"),
    [
        (["red", "green"], True),
        (["0", "1", "2", "3+"], True),
        (["+", "-"], True),
        (["5 V", "12 V"], True),
        ([*map(str, range(1, 17)), *"ABCD", "13 15"], True),
        (["1.5", "-", "?", "NA", "n/a", "NULL", "#N/A", "2"], False),
    ],
)
def test_categories_and_gaps_are_told_apart(read, pumps, cells, is_category):
    data = read(first(pumps, "c", np.resize(cells, 60)))
    assert data.categorical == ({0} if is_category else set())
    if is_category:
        assert data.samples[0].tolist() == np.resize(cells, 60).tolist()
    else:
        np.testing.assert_array_equal(data.samples[:8, 0], [1.5, *[np.nan] * 6, 2])


@pytest.mark.parametrize("numbers", [SHUFFLED / 4, SHUFFLED**2 % 89, N % 2])
@pytest.mark.parametrize("row", [0, 30, 59])
@pytest.mark.parametrize("column", [0, 1])
def test_a_stray_word_is_refused_wherever_it_is(read, pumps, numbers, row, column):
    table = pumps[["hum", "load"]].copy()
    table.insert(column, "c", ["oops" if n == row else each for n, each in enumerate(numbers)])
    with pytest.raises(
        ValueError, match=f"row {row + 2}, column {column + 1} .* 'oops', not a num"
    ):
        read(table)


@pytest.mark.parametrize(
    "form", ["{} V", "${}", "{}%", "x={}", "accel: {}", "<{}", "[{}", "I (30) imu: {}"]
)
@pytest.mark.parametrize("numbers", [SHUFFLED / 4, SHUFFLED])
def test_a_number_with_other_text_is_refused(read, pumps, form, numbers):
    with pytest.raises(ValueError, match=r"row 2, column 1 .* both a number and other text"):
        read(first(pumps, "c", [*map(form.format, numbers)]))


@pytest.mark.parametrize("header", ["", "cap,stalk,edible\n"])
def test_a_table_of_categories_alone(read, header):
    data = read(header + "flat,2 or more,yes\nbell,none,no\nflat,none,yes\n" * 3)
    assert data.samples.to_numpy().tolist()[:2] == [["flat", "2 or more"], ["bell", "none"]]
    assert (len(data.labels), bool(data.columns.names)) == (9, bool(header))


def test_a_category_that_looks_like_a_number_in_a_later_file(read):
    model = Reading(sample_shape=(2,), categorical=frozenset({0}))
    assert read("007,1\n2,3\n", model).samples.to_numpy().tolist() == [["007", 1], ["2", 3]]


def test_an_empty_column_is_left_out(read, pumps):
    data = read(pumps.assign(notes=""))
    assert (data.columns.names, data.columns.label) == (SENSORS, "load")


@pytest.mark.parametrize("word", ["ERR", "broken"])
def test_a_common_fault_among_few_numbers_is_no_category(read, pumps, word):
    with pytest.raises(ValueError, match=f"'{word}', not a number"):
        read(first(pumps, "c", np.resize([*map(str, range(20, 28)), word], 60)))


def test_a_lone_class_is_noted(read, pumps, caplog):
    read(pumps.to_csv(index=False)[:-3])
    assert "only one sample" in caplog.text
