import numpy as np
from hypothesis import given, strategies as st

from fastme.data import _fingerprints
from fastme.data.folds import Folds
from fastme.data.relatives import Relatives, Signatures
from fastme.text._scan import Lexicon
from tests.kernels import inputs
from tests.reference import holdout as twin


@given(inputs.seeds, st.lists(st.sampled_from([0, 1, 2, 3, 31, 32, 64, 258, 600]), max_size=6))
def test_fingerprints(simd, rng, lengths):
    rows = [rng.integers(9, size=length).tolist() for length in lengths]
    prints = rng.integers(2**64, size=len(rows), dtype=np.uint64)
    words, corpus = ["#", "7", "a1", *("é" * i + "x" for i in range(6))], inputs.corpus_of(rows, 9)
    texts = [[words[token] for token in row] for row in rows]
    expected = list(map(twin.fingerprints, texts, prints.tolist()))
    hashes = _fingerprints.word_hashes(Lexicon.of(words))
    sketches = np.full((len(rows), twin.BINS), twin.EMPTY, np.uint32)
    for sketched in None, sketches:
        both = np.stack([prints, prints])
        _fingerprints.fingerprints(corpus, hashes, 0, len(rows), *both.view(np.int64), sketched)
        assert list(map(tuple, both.T.tolist())) == expected
    assert sketches.tolist() == list(map(twin.sketch, texts))


@given(inputs.seeds, st.integers(1, 30), st.integers(2, 255))
def test_rare_keys_and_likeness(simd, rng, n_rows, common):
    values = np.array([*rng.integers(2**32 - 1, size=rng.integers(1, 9)), twin.EMPTY], np.uint32)
    sketches = rng.choice(values, (n_rows, twin.BINS))
    rows = np.flatnonzero(rng.random(n_rows) < 0.8).astype(np.int32)
    masks, found, keys = _fingerprints.rare_keys(sketches, rows, common)
    expected = twin.rare_keys(sketches.tolist(), rows.tolist(), common)
    assert (
        masks.view(np.uint32).tolist(),
        found.tolist(),
        keys.view(np.uint64).tolist(),
    ) == expected
    left, right = rng.integers(n_rows, size=(2, 20), dtype=np.int32)
    pairs = (a.tolist() for a in (sketches[left], sketches[right], masks[left], masks[right]))
    assert _fingerprints.alike(sketches, masks, left, right).tolist() == list(
        map(twin.alike, *pairs)
    )


@given(inputs.seeds, st.integers(1, 30), st.integers(1, 30))
def test_joined(rng, n_rows, most):
    firsts = _fingerprints.first_rows(rng.integers(n_rows, size=n_rows))
    left, right = rng.integers(n_rows, size=(2, n_rows), dtype=np.int32)
    expected = twin.joined(firsts.tolist(), zip(left, right, strict=True), most)
    assert _fingerprints.joined(firsts, left, right, most).tolist() == expected


@given(st.lists(st.integers(-4, 4) | st.integers(-(2**63), 2**63 - 1)))
def test_first_rows(prints):
    assert _fingerprints.first_rows(np.array(prints, np.int64)).tolist() == twin.first_rows(prints)


@given(inputs.seeds, st.integers(1, 80))
def test_folds_keep_copies_together_and_every_class_in_training(rng, n_rows):
    texts, labels = rng.integers(40, size=n_rows), rng.integers(5, size=n_rows, dtype=np.int32)
    folds = Folds(
        Relatives.of(Signatures.of([inputs.corpus_of(texts[:, None], 40)], inputs.INLINE)),
        labels,
        5,
    )
    assert sorted(texts[folds.original]) == sorted(set(texts))
    for fold in range(2):
        held = folds.cut(2) == fold
        assert not set(texts[held]) & set(texts[~held])
        assert set(labels[~held]) == set(labels)
