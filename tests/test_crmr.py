"""CRMRVectorizer."""

import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.base import clone
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import fastme
from bench.corpora import generate
from fastme import CRMRVectorizer
from tests.reference import selection as reference

TEXTS = ["a b", "a b", "a b c", "c d", "d e", "c e"]
LABELS = [0, 0, 0, 1, 1, 1]
TOY = ["red apple", "ripe pear", "fast car", "old truck"], ["fruit", "fruit", "vehicle", "vehicle"]


def test_the_worked_example():
    vectorizer = CRMRVectorizer(4).fit(TEXTS, LABELS)
    assert vectorizer.get_feature_names_out().tolist() == list("adeb")
    found = vectorizer.transform(["A, d!", "", "unknown"]).toarray()
    np.testing.assert_allclose(found, [[0.4, 0.4, 0.482498, 0.537614], [0] * 4, [0] * 4], atol=1e-6)
    assert vectorizer.neighbors("A", 1) == [("b", pytest.approx(0.896023))]
    assert dict(vectorizer.expansion("a")) == pytest.approx({"b": 0.537614, "c": 0.062386}, 1e-5)
    assert vectorizer.neighbors("unknown") == vectorizer.expansion("unknown") == []


@given(st.lists(st.lists(st.integers(0, 7), max_size=10), max_size=12), st.sampled_from([0.1, 1]))
def test_distance_decay_matches_its_twin(simd, rows, gamma):
    rows = [[0, 1, 2, 3], [4, 5, 6, 7], *rows]
    texts = [" ".join(map(str, row)) for row in rows]
    vectorizer = CRMRVectorizer(gamma=gamma, n_neighbors=3).fit(texts[:2], [0, 1], texts[2:])
    for term, expected in enumerate(reference.graph(rows, 8, 3, gamma)):
        found = {int(word): weight for word, weight in vectorizer.neighbors(str(term))}
        assert found == pytest.approx(expected, rel=1e-5)


def test_only_labelled_words_are_picked_unless_selection_sees_the_expansion():
    more = ["apple cider", "cider press"]
    vectorizer = CRMRVectorizer().fit(*TOY, unlabeled=iter(more))
    names = vectorizer.get_feature_names_out()
    assert "cider" not in names
    assert names[vectorizer.transform(["cider"]).indices].tolist() == ["apple"]
    assert "cider" in CRMRVectorizer(select_on="expanded").fit(*TOY, more).get_feature_names_out()


def test_stop_words_and_synonyms():
    vectorizer = CRMRVectorizer(stop_words="english", synonyms={"Lorry": "Truck"})
    vectorizer.fit(["the red apple", "an old lorry"], [0, 1])
    assert sorted(vectorizer.get_feature_names_out()) == ["apple", "old", "red", "truck"]
    assert vectorizer.neighbors("lorry") == [("old", 1)]


def test_synonyms_are_followed_to_the_end():
    synonyms = {"van": "lorry", "lorry": "truck", "truck": "truck", "ye": "the"}
    vectorizer = CRMRVectorizer(stop_words=["the"], synonyms=synonyms)
    vectorizer.fit(["ye apple", "van lorry"], [0, 1])
    assert sorted(vectorizer.get_feature_names_out()) == ["apple", "truck"]


@pytest.mark.parametrize("stop_words", [5, ["a", 5]])
def test_bad_stop_words_are_named(stop_words):
    with pytest.raises((TypeError, ValueError), match="stop_words"):
        CRMRVectorizer(stop_words=stop_words).fit(*TOY)


def test_em_raises_phi_for_texts_that_repeat_words_but_never_lowers_it():
    def phis(texts):
        return [CRMRVectorizer(phi=phi).fit(texts * 7, LABELS * 7).phi_ for phi in ("em", "paper")]

    assert phis(TEXTS) == [0.4, 0]
    em, paper = phis([f"{text} {text.split()[0]} " * 9 for text in TEXTS])
    assert em == paper > 0.4


def test_nothing_is_added_at_phi_one():
    assert CRMRVectorizer(phi=1).fit(*TOY).expansion("red") == []


def test_neighbors_need_the_field_and_fold_the_word():
    vectorizer = CRMRVectorizer().fit([("red", "apple"), ("old", "car")], [0, 1])
    assert vectorizer.neighbors("field0__RED") == [("field1__apple", 1)]
    assert vectorizer.neighbors("field0__unknown") == []
    with pytest.raises(ValueError, match="'field0__red' or 'field1__red'"):
        vectorizer.neighbors("red")


def test_fields_and_unspaced_scripts():
    rows = [("我喜欢足球", "football"), ("股票上涨了", None)]
    vectorizer = CRMRVectorizer(gamma=0.5).fit(rows, [0, 1])
    links = dict(vectorizer.neighbors("field1__football"))
    assert links["field0__我 喜"] == pytest.approx(links["field0__我"])
    assert links["field0__我 喜"] == pytest.approx(links["field0__足 球"] * np.exp(1.5))


def test_pipeline_clone_pickle_and_file(tmp_path):
    texts, labels = generate(600, mean_words=12, vocabulary=500)
    vectorizer = CRMRVectorizer(80, phi="em", gamma=0.1, stop_words=["ba"], synonyms={"be": "bi"})
    assert make_pipeline(vectorizer, MultinomialNB()).fit(texts, labels).score(texts, labels) > 0.3
    vectorizer.save(tmp_path / "first")
    loaded = fastme.load(tmp_path / "first")
    assert loaded.get_params() == vectorizer.get_params()
    again = clone(loaded).set_params(n_jobs=7)
    expected = again.fit_transform(texts, labels)
    for other in (vectorizer, loaded, pickle.loads(pickle.dumps(vectorizer))):
        assert (other.transform(texts) != expected).nnz == 0
    again.save(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


@pytest.mark.parametrize("part", ["order", "columns", "offsets", "weights"])
def test_a_file_with_an_index_out_of_range_is_refused(tmp_path, part):
    model = CRMRVectorizer().fit(TEXTS, LABELS).model_
    getattr(model if part == "order" else model.graph, part)[1] = 99
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="out of range|does not fit"):
        fastme.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_df": 2}, "lower min_df"),
        ({"gamma": -1}, "gamma must be 0 or a positive"),
        ({"mmr_lambda": 2}, "mmr_lambda must be"),
        ({"synonyms": {"new york": "ny"}}, "single tokens"),
        ({"synonyms": {"car": "auto", "auto": "car"}}, "back to itself"),
        ({"select_on": "both"}, "select_on must be"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        CRMRVectorizer(**settings).fit(*TOY)
