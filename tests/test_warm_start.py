"""Going on from a fitted model, with new words and new classes."""

import json

import numpy as np
import pytest
from scipy.sparse import random as sparse_random

import fastme
from fastme.cli import main
from tests import scaling
from tests.scaling import ListFeed, arrays_of

KINDS = [fastme.TextClassifier, fastme.WeightedMaxEntClassifier]
OLD = ["red apple", "ripe pear", "fast car", "old truck"], ["fruit", "fruit", "vehicle", "vehicle"]
NEW = ["brown dog", "small cat", "sweet plum", "sour lemon"], ["animal", "animal", "fruit", "fruit"]
PROBES = {"apple": "fruit", "plum": "fruit", "truck": "vehicle", "dog": "animal"}


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("solver", ["dual", "lbfgs", "iis"])
def test_maxent_reaches_the_same_optimum_and_sooner_when_little_is_new(solver, n_classes):
    X = sparse_random(300, 40, 0.1, "csr", random_state=0)
    y = np.random.default_rng(0).integers(1, n_classes + 1, size=300)
    cold = fastme.MaxEnt(solver=solver, tol=1e-5).fit(X, y)
    warm = fastme.MaxEnt(solver=solver, tol=1e-5, warm_start=True).fit(X, y)
    assert warm.fit(X, y).n_iter_ < cold.n_iter_
    earlier = np.where(y == 1, 0, y)  # one class goes and another comes
    warm = fastme.MaxEnt(solver=solver, tol=1e-5, warm_start=True).fit(X[:, :30], earlier).fit(X, y)
    assert warm.classes_.tolist() == cold.classes_.tolist()
    np.testing.assert_allclose(warm.predict_proba(X), cold.predict_proba(X), atol=0.01)
    with pytest.raises(ValueError, match="40 earlier columns"):
        warm.fit(X[:, :30], y)


@pytest.mark.parametrize("kind", KINDS)
def test_old_words_and_classes_stay_and_new_ones_join(kind, tmp_path):
    kind().fit(*OLD).save(tmp_path / "old.fastme")
    model = fastme.load(tmp_path / "old.fastme", mmap=True).set_params(warm_start=True).fit(*NEW)
    model.save(tmp_path / "new.fastme")
    model = fastme.load(tmp_path / "new.fastme")
    assert model.predict(list(PROBES)).tolist() == list(PROBES.values())
    assert model.predict_proba([""])[0] == pytest.approx([0.25, 0.5, 0.25])
    assert kind().fit(*OLD).fit(*NEW).classes_.tolist() == ["animal", "fruit"]


def test_a_label_that_the_new_rows_lack_keeps_its_list():
    old, new = ((texts, [[label] for label in labels]) for texts, labels in (OLD, NEW))
    model = fastme.WeightedMaxEntClassifier(warm_start=True).fit(*old)
    before = model.features_[1]
    assert model.fit(*new).features_[2] == before and len(model.objectives_) == 3
    assert model.predict(list(PROBES)) == [[label] for label in PROBES.values()]


@pytest.mark.parametrize("again", [4, 1000])
def test_rows_seen_before_neither_spoil_the_model_nor_its_calibration(again):
    texts, labels = scaling.corpus(1000)
    test = scaling.corpus(1000, seed=1)
    model = fastme.TextClassifier(warm_start=True).fit(texts, labels)
    before = model.score(*test)
    model.fit(texts[:again], labels[:again])
    assert model.score(*test) > before - 0.02
    assert model.predict_proba(test[0]).max(axis=1).mean() == pytest.approx(before, abs=0.06)


@pytest.mark.parametrize("kind", KINDS)
def test_a_large_corpus_gives_one_model_however_it_arrives(kind, monkeypatch):
    scaling.lower_limits(monkeypatch)
    first, second = scaling.corpus(200, classes=2), scaling.corpus(600, classes=3, seed=1)
    found = []
    for data, run in (second, {"n_jobs": 1}), ([ListFeed(*second, 300, 77)], {"memory": 1}):
        model = kind(max_vocabulary=1500, warm_start=True, **run).fit(*first)
        model.set_params(**({"max_iter": 3} if kind is KINDS[1] else {}))
        found.append(arrays_of(model.fit(*data)))
    assert found[0] == found[1]


def test_what_cannot_be_continued_is_refused_and_the_model_stays():
    model = fastme.TextClassifier(warm_start=True).fit(*OLD)
    for data, message in (
        (([(text, text) for text in NEW[0]], NEW[1]), "fields"),
        ((NEW[0], [[label] for label in NEW[1]]), "one label a row"),
        ((*NEW, None, ["more text"]), "unlabelled"),
    ):
        with pytest.raises(ValueError, match=message):
            model.fit(*data)
    assert model.classes_.tolist() == ["fruit", "vehicle"]
    model = fastme.WeightedMaxEntClassifier(warm_start=True).fit(*OLD)
    with pytest.raises(ValueError, match="stop words"):
        model.set_params(stop_words=None).fit(*NEW)


@pytest.mark.parametrize("options", ["", "--model wmem --keep-stop-words --weighting count"])
def test_the_command_line_takes_the_kind_and_options_from_the_model(options, tmp_path):
    for name, data in ("old", OLD), ("new", NEW):
        rows = ({"text": text, "label": label} for text, label in zip(*data, strict=True))
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    model = tmp_path / "model.fastme"
    assert not main(f"train {tmp_path}/old.jsonl -o {model} {options}".split())
    expected = fastme.load(model).set_params(warm_start=True).fit(*NEW)
    assert not main(f"train {tmp_path}/new.jsonl -o {model} --warm-start {model}".split())
    assert arrays_of(fastme.load(model)) == arrays_of(expected)
