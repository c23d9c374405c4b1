import json
import pickle
from concurrent.futures import CancelledError
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_matrix, issparse
from scipy.special import expit
from sklearn.model_selection import cross_val_score

import fastme
from fastme.cli import main
from fastme.execution.threads import Workers
from fastme.features.counts import count_terms, to_csr
from fastme.models.default import lead
from fastme.solvers import holdout
from fastme.solvers.weights import SparseWeights
from fastme.store import container
from fastme.text.corpus import scan
from fastme.text.inputs import read_fields


def tagged(n_rows, n_labels, seed=0):
    """Each label has its own word. Some rows have no label."""
    random = np.random.default_rng(seed)
    sets = [
        sorted({*random.integers(n_labels, size=random.integers(4)).tolist()})
        for _ in range(n_rows)
    ]
    words = [
        [f"k{k}" for k in row] + [f"w{w}" for w in random.integers(50, size=4)] for row in sets
    ]
    return [" ".join(random.permutation(row)) for row in words], sets


def indicator(sets, n_labels):
    return np.array([[k in row for k in range(n_labels)] for row in sets], int)


@pytest.mark.parametrize(("n_rows", "n_labels"), [(300, 2), (400, 5), (4000, 70)])
def test_label_sets_come_back_empty_ones_too(simd, n_rows, n_labels):
    classifier = fastme.TextClassifier().fit(*tagged(n_rows, n_labels))
    texts, sets = tagged(200, n_labels, seed=1)
    predicted = classifier.predict(texts)
    assert np.mean([a == b for a, b in zip(predicted, sets, strict=True)]) > 0.95
    assert classifier.score(texts, sets) > 0.95
    assert classifier.predict(texts[:3]) == predicted[:3]
    assert classifier.predict(["w1 w2", "", "???"]) == [[], [], []]
    assert classifier.predict([]) == []


def test_probabilities_are_the_logistic_of_the_sparse_scores(simd):
    classifier = fastme.TextClassifier().fit(*tagged(500, 11))
    model, (texts, _) = classifier.model_, tagged(100, 11, seed=1)
    with Workers(1) as workers:
        corpus = scan(read_fields(texts, model.tokenizer)[0], model.tokenizer, workers)
        rows, unknown = count_terms(model.vocabularies, [corpus], workers)
        model.weighting.apply(rows, unknown, workers)
        weights = csr_matrix((model.weights.values, model.weights.labels, model.weights.offsets))
        expected = expit((to_csr(rows, workers) @ weights).toarray() + model.weights.bias)
    np.testing.assert_allclose(classifier.predict_proba(texts), expected, atol=1e-5)
    np.testing.assert_allclose(np.exp(classifier.predict_log_proba(texts)), expected, atol=1e-5)
    [[(first, p), (second, q)]] = classifier.top_k(["k3 k7 w1"], 2)
    assert {first, second} == {3, 7}
    assert p >= q > 0.5


@pytest.mark.parametrize("form", [np.array, csr_matrix, pd.DataFrame])
def test_an_indicator_matrix_goes_in_and_comes_out(form):
    texts, sets = tagged(300, 4)
    labels = indicator(sets, 5)  # the last label has no rows
    predicted = fastme.TextClassifier().fit(texts, form(labels)).predict(texts)
    assert issparse(predicted) == (form is csr_matrix)
    assert (csr_matrix(predicted).toarray() == labels).mean() > 0.99


def test_cross_validation_in_scikit_learn():
    texts, sets = tagged(300, 4)
    scores = cross_val_score(fastme.TextClassifier(), texts, indicator(sets, 4), scoring="f1_micro")
    assert scores.min() > 0.9


@pytest.mark.parametrize("form", [iter, pd.Series, pl.Series, pa.array, lambda y: [*map(set, y)]])
def test_every_container_gives_the_same_model(form):
    texts, sets = tagged(100, 4)
    expected = fastme.TextClassifier().fit(texts, sets).predict_proba(texts)
    found = fastme.TextClassifier().fit(texts, form(sets)).predict_proba(texts)
    np.testing.assert_array_equal(found, expected)


def test_files_are_identical_at_any_thread_count_and_load_whole(tmp_path):
    texts, sets = tagged(3000, 100)
    for threads in (1, 2, 7):
        classifier = fastme.TextClassifier(n_jobs=threads).fit(texts, sets)
        classifier.save(tmp_path / str(threads))
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1
    for copy in fastme.load(tmp_path / "1"), pickle.loads(pickle.dumps(classifier)):
        assert copy.predict(texts) == classifier.predict(texts)


def test_a_label_out_of_range_in_a_file_is_refused(tmp_path):
    fastme.TextClassifier().fit(*tagged(100, 4)).save(tmp_path / "model")
    header, arrays = container.read(tmp_path / "model")
    arrays["weight_labels"][0] = 4
    container.write(tmp_path / "model", header, arrays)
    with pytest.raises(ValueError, match="out of range"):
        fastme.load(tmp_path / "model")


def test_a_threshold_replaces_the_cutoffs():
    classifier = fastme.TextClassifier().fit(*tagged(300, 4))
    assert classifier.set_params(threshold=0).predict(["k1 w1", "???"]) == [[0, 1, 2, 3], []]
    assert classifier.set_params(threshold=1).predict(["k1 w1"]) == [[]]


