import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose

from fastme.arrays import Rows, stride_of
from fastme.features import _class_counts, class_counts
from fastme.features._class_counts import close_up
from fastme.features.class_counts import count_by_class
from tests.kernels import inputs
from tests.kernels.inputs import INLINE
from tests.reference import class_counts as twin

widths = st.sampled_from([1, 15, 16, 17, 300])


def dense_of(counts):
    dense = np.zeros((len(counts.starts), counts.n_columns))
    for row, start, end in zip(dense, counts.starts, counts.ends, strict=True):
        assert (np.diff(counts.columns[start:end]) > 0).all()
        row[counts.columns[start:end]] = counts.counts[start:end]
    return dense


@given(st.lists(st.integers(0, 5)))
def test_group(keys):
    order, offsets = _class_counts.group(np.array(keys, np.int32), 6)
    assert (order.tolist(), offsets.tolist()) == twin.group(keys, 6)


@given(inputs.seeds, widths, st.integers(1, 6), st.booleans(), st.booleans())
def test_tally(simd, monkeypatch, rng, width, n_classes, tokens, hold):
    monkeypatch.setattr(class_counts, "TASK_ENTRIES", 100)
    dense, rows = inputs.random_matrix(rng, 24, width)
    labels, weights = rng.integers(n_classes, size=24), rng.choice([0, 0.1, 1, 1e9], 24)
    held = rng.random(24) < 0.3 * hold
    options = {"weights": weights, "tokens": tokens, "held": held if hold else None}
    kept, every = count_by_class(rows, labels, n_classes, INLINE, **options)
    assert_allclose(dense_of(kept), twin.tally(dense, labels, n_classes, weights * ~held, tokens))
    assert_allclose(dense_of(every), twin.tally(dense, labels, n_classes, weights, tokens))
    assert_allclose(every.term_totals(INLINE), dense_of(every).sum(axis=0))


@given(inputs.seeds, st.sampled_from([1, 17]), st.integers(1, 5), st.sampled_from([1, 1e9]))
def test_best_chi2(simd, monkeypatch, rng, width, n_classes, weight):
    monkeypatch.setattr(class_counts, "TASK_TERMS", 7)
    _, rows = inputs.random_matrix(rng, 12, width)
    labels, weights = rng.integers(n_classes, size=12), np.full(12, float(weight))
    held = np.arange(12) % 4 == 0
    counts, _ = count_by_class(rows, labels, n_classes, INLINE, weights=weights, held=held)
    sizes = np.bincount(labels, weights * ~held, n_classes)
    best = counts.best_chi2(counts.term_totals(INLINE), sizes, INLINE, sizes.sum())
    assert_allclose(best, twin.best_chi2(dense_of(counts), sizes), rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_a_term_in_every_row_scores_zero_whatever_the_weights(simd, seed):
    rng, offsets = np.random.default_rng(seed), np.arange(501)
    rows = Rows(offsets[:-1], offsets[1:], np.zeros(500, np.int32), np.ones(500, np.float32), 1)
    labels, weights = rng.integers(20, size=500), rng.random(500) * 1e7
    counts, _ = count_by_class(rows, labels, 20, INLINE, weights=weights)
    sizes = np.bincount(labels, weights)
    assert counts.best_chi2(counts.term_totals(INLINE), sizes, INLINE, sizes.sum()) < 1e-3


@given(inputs.seeds, widths, st.sampled_from([2, 3, 9]))
def test_add_log_ratios(simd, rng, width, n_classes):
    _, rows = inputs.random_matrix(rng, 12, width)
    counts, _ = count_by_class(rows, rng.integers(n_classes, size=12), n_classes, INLINE)
    scales, totals = 10 ** rng.uniform(-3, 6, n_classes), counts.term_totals(INLINE)
    weights = rng.normal(size=(width, stride_of(n_classes))).astype(np.float32)
    expected = weights.astype(float)
    expected[:, :n_classes] += 0.5 * twin.log_ratios(dense_of(counts), scales)
    for first, last in ((0, width // 5), (width // 5, width)):
        _class_counts.add_log_ratios(counts, first, last, totals, scales, 0.5, weights)
    assert_allclose(weights, expected, atol=1e-5)


@given(inputs.seeds, st.booleans())
def test_close_up(rng, two):
    first, second = rng.integers(2, size=(2, 3, 7)).astype(float)
    total = first + second * two
    expected = first[total != 0].tolist(), total[total != 0].tolist()
    offsets, columns = np.zeros(4, np.int64), np.empty(22, np.int32)
    close_up(first, second if two else None, offsets, columns)
    assert np.diff(offsets).tolist() == np.count_nonzero(total, axis=1).tolist()
    assert columns[: offsets[-1]].tolist() == np.nonzero(total)[1].tolist()
    for table, values in zip((first, second)[: 1 + two], expected, strict=False):
        assert table.ravel()[: offsets[-1]].tolist() == values
