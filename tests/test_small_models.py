"""Models shrunk to a size: never larger, the same in memory as on disk, and nearly as good."""

import pickle
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import fastme
from bench.corpora import generate
from fastme.cli import main
from fastme.execution.threads import Workers
from fastme.features.terms import Terms
from fastme.models import load_model
from fastme.models.base import describe_fields
from fastme.models.explain import explain
from fastme.models.shrink import shrink
from fastme.solvers.weights import DenseWeights, SparseWeights
from fastme.store import container, packing
from fastme.store.container import under
from fastme.store.sizes import file_size
from fastme.text._scan import Lexicon
from fastme.text.corpus import scan
from tests.test_saved_models import FILES, FOLDER


def task(kind, seed):
    texts, labels = generate(800, 2 if kind == "two classes" else 5, 30, 3000, seed)
    if kind == "multi-label":
        labels = [[label, "early"] if label < "topic2" else [label] for label in labels]
    if kind == "fields":
        texts = [(text[:60], text[60:]) for text in texts]
    return texts, labels


@cache
def full(kind):
    clf = fastme.TextClassifier(expand=kind == "expanded", generative=False)
    clf.set_params(word_ngrams=3 if kind == "fields" else 2)
    return clf.fit(*task(kind, 0)).model_


@pytest.mark.parametrize("kind", ["two classes", "classes", "multi-label", "fields", "expanded"])
@pytest.mark.parametrize("limit", [9000, 30_000])
def test_a_small_model_fits_and_equals_its_file(kind, limit, tmp_path):
    model, path, (texts, labels) = full(kind), tmp_path / "small.fastme", task(kind, 1)
    small = shrink(model, limit)
    small.save(path)
    assert path.stat().st_size <= limit < file_size(model.header(), *model.describe()) / 3
    for copy in (load_model(path), pickle.loads(pickle.dumps(small))):
        np.testing.assert_array_equal(copy.predict_proba(texts), small.predict_proba(texts))
        copy.save(tmp_path / "again.fastme")
        assert (tmp_path / "again.fastme").read_bytes() == path.read_bytes()
    before, after = (own.accuracy(texts, labels, None, 1) for own in (model, small))
    assert after > before - (0.02 if limit > 9000 else 0.08)
    found = explain(small, texts[0])
    assert found["probability"] == pytest.approx(1 / (1 + np.exp(-found["score"])), 1e-4)


def test_sparse_weights_for_exclusive_classes(monkeypatch, tmp_path):
    texts, _ = task("classes", 1)
    dense = shrink(full("classes"), 30_000)
    monkeypatch.setattr(packing, "MOST_DENSE_FLOATS", 0)
    sparse = shrink(full("classes"), 30_000)
    assert (type(dense.weights), type(sparse.weights)) == (DenseWeights, SparseWeights)
    np.testing.assert_allclose(sparse.predict_proba(texts), dense.predict_proba(texts), atol=1e-5)
    shrink(sparse, 9000).save(tmp_path / "smaller.fastme")
    assert 7000 < (tmp_path / "smaller.fastme").stat().st_size <= 9000


@pytest.mark.parametrize("kind", ["two classes", "multi-label"])
def test_training_rows_bring_the_confidence_back(kind):
    model, texts = full(kind), task(kind, 1)[0]
    column = model.tokenizer.column(task(kind, 0)[0], "texts", False)
    corpora = [scan(column, model.tokenizer, Workers(1))]

    def gap(small):
        return abs(small.predict_proba(texts) - model.predict_proba(texts)).mean()

    rescaled = [shrink(model, 7000, corpora, threads) for threads in (1, 3)]
    np.testing.assert_array_equal(rescaled[0].weights.values, rescaled[1].weights.values)
    assert abs(rescaled[0].weights.values).max() < abs(shrink(model, 7000).weights.values).max()
    assert gap(rescaled[0]) < 0.1


@pytest.mark.parametrize("more", [{}, {"max_vocabulary": 1000}], ids=["whole", "large"])
def test_the_estimator(more, tmp_path, monkeypatch):
    monkeypatch.setattr("fastme.execution.budget.LEAST_SCALE", 1000)
    paths, (texts, labels) = [tmp_path / "a.fastme", tmp_path / "b.fastme"], task("classes", 1)
    for path, run in zip(paths, [{"n_jobs": 1}, {"checkpoint": tmp_path / "state"}], strict=True):
        clf = fastme.TextClassifier(max_size="9kB", **more, **run).fit(*task("classes", 0))
        clf.save(path)
    assert paths[0].read_bytes() == paths[1].read_bytes() and path.stat().st_size <= 9000
    loaded = fastme.load(path)
    whole = fastme.TextClassifier(**more).fit(*task("classes", 0)).score(texts, labels)
    assert loaded.max_size == 9000 and loaded.score(texts, labels) > whole - 0.08
    np.testing.assert_array_equal(loaded.predict_proba(texts), clf.predict_proba(texts))


