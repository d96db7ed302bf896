"""Lines that are not samples, other formats, and data in several files."""

import bz2
import datetime
import gzip
import io
import lzma
import pickle
import sqlite3
import tarfile
import zipfile
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from PIL import Image

from ni1000.data.dataset import read_dataset
from ni1000.data.reading import Reading

SENSORS = ["hum", "buzz", "heat"]
HEADER = "hum,buzz,heat,load\n"
LABELLED = Reading(labelled=True)


def stamped(form):
    return lambda rows: "".join(
        form.format(n % 60) + line for n, line in enumerate((HEADER + rows).splitlines(True))
    )


def r_table(rows, delimiter=",", name='"{}"'):
    named = [f"{name.format(n + 1)},{line}" for n, line in enumerate(rows.splitlines(True))]
    return (HEADER + "".join(named)).replace(",", delimiter)


def within(rows, line):
    return rows.replace("\n", "\n" + line, 2)


LAYOUTS = {
    "comments": lambda rows: f'# rig 4, a, b, c, d, 5"\n{HEADER}% 1,2\n' + within(rows, "// x\n"),
    "a sample commented out": lambda rows: HEADER + within(rows, "#1.5,2,3,idle\n"),
    "a header among comments": lambda rows: f"# Pump 7\n# {HEADER}# 50 Hz\n{rows}# end\n",
    "units": lambda rows: HEADER + "[V],dB,°C,\n" + rows,
    "dashes for units": lambda rows: HEADER + "-,-,-,\n" + rows,
    "two rows of units": lambda rows: HEADER + "V,dB,-,-\nAvg,Avg,Smp,\n" + rows,
    "joined with units": lambda rows: HEADER + "V,V,V,\n" + within(rows, HEADER + "V,V,V,\n"),
    "joined with marks": lambda rows: HEADER + within(rows, "\ufeff" + HEADER),
    "remarks": lambda rows: HEADER + within(rows, "--- sensor restarted ---\n"),
    "a long footer": lambda rows: HEADER + rows + "\nBy A, B, C, D, E, F\n(60 rows)\nRows,60\n",
    "totals": lambda rows: HEADER + rows + "Total,240.5,250,\n4.1,4.2,4.0,Mean\n",
    "Arduino": stamped("10:15:{:02}.007 -> "),
    "Tera Term": stamped("[2031-01-02 10:15:{:02}.007] "),
    "ISO stamps": lambda rows: (
        "t," + HEADER + "".join(f"2031-01-02T10:15:00Z\t{row}" for row in rows.splitlines(True))
    ),
    "semicolons at the ends": lambda rows: (HEADER + rows).replace("\n", ";\n"),
    "spaces and decimal commas": lambda rows: (HEADER + rows).replace(",", " ").replace(".", ","),
    "a unit of 1": lambda rows: HEADER + "m/s2,m/s2,1,-\n" + rows,
    "PlatformIO": stamped("10:15:{:02}.007 > "),
    "R": r_table,
    "R with spaces": lambda rows: r_table(rows, " "),
    "R with no quotes": lambda rows: r_table(rows, "\t", "{}"),
    "R with names": lambda rows: r_table(rows, ";", '"pump {}"'),
    "ARFF": lambda rows: (
        "% a, b\n@RELATION r\n@ATTRIBUTE 'hum' REAL\n@attribute buzz numeric\n"
        "@attribute heat real [0, 9]\n@attribute load string\n@DATA\n"
        + rows.replace(",idle", ", 'idle'").replace("light", "light % odd")
    ),
}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_the_samples_are_found(read, pumps, name, ending):
    text = LAYOUTS[name](pumps.to_csv(index=False, header=False)).replace("\n", ending)
    trained = read(text)
    assert trained.columns.names == tuple(SENSORS)
    for data in (trained, read(text, sample_shape=(3,), columns=trained.columns)):
        np.testing.assert_equal(data.pair, (pumps[SENSORS].to_numpy(), pumps.load.to_numpy()))


def test_rows_keep_their_numbers_past_what_is_skipped(read):
    with pytest.raises(ValueError, match="row 6, column 2"):
        read("# a\nx,y,z\nV,V,\n1.5,2.5,p\n# b\n1.5,oops,p\n2.5,3.5,p\n1.5,4.5,p\n")


def test_a_label_or_a_name_may_begin_like_a_comment(read):
    assert read("#,1,2\na,3,4\n%,5,6\nb,7,8\n", label="1").labels.tolist() == [*"#a%b"]
    assert read("% water,y\n1,a\n2,b\n").columns.names == ("% water",)


def test_a_joined_file_with_other_columns_is_refused(read, pumps):
    text = pumps.to_csv(index=False) + pumps[["buzz", "hum", "heat", "load"]].to_csv(index=False)
    with pytest.raises(ValueError, match="row 62, column 1"):
        read(text)


