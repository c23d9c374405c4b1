"""Where terms must go, those of most use stay, and a corpus loses little by becoming large."""

import numpy as np
import pytest

import fastme
from fastme.data import training_set, vocabulary
from fastme.execution import budget
from fastme.execution.threads import Workers
from fastme.features import evidence
from fastme.features.terms import Terms
from fastme.text.corpus import scan
from fastme.text.tokenizer import Tokenizer
from tests import scaling
from tests.scaling import ListFeed, arrays_of, orders


@pytest.fixture(autouse=True)
def small_limits(lowered, monkeypatch):
    """Past 64,000 tokens a corpus is large, and with 16 classes it usually has 1,000 terms."""
    monkeypatch.setattr(budget, "USUAL_VOCABULARY", 8000)
    monkeypatch.setattr(training_set, "MOST_CELLS", 16_000)


def fit(*data, **settings):
    return fastme.TextClassifier(char_ngrams=None, **{"n_jobs": 1} | settings).fit(*data)


@pytest.mark.parametrize("shuffled", [True, False])
@pytest.mark.parametrize("n_codes", [1100, 1200, 5000])  # whole, just large, and four samples
def test_rare_deciding_words_are_kept_at_any_size(n_codes, shuffled):
    least = 0.97 if shuffled else 0.95  # a code whose rows are all held out gets no χ²
    assert fit(*orders(n_codes, shuffled=shuffled)).score(*orders(n_codes, 1, seed=1)) > least


@pytest.mark.parametrize(
    "model",
    [
        fastme.NgramClassifier(3, numbers="keep"),
        fastme.MixtureClassifier(1, numbers="keep"),
        fastme.WeightedMaxEntClassifier(300, numbers="keep", max_iter=5),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_other_classifiers_keep_them_too(model):
    assert model.set_params(n_jobs=1).fit(*orders(3000)).score(*orders(3000, 1, seed=1)) > 0.9


def test_deciding_words_are_found_among_rare_words_that_tell_nothing():
    def rows(texts, labels):
        noise = np.random.default_rng(len(texts)).integers(5000, size=(len(texts), 2))
        return [f"{text} n{a} n{b}" for text, (a, b) in zip(texts, noise, strict=True)], labels

    assert fit(*rows(*orders(3000))).score(*rows(*orders(3000, 1, seed=1))) > 0.97


@pytest.mark.parametrize("n_codes", [500, 1500])
def test_max_vocabulary_is_spent_on_the_useful_terms(n_codes):
    classifier = fit(*orders(n_codes), max_vocabulary=3500)
    assert len(classifier.model_.vocabularies[0]) == 3501
    assert classifier.score(*orders(n_codes, 1, seed=1)) > 0.98


def test_label_sets_and_fields_keep_their_rare_words():
    def rows(texts, labels):
        return [(text[:8], text) for text in texts], [[label, 99] for label in labels]

    texts, labels = rows(*orders(2000, 1, seed=1))
    found = fit(*rows(*orders(2000))).predict(texts)
    assert np.mean([sorted(a) == b for a, b in zip(found, labels, strict=True)]) > 0.95


@pytest.mark.parametrize("most", ["auto", 1000])  # with 1,000, words are dropped on the way
def test_the_words_do_not_depend_on_cuts_threads_or_memory(most):
    data = orders(3000)
    expected = arrays_of(fit(*data, max_vocabulary=most))
    assert arrays_of(fit(ListFeed(*data, 4000, 777), max_vocabulary=most, n_jobs=3, memory=1)) == (
        expected
    )


def test_an_ordinary_corpus_takes_no_pass_for_rare_words(monkeypatch):
    monkeypatch.delattr(vocabulary, "_with_rare_words")
    assert fit(*scaling.corpus()).score(*scaling.corpus(1000, seed=1)) > 0.7


def test_terms_picked_by_chance_do_not_flatter_the_holdout():
    texts, labels = orders(1000)
    classifier = fit(texts, np.random.default_rng(0).permutation(labels), max_vocabulary=1000)
    assert classifier.predict_proba(orders(1000, 1, seed=1)[0]).max(axis=1).mean() < 0.1


def test_the_gain_is_the_leave_one_out_log_likelihood_ratio(monkeypatch):
    monkeypatch.setattr(evidence, "COUNTED_TOKENS", 300)  # so that classes span steps
    texts, labels = orders(40, n_classes=3)
    labels, workers = np.array(labels, np.int32), Workers(1)
    labels[::7] = -1
    corpus = scan(Tokenizer().column(texts, "texts", False), Tokenizer(), workers)
    found = evidence.Evidence.count([Terms.find(corpus, workers)], [corpus], labels, workers)
    shares = np.bincount(labels[labels >= 0]) / (labels >= 0).sum()
    for column, word in enumerate(corpus.words.words()):
        own = labels[[word in text.split() for text in texts]]
        assert found.frequencies[column] == len(own)
        own = own[own >= 0]
        ratios = [((own == c).sum() - 1 + shares[c]) / len(own) / shares[c] for c in own]
        assert found.gains[column] == pytest.approx(np.log(ratios).sum())
