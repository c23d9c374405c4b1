import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose

import fastme
from bench.corpora import generate
from fastme.execution.threads import Workers
from fastme.features.class_counts import count_by_class
from fastme.features.counts import count_terms
from fastme.generative import language_model
from fastme.text.corpus import scan
from fastme.text.tokenizer import Tokenizer
from tests.reference.language_model import LanguageModel

SMOOTHINGS = ["kneser-ney", "witten-bell"]


def log_likelihoods(model, texts):
    return model.model_.evidence(texts, Workers(1)).scores


@pytest.mark.parametrize(
    ("smoothing", "expected"), [("witten-bell", -1.973893), ("kneser-ney", -2.528526)]
)
def test_worked_example(simd, smoothing, expected):
    workers, tokenizer, scores = Workers(1), Tokenizer(), np.zeros((2, 1))
    corpus = scan(tokenizer.column(["a b", "a a"], "", False), tokenizer, workers, edges=True)
    terms = language_model.find_terms(corpus, 2, workers)
    rows, _ = count_terms([terms], [corpus], workers)
    counts, _ = count_by_class(rows, np.zeros(2, np.int32), 1, workers, tokens=True)
    tally = language_model.Tally(terms, counts, np.array([2.0]), None)
    models = language_model.estimate(tally, smoothing, workers)
    models.add_scores(corpus, np.arange(3, dtype=np.int32), scores, workers)
    assert scores[0, 0] == pytest.approx(expected, abs=6e-7)


@settings(max_examples=40)
@given(
    texts=st.lists(st.text("abcd", max_size=9), min_size=3, max_size=12).filter(any),
    queries=st.lists(st.text("abcdx", max_size=30), min_size=1, max_size=5),
    order=st.integers(1, 5),
    smoothing=st.sampled_from(SMOOTHINGS),
)
def test_scores_match_the_twin(simd, texts, queries, order, smoothing):
    model = fastme.NgramClassifier(order, smoothing=smoothing)
    model.fit([" ".join(text) for text in texts], np.arange(len(texts)) % 3)
    twins = [LanguageModel(texts[c::3], texts, order, smoothing == "kneser-ney") for c in range(3)]
    expected = [[twin.score(query) for twin in twins] for query in queries]
    assert_allclose(log_likelihoods(model, map(" ".join, queries)), expected, atol=2e-5)


def test_characters_and_perplexity():
    texts, labels = ["ab ba", "足球 b", "bbb"], [0, 1, 1]
    spelled = ["ab ba ", "足球b ", "bbb "]
    model = fastme.NgramClassifier(3, unit="char").fit(texts, labels)
    twins = [LanguageModel(own, spelled, 3, True) for own in (spelled[:1], spelled[1:])]
    expected = np.array([twin.score("baxb ") for twin in twins])
    assert_allclose(log_likelihoods(model, ["BAxb"]), [expected], 1e-6)
    perplexities = np.exp(-expected / 5)  # four known characters and the end
    assert_allclose(model.perplexity(["baxb", ""]), perplexities, 1e-6)
    assert model.perplexity(["baxb"], [1]) == pytest.approx(perplexities[1])
    with pytest.raises(ValueError, match="label 2 is not among"):
        model.perplexity(["ab"], [2])


def test_a_pair_scores_as_the_sum_of_its_sides():
    texts, labels = generate(60, classes=2, vocabulary=50)
    sides = texts, texts[::-1]
    alone = [log_likelihoods(fastme.NgramClassifier().fit(x, labels), x) for x in sides]
    model = fastme.NgramClassifier().fit(zip(*sides, strict=True), labels)
    assert_allclose(log_likelihoods(model, zip(*sides, strict=True)), alone[0] + alone[1])
    assert_allclose(log_likelihoods(model, [(None, text) for text in sides[1]]), alone[1])


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@pytest.mark.parametrize("label", ["short", "long"])
def test_every_history_in_the_arpa_file_sums_to_one(smoothing, label, tmp_path):
    model = fastme.NgramClassifier(5, smoothing=smoothing)
    model.fit(["hi", "a b a b a c hi", "b a b"], ["short", "long", "long"], [1, 3, 0.4])
    model.save_arpa(tmp_path / "lm", label)
    lines = [line.split("\t") for line in (tmp_path / "lm").read_text().splitlines()]
    table = {tuple(f[1].split()): (float(f[0]), float([*f, 0][2])) for f in lines if len(f) > 1}

    def log10(gram):
        return table[gram][0] if gram in table else table[gram[:-1]][1] + log10(gram[1:])

    words = [gram for gram in table if len(gram) == 1]
    for history in [(), *(gram for gram in table if len(gram) < 5)]:
        assert sum(10 ** log10(history + word) for word in words) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("unit", ["word", "char"])
@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@pytest.mark.parametrize("order", [2, 3, 5])
def test_kenlm_gives_the_same_scores(order, smoothing, unit, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    texts, labels = generate(80, classes=2, mean_words=8, vocabulary=60)
    odd = ["<s>", "new york", "new%20york", "<unk>", "é\t"]
    rows, labels = [*map(str.split, texts), odd, ["hi"]], [*labels, "topic0", "short"]
    model = fastme.NgramClassifier(order, smoothing=smoothing, unit=unit, tokenizer="pretokenized")
    model.fit([(["x"], row) for row in rows], labels)
    queries = [*map(str.split, generate(20, mean_words=8, vocabulary=90, seed=1).texts), odd]
    ours = log_likelihoods(model, [(None, query) for query in queries])
    for c, label in enumerate(model.classes_):
        model.save_arpa(tmp_path / "lm", label, 1)
        peer = kenlm.Model(str(tmp_path / "lm"))
        scored = [peer.full_scores(" ".join(model.arpa_tokens(query))) for query in queries]
        theirs = [sum(log10 for log10, _, unknown in words if not unknown) for words in scored]
        assert_allclose(np.multiply(theirs, math.log(10)), ours[:, c], 1e-6)
    with pytest.raises(ValueError, match=r"field must be one of \[0, 1\]"):
        model.save_arpa(tmp_path / "lm", "short")
