"""A table gives the clean file's values, or a message that names the cause."""

import gzip
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ni1000.data.reading import Reading
from ni1000.golden.front_end.columns import Columns

ROWS = "1.5,-20,1250.25,NA\n0.25,3,4,ok\n7,8e-3,9,NA\n2,0,1,ok\n"
CLEAN = "Volts,temp C,load,state\n" + ROWS
VALUES = [[1.5, -20, 1250.25], [0.25, 3, 4], [7, 0.008, 9], [2, 0, 1]]
LABELS = ["NA", "ok", "NA", "ok"]
COLUMNS = Columns(names=("Volts", "temp C", "load"), label="state")
MODEL = Reading(sample_shape=(3,), columns=COLUMNS, class_names=("NA", "ok"))
UNFILLED = {"fills": False}  # as for a model of format version 1
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


def reordered(*order, text=CLEAN):
    return each_line(lambda line: ",".join(line.split(",")[n] for n in order), text)


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": each_line(lambda s: '"' + s.replace(";", '","') + '"', EUROPEAN),
    "thousands": CLEAN.replace("1250.25", '"1,250.25"'),
    "European thousands": EUROPEAN.replace("1250", "1.250"),
    "spaced thousands": EUROPEAN.replace("1250", "1\u202f250"),
    "minus sign": CLEAN.replace("-20", "\u221220"),
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.strip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "spaces": each_line(lambda line: " " + line.replace(",", " , ") + " "),
    "trailing delimiters": each_line(lambda line: line + ",,"),
    "empty first column": each_line(lambda line: "," + line),
    "title": "Pump 7; night shift\nExported,2024\n\n" + CLEAN,
    "title above decimal commas": "Pump 7, 2024\n" + EUROPEAN,
    "title above spaces": "Pump 7\n" + CLEAN.replace(",", " , "),
    "padded title": "Pump 7,,,\n,,,\n" + CLEAN,
    "Excel's hint": "sep=;\n" + EUROPEAN,
    "row numbers": pd.DataFrame(VALUES, columns=COLUMNS.names).assign(state=LABELS).to_csv(),
    "NumPy's comment": "# " + CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("reading", [Reading(labelled=True), MODEL], ids=["train", "model"])
@pytest.mark.parametrize("name", SAVED)
def test_as_people_save_it(read, name, reading):
    data = read(SAVED[name], reading)
    assert (data.samples.tolist(), data.labels.tolist()) == (VALUES, LABELS)
    assert (data.columns.names, data.columns.label) == (COLUMNS.names, COLUMNS.label)


@pytest.mark.parametrize(
    "text",
    [ROWS, ROWS.replace(",", " "), each_line(lambda s: "  " + s.replace(",", "   ") + " ", ROWS)],
)
def test_with_no_header(read, text):
    data = read(text)
    assert (data.samples.tolist(), data.labels.tolist()) == (VALUES, LABELS)
    assert data.columns == Columns(decimal=".")


def test_what_is_left_out_is_noted(read, caplog):
    read("Pump 7\n" + SAVED["row numbers"])
    assert "the title 'Pump 7'" in caplog.text and "column 1 has no name" in caplog.text


@pytest.mark.parametrize("label", ["state", "STATE", "1", "-4"])
def test_the_label_by_name_or_position(read, label):
    data = read(reordered(3, 0, 1, 2), label=label)
    assert (data.samples.tolist(), data.labels.tolist()) == (VALUES, LABELS)
    assert data.columns == replace(COLUMNS, label_place=0, decimal=".")


def test_a_model_remembers_where_its_labels_were(read):
    text = reordered(3, 0, 1, 2, text=ROWS.replace("NA", "1").replace("ok", "2"))
    model = Reading(sample_shape=(3,), columns=read(text, label="1").columns)
    data = read(text, model)
    assert (data.samples.tolist(), data.labels.tolist()) == (VALUES, [1, 2, 1, 2])


@pytest.mark.parametrize(
    "text",
    [
        reordered(2, 3, 1, 0),
        CLEAN.replace("Volts,temp C,load,state", "VOLTS,Temp_c,Load,State"),
        CLEAN.replace("state", "truth"),
        each_line(lambda line: "when," + line),
        ROWS,
    ],
)
def test_a_models_columns_are_found(read, text):
    data = read(text, MODEL, labelled=True)
    assert (data.samples.tolist(), data.labels.tolist()) == (VALUES, LABELS)


@pytest.mark.parametrize(
    "text",
    [reordered(2, 0, 1), reordered(0, 1, 2, text=ROWS), CLEAN.replace("NA", "").replace("ok", "")],
)
def test_unlabelled(read, text):
    data = read(text, MODEL)
    assert (data.samples.tolist(), data.labels) == (VALUES, None)


