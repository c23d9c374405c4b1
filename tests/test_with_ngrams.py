import pickle

import numpy as np
import pytest

import fastme
from bench import corpora


def pairs(n_rows, seed=0):
    """In the first field only trigrams tell the classes apart; the second is noise."""
    random = np.random.default_rng(seed)
    labels, rows = random.integers(2, size=n_rows), []
    for label in labels:
        words = random.integers(3, size=2).tolist()
        while len(words) < 12:
            words.append((words[-1] + words[-2] + 1 + label) % 3)
            words += random.integers(3, size=2).tolist()
        rows.append((" ".join("abc"[word] for word in words), "noise " * random.integers(1, 9)))
    return rows, labels


@pytest.fixture(scope="module", params=[900, 2500], ids=["cross-validated", "holdout"])
def n_rows(request):
    return request.param


@pytest.fixture(scope="module")
def classifier(n_rows):
    return fastme.TextClassifier(n_jobs=1).fit(*pairs(n_rows))


def test_language_models_join_where_they_help(classifier):
    plain = fastme.TextClassifier(generative=False).fit(*pairs(2500))
    assert (classifier.model_.file_kind, plain.model_.file_kind) == ("linear+ngram", "linear")
    assert classifier.score(*pairs(500, 1)) > plain.score(*pairs(500, 1)) + 0.1


def test_they_stay_out_where_they_do_not():
    texts, labels = corpora.generate(2500, 4, 6, 2000)
    classifier = fastme.TextClassifier().fit([(text, "same") for text in texts], labels)
    assert classifier.model_.file_kind == "linear"


def test_it_saves_loads_and_pickles(classifier, tmp_path):
    texts = [*pairs(20, 1)[0], ("a b c", None), (None, "noise")]
    classifier.save(tmp_path / "model")
    for copy in fastme.load(tmp_path / "model"), pickle.loads(pickle.dumps(classifier)):
        np.testing.assert_array_equal(
            copy.predict_proba(iter(texts)), classifier.predict_proba(texts)
        )


def test_no_known_term_gives_the_priors(classifier, n_rows):
    [found] = classifier.predict_proba([("zzz", None)])
    np.testing.assert_allclose(found, classifier.predict_proba([("", "")])[0])
    np.testing.assert_allclose(found[1], pairs(n_rows)[1].mean(), atol=1e-6)


def test_the_file_does_not_depend_on_threads(tmp_path):
    for threads in (1, 3):
        fastme.TextClassifier(n_jobs=threads).fit(*pairs(900)).save(tmp_path / str(threads))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()
