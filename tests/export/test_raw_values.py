"""The datasheet's formulas, worked out as its reader would."""

import html
import math
import re

import numpy as np
import pandas as pd

from ni1000.export.datasheet import datasheet
from ni1000.export.form import Form
from ni1000.golden.train import train
from ni1000.spec import PRESETS


def signed_log(u):
    octave = math.floor(math.log2(1 + abs(u)))
    return math.copysign(octave + (1 + abs(u)) / 2**octave - 1, u)


def test_the_formulas_give_the_models_raw_values(rng):
    rows = 300
    table = pd.DataFrame(
        {
            "volts": rng.normal(3.3, 0.01, rows),
            "counts": rng.integers(0, 4096, rows),
            "wild": np.exp(rng.normal(0, 6, rows)),
            "mode": rng.choice(["idle", "run", "run", "stop"], rows),
        }
    )
    labels = table["volts"] > 3.3
    table = table.mask(rng.random(table.shape) < 0.02)
    model = train(table, labels, hidden=4)
    sheet = datasheet(PRESETS["deep"], model, Form("own"))
    row = r"^\| \d+ \| (\w+)(?: = (\S+))? \| `(.*)` \| (-?\d+) \|$"
    listed = re.findall(row, html.unescape(sheet), re.M)
    assert len(listed) == 7 and "signed_log((value" in sheet and "linear between powers" in sheet

    def raw(cell, category, formula, missing):
        if pd.isna(cell):
            return int(missing)
        value = cell == category if category else cell
        found = eval(formula, {"value": value, "signed_log": signed_log})
        return max(-32768, min(round(found), 32767))

    found = [[raw(row[name], *rule) for name, *rule in listed] for _, row in table.iterrows()]
    np.testing.assert_array_equal(found, model._raw_runs(table)[0][0])
