"""Explanations add up to what each model predicts, and point into the user's own text."""

import json
import math
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import fastme
from fastme.models import load_model
from fastme.models.explain import explain
from fastme.models.explain.row import Located
from fastme.text.tokenizer import Tokenizer

EXAMPLE = Path(fastme.__file__).parent / "example" / "train.jsonl"
ROWS = [json.loads(line) for line in EXAMPLE.read_text().splitlines()]
TEXTS = [row["text"] for row in ROWS] + ["我喜欢足球", "股票上涨了"] * 2
LABELS = [row["label"] for row in ROWS] + [ROWS[0]["label"], ROWS[1]["label"]] * 2
PAIRS = list(zip(TEXTS, [text[::-1] for text in TEXTS], strict=True))
TWO = [label == LABELS[0] for label in LABELS]
SETS = [[label, "long"] if len(t) > 50 else [label] for t, label in zip(TEXTS, LABELS, strict=True)]
ODD = ["", "  ", "zzzqqq", "喜欢足球 股票", "Order 12 or 99, zzzqqq!", " ".join(TEXTS[:30])]

RECIPES = {
    "default": lambda: fastme.TextClassifier().fit(TEXTS, LABELS),
    "trigrams": lambda: fastme.TextClassifier(word_ngrams=3).fit(TEXTS, LABELS),
    "two classes": lambda: fastme.TextClassifier().fit(TEXTS, TWO),
    "multi-label": lambda: fastme.TextClassifier().fit(TEXTS, SETS),
    "expanded": lambda: fastme.TextClassifier(expand=True).fit(TEXTS, LABELS),
    "fields": lambda: fastme.TextClassifier(generative=False).fit(PAIRS, LABELS),
    "wmem": lambda: fastme.WeightedMaxEntClassifier(30).fit(TEXTS, LABELS),
    "wmem counts": lambda: fastme.WeightedMaxEntClassifier(30, weighting="count").fit(PAIRS, TWO),
    "wmem multi-label": lambda: fastme.WeightedMaxEntClassifier(30).fit(TEXTS, SETS),
    "ngram": lambda: fastme.NgramClassifier(3).fit(PAIRS, LABELS),
    "unigram": lambda: fastme.NgramClassifier(1).fit(TEXTS, TWO),
    "characters": lambda: fastme.NgramClassifier(4, unit="char").fit(TEXTS, LABELS),
    "mixture": lambda: fastme.MixtureClassifier(3).fit(TEXTS, LABELS),
    "additive": lambda: fastme.MixtureClassifier(2, model="bag", smoothing="additive").fit(
        PAIRS, LABELS
    ),
} | {
    model: lambda model=model: fastme.MixtureClassifier(2, model=model).fit(PAIRS, LABELS)
    for model in ("source", "target", "bag", "global", "local")
}


@cache
def fitted(name):
    return RECIPES[name]()


def check_against_predictions(model, texts):
    rows = texts
    if model.n_fields == 2:
        rows = [(t, t[::-1]) for t in texts] + [(None, texts[0][::-1]), (texts[0], None)]
    for row, logs in zip(rows, model.predict_log_proba(rows), strict=True):
        assert explain(model, row)["label"] == model.classes[logs.argmax()]
        for c, label in enumerate(model.classes):
            found = json.loads(json.dumps(explain(model, row, label), allow_nan=False))
            amounts = [term["contribution"] for term in found["terms"]]
            assert math.fsum([found["bias"], *amounts]) == found["score"]
            assert found["probability"] == pytest.approx(math.exp(logs[c]))
            if model.multilabel:
                assert -np.logaddexp(0, -found["score"]) == pytest.approx(logs[c], 1e-4, 1e-5)
            else:
                odds = logs[c] - np.logaddexp.reduce(np.delete(logs, c))
                assert found["score"] == pytest.approx(odds, 1e-5, 1e-4)
            assert sorted(amounts, key=abs, reverse=True) == amounts
            for term in found["terms"]:
                source = row[term["field"]] if model.n_fields == 2 else row
                assert source[slice(*term["spans"][0])] == term["text"]


@pytest.mark.parametrize("name", RECIPES)
def test_contributions_add_up_to_the_predicted_log_odds(name):
    check_against_predictions(fitted(name).model_, TEXTS[:3] + ODD)


def test_with_language_models_too():
    model = load_model(Path(__file__).parent / "saved_models/format1/with-ngrams.fastme")
    words = model.vocabularies[0].words.words()
    check_against_predictions(model, [" ".join(words), words[-1], *ODD])