def test_one_sample_with_or_without_its_header(read):
    for text in ("1,2,3", "1,2,3,ok", "load,Volts,temp C\n3,1,2"):
        assert read(text, MODEL).samples.tolist() == [[1, 2, 3]]


def test_names_that_differ_only_in_case_stay_apart(read):
    model = Reading(sample_shape=(2,), columns=read("a,A,y\n1,2,x\n").columns)
    assert read("A,a\n2,1\n", model).samples.tolist() == [[1, 2]]


def test_ignored_columns_and_booleans(read):
    data = read("when,on,id,y\nMon,TRUE,a,p\nTue,false,b,q\n", ignore=("when", "3"))
    assert (data.samples.tolist(), data.columns.names) == ([[1], [0]], ("on",))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["10", "2.0", "2"], [10, 2, 2]),
        (["1.000000000000000000e+01", "0.000000000000000000e+00"], [10, 0]),
        (["1e5", "Grade 1 or 2"], ["1e5", "Grade 1 or 2"]),
        (["007", "7", "1.10", "1.1"], ["007", "7", "1.10", "1.1"]),
        (["NA", "nan", "None", "null", "TRUE"], ["NA", "nan", "None", "null", "TRUE"]),
        (["e\u0301", "\u00e9", '"a,""b"""'], ["\u00e9", "\u00e9", 'a,"b"']),
    ],
)
def test_labels_stay_text(read, labels, expected):
    assert read("x,y\n" + "".join(f"1,{each}\n" for each in labels)).labels.tolist() == expected


def test_labels_that_are_spelled_alike_are_noted(read, caplog):
    read("x,y\n1,a\n2,A\n3,ok\n4,OK\n5,ok.\n")
    assert caplog.messages[-1].endswith("spelled alike: 'OK', 'ok', 'ok.'")


def test_names_that_are_numbers(read):
    numbered = read("0,1,2,state\n" + ROWS)
    assert (numbered.samples.tolist(), numbered.columns.names) == (VALUES, ("0", "1", "2"))
    text = "400,450,500,state\n" + ROWS
    named = read(text, header=True)
    assert read(text, label="state").columns == named.columns
    assert named.samples.tolist() == read(text, MODEL, columns=named.columns).samples.tolist()
    assert read(text, header=False).samples.tolist() == [[400, 450, 500], *VALUES]


def test_the_decimal_option_settles_a_doubt(read):
    text = "a\tb\ty\n1,250\t3\tp\n"
    assert [read(text, decimal=mark).samples[0, 0] for mark in ".,"] == [1250, 1.25]


def test_the_decimal_mark_may_first_show_in_a_late_block(read, monkeypatch):
    monkeypatch.setattr("ni1000.data.table.cells.BLOCK_CELLS", 9)
    whole = "a\ty\n" + "1\tp\n" * 20
    assert read(whole + "1,25\tp\n").samples[-1, 0] == 1.25
    with pytest.raises(ValueError, match="--decimal"):
        read(whole + "1,250\tp\n")


def test_a_guess_at_the_labels_is_noted(read, caplog):
    read(CLEAN.replace("state", "id"), MODEL)
    read(ROWS, MODEL, labelled=False)
    assert caplog.messages == [
        "Note: column 4 ('id') is taken for the labels",
        "Note: column 4 is taken for the labels",
    ]


def test_a_column_to_ignore_need_not_be_in_a_later_file(read):
    assert read(CLEAN, MODEL, ignore=("time",)).samples.tolist() == VALUES


