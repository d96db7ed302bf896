from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ni1000.data.dataset import read_dataset
from ni1000.data.reading import Reading


@pytest.fixture
def read(tmp_path):
    """Reads text, bytes or a data frame as a file of that name."""

    def read(contents, reading=Reading(labelled=True), name="t.csv", **options):  # noqa: B008
        if isinstance(contents, pd.DataFrame):
            contents = contents.to_csv(index=False)
        path = tmp_path / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_dataset(path, replace(reading, **options))

    return read


@pytest.fixture
def pumps(rng):
    """Sixty rows of three sensors that depend on the class, `load`."""
    kind = rng.permutation(np.arange(60) % 3)
    values = (rng.normal(size=(60, 3)) + 4 * kind[:, None]).round(2)
    load = np.array(["idle", "light", "heavy"])[kind]
    return pd.DataFrame(values, columns=["hum", "buzz", "heat"]).assign(load=load)
