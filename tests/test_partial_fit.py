"""The count-based models, batch by batch."""

import json
import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import fastme
from bench.corpora import generate
from fastme import MixtureClassifier, NgramClassifier
from fastme.models.bayes import partial_fit
from fastme.models.ngram.partial_fit import NgramLearner
from tests.scaling import arrays_of

_TEXTS, _LABELS = generate(200, classes=3, mean_words=8, vocabulary=400)
_ORDER = np.argsort(_LABELS)[::-1].tolist()  # so each new class comes before the old ones
LABELS = [_LABELS[i] for i in _ORDER]
PAIRS = [(_TEXTS[i], "足球比赛" * (i > 150) + _TEXTS[-i][: 9 * (i % 4)]) for i in _ORDER]
EXACT = {
    "unigrams": partial(NgramClassifier, 1),
    "words": partial(NgramClassifier, 4),
    "characters": partial(NgramClassifier, 3, unit="char", smoothing="witten-bell"),
    "bayes": partial(MixtureClassifier, 1),
    "additive": partial(MixtureClassifier, 1, smoothing="additive", model="global"),
}
BOTH = pytest.mark.parametrize("make", [NgramClassifier, partial(MixtureClassifier, 3)])


@pytest.fixture(autouse=True)
def small_instalments(monkeypatch):
    monkeypatch.setattr(partial_fit, "LEAST_BATCH_SIZE", 300)


def in_batches(model, size, texts=PAIRS, labels=LABELS, weights=None):
    for at in range(0, len(texts), size):
        own = slice(at, at + size)
        model.partial_fit(texts[own], labels[own], None, None if weights is None else weights[own])
    return model


@pytest.mark.parametrize("name", ["unigrams", "words", "characters", "bayes"])
def test_batches_give_the_model_of_one_fit(name):
    assert arrays_of(in_batches(EXACT[name](), 7)) == arrays_of(EXACT[name]().fit(PAIRS, LABELS))


@pytest.mark.parametrize("scale", [1e-6, 1, 1e9])
@pytest.mark.parametrize("make", [*EXACT.values(), partial(MixtureClassifier, 1, model="bag")])
def test_weights_are_scaled_as_in_one_fit(make, scale):
    weights = scale * np.linspace(0.01, 3, len(PAIRS))
    found = in_batches(make(), 50, weights=weights).predict_joint_log_proba(PAIRS)
    expected = make().fit(PAIRS, LABELS, weights).predict_joint_log_proba(PAIRS)
    assert_allclose(found, expected, 1e-5)


def test_several_components_depend_on_the_rows_alone():
    model = in_batches(MixtureClassifier(3), 31, PAIRS[:120], LABELS[:120])
    model.predict(PAIRS)
    model = in_batches(pickle.loads(pickle.dumps(model)), 9, PAIRS[120:], LABELS[120:])
    assert arrays_of(model) == arrays_of(in_batches(MixtureClassifier(3, n_jobs=1), 200))


def test_the_components_share_out_exactly_the_counts_of_their_class():
    [group] = in_batches(MixtureClassifier(3), 50).increments_.sums.groups
    for expected, start, end in zip(
        group.expected, group.counts.starts, group.counts.ends, strict=True
    ):
        totals, own = np.zeros(group.counts.n_columns), expected.terms >= 0
        totals[group.counts.columns[start:end]] = group.counts.counts[start:end]
        for counts, _ in expected.sums:
            assert_allclose(counts[own].sum(axis=1), totals[expected.terms[own]], 1e-4)
            assert counts.sum() == pytest.approx(totals.sum(), 1e-4)


def test_one_instalment_is_one_fit(monkeypatch):
    monkeypatch.setattr(partial_fit, "LEAST_BATCH_SIZE", 10**6)
    expected = MixtureClassifier(3).fit(PAIRS, LABELS)
    assert arrays_of(in_batches(MixtureClassifier(3), 30)) == arrays_of(expected)


def test_small_batches_are_not_each_added_to_the_sums(monkeypatch):
    calls, add = [], NgramLearner.add
    monkeypatch.setattr(NgramLearner, "add", lambda *a: calls.append(1) or add(*a))
    model = in_batches(NgramClassifier(), 1)
    assert len(model.classes_) == 3
    assert len(calls) < 8 and len(model.increments_.waiting) < 8 and "model_" not in vars(model)


@BOTH
def test_classes_without_rows(make, tmp_path):
    with pytest.raises(NotFittedError):
        make().predict(["red"])
    assert "partial_fit" in dir(make().partial_fit(["red apple"], ["fruit"]))
    with pytest.raises(ValueError, match="only one class"):
        make().partial_fit(["red apple"], ["fruit"]).predict(["red"])
    model = make().partial_fit(["red apple"], ["fruit"], classes=np.array(["fruit", "car"]))
    model.save(tmp_path / "model")
    for own in model, fastme.load(tmp_path / "model"):
        assert own.predict_proba(["apple red", "", "fast"]).tolist() == [[0, 1]] * 3
    model.partial_fit([""], ["fruit"]).partial_fit(["fast car", "a cat"], ["car", "animal"])
    assert model.predict(["cat", "fast", "apple"]).tolist() == ["animal", "car", "fruit"]


@BOTH
def test_a_refused_batch_changes_nothing(make):
    model = in_batches(make(), 200)
    before = pickle.dumps(model)
    for batch, message in [
        ((PAIRS, LABELS[1:]), "199 labels"),
        ((PAIRS, range(200)), "mix strings and numbers"),
        ((PAIRS, LABELS, ["topic0"]), "'topic1' is not among the classes"),
        ((PAIRS, LABELS, "topic0"), "must be a list"),
        ((PAIRS, LABELS, None, -np.ones(200)), "sample_weight"),
        ((_TEXTS, LABELS), "field"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            model.partial_fit(*batch)
    assert pickle.dumps(model) == before
    with pytest.raises(ValueError, match="numbers was 'mask'"):
        model.set_params(numbers="keep").partial_fit(PAIRS, LABELS)
    with pytest.raises(ValueError, match="keeps every term"):
        clone(model).set_params(max_vocabulary=50).partial_fit(PAIRS, LABELS)


@BOTH
def test_a_model_without_counts_says_how_to_keep_them(make, tmp_path):
    model = in_batches(make(), 200)
    model.save(tmp_path / "model")
    for own in fastme.load(tmp_path / "model"), model.fit(PAIRS, LABELS):
        with pytest.raises(ValueError, match="lacks the counts.*pickle"):
            own.partial_fit(PAIRS, LABELS)


@BOTH
def test_files_are_batches(make, tmp_path):
    model, path = make(memory=1), tmp_path / "rows.jsonl"
    rows = [{"a": a, "b": b, "label": c} for (a, b), c in zip(PAIRS, LABELS, strict=True)]
    for own in rows[:30], rows[30:]:
        path.write_text("\n".join(map(json.dumps, own)))
        model.partial_fit(fastme.Files(path, text=["a", "b"]))
    assert arrays_of(model) == arrays_of(in_batches(make(), 200))
    for text in ["b", "a"], "a":
        with pytest.raises(ValueError, match="earlier rows had"):
            model.partial_fit(fastme.Files(path, text=text))