def test_the_command_leaves_room_for_a_threshold(tmp_path):
    example, path = Path(fastme.__file__).parent / "example", tmp_path / "small.fastme"
    assert main(["train", str(example / "train.jsonl"), "--max-size", "8kB", "-o", str(path)]) == 0
    held_out = [str(example / "test.jsonl"), "--precision", "0.7"]
    assert main(["threshold", str(path), *held_out, "-o", str(path)]) == 0
    assert 4000 < path.stat().st_size <= 8000


def test_a_model_that_fits_loses_nothing():
    assert shrink(full("classes"), "1GB").weights is full("classes").weights


def test_a_measured_precision_does_not_survive_shrinking():
    routed = replace(full("classes"), notes={"routing": {"precision": 0.9}, "rows": 5})
    assert shrink(routed, 9000).notes == {"rows": 5}
    assert shrink(routed, "1GB").notes == routed.notes != {"rows": 5}


def test_short_texts_keep_the_terms_that_fit(monkeypatch):
    def n_terms():
        clf = fastme.TextClassifier(max_size="60kB").fit(*task("classes", 0))
        return len(clf.model_.weighting.scales)

    monkeypatch.setattr("fastme.models.default.shrink.FEW_TERMS", 0)
    short = n_terms()
    monkeypatch.setattr("fastme.models.default.shrink.SHORT_TEXT_TOKENS", 1)
    assert short > 2 * n_terms()


def test_the_command_refuses_other_kinds_before_reading(capsys):
    assert main(["train", "absent.csv", "-o", "m", "--model", "wmem", "--max-size", "1MB"]) == 2
    assert "only to --model maxent; --max-vocabulary" in capsys.readouterr().err


def test_language_models_go_first():
    model = load_model(FOLDER / "format1/with-ngrams.fastme")
    size = file_size(model.header(), *model.describe())
    assert shrink(model, size + 2000).file_kind == "linear+ngram"
    assert shrink(model, size - 1).file_kind == "linear"


def test_refusals(tmp_path):
    with pytest.raises(ValueError, match=r"max_size=2,000 bytes is too small.*needs \d"):
        shrink(full("classes"), 2000)
    with pytest.raises(ValueError, match="too small for any model"):
        fastme.TextClassifier(max_size=2).fit(["a", "b"], [1, 2])
    with pytest.raises(ValueError, match="only the default model can be shrunk"):
        shrink(load_model(FOLDER / "format1/ngram.fastme"), 2000)
    small = shrink(full("classes"), 9000)
    small.notes = {"story": "x" * 5000}
    with pytest.raises(ValueError, match="more than max_size=9,000"):
        small.save(tmp_path / "small.fastme")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_the_size_bound_holds(path):
    header, arrays = container.read(path)
    assert 0 <= file_size(header, header["model"], arrays) - path.stat().st_size < 60 * len(arrays)


WORDS = st.lists(st.text("ab足", max_size=20), unique=True, min_size=1)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(WORDS, st.booleans(), st.integers(0, 1000))
def test_packing_loses_nothing(words, ordered, seed):
    rng = np.random.default_rng(seed)
    pairs = np.argwhere(rng.random((len(words), len(words))) < 0.3).astype(np.int32)
    lexicon = Lexicon.of(sorted(words) if ordered else words)
    terms = Terms(lexicon, pairs, Lexicon.of(words[1:]), 2, (4, 4), False)
    rows, labels = np.nonzero(rng.random((len(terms), 700)) < 0.01)
    scales, weights = (rng.random(n, np.float32) for n in (len(terms), len(rows)))
    sizes = np.bincount(rows, minlength=len(terms))
    packed = packing.pack([terms], scales, sizes, labels, weights)
    fields, expected = describe_fields([terms])
    found = packing.unpack({"fields": fields, "dense": False}, packed, 700)
    expected |= {"scales": scales, "weights": weights, "weight_labels": labels}
    for name, array in expected.items():
        np.testing.assert_array_equal(found[name], array)
    np.testing.assert_array_equal(np.diff(found["weight_offsets"]), sizes)


def test_arrays_that_together_unpack_to_far_more_than_their_file_are_refused(monkeypatch):
    monkeypatch.setattr(packing, "ANY_MODEL", 1 << 20)
    header, arrays = container.read(FOLDER / "format1/small.fastme")
    half = packing._deflated(np.zeros((1, 1 << 19), np.uint8), 0)
    bombs = {"scales": half, "weights": half}
    with pytest.raises(ValueError, match="far larger"):
        packing.unpack(header["model"], under("packed", arrays) | bombs, 3)