def test_every_float_comes_back_exactly(read, rng):
    values = rng.normal(size=(300, 4)) * 10.0 ** rng.integers(-30, 30, (300, 4))
    frame = pd.DataFrame(values, columns=list("abcd")).assign(y="p")
    for options in ({}, {"sep": ";", "decimal": ","}):
        np.testing.assert_array_equal(read(frame.to_csv(index=False, **options)).samples, values)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN.replace(",3,", ",,"), UNFILLED, r"row 3, column 2 \('temp C'\) is empty"),
        ("T\n\n" + CLEAN.replace("\n7,", "\n\nnil,"), {}, r"row 7, column 1 .* 'nil', not a num"),
        (CLEAN.replace(",9,", ",nan,"), UNFILLED, r"row 4, column 3 .* 'nan', not a number"),
        (CLEAN.replace(",9,", ",1e200,"), {}, "past the limit of 1e"),
        (CLEAN.replace("4,ok", "4,"), {}, r"row 3, column 4 \('state'\) has no label"),
        (CLEAN.replace("3,4,ok", "3"), {}, "row 3 has 2 cells"),
        (CLEAN.replace("0.25,3", "0,25,3"), {}, "row 3 has 'ok' in column 5"),
        (CLEAN + "1,2,3,ok\n" * 1000 + "1,2,3,4,5,6,ok\n", {}, "row 1006 has 7 cells"),
        (CLEAN.replace("4,ok", '4,"ok'), {}, "quotation mark in row 3 is never closed"),
        (CLEAN.replace("NA", 'NA"').replace("4,ok", '4,"ok'), {}, "row 3 runs on .* stray quot"),
        ('x,n,y\n1,"a,p\n2,b,q\n3,"c,p\n', {"ignore": ("n",)}, "row 2 runs on"),
        ("x,y,w\n1,0,7\n2,0,7\n1,7\n", {"ignore": ("w",)}, "row 4 has 2 cells"),
        ("x\n1,5\n3,5\n", {}, "row 1 has 1 cells"),
        ("a,b,y\n" + ROWS, {"header": True}, "row 1 has 3 cells"),
        ("?,a\n1.5,a\n2.5,b\n", UNFILLED, r"row 1, column 1 holds '\?'"),
        (",,a\n1.5,2.5,a\n", UNFILLED, "row 1, column 1 is empty"),
        ("400,450,500,state\n" + ROWS * 2 + "1,1,1,rare\n", {}, "row 1 may be a header"),
        ("1,2,3,4\n" + "0.5,1,2,0\n" * 3, {}, "row 1 counts up"),
        (EUROPEAN.replace("0,25;3", "0.25;3"), {}, "row 3, column 1 .* decimal mark is ','"),
        ("a\tb\ty\n1,250\t3\tp\n", {}, "'1,250' may hold .* --decimal"),
        ("a;b;y\n1.250;3;p\n", {}, "'1.250' may hold .* --decimal"),
        (reordered(3, 0, 1, 2, text=CLEAN + ROWS), {}, "--label state"),
        ("400,450,500,state\n" + ROWS, {}, "row 1 may be a header.* --no-header"),
        (ROWS.replace("-20", "t"), {}, "row 1 may be a header, as column 2 holds 't'"),
        (ROWS.replace("1.5,-20,", ""), {}, "row 1 has 2 cells, but the rows below it have 4"),
        ("a,b,y\n" + ROWS, {}, "row 1 has 3 cells, but the rows below it have 4"),
        (CLEAN.replace("load", "Volts"), {}, "columns 1 and 3 are both named 'Volts'"),
        (CLEAN.replace("temp C", ""), {}, "column 2 has no name"),
        (CLEAN, {"label": "class"}, "--label is 'class', but the columns are 'Volts'"),
        (CLEAN, {"label": "0"}, "count from 1 to 4"),
        (ROWS, {"ignore": ("id",)}, "--ignore is 'id', but there is no header"),
        ("".join(f"1,{n}.5\n" for n in range(30)), {}, "column 2 has 30 values in 30 rows"),
        (CLEAN.replace("load", "lode"), vars(MODEL), r"model's columns \('load'\) cannot be found"),
        ("1,2\n3,4\n", vars(MODEL), "it has 2 columns, but the model takes 3"),
        (reordered(0, 1, 2), vars(MODEL) | {"labelled": True}, "name one with --label"),
        (CLEAN.replace("ok", "öl").encode("cp1252"), {}, "line 3 is not in UTF-8"),
        (CLEAN.encode("utf-16"), {}, "UTF-16"),
        ("a,b\n", {}, "no samples"),
        ("\n \n", {}, "it is empty"),
        ("1\n2\n", {}, "no column of numbers beside the labels"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_the_cause_is_named(read, text, options, message):
    with pytest.raises(ValueError, match=f"t.csv: .*{message}"):
        read(text, **options)


@pytest.mark.parametrize("row", range(1, 9))
def test_rows_are_counted_and_checked_across_blocks(read, monkeypatch, row):
    monkeypatch.setattr("ni1000.data.table.cells.BLOCK_CELLS", 9)
    monkeypatch.setattr("ni1000.data.table.records.HEAD_ROWS", 2)
    lines = ["a,y", *(f"{n},p" for n in range(9))]
    assert read("\n\n\n\n".join(["\n".join(lines[:2]), *lines[2:]])).samples.ravel().tolist() == [
        *range(9)
    ]
    lines[row + 1] += ",x,y"
    with pytest.raises(ValueError, match=f"row {row + 2} has"):
        read("\n".join(lines))