@pytest.mark.parametrize(
    "kind", ["TextClassifier", "WeightedMaxEntClassifier", "MixtureClassifier", "NgramClassifier"]
)
def test_words_come_in_the_users_spelling(kind):
    texts = ["red apple", "café pear", "fast car", "old truck"] * 3
    clf = getattr(fastme, kind)().fit(texts, ["fruit", "fruit", "vehicle", "vehicle"] * 3)
    text = "ＡＰＰＬＥ; Cafe\u0301; truck; apple"
    found = clf.explain(text, "fruit")
    terms = {term["text"]: term for term in found["terms"]}
    assert found["against"] == "vehicle"
    assert terms["ＡＰＰＬＥ"]["spans"] == [[0, 5], [21, 26]]
    assert terms["Cafe\u0301"]["contribution"] > 0 > terms["truck"]["contribution"]
    top = {own["label"]: {term["text"] for term in own["terms"]} for own in clf.top_terms(20)}
    assert "apple" in top["fruit"] - top["vehicle"] and "truck" in top["vehicle"] - top["fruit"]


def test_character_grams_go_to_their_word_and_phrases_stand_apart():
    clf = fastme.TextClassifier().fit(["red apples", "fast trucks"] * 3, [1, 2] * 3)
    assert [term["text"] for term in clf.explain("zz Pineapples")["terms"]] == ["Pineapples"]
    assert {t["text"] for t in clf.explain("Red  apples")["terms"]} == {
        "Red",
        "apples",
        "Red  apples",
    }


TRICKY = "aA1_ \n.=!'é\u0301\u0338\u200b\u200d\u00ad\ufe0f½…´™ßİﷺ足ｶﾞกำั\u1100\u1161\u11a8कि❤\ud800\0"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(TRICKY) | st.characters()).map("".join), st.booleans())
def test_pieces_give_the_scanners_tokens(text, plain):
    tokenizer = Tokenizer() if plain else Tokenizer(None, False, "mask", {"a": "", "aa": "b"})
    located = Located.read(text, tokenizer)
    words = located.corpus.words.words()
    tokens = [words[i] for i in located.corpus.ids]
    assert tokens == tokenizer.tokens(text)
    for token, start, end in zip(tokens, located.starts, located.ends, strict=True):
        assert token in tokenizer.tokens(text[start:end])


def test_each_word_is_its_own_piece():
    text = "Don’t,co\u00adop 足球ok ❤\ufe0fकिताबें"
    expected = ["Don", "’", "t", ",", "co\u00adop", "足", "球", "ok", "❤\ufe0f", "किताबें"]
    located = Located.read(text, Tokenizer())
    assert [text[a:b] for a, b in zip(located.starts, located.ends, strict=True)] == expected


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from([*TRICKY, *TEXTS[:9]])).map("".join), st.integers(1, 9))
def test_a_row_is_explained_alike_in_blocks_of_any_size(text, size):
    classifier = fitted("default")
    whole = classifier.explain(text)
    with (
        mock.patch("fastme.models.explain.spans.WINDOW", size),
        mock.patch("fastme.models.explain.credits.BLOCK_PLACES", size),
        mock.patch("fastme.models.explain.row.BLOCK_PLACES", size),
    ):
        found = classifier.explain(text)
    expected = {(t["text"], str(t["spans"])): t["contribution"] for t in whole["terms"]}
    assert {
        (t["text"], str(t["spans"])): t["contribution"] for t in found["terms"]
    } == pytest.approx(expected)


def test_own_tokenizers():
    def split(text):
        return text.lower().replace("lorry", "truck").split()

    texts, labels = ["red apple", "old truck"] * 3, ["fruit", "vehicle"] * 3
    clf = fastme.TextClassifier(tokenizer=split).fit(texts, labels)
    spans = {term["text"]: term["spans"] for term in clf.explain("lorry  APPLE")["terms"]}
    assert spans == {"truck": [], "APPLE": [[7, 12]]}
    clf = fastme.TextClassifier(tokenizer="pretokenized").fit(map(str.split, texts), labels)
    spans = {term["text"]: term["spans"] for term in clf.explain(["?", "old", "truck"])["terms"]}
    assert spans == {"old": [[1, 2]], "truck": [[2, 3]], "old truck": [[1, 3]]}


@pytest.mark.parametrize("name", RECIPES)
def test_top_terms_speak_for_their_class(name):
    clf = fitted(name)
    top = json.loads(json.dumps(clf.top_terms(3), allow_nan=False))
    assert [own["label"] for own in top] == clf.classes_.tolist()
    for own in top:
        weights = [term["weight"] for term in own["terms"]]
        assert 1 <= len(weights) <= 3 and sorted(weights, reverse=True) == weights
        text = own["terms"][0]["text"]
        if name == "characters":  # part of a word, which cannot be scored alone
            assert {y for x, y in zip(TEXTS, LABELS, strict=True) if text in x.lower()} == {
                own["label"]
            }
            continue
        if clf.model_.n_fields == 2:
            text = (None, text) if own["terms"][0]["field"] else (text, None)
        assert sum(term["contribution"] for term in clf.explain(text, own["label"])["terms"]) > 0


def test_mistakes_are_named():
    with pytest.raises(TypeError, match="one text"):
        fitted("default").explain(["a", "b"])
    with pytest.raises(ValueError, match="no label 'nope'"):
        fitted("default").explain("a", "nope")
    with pytest.raises(ValueError, match="2 field"):
        fitted("fields").explain("a")
    with pytest.raises(ValueError, match="not text"):
        fitted("default").explain(None)
