import pytest
from hypothesis import given, strategies as st

from fastme.execution.threads import Workers
from fastme.text import corpus as corpus_module
from fastme.text._scan import Lexicon
from fastme.text.corpus import joined
from fastme.text.tokenizer import Tokenizer
from tests.kernels import inputs
from tests.reference import scan as twin

words = st.sampled_from(inputs.WORDS) | st.text(max_size=5).map(inputs.assigned)
rules = st.fixed_dictionaries(
    {
        "punctuation": st.booleans(),
        "numbers": st.sampled_from(["keep", "drop", "mask"]),
        "rewrites": st.dictionaries(
            st.sampled_from(inputs.WORDS), st.sampled_from(["", "a", "B 2", "y" * 900])
        ),
    }
)


@pytest.mark.parametrize("unit", ["x", ".", " ", "a.", "a ", "é"])
def test_tokens_across_block_edges(simd, unit):
    tokenizer = Tokenizer()
    for length in range(135):
        for text in (unit * length, unit * length + "!b"):
            assert tokenizer.tokens(text) == twin.split(text)


@given(inputs.sentences, inputs.texts, rules)
def test_rules(simd, sentence, text, rules):
    text = f"{sentence} {text}"
    assert Tokenizer(**rules).tokens(text) == twin.apply_rules(twin.split(text), **rules)


@given(st.lists(words), rules)
def test_given_tokens_are_not_folded(simd, tokens, rules):
    assert Tokenizer("pretokenized", **rules).tokens(tokens) == twin.apply_rules(tokens, **rules)


@given(st.lists(words, unique=True), st.integers(1, 5), st.integers(0, 11))
def test_cut(simd, words, shortest, extra):
    grams = Lexicon()
    offsets, ids = Lexicon.of(words).cut(grams, shortest, shortest + extra, True)
    names = grams.words()
    for word, start, end in zip(words, offsets, offsets[1:], strict=False):
        assert [names[i] for i in ids[start:end]] == twin.cut(word, shortest, shortest + extra)


@given(st.lists(inputs.sentences | inputs.texts, max_size=8), st.booleans())
def test_shards_merge_into_one_sorted_word_list(simd, monkeypatch, texts, edges):
    monkeypatch.setattr(corpus_module, "SHARD_BYTES", 40)
    with Workers(3) as workers:
        corpus = inputs.scanned(texts, edges, workers)
    rows, words = list(map(twin.split, texts)), corpus.words.words()
    assert words == [""] * edges + sorted({token for row in rows for token in row})
    bounds = zip(corpus.offsets, corpus.offsets[1:], strict=False)
    assert [[words[i] for i in corpus.ids[start:end]] for start, end in bounds] == rows


@given(st.lists(inputs.texts, min_size=1, max_size=5), inputs.seeds)
def test_taken_and_joined_rows_are_as_if_scanned_alone(texts, rng):
    rows, corpus = rng.integers(len(texts), size=3), inputs.scanned(texts)
    expected = inputs.scanned([texts[row] for row in rows])
    parts = [corpus.take(rows[:1]), corpus.take(rows[1:])]
    for found in corpus.take(rows), joined(parts, inputs.INLINE):
        assert found.words.words() == expected.words.words()
        assert found.words.find(expected.words).tolist() == list(range(len(found.words)))
        assert found.ids.tolist() == expected.ids.tolist()
        assert found.offsets.tolist() == expected.offsets.tolist()
