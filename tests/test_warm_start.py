"""Going on from a fitted model, with new words and new classes."""

import json
import operator
import pickle
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.sparse import random as sparse_random

import fastme
from bench.corpora import Split, generate
from fastme.cli import main
from fastme.solvers import holdout
from fastme.solvers.weights import SparseWeights
from fastme.store.levels import as_counts
from tests import scaling
from tests.scaling import ListFeed, arrays_of
from tests.test_saved_models import FILES
from tests.test_with_ngrams import pairs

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


@pytest.mark.parametrize("kind", KINDS)
def test_label_sets_gain_a_label_and_keep_the_others(kind):
    old, new = ((texts, [[label] for label in labels]) for texts, labels in (OLD, NEW))
    model = kind(warm_start=True).fit(old[0] * 5, old[1] * 5).fit(*new)
    assert model.predict(old[0] + new[0]) == old[1] + new[1]
    assert model.fit(["red apple tree"], [[]]).predict(["red apple tree"]) == [[]]


def test_a_shrunk_model_takes_rows_with_no_label():
    model = fastme.TextClassifier(warm_start=True, max_size="20KB").fit(*topics(500, 0, sets=True))
    texts = ["out of office until monday"]
    assert model.fit(texts, [[]]).predict(texts) == [[]]


def topics(count, seed, classes=6, sets=False):
    """Short texts, of which a model gets about one in five wrong."""
    texts, labels = generate(count, classes, mean_words=20, vocabulary=3000, seed=seed)
    return Split(
        texts, [[label, f"half{label > 'topic2'}"] for label in labels] if sets else labels
    )


def mistakes(model, rows):
    same = (lambda a, b: set(a) == set(b)) if model.model_.multilabel else operator.eq
    right = map(same, model.predict(rows.texts), rows.labels)
    return rows.take([row for row, own in enumerate(right) if not own])


def without_evidence(model):
    model.model_ = replace(model.model_, evidence=None)
    return model


def fitted(case, monkeypatch):
    """A model, and a function that makes more rows like its own."""
    rows = partial(topics, classes=2 if "two" in case else 6, sets="sets" in case)
    if "sparse" in case:
        monkeypatch.setattr(holdout, "MOST_DENSE_FLOATS", 0)
        monkeypatch.setattr(holdout, "ALWAYS_DENSE_CLASSES", 0)
    options = {"shrunk": {"max_size": "25KB"}, "trigrams": {"word_ngrams": 3}}.get(case, {})
    model = KINDS["wmem" in case](warm_start=True, **options).fit(*rows(2500, 0))
    monkeypatch.undo()
    return without_evidence(model) if "format 1" in case else model, rows


CASES = ["dense", "two", "sparse", "sets", "shrunk", "trigrams", "format 1", "sets, format 1"]
CASES += ["wmem", "wmem, two", "wmem, sets", "wmem, format 1"]


@pytest.mark.parametrize("case", CASES)
def test_corrections_are_learnt_and_do_no_harm(case, monkeypatch):
    model, rows = fitted(case, monkeypatch)
    test, wrong = rows(4000, 1), mistakes(model, rows(500, 2))
    before, of_one_class = model.score(*test), [i == wrong.labels[0] for i in wrong.labels]
    assert 0.5 < before < 0.97
    assert isinstance(getattr(model.model_, "weights", None), SparseWeights) == (
        case.startswith(("sparse", "sets"))
    )
    for update in wrong, wrong.take(np.flatnonzero(of_one_class)):
        later = pickle.loads(pickle.dumps(copy(model).fit(*update)))
        assert later.score(*update) >= (0.6 if "wmem" in case else 0.8)
        assert later.score(*test) > before - 0.01
    singles = [wrong.take([row]) for row in range(5)]
    assert sum(copy(model).fit(*row).score(*row) for row in singles) >= (3 if "wmem" in case else 5)


@pytest.mark.parametrize("case", ["dense", "sets", "shrunk", "format 1", "wmem"])
def test_many_small_updates_do_no_harm(case, monkeypatch):
    model, rows = fitted(case, monkeypatch)
    test = rows(4000, 1)
    before = model.score(*test)
    for seed in range(2, 14):
        model.fit(*rows(50, seed))
    assert model.score(*test) > before - 0.003


@pytest.mark.parametrize("case", ["dense", "two", "sparse", "shrunk", "format 1", "wmem"])
def test_a_new_class_is_learnt_from_its_rows_alone(case, monkeypatch):
    model, rows = fitted(case, monkeypatch)
    test, texts = rows(2000, 1), [f"refund please {text}" for text in rows(100, 2).texts]
    before = model.score(*test)
    model.fit(texts[:50], ["refund"] * 50)
    assert model.score(texts[50:], ["refund"] * 50) >= 0.8
    assert model.score(*test) > before - 0.01


def test_too_many_classes_for_one_softmax_are_updated_one_by_one(monkeypatch):
    monkeypatch.setattr(holdout, "MOST_DENSE_FLOATS", 0)
    monkeypatch.setattr(holdout, "ALWAYS_DENSE_CLASSES", 0)
    model, test = fastme.TextClassifier(warm_start=True).fit(*topics(1000, 0)), topics(2000, 1)
    before, more = model.score(*test), topics(1500, 2)
    assert model.fit(*more).score(*test) > before and model.score(*more) > 0.95


