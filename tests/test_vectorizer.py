import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import fastme
from bench.corpora import generate
from fastme import Vectorizer
from tests.toy import TEXTS

TRAIN, LABELS = generate(120, classes=2, mean_words=12, vocabulary=200)
UNSEEN = [*generate(30, mean_words=12, vocabulary=400, seed=1).texts, "", "zzz"]
TOKENS = r"\w+|[^\w\s]"


def names(texts, **settings):
    return Vectorizer(**settings).fit(texts).get_feature_names_out().tolist()


def assert_same_matrices(ours, theirs):
    fitted, expected = ours.fit_transform(TRAIN), theirs.fit_transform(TRAIN)
    order = np.argsort(ours.get_feature_names_out())
    assert_array_equal(ours.get_feature_names_out()[order], theirs.get_feature_names_out())
    fitted.check_format()
    assert_allclose(fitted.toarray()[:, order], expected.toarray(), rtol=1e-5)
    unseen = ours.transform(UNSEEN).toarray()[:, order]
    assert_allclose(unseen, theirs.transform(UNSEEN).toarray(), rtol=1e-5)


@pytest.mark.parametrize(
    "shared",
    [
        {},
        {"ngram_range": (1, 2)},
        {"ngram_range": (2, 3)},
        {"ngram_range": (1, 4), "min_df": 2},
        {"ngram_range": (1, 2), "min_df": 0.025, "max_df": 0.2},
        {"ngram_range": (1, 2), "max_df": 5},
        {"ngram_range": (1, 2), "stop_words": ["ba", "bi"]},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("settings", "peer"),
    [
        ({}, CountVectorizer()),
        ({"weighting": "binary"}, CountVectorizer(binary=True)),
        ({"weighting": "tfidf"}, TfidfVectorizer()),
        ({"weighting": "tfidf", "sublinear_tf": True}, TfidfVectorizer(sublinear_tf=True)),
    ],
    ids=["count", "binary", "tfidf", "sublinear"],
)
def test_matches_scikit_learn(shared, settings, peer):
    theirs = clone(peer).set_params(token_pattern=TOKENS, **shared)
    assert_same_matrices(Vectorizer(**settings, **shared), theirs)


@pytest.mark.parametrize("min_df", [1, 3])
def test_character_ngrams_match_scikit_learn(min_df):
    def analyze(text):
        words = text.lower().rstrip(".").split()
        return words + [f"chars:{f'<{w}>'[i : i + 3]}" for w in words for i in range(len(w))]

    ours = Vectorizer(char_ngram_range=(3, 3), punctuation=False, min_df=min_df)
    assert_same_matrices(ours, CountVectorizer(analyzer=analyze, min_df=min_df))


def test_words_in_other_scripts():
    hindi = "मुझे किताबें पसंद हैं"
    assert names([hindi]) == sorted(hindi.split())
    assert names(["足球 is fun"]) == ["fun", "is", "球", "足", "足 球"]
    assert names(["a\ud800b", b"c\xff"]) == ["a", "b", "c", "\ufffd"]


def test_max_features_and_stop_words():
    assert names(["a a a b c", "b c", "c d"], max_features=2) == ["b", "c"]
    assert names(["The cat, and THE hat"], stop_words="english") == [",", "cat", "hat"]
    assert names(["Café noir"], stop_words=["CAFÉ"]) == ["noir"]


def test_fields_lie_side_by_side_in_a_row_of_unit_length():
    vectorizer = Vectorizer(weighting="tfidf", min_df=2)
    matrix = vectorizer.fit_transform([("a b", "a"), ("b", None), ("c", "a x")])
    assert vectorizer.get_feature_names_out().tolist() == ["field0__b", "field1__a"]
    assert_allclose(matrix.toarray() ** 2, [[0.5, 0.5], [0.5, 0], [0, 0.5]], rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, "int64"])
def test_dtype(dtype):
    matrix = Vectorizer(dtype=dtype).fit_transform(["a " * 100_000])
    assert matrix.dtype == dtype and matrix[0, 0] == 100_000


@pytest.mark.parametrize(
    "settings",
    [
        *({"ngram_range": value} for value in (2, (0, 1), (2, 1), (1, 99), (3, 3))),
        *({"min_df": value} for value in (2, -1, 1.5, "2", 2**40)),
        {"char_ngram_range": (3,)},
        {"max_df": 0},
        {"max_features": 0},
        {"weighting": "bm25"},
        {"sublinear_tf": True},
        {"stop_words": "french"},
        {"stop_words": [1]},
        {"stop_words": 5},
        {"dtype": "int32", "weighting": "tfidf"},
        {"dtype": "no such"},
        {"min_df": 2**40, "ngram_range": (1, 2)},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Vectorizer(**settings).fit(["7 x", "9 y"])


def test_no_words():
    with pytest.raises(ValueError, match="no words"):
        Vectorizer((1, 2)).fit(["", " "])


def test_copies_transform_alike(tmp_path):
    vectorizer = Vectorizer(
        (1, 2), char_ngram_range=(2, 3), min_df=2, weighting="tfidf", stop_words=["ba"]
    )
    expected = vectorizer.fit(TRAIN).transform(UNSEEN).toarray()
    vectorizer.save(tmp_path / "model")
    loaded = [fastme.load(tmp_path / "model", mmap=mmap) for mmap in (False, True)]
    for copy in (*loaded, pickle.loads(pickle.dumps(vectorizer)), clone(vectorizer).fit(TRAIN)):
        assert copy.get_params() == vectorizer.get_params()
        assert_array_equal(copy.transform(UNSEEN).toarray(), expected)


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(Vectorizer(), MultinomialNB())
    search = GridSearchCV(pipeline, {"vectorizer__max_features": [1, None]}, cv=3)
    assert search.fit(TRAIN, LABELS).best_params_ == {"vectorizer__max_features": None}
    assert len(search.predict(TEXTS)) == 4
