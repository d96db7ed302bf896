from dataclasses import replace

import numpy as np

from ni1000.golden import blank_model
from ni1000.golden.train.deep.batches import Batches
from ni1000.golden.train.guidance import Advice, Variants
from ni1000.golden.train.intake import check_examples
from ni1000.golden.train.teacher.variants import MOST_ROWS, make_variants


def test_new_rows_lie_near_their_parents_and_keep_whole_numbers(rng):
    values = np.column_stack([rng.normal(size=200), rng.integers(0, 5, 200), rng.random(200) * 1e6])
    made, parents = make_variants(values, rng)
    own, other = values[parents.T]
    assert len(made) == 20_000 and np.all(parents[:, 0] != parents[:, 1])
    assert np.all(np.abs(made - (own + other) / 2) <= 0.8 * np.abs(own - other) + [1e-9, 0.5, 1e-3])
    assert set(made[:, 1]) == set(range(5)) and len(set(made[:, 0])) > 19_000
    assert np.all(np.median(np.abs(own - other), axis=0) < values.std(axis=0) / 2)


def test_a_large_table_gets_none(rng):
    assert not len(make_variants(np.zeros((MOST_ROWS // 2 + 1, 2)), rng)[0])


def test_no_row_that_is_made_from_a_held_one_is_learned():
    def advice(count):
        return Advice(np.ones((count, 1)), np.zeros(count, int), np.zeros(count, bool))

    examples = check_examples(np.arange(4)[:, None], [0] * 4, "raw")
    batches = Batches.of(examples, blank_model(1, ["a"]).front_end, 5)
    batches = replace(batches, plain=replace(batches.plain, advice=advice(4)))
    parents = np.array([[0, 1], [1, 3], [3, 2], [2, 0]])
    variants = Variants(np.arange(10.0, 14)[:, None], advice(4), parents)
    more, rows = batches.with_variants(variants, np.array([True, True, True, False]))
    assert more.plain.x[rows, 0].tolist() == [0, 1, 2, 10, 13]
