import numpy as np
from hypothesis import given, strategies as st

from fastme.execution.packed import Packed, PackedShard
from tests.kernels import inputs
from tests.reference import packed as twin

counts = st.sampled_from([0, 1, 2, 255, 2047, 2048, 2**24, 0.5, -1])


@given(
    inputs.seeds,
    st.lists(st.lists(counts, max_size=4), min_size=1, max_size=6),
    st.sampled_from([1, 2, 2**21, 2**21 + 1, 2**31 - 2]),
)
def test_rows_come_back_as_they_were(rng, values, n_columns):
    rows = [[(int(rng.choice([0, n_columns - 1])), value) for value in row] for row in values]
    packed = Packed.of(inputs.rows_of(rows, n_columns), np.arange(len(rows))[:, None])
    entries = twin.pack(rows, packed.bits)
    assert packed.values is not None if entries is None else packed.entries.tolist() == entries
    cut, only = rng.integers(len(rows) + 1), np.flatnonzero(rng.random(len(rows)) < 0.7)
    parts = [packed.run(0, cut), packed.run(cut, len(rows))]
    found, unknown = PackedShard(parts, n_columns).unpack(only.astype(np.int32))
    assert unknown.ravel().tolist() == list(range(len(rows)))
    for i, own in enumerate(map(slice, found.starts, found.ends)):
        assert list(zip(found.columns[own], found.values[own], strict=True)) == rows[i] * (
            i in only
        )


@given(inputs.seeds, st.integers(1, 200))
def test_turns_cover_the_order_with_prepared_rows(rng, most):
    rows = [[(column, row + 1) for column in range(rng.integers(5))] for row in range(12)]
    packed = Packed.of(inputs.rows_of(rows, 5), np.arange(12)[:, None])

    def prepare(shard):
        shard.rows.values += 100 * np.repeat(shard.unknown[:, 0], shard.rows.sizes)

    order, met = rng.permutation(12).astype(np.int32)[:9], []
    for matrix, turn in PackedShard([packed], 5, prepare).in_turns(order, most):
        met += [matrix.values[matrix.starts[row] : matrix.ends[row]].tolist() for row in turn]
    assert met == [[101 * row + 1] * len(rows[row]) for row in order]


def test_offsets_past_32_bits():
    packed = Packed.of(inputs.rows_of([[(1, 2)], [(3, 4), (0, 1)]], 5), np.zeros((2, 1), "i4"))
    packed.offsets = packed.offsets + 2**33
    found, _ = PackedShard([packed.run(1, 2)], 5).unpack()
    assert (found.columns.tolist(), found.values.tolist()) == ([3, 0], [4, 1])
