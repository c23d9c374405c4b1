import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastme.solvers._dual import score_rows
from tests.kernels import inputs
from tests.reference import linear as twin


@pytest.mark.parametrize("stride", [1, *range(8, 112, 8), 200])  # every size of tile
def test_score_rows(simd, stride):
    rng = np.random.default_rng(stride)
    _, rows = inputs.random_matrix(rng, 30, 40)
    weights = rng.normal(size=(41, stride)).astype(np.float32)
    order, entries = rng.integers(30, size=50, dtype=np.int32), inputs.entries_of(rows)
    expected = [twin.scores(weights, weights[-1], dict(entries[row])) for row in order]
    assert_allclose(score_rows(weights, weights[-1], rows, order), expected, atol=1e-4)
