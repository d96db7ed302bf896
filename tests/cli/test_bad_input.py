"""Bad input gets one line that names the cause, and exit status 2."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ni1000.golden import blank_model, save_model


@pytest.fixture
def files(model):
    whole, data = Path("m.npz").read_bytes(), dict(np.load("d.npz"))
    Path("cut.npz").write_bytes(whole[: len(whole) // 2])
    Path("empty.npz").touch()
    Path("table.csv").write_text("a,b\n1,2\n")
    Path("long-s.csv").write_text("a;b\n1,5;x\nfal\u017fe;y\n2;x\n", "utf-8")
    Path("vast-idx").write_bytes(bytes([0, 0, 8, 4, 0, 0, 0, 0]) + b"\xff" * 12)
    Path("book.xlsx").write_bytes(b"PK\x03\x04")
    Path("narrow.toml").write_text("inputs = 5\n")
    Path("deep.toml").write_text("lanes = " + "[" * 5000)
    Path("vast.toml").write_text("lanes = 0x" + "f" * 5000)
    np.savez("newer.npz", **dict(np.load("m.npz")) | {"version": 99})
    np.savez("wide.npz", x=np.zeros((8, 7)), y=data["y"])
    np.savez("unnamed.npz", data["x"], data["y"])
    np.savez("unlabelled.npz", x=data["x"])
    np.savez("short.npz", x=data["x"], y=data["y"][1:])
    np.savez("none.npz", x=data["x"][:0], y=data["y"][:0])
    np.savez("objects.npz", x=data["x"], y=data["y"].astype(object))
    np.savez("holes.npz", x=np.where(np.eye(8, 6, -3), np.nan, 0), y=data["y"])
    np.savez("twice.npz", **data, X=data["x"])
    np.savez("crowd.npz", x=np.zeros((70, 6)), y=np.arange(70))
    np.savez("latin.npz", x=data["x"], y=[b"\xe9"] * 8)
    np.savez("no-text.npz", x=data["x"], y=np.full(8, 0x110000, np.uint32).view("U1"))
    save_model(blank_model(6, model.class_names), "rce.npz")
    Image.new("L", (2, 2)).save("grey.png")
    np.save("plain.npy", data["x"])
    return {path: path.read_bytes() for path in Path().iterdir()}


FOR_EVERY_READER = [
    ("absent.npz d.npz", "absent.npz: No such file"),
    ("cut.npz d.npz", "cut.npz is damaged"),
    ("empty.npz d.npz", "empty.npz is damaged"),
    ("newer.npz d.npz", "format version 99, newer"),
    (". d.npz", ".: Is a directory"),
    ("d.npz m.npz", "d.npz is not an ni1000 model"),
    ("m.npz m.npz", "m.npz: this is a model file"),
    ("m.npz wide.npz", "wide.npz: each sample has 7 values, but the model takes 6"),
    ("m.npz 'two\nlines'", "two\\nlines: No such file"),
]
CASES = [
    *(
        (f"{command} {files}", message)
        for command in ("eval", "predict", "cosim")
        for files, message in FOR_EVERY_READER
    ),
    ("eval m.npz table.csv", "it has 2 columns, but the model takes 6"),
    ("eval m.npz plain.npy", "a NumPy .npy file, with no labels"),
    ("eval m.npz book.xlsx", "book.xlsx: it is a damaged .xlsx workbook"),
    ("predict m.npz grey.png", "not trained on grey images"),
    ("train d.npz -o new --label y", "has no columns for --label"),
    ("train d.npz -o new --inputs 5", "inputs is 5, but must be from 6 to 128"),
    ("train d.npz -o new --validation wide.npz", "validation data: each sample has 7 values"),
    ("train d.npz -o new --validation crowd.npz", "no training sample is of its class '0'"),
    ("train d.npz -o wide.npz --validation wide.npz", "already one of this command's files"),
    ("cosim m.npz d.npz --report d.npz", "already one of this command's files"),
    ("eval m.npz unnamed.npz", "no array 'x' of samples, only 'arr_0', 'arr_1'"),
    ("eval m.npz unlabelled.npz", "no array 'y' of labels"),
    ("eval m.npz short.npz", "one for each of 8 samples"),
    ("eval m.npz none.npz", "no samples"),
    ("eval m.npz objects.npz", "astype(str)"),
    ("eval m.npz latin.npz", "latin.npz: the label b'\\xe9' is not in UTF-8"),
    ("eval m.npz no-text.npz", "text that is not Unicode"),
    ("eval m.npz 'a\0b'", "a character that no argument or path may have"),
    ("predict m.npz d.npz -o \ud800", "a character that no argument or path may have"),
    ("train long-s.csv -o new", "row 3, column 1 ('a') holds 'fal\u017fe', not a number"),
    ("predict m.npz vast-idx", "too large"),
    ("eval m.npz twice.npz", "both 'x' and 'X'"),
    ("threshold m.npz -o new", "one of the arguments --set --data is required"),
    ("threshold m.npz --set -1 -o m.npz", "threshold is -1"),
    ("threshold m.npz --set 99999999999999999999999 -o m.npz", "threshold is 9999"),
    ("threshold m.npz --set 5 --reject 0.1 -o new", "needs --data"),
    ("threshold m.npz --data d.npz --reject 5% -o new", "'5%' is not a fraction"),
    ("threshold m.npz --data d.npz --reject nan -o new", "'nan' is not a fraction"),
    ("threshold m.npz --data d.npz -o d.npz", "already one of this command's files"),
    ("threshold m.npz --data unlabelled.npz -o new", "no array 'y' of labels"),
    ("threshold rce.npz --set 5 -o new", "only an MLP has a reject threshold"),
    ("paper --data absent -o new", "absent: No such file"),
    ("paper --data d.npz -o new", "d.npz: Not a directory"),
    ("paper --data . -o new", "`ni1000 paper-data` makes them"),
    ("paper --data . -o d.npz", "d.npz: Not a directory"),
    ("paper --data . -o new --jobs 0", "at least 1"),
    ("paper --data . -o new --jobs 2 --cluster tcp://127.0.0.1:1", "not allowed with"),
    ("predict m.npz holes.npz", "index [3, 0] of the samples is nan"),
    ("train d.npz -o d.npz", "already one of this command's files"),
    ("train d.npz -o folder/", "not the name of a file"),
    ("train d.npz -o .", "Is a directory"),
    ("train d.npz -o d.npz/new", "Not a directory"),
    ("train d.npz -o new --bits 9", "bits is 9, but must be from 3 to 8"),
    ("train d.npz -o new --hidden ten", "invalid int value"),
    ("train d.npz -o new --features 4x4", "need grey images"),
    ("train d.npz -o new --kind svm", "invalid choice: 'svm'"),
    ("train d.npz -o new --kind rce --hidden 4", "hidden is for the kind cityblock, not rce"),
    ("train d.npz -o new --kind knn --neurons 0", "neurons is 0"),
    ("cosim m.npz d.npz --learn d.npz", "m.npz: the model is an MLP"),
    ("cosim rce.npz d.npz --learn unlabelled.npz", "no array 'y' of labels"),
    ("cosim rce.npz d.npz --learn wide.npz", "wide.npz: each sample has 7 values"),
    ("cosim rce.npz d.npz --learn crowd.npz", "classes, but the core has 64; preset 'fit'"),
    ("cosim rce.npz d.npz --learn d.npz -o rce.npz", "already one of this command's files"),
    ("cosim rce.npz d.npz -o new", "it needs --learn"),
    ("cosim rce.npz d.npz --preset tiny", "needs the mode rce, but the core has only cityblock"),
    ("train d.npz", "required: -o"),
    ("predict m.npz d.npz -o m.npz", "already one of this command's files"),
    ("verilog -o new --preset huge", "neither tiny, small, deep, full, fast nor fit"),
    ("verilog -o new --preset deep.toml", "deep.toml has lists or tables that are nested too"),
    ("verilog -o new --preset vast.toml", "vast.toml: lanes is too long to show"),
    ("verilog -o new --preset fit", "--model"),
    ("verilog -o new --model cut.npz", "damaged"),
    ("verilog -o d.npz", "Not a directory"),
    ("cosim m.npz d.npz --preset narrow.toml", "6 inputs, but the core has 5; preset 'tiny'"),
    ("cosim m.npz d.npz --stall 50", "stall is 50.0, but must be a fraction"),
    ("cosim m.npz d.npz --stall nan", "stall is nan"),
    ("cosim m.npz d.npz --limit 0", "at least 1"),
    ("cosim m.npz d.npz --trace d.npz", "already one of this command's files"),
    ("cosim m.npz d.npz --verilog absent.v", "absent.v: No such file"),
    ("cosim m.npz d.npz --verilog x.v --preset small", "not allowed with"),
    ("", "required: COMMAND"),
]


@pytest.mark.parametrize(("command", "message"), CASES, ids=[repr(case[0]) for case in CASES])
def test_one_line_and_status_2(ni1000, files, command, message):
    status, out, err = ni1000(*shlex.split(command))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("ni1000: error: ")
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == files