def test_language_models_stay_and_are_allowed_for(tmp_path):
    model, test = fastme.TextClassifier(warm_start=True).fit(*pairs(2500)), pairs(1000, 1)
    before, (texts, labels) = model.score(*test), mistakes(model, Split(*pairs(300, 2)))
    wrong = [(a, f"{b} case{i}") for i, (a, b) in enumerate(texts)], labels
    model.fit(*wrong).fit([("x y z", "noise"), ("z y", "noise")], [2, 2]).save(tmp_path / "model")
    model = fastme.load(tmp_path / "model")
    assert model.model_.file_kind == "linear+ngram" and model.score(*test) > before - 0.01
    assert model.score(*wrong) >= 0.8 and model.predict([("z y", "noise")]).tolist() == [2]


@pytest.mark.parametrize(
    "path",
    [path for path in FILES if path.stem not in ("crmr", "mixture", "ngram", "vectorizer")],
    ids=lambda p: p.stem,
)
def test_released_files_can_be_updated(path):
    model = fastme.load(path).set_params(warm_start=True, threshold=None)
    if "expand" in model.get_params():
        model.set_params(expand="auto", max_size=None)
    saved, label = model.model_, model.classes_.tolist()[-1]
    texts = [("quokka wombat",) * saved.n_fields if saved.n_fields > 1 else "quokka wombat"]
    assert saved.evidence is None
    model.fit(texts, [[label]] if saved.multilabel else [label])
    assert model.predict_proba(texts)[0, -1] > 0.5


def test_soft_labels_and_class_weights_may_name_classes_that_the_rows_lack():
    model = fastme.TextClassifier(warm_start=True, class_weight={"vehicle": 2}).fit(*OLD)
    assert model.fit(["old plum"], ["fruit"]).predict(["old plum"]).tolist() == ["fruit"]
    model.fit(["red bus"], soft_labels={"fruit": [0], "vehicle": [1]})
    assert model.predict(["red bus"]).tolist() == ["vehicle"]


@pytest.mark.parametrize("kind", KINDS)
def test_evidence_is_saved_checked_and_grows_row_by_row(kind, tmp_path):
    model = kind(warm_start=True).fit(OLD[0] * 5, OLD[1] * 5)
    for _ in range(60):
        model.fit(["red apple"], ["fruit"])
    model.save(tmp_path / "model")
    saved = fastme.load(tmp_path / "model").model_
    rows = dict(zip(saved.vocabularies[0].names(), as_counts(saved.evidence), strict=True))
    assert rows["apple"] == pytest.approx(65, rel=0.3) and rows["car"] == pytest.approx(5, rel=0.1)
    replace(saved, evidence=saved.evidence[1:]).save(tmp_path / "damaged")
    with pytest.raises(ValueError, match="evidence"):
        fastme.load(tmp_path / "damaged")


def test_evidence_is_the_first_to_go_under_a_size_limit(tmp_path):
    rows = topics(1000, 0)
    (full := fastme.TextClassifier().fit(*rows)).save(tmp_path / "full")
    limit = (tmp_path / "full").stat().st_size - 100
    (small := fastme.TextClassifier(max_size=limit).fit(*rows)).save(tmp_path / "small")
    assert small.model_.evidence is None
    assert (small.predict_proba(rows.texts) == full.predict_proba(rows.texts)).all()


@pytest.mark.parametrize("again", [4, 1000])
def test_rows_seen_before_neither_spoil_the_model_nor_its_calibration(again):
    texts, labels = scaling.corpus(1000)
    test = scaling.corpus(1000, seed=1)
    model = fastme.TextClassifier(warm_start=True).fit(texts, labels)
    before = model.score(*test)
    model.fit(texts[:again], labels[:again])
    assert model.score(*test) > before - 0.02
    assert model.predict_proba(test[0]).max(axis=1).mean() == pytest.approx(before, abs=0.06)


@pytest.mark.parametrize("sets", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_large_corpus_gives_one_model_however_it_arrives(kind, sets, monkeypatch, tmp_path):
    scaling.lower_limits(monkeypatch)
    first, second = scaling.corpus(200, classes=2), scaling.corpus(600, classes=3, seed=1)
    if sets:
        first, second = ((texts, [[label] for label in own]) for texts, own in (first, second))
    found, spilling = [], {"memory": 1, "checkpoint": tmp_path / "checkpoint"}
    for data, run in (second, {"n_jobs": 1}), ([ListFeed(*second, 300, 77)], spilling):
        model = kind(max_vocabulary=1500, warm_start=True, **run).fit(*first)
        found.append(arrays_of(model.fit(*data)))
    assert found[0] == found[1] and model.score(*second) > 0.9


def test_what_cannot_be_continued_is_refused_and_the_model_stays():
    model = fastme.TextClassifier(warm_start=True).fit(*OLD)
    for data, message in (
        (([(text, text) for text in NEW[0]], NEW[1]), "fields"),
        ((NEW[0], [[label] for label in NEW[1]]), "one label a row"),
        ((*NEW, None, ["more text"]), "unlabelled"),
        (([""], ["fruit"]), "no words"),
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
