"""The classifiers of text through Python: train, predict, explain, evaluate, save and load."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pytest

import fastme
from bench.corpora import Split
from bench.tasks import MODELS, Measure, Task, Tasks, halves

every_kind = pytest.mark.parametrize("kind", MODELS)
LEARN_IN_BATCHES = ("mixture", "ngram")
VARIANTS = {
    "fixed-C": {"C": 10},
    "balanced": {"class_weight": "balanced"},
    "few-features": {"max_features": 3000},
    "small-file": {"max_size": "150kB"},
    "own-tokenizer": {"tokenizer": str.split},
}


@every_kind
def test_fit(measure: Measure, task: Task, kind: str) -> None:
    task.assert_learned(measure(MODELS[kind]().fit, *task.train).predict(task.test.texts))


@every_kind
def test_predict(measure: Measure, task: Task, kind: str) -> None:
    task.assert_learned(measure(task.model(kind).predict, task.test.texts))


@every_kind
def test_predict_one_row(measure: Measure, large: Task, kind: str) -> None:
    predict, texts = large.model(kind).predict, large.test.texts
    assert measure(predict, texts[:1])[0] == predict(texts)[0]


@every_kind
def test_explain(measure: Measure, task: Task, kind: str) -> None:
    model, text = task.model(kind), task.test.texts[0]
    assert measure(model.explain, text)["label"] == model.predict([text])[0]


@every_kind
def test_load(measure: Measure, task: Task, kind: str) -> None:
    task.assert_learned(measure(fastme.load, task.model_file(kind)).predict(task.test.texts))


def test_save(measure: Measure, task: Task, tmp_path: Path) -> None:
    measure(task.model().save, tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == task.model_file().read_bytes()


@pytest.mark.parametrize("variant", VARIANTS)
def test_fit_with(measure: Measure, large: Task, variant: str) -> None:
    model = measure(fastme.TextClassifier(**VARIANTS[variant]).fit, *large.train)
    large.assert_learned(model.predict(large.test.texts))


def test_fit_long_texts(measure: Measure, tasks: Tasks) -> None:
    long = tasks("long")
    long.assert_learned(measure(fastme.TextClassifier().fit, *long.train).predict(long.test.texts))


def test_predict_long_texts(measure: Measure, tasks: Tasks) -> None:
    long = tasks("long")
    long.assert_learned(measure(long.model().predict, long.test.texts))


@pytest.mark.parametrize("kind", ["maxent", "mixture"])
def test_fit_two_fields(measure: Measure, large: Task, kind: str) -> None:
    model = measure(MODELS[kind]().fit, halves(large.train.texts), large.train.labels)
    large.assert_learned(model.predict(halves(large.test.texts)))


def test_fit_with_unlabelled_text(measure: Measure, task: Task) -> None:
    few, fit = task.train.take(range(400)), fastme.TextClassifier(expand=True).fit
    task.assert_learned(measure(fit, *few, unlabeled=task.test.texts).predict(task.test.texts))


def test_predict_arrow(measure: Measure, task: Task) -> None:
    task.assert_learned(measure(task.model().predict, pa.array(task.test.texts)))


def test_predict_proba(measure: Measure, task: Task) -> None:
    probabilities = measure(task.model().predict_proba, task.test.texts)
    task.assert_learned(task.model().classes_[probabilities.argmax(axis=1)])


def test_top_k(measure: Measure, task: Task) -> None:
    task.assert_learned([row[0][0] for row in measure(task.model().top_k, task.test.texts, 3)])


def test_top_terms(measure: Measure, task: Task) -> None:
    assert len(measure(task.model().top_terms)) == len(task.model().classes_)


def test_perplexity(measure: Measure, task: Task) -> None:
    assert np.min(measure(task.model("ngram").perplexity, *task.test)) > 1


def test_evaluate(measure: Measure, task: Task) -> None:
    summary = measure(lambda: task.model().evaluate(*task.test).summary)
    assert summary["accuracy"] == pytest.approx(task.model().score(*task.test))


def test_cross_validate(measure: Measure, task: Task) -> None:
    summary = measure(lambda: fastme.TextClassifier().cross_validate(*task.train, folds=3).summary)
    assert summary["accuracy"] == pytest.approx(task.model().score(*task.test), abs=0.2)


def test_choose_threshold(measure: Measure, task: Task) -> None:
    model = fastme.load(task.model_file())
    assert 0 <= measure(model.choose_threshold, *task.test, precision=0.7).threshold < 1


def test_tune(measure: Measure, task: Task) -> None:
    """Only C is left to search, and time does not cut the search short, so the work is fixed."""
    given = {"word_ngrams": 2, "char_ngrams": None, "min_df": 2, "lead": False}
    given |= {"ngram_weight": 1, "char_weight": 0.5, "chi2_power": 0.2}
    model = measure(fastme.tune, *task.train, seconds=3600, **given)
    task.assert_learned(model.predict(task.test.texts))


@pytest.mark.parametrize("kind", LEARN_IN_BATCHES)
def test_partial_fit(measure: Measure, task: Task, kind: str) -> None:
    batches = [task.train.take(range(first, len(task.train.texts), 3)) for first in range(3)]

    def learn() -> Any:
        model = MODELS[kind]()
        for batch in batches:
            model.partial_fit(*batch)
        return model

    task.assert_learned(measure(learn).predict(task.test.texts))


@pytest.mark.parametrize("kind", ["maxent", "wmem"])
def test_warm_start(measure: Measure, task: Task, kind: str) -> None:
    path = task.model_file(kind)
    model = measure(lambda: fastme.load(path).set_params(warm_start=True).fit(*task.train))
    task.assert_learned(model.predict(task.test.texts))


@every_kind
def test_fit_in_shards(measure: Measure, large: Task, kind: str, sharded: dict[str, int]) -> None:
    model = MODELS[kind](**sharded)
    measure((model.set_params(max_iter=2) if kind == "wmem" else model).fit, *large.train)
    large.assert_learned(model.predict(large.test.texts))


@every_kind
def test_fit_spilled(measure: Measure, large: Task, kind: str) -> None:
    large.assert_learned(
        measure(MODELS[kind](memory=1).fit, *large.train).predict(large.test.texts)
    )


def tagged(split: Split) -> Split:
    """Two texts a row, and so up to two labels."""
    texts, labels = (zip(column, column[::-1], strict=True) for column in split)
    return Split([" ".join(pair) for pair in texts], [sorted({*pair}) for pair in labels])


def share_found(predicted: list[list[str]], truth: Split) -> float:
    pairs = zip(predicted, truth.labels, strict=True)
    return np.mean([len({*ours} & {*true}) / len({*ours, *true}) for ours, true in pairs])


@pytest.mark.parametrize("kind", ["maxent", "wmem"])
def test_fit_label_sets(measure: Measure, task: Task, kind: str) -> None:
    rows = tagged(task.train)
    assert share_found(measure(MODELS[kind]().fit, *rows).predict(rows.texts), rows) > 0.5


def test_predict_label_sets(measure: Measure, task: Task) -> None:
    rows = tagged(task.train)
    assert share_found(measure(fastme.TextClassifier().fit(*rows).predict, rows.texts), rows) > 0.5
