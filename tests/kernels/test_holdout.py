import numpy as np
from hypothesis import given, strategies as st

from fastme.data import _fingerprints
from fastme.data.folds import Folds, fingerprints
from fastme.text._scan import Lexicon
from tests.kernels import inputs
from tests.reference import holdout as twin


@given(inputs.seeds, st.lists(st.sampled_from([0, 1, 31, 32, 64, 200]), max_size=6))
def test_fingerprints(rng, lengths):
    rows = [rng.integers(9, size=length).tolist() for length in lengths]
    prints = rng.integers(2**64, size=len(rows), dtype=np.uint64)
    words, corpus = ["é" * i + "x" for i in range(9)], inputs.corpus_of(rows, 9)
    texts = [[words[token] for token in row] for row in rows]
    expected = list(map(twin.fingerprint, texts, prints.tolist()))
    hashes = _fingerprints.word_hashes(Lexicon.of(words))
    _fingerprints.fingerprints(corpus, hashes, 0, len(rows), prints.view(np.int64))
    assert prints.tolist() == expected


@given(st.lists(st.integers(-4, 4) | st.integers(-(2**63), 2**63 - 1)))
def test_first_rows(prints):
    assert _fingerprints.first_rows(np.array(prints, np.int64)).tolist() == twin.first_rows(prints)


@given(inputs.seeds, st.integers(1, 80))
def test_folds_keep_copies_together_and_every_class_in_training(rng, n_rows):
    texts, labels = rng.integers(40, size=n_rows), rng.integers(5, size=n_rows, dtype=np.int32)
    folds = Folds(fingerprints([inputs.corpus_of(texts[:, None], 40)], inputs.INLINE), labels, 5, 0)
    assert sorted(texts[folds.original]) == sorted(set(texts))
    for low in (0, 0.5):
        held = folds.held(low, low + 0.5)
        assert not set(texts[held]) & set(texts[~held])
        assert set(labels[~held]) == set(labels)
