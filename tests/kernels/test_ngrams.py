import numpy as np
from hypothesis import given, strategies as st

from fastme.execution.threads import Workers
from fastme.features import ngrams
from fastme.features._terms import NgramTable
from tests.kernels import inputs
from tests.reference import ngrams as twin


@given(
    inputs.seeds,
    st.sampled_from([2, 4, 30]),
    st.integers(2, 5),
    st.integers(1, 3),
    st.booleans(),
    st.booleans(),
    st.sampled_from([1, 3]),
)
def test_find_ngrams(simd, monkeypatch, rng, n_words, order, min_df, edges, restrict, threads):
    monkeypatch.setattr(ngrams, "LEAST_TASK", 8)
    lengths = rng.choice([0, 1, 2, 3, 9, 150], rng.integers(12))
    rows = [rng.integers(edges, n_words, length).tolist() for length in lengths]
    allowed = (rng.random(n_words) < 0.7).astype(np.uint8) if restrict else None
    options = {"min_df": min_df, "edges": edges, "allowed": allowed}
    with Workers(threads) as workers:
        found = ngrams.find_ngrams(inputs.corpus_of(rows, n_words), order, workers, **options)
    assert found.tolist() == twin.find_ngrams(rows, n_words, order, **options)


@given(
    inputs.seeds, st.sampled_from([0, 1, 5, 63, 64, 65, 1000]), st.sampled_from([0, 2**31 - 2000])
)
def test_look_up(simd, rng, count, first_id):
    pairs = np.unique(rng.integers(50, size=(count, 2), dtype=np.int32), axis=0)
    prefixes, words = rng.integers(-1, 50, (2, count + 1), np.int32)
    queries = zip(prefixes.tolist(), words.tolist(), strict=True)
    expected = twin.look_up(map(tuple, pairs.tolist()), first_id, queries)
    assert NgramTable(pairs, first_id).find(prefixes, words).tolist() == expected