def test_arff_text_and_gaps(read):
    head = (
        "@relation r\n@attribute 'a b' real\n@attribute c {'é, x',y}\n@attribute k {p,q}\n@data\n"
    )
    data = read(head + "?,'é, x',p\n2,?,q\n3,y,q\n")
    assert data.samples.fillna({0: -1}).to_numpy().tolist() == [[-1, "é, x"], [2, ""], [3, "y"]]
    assert data.columns.names == ("a b", "c")
    with pytest.raises(ValueError, match=r"row 7, .* has no label"):
        read(head + "1,y,p\n2,y,?\n")
    with pytest.raises(ValueError, match="sparse ARFF"):
        read(head + "{0 1, 2 p}\n")


def workbook(rows, **cells):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Log")  # after an empty one
    for row in rows:
        sheet.append(row)
    for place, value in cells.items():
        sheet[place] = value
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_a_workbook(read, pumps, caplog):
    start = datetime.datetime(2031, 1, 1)
    rows = [[start + datetime.timedelta(hours=n), *row] for n, row in enumerate(pumps.to_numpy())]
    data = read(workbook([["Pump 7"], [], ["When", *pumps], *rows], C5=None), name="t.xlsx")
    pumps.iloc[1, 1] = np.nan
    np.testing.assert_equal(data.pair, (pumps[SENSORS].to_numpy(), pumps.load.to_numpy()))
    assert "only the sheet 'Log' is read" in caplog.text


def test_a_vast_sheet_is_refused(read):
    with pytest.raises(ValueError, match="the limit is 10,000,000 cells"):
        read(workbook([[1, 2]], XFD1000000=1), name="t.xlsx")


def made(write):
    write(file := io.BytesIO())
    return file.getvalue()


