"""An argument of the wrong type either works or raises ``InputError``."""

import contextlib
import inspect
import sys
import types
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ni1000.golden.train import heads, train
from ni1000.golden.train.heads import prototypes
from ni1000.golden.train.layers import trials
from ni1000.spec.errors import InputError

X, Y = np.arange(16.0).reshape(8, 2), np.arange(8) // 4
ODD_VALUES = [
    *(None, True, "", "ab", "4", b"\xff", 5, 4.0, np.nan, 2**70, 1j, Path("rce"), object(), int),
    *((), (4,), (4, 4), (4, 4, 4), [[1], [1, 2]], {"a": 1, "b": 2}, {1, 2}, range(2)),
    *(np.array(4), np.array([4]), np.array([4, 4]), np.array("rce"), np.float32(4)),
    *(pd.NA, pd.NaT, pd.Series([4]), pd.Series(Y), pd.Series([pd.NA] * 8, dtype="Int64")),
    *(pd.DataFrame(), pd.DataFrame(X), pd.DataFrame(X).astype(str), pd.Categorical(Y)),
    *(pd.DataFrame(X, columns=["a", "a"]), pd.DataFrame(X).astype("Float64").mask(X > 14)),
    *([b"\xff"] * 8, [[1]] * 7 + [[1, 2]], [10**400] * 8, [None] * 8, X[:0]),
]
ARGUMENTS = [name for name in inspect.signature(train).parameters if name != "others"]


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr(trials, "STEPS", (1, 1))
    monkeypatch.setattr(trials, "TRIAL_STEPS", (1, 1))
    monkeypatch.setattr(trials, "PENALTIES", trials.PENALTIES[:1])


@pytest.mark.parametrize("kind", ["cityblock", "knn"])
@pytest.mark.parametrize("name", ARGUMENTS)
def test_no_argument_raises_a_librarys_error(brief, kind, name):
    for value in ODD_VALUES:
        with contextlib.suppress(InputError, *[OSError] * (name == "teacher")):
            train(**{"samples": X, "labels": Y, "kind": kind, name: value})


def test_no_half_of_the_validation_pair_raises_a_librarys_error():
    for value in ODD_VALUES:
        for pair in ((value, Y), (X, value)):
            with contextlib.suppress(InputError):
                train(pd.DataFrame(X, columns=["a", "b"]), Y, kind="knn", validation=pair)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("features", (4, 4)),
        ("features", None),
        ("validation", 5),
        ("validation", {"x": 1, "y": 2}),
        ("kind", Path("rce")),
        ("hidden", (4, 4)),
        ("hidden", True),
        ("ensemble", 2.0),
        ("inputs", "64"),
        ("bits", None),
        ("bits", [5]),
        ("seed", pd.NA),
        ("augment", 1),
        ("progress", pd.NA),
    ],
)
def test_the_message_shows_the_value(name, value):
    with pytest.raises(InputError) as raised:
        train(X, Y, **{name: value})
    assert str(raised.value).startswith(f"{name} is {value!r}, but must be ")


def test_a_large_value_is_shown_on_one_short_line():
    with pytest.raises(InputError, match=r"\Avalidation is .{10,90}, but must be a pair"):
        train(X, Y, validation=pd.DataFrame(np.eye(50)))


@pytest.mark.parametrize("value", [3, None])
def test_a_misspelt_option_is_named(value):
    with pytest.raises(InputError, match="no option named neighbors"):
        train(X, Y, kind="knn", neighbors=value)


def test_narrow_numpy_integers_do_not_overflow(brief):
    assert train(X, Y, hidden=np.int8(100), ensemble=np.int8(2), bits=np.uint8(8)).neurons == 200


def test_a_trainer_declares_its_own_options(monkeypatch):
    trainer = types.SimpleNamespace(
        limits=lambda kind, width, bits: {"spare": (1, width)},
        shape=prototypes.shape,
        fit=lambda examples, shape, options, step: (
            seen.append(options.own) or prototypes.fit(examples, shape, options, step)
        ),
    )
    seen = []
    monkeypatch.setitem(sys.modules, f"{heads.__name__}.prototypes", trainer)
    train(X, Y, kind="rce", spare=2)
    assert seen == [{"spare": 2}]
    with pytest.raises(InputError, match="spare is 3, but must be from 1 to 2"):
        train(X, Y, kind="rce", spare=3)
    with pytest.raises(InputError, match="spare is for the kind rce or prce or knn, not cityblock"):
        train(X, Y, spare=1)
