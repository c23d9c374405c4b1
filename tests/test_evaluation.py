import json

import numpy as np
import pytest
from sklearn import metrics

from fastme import evaluation
from fastme.evaluation import scores as scoring
from fastme.evaluation.table import _width
from tests.looked_up import measure


def assert_matches_scikit_learn(summary, truth, predicted, labels=None):
    assert summary["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
    for average in ("micro", "macro", None):
        expected = metrics.precision_recall_fscore_support(
            truth, predicted, labels=labels, average=average, zero_division=0
        )
        for name, value in zip(("precision", "recall", "f1"), expected[:3], strict=True):
            found = summary.get(f"{average}_{name}", [row[name] for row in summary["classes"]])
            assert found == pytest.approx(value)
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary


def summarize(truth, probabilities, threshold=None):
    return measure(truth, probabilities, threshold).summary


def test_single_label_summary_with_abstentions():
    random = np.random.default_rng(0)
    probabilities, truth = random.dirichlet(np.ones(4), 200), random.integers(4, size=200)
    predicted = np.where(probabilities.max(1) > 0.4, probabilities.argmax(1), -1)
    summary = summarize(truth, probabilities, 0.4)
    assert_matches_scikit_learn(summary, truth, predicted, labels=range(4))
    assert summary["log_loss"] == pytest.approx(metrics.log_loss(truth, probabilities))
    confusion = metrics.confusion_matrix(truth, predicted, labels=range(4))
    assert evaluation.confusion_matrix(truth, predicted, 4).tolist() == confusion.tolist()
    found = np.diag([row["correct"] for row in summary["classes"]])
    for pair in summary["confusions"]:
        found[pair["true"], pair["predicted"]] = pair["rows"]
    assert found.tolist() == confusion.tolist()
    assert summary["coverage"] == confusion.sum() / 200 < 1
    assert summary["accuracy_when_answered"] == confusion.trace() / confusion.sum()


def test_multilabel_summary_with_tied_scores():
    random = np.random.default_rng(1)
    scores = random.integers(1, 10, (100, 5)) / 10
    truth = random.random(scores.shape) < scores
    summary = summarize(truth, scores, 0.55)
    assert_matches_scikit_learn(summary, truth, scores > 0.5)
    assert summary["log_loss"] == pytest.approx(metrics.log_loss(truth.ravel(), scores.ravel()))
    for average in ("micro", "macro"):
        expected = metrics.average_precision_score(truth, scores, average=average)
        assert summary[f"{average}_average_precision"] == pytest.approx(expected)


def test_macro_average_leaves_out_absent_classes():
    truth = np.array([0, 1])
    assert summarize(truth, np.eye(3)[:2] * 0.7 + 0.1)["macro_f1"] == 1


def test_small_batches_and_few_kept_pairs_give_nearly_the_same_figures(monkeypatch):
    random = np.random.default_rng(3)
    probabilities = random.dirichlet(np.full(100, 0.03), 1000).clip(1e-30)
    truth = np.array([random.choice(100, p=row) for row in probabilities])
    whole = summarize(truth, probabilities)
    expected = metrics.average_precision_score(np.eye(100)[truth], probabilities, average="micro")
    assert whole["micro_average_precision"] == pytest.approx(expected)
    monkeypatch.setattr(scoring, "BATCH_CELLS", 3000)
    monkeypatch.setattr(scoring, "RIVALS", (1, 10**9))
    result = measure(truth, probabilities)
    assert len(result.scores.rivals().rows) <= 12_000
    for name, value in whole.items():
        if name != "classes":
            rough = name.endswith("average_precision")
            assert result.summary[name] == (pytest.approx(value, abs=0.005) if rough else value)


def test_the_table_aligns_wide_labels_and_passes_on_no_control_character():
    classes = ["体育", "a\x1b[2J\nb\u202e", "e\u0301", "長" * 200]
    text = str(measure(np.array(classes, object), np.full((4, 4), 0.25), classes=classes))
    assert len(set(map(_width, text.split("\n\n")[0].split("\n")))) == 1
    assert r"a\x1b[2J\nb\u202e" in text
    assert max(map(_width, text.split("\n"))) < 120


def test_break_even_point_is_where_precision_meets_recall():
    random = np.random.default_rng(2)
    scores = random.random(300)
    relevant = random.random(300) < scores
    precision, recall, _ = metrics.precision_recall_curve(relevant, scores)
    assert [evaluation.break_even_point(relevant, scores)] == pytest.approx(
        precision[precision == recall]
    )
    assert evaluation.break_even_point([1, 0, 0, 0], [0.5] * 4) == 0.25
    assert evaluation.break_even_point([0, 0], [0.1, 0.2]) == 0


def test_precision_at_k():
    relevant, scores = [[1, 0, 1], [0, 1, 0]], [[0.9, 0.1, 0.5], [0.8, 0.1, 0.1]]
    assert evaluation.precision_at_k(relevant, scores, 1) == 0.5
    assert evaluation.precision_at_k(relevant, scores, 2) == (2 + 0.5) / 4
    with pytest.raises(ValueError, match="3 classes"):
        evaluation.precision_at_k(relevant, scores, 4)


def test_calibration_error():
    error = evaluation.expected_calibration_error([1.0, 0.8, 0.5, 0.0], [1, 0, 1, 0], bins=2)
    assert error == pytest.approx(0.5 * 0.4 + 0.5 * 0.25)
    with pytest.raises(ValueError, match="one value a row"):
        evaluation.expected_calibration_error([0.5], [1, 0])