def zipped(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("t.csv", "1,a\n")


def tarred(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("t.csv"))


def database():
    (connection := sqlite3.connect(":memory:")).execute("create table t (x)")
    return connection.serialize()


@pytest.mark.parametrize(
    ("name", "contents", "title"),
    [
        ("t", made(zipped), "ZIP archive"),
        ("t.ods", made(zipped), "OpenDocument"),
        ("t.pt", made(zipped), "PyTorch"),
        ("t", made(tarred), "tar archive"),
        ("t", b"FORM\0\0\0\4AIFF", "AIFF"),
        ("t", database(), "SQLite"),
        ("t", pickle.dumps([1]), "pickle"),
        ("t", bz2.compress(b"1,a\n"), "bzip2"),
        ("t", lzma.compress(b"1,a\n"), "xz"),
        ("t", b'{"x": 1, "y": 2}\n{"x": 3, "y": 4}\n', "JSON"),
        ("t.json", b"[1, 2, 3]", "JSON"),
        ("t", gzip.compress(b"[[1, 2],\n[3, 4]]"), "JSON"),
        ("t.csv", b"<!DOCTYPE html>\n<p>1,2", "HTML"),
        ("t.h5", b"\x89HDF\r\n\x1a\n", "HDF5"),
        ("t.parquet", b"PAR1\x15\x04", "Parquet"),
        ("t.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Excel workbook"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_another_format_is_refused_by_name(read, name, contents, title):
    with pytest.raises(ValueError, match=f"it is an? .*{title}.*, which ni1000 does not read: "):
        read(contents, name=name)


def test_a_text_table_may_have_any_name(read):
    assert read("1,a\n2,b\n", name="t.mat").samples.tolist() == [[1], [2]]


@pytest.fixture
def folder(tmp_path):
    """Saves tables by their paths, and reads the folder."""

    def read(tables, reading=LABELLED, **options):
        for name, table in tables.items():
            (path := tmp_path / name).parent.mkdir(exist_ok=True)
            table.to_csv(path, index=False)
        return read_dataset(tmp_path, replace(reading, **options))

    return read


def by_class(pumps, form="{}.csv"):
    return {form.format(name): rows.drop(columns="load") for name, rows in pumps.groupby("load")}


def in_file_order(pumps):
    ordered = pumps.sort_values("load", kind="stable")
    return ordered[SENSORS].to_numpy(), ordered.load.to_numpy()


@pytest.mark.parametrize(
    "form",
    [
        "{}.csv",
        "{}.csv.gz",
        "{}_1.txt",
        "{}/take 1.csv",
        "{}.3ka9x.csv",
        "{}_20310102.csv",
        "01 {}.csv",
    ],
)
def test_a_file_or_a_folder_for_each_class(folder, pumps, tmp_path, form):
    (tmp_path / "README.txt").write_text("Pumps\n")
    tables = by_class(pumps, form)
    tables[form.format("idle")] = tables[form.format("idle")][SENSORS[::-1]]
    trained = folder(tables)
    model = {"columns": trained.columns, "class_names": ("heavy", "idle", "light")}
    for data in (trained, folder({}, sample_shape=(3,), **model)):
        np.testing.assert_equal(data.pair, in_file_order(pumps))
    assert trained.files[0] == form.format("heavy")
    one = read_dataset(
        tmp_path / form.format("idle"), replace(LABELLED, sample_shape=(3,), **model)
    )
    assert one.labels.tolist() == ["idle"] * 20


def test_numbers_that_do_not_count_files_stay_in_the_names(folder, pumps):
    tables = dict(
        zip(("ball-7.csv", "ball-14.csv", "ok.csv"), by_class(pumps).values(), strict=True)
    )
    assert set(folder(tables).labels) == {"ball-7", "ball-14", "ok"}


@pytest.mark.parametrize("form", ["day{}.csv", "day{}/log.csv"])
@pytest.mark.parametrize("labels", ["last", "first", "numbers"])
def test_a_column_of_labels_wins_over_the_files(folder, pumps, form, labels):
    if labels == "numbers":
        pumps["load"] = pumps.load.str.len() + (pumps.load == "heavy")
    table = pumps[["load", *SENSORS]] if labels == "first" else pumps
    data = folder({form.format(1): table[:30], form.format(2): table[30:]})
    np.testing.assert_equal(data.pair, (pumps[SENSORS].to_numpy(), pumps.load.to_numpy()))


def test_a_switch_or_a_grade_in_each_classs_file_is_a_feature(folder, pumps):
    pumps.insert(0, "grade", [*"AB"] * 30)
    tables = by_class(pumps.assign(door=np.arange(60) // 2 % 2))
    assert set(folder(tables).labels) == {"heavy", "idle", "light"}
    assert set(folder(tables, label="door").labels) == {0, 1}


@pytest.mark.parametrize("names", [("train.csv.gz", "test.csv"), ("training/a.csv", "val/a.csv")])
def test_splits_are_never_mixed(folder, pumps, names):
    with pytest.raises(ValueError, match="are splits of the data"):
        folder(dict.fromkeys(names, pumps))


def test_a_train_may_be_a_class(folder, pumps):
    tables = dict(zip(("bus.csv", "car.csv", "train.csv"), by_class(pumps).values(), strict=True))
    assert set(folder(tables).labels) == {"bus", "car", "train"}


def test_a_fault_names_its_own_file(folder, pumps):
    tables = by_class(pumps)
    with pytest.raises(ValueError, match=r"light\.csv: it lacks the column 'hum'"):
        folder(tables | {"light.csv": tables["light.csv"].rename(columns={"hum": "him"})})
    tables["light.csv"] = tables["light.csv"].astype(object)
    tables["light.csv"].iloc[3, 1] = "oops"
    with pytest.raises(ValueError, match=r"light\.csv: row 5, column 2"):
        folder(tables)


def test_an_array_for_each_class(tmp_path, pumps):
    for name, table in by_class(pumps, "{}.npy").items():
        np.save(tmp_path / name, table.to_numpy())
    np.testing.assert_equal(read_dataset(tmp_path, LABELLED).pair, in_file_order(pumps))


def test_one_array_or_image_for_a_model(tmp_path, rng):
    pixels = rng.integers(256, size=(4, 5, 3), dtype=np.uint8)
    np.save(tmp_path / "a.npy", pixels)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    for name in ("a.npy", "a.png"):
        data = read_dataset(tmp_path / name, Reading(sample_shape=pixels.shape))
        np.testing.assert_array_equal(data.samples, [pixels])


def test_a_value_for_each_file_is_the_labels_only_if_it_numbers_them(folder, pumps):
    tables = by_class(pumps.assign(battery=pumps.load.map({"idle": 93, "light": 94, "heavy": 95})))
    assert set(folder(tables).labels) == {"heavy", "idle", "light"}
    tables = {name: table.assign(battery=table.battery - 93) for name, table in tables.items()}
    assert set(folder(tables).labels) == {0, 1, 2}


@pytest.mark.parametrize("text", ["err,err,err\n1,1,1\n5,5,5\n", "1,1,1\n5,5,5\n2,2,2\nx,x,3\n"])
def test_a_bad_row_is_neither_units_nor_a_footer(read, text):
    with pytest.raises(ValueError, match="not a number"):
        read("a,b,c\n" + text, Reading(sample_shape=(3,), labelled=False))


def test_a_last_class_may_be_named_like_a_statistic(read):
    assert read("x,y\n1,min\n2,mean\n3,max\n").labels.tolist() == ["min", "mean", "max"]
    assert read("x,y\n1,min\n3,max\n2,mean\n").labels.tolist() == ["min", "max", "mean"]


def test_a_terminals_stamps_need_not_have_been_in_the_training_data(read):
    data = read("10:15:00.007 -> 1,2,3\n10:15:00.107 -> 4,5,6\n", Reading(sample_shape=(3,)))
    assert (data.samples.tolist(), data.labels) == ([[1, 2, 3], [4, 5, 6]], None)


def test_numbered_folders_may_each_hold_a_file_for_each_class(folder, pumps):
    tables = by_class(pumps[:30], "day1/{}.csv") | by_class(pumps[30:], "day2/{}.csv")
    assert set(folder(tables).labels) == {"heavy", "idle", "light"}
