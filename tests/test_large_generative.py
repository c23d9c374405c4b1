"""The n-gram and mixture models on corpora that lie in shards."""

import os
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastme
from fastme.execution.threads import Workers
from fastme.generative import em, mixture, sharded_em
from tests import scaling
from tests.scaling import ListFeed, arrays_of

TEXTS, LABELS = scaling.corpus(1000)
PAIRS = [(text[:60], text[60:] if i % 9 else "") for i, text in enumerate(TEXTS)]
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(TEXTS))
Ngram = partial(fastme.NgramClassifier, max_vocabulary=1500)
Mixture = partial(fastme.MixtureClassifier, max_vocabulary=1500, n_init=2, max_iter=3)
MODELS = {
    "words": partial(Ngram, 3),
    "characters": partial(Ngram, 3, unit="char", smoothing="witten-bell"),
    "local": partial(Mixture, 3),
    "global, auto": partial(Mixture, "auto", model="global", n_init=1, max_iter=2),
    "bag": partial(Mixture, 2, model="bag", smoothing="additive"),
    "target": partial(Mixture, 1, model="target"),
}


@pytest.fixture(autouse=True)
def lowered(monkeypatch):
    scaling.lower_limits(monkeypatch)


@pytest.mark.parametrize("name", MODELS)
def test_the_model_is_the_same_however_the_rows_arrive(name):
    expected = MODELS[name](n_jobs=1).fit(PAIRS, LABELS)
    found = MODELS[name](n_jobs=3, memory=1).fit(ListFeed(PAIRS, LABELS, 503, 250))
    assert arrays_of(found) == arrays_of(expected)
    assert found.model_.notes.items() >= expected.model_.notes.items()


def few_words(count):
    """Pairs with so few n-grams that a sample has them all."""
    rng = np.random.default_rng(1)
    labels = rng.integers(3, size=count)
    rows = [rng.choice(list("abc"), 21, p=np.roll([0.5, 0.3, 0.2], c)) for c in labels]
    return [
        (" ".join(row[:15]), " ".join(row[15 : 15 + i % 7])) for i, row in enumerate(rows)
    ], labels


@pytest.mark.parametrize(
    "model",
    [
        partial(Ngram, 3),
        partial(Ngram, 3, unit="char"),
        partial(Mixture, 3),
        partial(Mixture, 3, model="global"),
        partial(Mixture, 3, model="source", smoothing="additive"),
    ],
)
def test_shards_give_what_the_whole_does_when_no_term_is_lost(model, monkeypatch):
    monkeypatch.setattr(sharded_em, "ROUND_CELLS", 300)
    texts, labels = few_words(1500)
    weights = np.resize(WEIGHTS, 1500)
    sharded, whole = (model(max_vocabulary=n).fit(texts, labels, weights) for n in (1000, "auto"))
    found, expected = (own.predict_joint_log_proba(texts[:50]) for own in (sharded, whole))
    assert_allclose(found, expected, 1e-4)
    assert_allclose(*(m.model_.notes.get("log_likelihoods", 0) for m in (sharded, whole)), 1e-5)


def test_validation_rows_are_scored_as_for_a_whole_corpus():
    (texts, labels), validation = few_words(1500), few_words(40)
    sharded, whole = (
        Mixture(2, max_vocabulary=n).fit(texts, labels, validation=validation)
        for n in (1000, "auto")
    )
    assert_allclose(sharded.validation_log_likelihoods_, whole.validation_log_likelihoods_, 1e-5)


@pytest.mark.parametrize("smoothing", ["kneser-ney", "witten-bell"])
@pytest.mark.parametrize("rows", [40, 1000])
def test_each_history_of_a_pruned_model_sums_to_one(smoothing, rows, tmp_path):
    model = Ngram(3, smoothing=smoothing, max_vocabulary=120)
    model.fit(TEXTS[:rows], LABELS[:rows], WEIGHTS[:rows]).save_arpa(tmp_path / "lm", "topic1")
    assert len(model.model_.fields[0].terms) == 121
    lines = [line.split("\t") for line in (tmp_path / "lm").read_text().splitlines()]
    table = {tuple(f[1].split()): (float(f[0]), float([*f, 0][2])) for f in lines if len(f) > 1}

    def log10(gram):
        backoff = table.get(gram[:-1], (0, 0))[1]
        return table[gram][0] if gram in table else backoff + log10(gram[1:])

    words = [gram for gram in table if len(gram) == 1]
    for history in [(), *(gram for gram in table if len(gram) < 3)]:
        assert sum(10 ** log10(history + word) for word in words) == pytest.approx(1, abs=1e-6)


def test_missing_ngrams_count_as_backoff_mass():
    texts = ["a b", "a b", "a x", "a y", "a z", "b"]
    model = Ngram(2, smoothing="witten-bell", max_vocabulary=5).fit(texts, [0, 0, 0, 0, 0, 1])
    assert model.model_.fields[0].terms.names() == ["", "a", "b", "<s> a", "a b", "b </s>"]
    # Each unigram is (count + (3 distinct + 3 unknown) · floor) / (12 + 6), the floors over 21.
    end, a, b = ((n + 6 * floor / 21) / 18 for n, floor in ((5, 7), (5, 6), (2, 4)))
    expected = (5 + a) / 6 * (2 + (1 + 3) * b) / (2 + 1 + 3) * (2 + end) / 3
    found = model.model_.evidence(["a b"], Workers(1)).scores[0, 0]
    assert np.exp(found) == pytest.approx(expected, 1e-6)


def test_a_mixture_obeys_max_vocabulary():
    for rows in 40, 1000:
        model = Mixture(2, max_vocabulary=100).fit(PAIRS[:rows], LABELS[:rows]).model_
        assert sum(map(len, model.vocabularies)) == 100


class Stop(Exception):
    pass


@pytest.mark.parametrize(("most", "long_fit"), [(1500, 1), ("auto", 1), ("auto", 1_000_000)])
def test_em_resumes_from_its_last_step(most, long_fit, monkeypatch, tmp_path):
    monkeypatch.setattr(mixture, "LONG_FIT", long_fit)
    steps, maximise, stop_at = [], em.Run.maximise, [None]

    def counted(*args, **options):
        steps.append(1)
        if len(steps) == stop_at[0]:
            raise Stop
        return maximise(*args, **options)

    monkeypatch.setattr(em.Run, "maximise", counted)
    model = partial(Mixture, 3, max_vocabulary=most, n_jobs=1)
    expected = arrays_of(model().fit(TEXTS, LABELS))
    assert len(steps) == 24
    steps[:], stop_at[0] = [], 18
    with pytest.raises(Stop):
        model(checkpoint=tmp_path / "state").fit(TEXTS, LABELS)
    steps[:], stop_at[0] = [], None
    assert arrays_of(model(checkpoint=tmp_path / "state").fit(TEXTS, LABELS)) == expected
    assert 7 <= len(steps) <= 9 and not os.listdir(tmp_path)
