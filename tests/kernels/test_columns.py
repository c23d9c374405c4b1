import numpy as np
from hypothesis import given, strategies as st

from fastme.features._columns import inspect, renumber
from tests.kernels import inputs
from tests.reference import columns as twin


@given(inputs.seeds, st.integers(0, 8), st.integers(0, 8))
def test_renumber(rng, n_rows, middle):
    _, rows = inputs.random_matrix(rng, n_rows, 20)
    new_ids = (rng.permutation(20) - rng.integers(21)).astype(np.int32)
    expected = twin.renumber(inputs.entries_of(rows), new_ids)
    renumber(rows, min(middle, n_rows), n_rows, new_ids)
    renumber(rows, 0, min(middle, n_rows), new_ids)
    assert inputs.entries_of(rows) == expected


good = st.tuples(st.integers(0, 9), st.sampled_from([0, 1, -100, 100]))
bad = st.sampled_from([(-1, 1), (10, 1), (-(2**31), 1), (0, np.nan), (0, -np.inf), (0, 101)])


@given(st.lists(st.lists(good, max_size=4)) | st.lists(st.lists(good | bad, max_size=3)))
def test_inspect(rows):
    assert inspect(inputs.rows_of(rows, 10), 0, len(rows), 100) == twin.inspect(rows, 10, 100)
