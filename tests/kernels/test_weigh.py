import numpy as np
import pytest
from hypothesis import given, strategies as st

from fastme.arrays import offsets_of
from fastme.features.weighting import Weighting
from tests.kernels import inputs
from tests.reference import weigh as twin


@given(
    inputs.seeds,
    st.lists(st.sampled_from([0, 1, 8, 40]), min_size=1, max_size=3),
    st.booleans(),
    st.sampled_from([0, 2.5]),
)
def test_weigh_rows(simd, rng, widths, sublinear, unknown_scale):
    firsts = offsets_of(widths)
    scales = rng.choice([0, 0.5, 1, 30], firsts[-1]).astype(np.float32)
    weighting = Weighting(scales, firsts, sublinear, unknown_scale)

    def random_field(first, width):
        columns = first + rng.permutation(width)[: rng.integers(width + 1)]
        return dict(zip(columns, rng.choice([1, 1, 2, 7, 100_000], width), strict=False))

    counts = [list(map(random_field, firsts, widths)) for _ in range(4)]
    unknown = rng.integers(3, size=(4, len(widths)), dtype=np.int32)
    rows = inputs.rows_of([[e for f in row for e in f.items()] for row in counts], firsts[-1])
    weighting.apply(rows, unknown, inputs.INLINE)
    for entries, fields, n_unknown in zip(inputs.entries_of(rows), counts, unknown, strict=True):
        expected = {}
        for field, n in zip(fields, n_unknown, strict=True):
            expected |= twin.weigh(weighting, field, n)
        assert dict(entries) == pytest.approx(expected, rel=1e-5)