def test_rows_of_weight_zero_are_as_if_absent():
    texts, sets = tagged(100, 4)
    expected = fastme.TextClassifier().fit(texts, sets)
    found = fastme.TextClassifier().fit(["odd", *texts], [[9], *sets], [0] + [1] * 100)
    np.testing.assert_array_equal(found.predict_proba(texts), expected.predict_proba(texts))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([["a"], "b", []], "row 1"),
        ([["a"], [], ["b", None]], "row 2"),
        ([[], [], []], "no row has a label"),
        ([["a"], ["b"]], "3 texts but 2"),
        (np.array([[0, 2], [1, 0], [1, 1]]), "only 0 and 1"),
        ([[0, 1, 0], [1, 0], [0, 0, 1]], "an indicator list has one item"),
    ],
)
def test_bad_label_sets_are_refused(labels, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fastme.TextClassifier().fit(["a", "b", "c"], labels)


def test_too_many_classes_for_dense_weights_get_sparse_ones(monkeypatch, tmp_path):
    monkeypatch.setattr(holdout, "MOST_DENSE_FLOATS", 0)
    labels = np.arange(3000) % 100
    texts = [f"k{label} w{row % 37}" for row, label in enumerate(labels)]
    fastme.TextClassifier().fit(texts, labels).save(tmp_path / "model")
    classifier = fastme.load(tmp_path / "model")
    assert isinstance(classifier.model_.weights, SparseWeights)
    assert classifier.score(texts, labels) == 1
    np.testing.assert_allclose(classifier.predict_proba(texts).sum(axis=1), 1)


def test_thousands_of_rare_classes_get_a_small_model_that_is_as_accurate(monkeypatch):
    random, labels = np.random.default_rng(0), np.arange(7200) % 1200
    own = 4 * labels[:, None] + random.integers(8, size=(len(labels), 2))  # shared with the next
    words = np.hstack([own, random.integers(20_000, size=(len(labels), 4))])
    texts = [" ".join(f"w{word}" for word in row) for row in words]

    def fitted():
        classifier = fastme.TextClassifier(char_ngrams=None, n_jobs=1)
        classifier.fit(texts[:6000], labels[:6000])
        return classifier.model_.weights.values.nbytes, classifier.score(
            texts[6000:], labels[6000:]
        )

    size, accuracy = fitted()
    monkeypatch.setattr(holdout, "FEW_DENSE_FLOATS", holdout.MOST_DENSE_FLOATS)
    dense_size, dense_accuracy = fitted()
    assert size < dense_size / 20 and accuracy > dense_accuracy - 0.01 > 0.3


def test_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = [
        {"text": t, "labels": [f"tag{k}" for k in s]} for t, s in zip(*tagged(300, 4), strict=True)
    ]
    Path("tags.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert main(["train", "tags.jsonl", "-o", "tags.fastme"]) == 0
    assert main(["predict", "tags.fastme", "tags.jsonl"]) == 0
    results = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [sorted(result["labels"]) for result in results] == [row["labels"] for row in rows]
    assert main(["evaluate", "tags.fastme", "tags.jsonl", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["micro_f1"] == 1


@pytest.mark.parametrize("opening", [True, False])
def test_the_opening_counts_for_more_only_where_that_helps(opening, tmp_path):
    """The labels' words stand at one end of a long text; at the other are those of another row."""
    (texts, sets), (decoys, _) = tagged(2500, 4), tagged(2500, 4, seed=1)
    filler = " ".join(f"f{i}" for i in range(70))
    ends = zip(texts, decoys, strict=True) if opening else zip(decoys, texts, strict=True)
    texts = [f"{first} {filler} {last if opening else f'{last} ' * 2}" for first, last in ends]
    classifier = fastme.TextClassifier().fit(texts, sets)
    assert classifier.model_.vocabularies[0].lead == opening
    classifier.save(tmp_path / "model")
    assert fastme.load(tmp_path / "model").predict(texts) == classifier.predict(texts)


def test_ctrl_c_reaches_the_trial_of_the_opening(monkeypatch):
    given = []

    def interrupted(training, parts):
        given.append(training.data.workers)
        raise KeyboardInterrupt

    monkeypatch.setattr(lead, "fit_parts", interrupted)
    texts, sets = tagged(40, 4)
    with pytest.raises(KeyboardInterrupt):
        fastme.TextClassifier(n_jobs=2).fit([text + " more" * 60 for text in texts], sets)
    with pytest.raises(CancelledError):
        given[0].stop_if_closing()


def test_max_features_applies_to_label_sets():
    classifier = fastme.TextClassifier(max_features=10).fit(*tagged(400, 5))
    assert len(classifier.model_.vocabularies[0]) <= 11
    assert classifier.score(*tagged(100, 5, seed=1)) > 0.9


def test_unlabelled_text_is_refused_with_label_sets():
    with pytest.raises(ValueError, match="one label a row"):
        fastme.TextClassifier().fit(*tagged(50, 4), unlabeled=["k1 w2"])


@pytest.mark.parametrize("name", ["weight_offsets", "field0.word_offsets"])
def test_offsets_whose_differences_overflow_are_refused(name, tmp_path):
    fastme.TextClassifier().fit(*tagged(100, 4)).save(tmp_path / "model")
    header, arrays = container.read(tmp_path / "model")
    arrays[name][1:3] = 2**63 - 1, -2
    container.write(tmp_path / "model", header, arrays)
    with pytest.raises(ValueError, match="out of order"):
        fastme.load(tmp_path / "model")
