"""Case never matters to the letters i, İ, I and ı, and earlier models keep their words."""

import pickle
from dataclasses import replace
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import fastme
from fastme.store import container
from fastme.text.tokenizer import Tokenizer
from tests.contract.subjects import ALL, each, outputs

TEXTS = ["iade istiyorum", "iade kargo", "ışık yanmıyor", "ışık bozuk"]
LABELS = ["refund", "refund", "light", "light"]


@each(ALL)
def test_capitals_give_the_same_scores(subject, tmp_path):
    subject.fit(TEXTS, LABELS).save(tmp_path / "model")
    model = fastme.load(tmp_path / "model")
    expected = outputs(model, ["iade", "ışık"])
    assert (expected[0] != expected[1]).any()
    for spellings in ["İade", "Işık"], ["İADE", "IŞIK"], ["I\u0307ade", "ışık"]:
        assert_array_equal(outputs(model, spellings), expected)


@pytest.mark.parametrize("kind", [fastme.TextClassifier, fastme.WeightedMaxEntClassifier])
def test_a_model_that_kept_the_letters_apart_goes_on_doing_so(kind, tmp_path):
    tokens = [["i\u0307ade"], ["i\u0307ade", "kargo"], ["ışık"], ["ışık", "bozuk"]]
    earlier = kind(tokenizer="pretokenized").fit(tokens, LABELS)
    expected, model = earlier.predict_proba([tokens[0], tokens[2]]), earlier.model_
    tokenizer = replace(model.tokenizer, split=None, merge_i=False)
    settings = model.settings | {"tokenizer": None}
    replace(model, tokenizer=tokenizer, settings=settings).save(tmp_path / "model")
    assert "merge_i" not in container.read(tmp_path / "model")[0]["tokenizer"]

    loaded = fastme.load(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(["İade", "ışık"]), expected)
    loaded.set_params(warm_start=True).fit(["para", "para geri", "lamba", "lamba yok"], LABELS)
    assert loaded.predict(["İade", "ışık"]).tolist() == ["refund", "light"]


def test_earlier_pickles_keep_the_letters_apart():
    folder = Path(__file__).parent / "saved_models" / "pickles0"
    for name in "linear", "partial-ngram":
        classifier = pickle.loads((folder / f"{name}.pickle").read_bytes())
        assert classifier.model_.tokenizer.tokens("İı") == ["i\u0307ı"]
    assert pickle.loads(pickle.dumps(Tokenizer())).tokens("İı") == ["ii"]
