"""Files and the command line.

Most cases call the command in this process, so that start-up does not drown their work. The last
three start a new one.
"""

import io
import json
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import pytest

import fastme
from bench import corpora
from bench.tasks import MODELS, Measure, Task, Tasks, labels_in
from bench.timing import Command
from fastme import cli

every_format = pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet"])
QUICKLY = {"mixture": ["--restarts", 1], "wmem": ["--max-iter", 20]}


def run(*arguments: object) -> str:
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as output:
        assert cli.main(list(map(str, arguments))) == 0
    return output.buffer.getvalue().decode()


def assert_trained(path: Path, task: Task) -> None:
    task.assert_learned(fastme.load(path).predict(task.test.texts))


@pytest.mark.parametrize("kind", MODELS)
def test_train(measure: Measure, task: Task, kind: str, tmp_path: Path) -> None:
    options = "--model", kind, *QUICKLY.get(kind, [])
    measure(run, "train", task.file("train"), "-o", tmp_path / "model", *options)
    assert_trained(tmp_path / "model", task)


@every_format
def test_fit_files(measure: Measure, large: Task, ending: str) -> None:
    model = measure(lambda: fastme.TextClassifier().fit(fastme.Files(large.file("train", ending))))
    large.assert_learned(model.predict(large.test.texts))


@every_format
def test_predict(measure: Measure, task: Task, ending: str) -> None:
    lines = measure(run, "predict", task.model_file(), task.file("test", ending))
    task.assert_learned(labels_in(lines))


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet", "xlsx"])
def test_predict_keeping_columns(
    measure: Measure, large: Task, ending: str, tmp_path: Path
) -> None:
    output = tmp_path / f"out.{ending}"
    options = "--keep", "text", "-o", output
    measure(run, "predict", large.model_file(), large.file("test"), *options)
    large.assert_learned(labels_in(run("predict", large.model_file(), output)))


def test_predict_files(measure: Measure, task: Task, tmp_path: Path) -> None:
    output, label = tmp_path / "best.jsonl", task.train.labels[0]
    best = {"score": label, "top": "10%", "keep": "all", "prefix": "new_"}
    measure(fastme.predict_files, task.model_file(), task.file("test"), output, **best)
    kept = labels_in(output.read_text())
    assert kept.count(label) / len(kept) > 2 * task.test.labels.count(label) / len(task.test.labels)


def test_evaluate(measure: Measure, task: Task, tmp_path: Path) -> None:
    options = "--json", "--report", tmp_path / "page.html"
    found = json.loads(measure(run, "evaluate", task.model_file(), task.file("test"), *options))
    assert found["accuracy"] == pytest.approx(task.model().score(*task.test), abs=1e-3)


def test_explain(measure: Measure, task: Task, tmp_path: Path) -> None:
    corpora.write(rows := task.test.take(range(20)), tmp_path / "rows.jsonl")
    lines = measure(run, "explain", task.model_file(), tmp_path / "rows.jsonl", "--json")
    assert labels_in(lines) == list(task.model().predict(rows.texts))


def test_threshold(measure: Measure, task: Task, tmp_path: Path) -> None:
    options = "--precision", 0.7, "-o", tmp_path / "model"
    measure(run, "threshold", task.model_file(), task.file("test"), *options)
    assert 0 <= fastme.load(tmp_path / "model").threshold < 1


def test_tune(measure: Measure, tasks: Tasks, tmp_path: Path) -> None:
    small = tasks("small")
    measure(run, "tune", small.file("train"), "--seconds", 3600, "-o", tmp_path / "model")
    assert_trained(tmp_path / "model", small)


@pytest.fixture
def client() -> Iterator[Any]:
    """Dask on threads of this process, so that the scheduling is measured and not the start."""
    distributed = pytest.importorskip("distributed")
    with distributed.Client(processes=False, dashboard_address="127.0.0.1:0") as client:
        yield client


def test_fit_on_dask(measure: Measure, large: Task, client: Any) -> None:
    fit = fastme.TextClassifier(scheduler=client).fit
    model = measure(lambda: fit(fastme.Files(large.file("train"))))
    large.assert_learned(model.predict(large.test.texts))


def test_select(measure: Measure, task: Task) -> None:
    lines = measure(run, "select", task.file("train"), "--criterion", "mmr", "-k", 100, "--json")
    assert len(lines.splitlines()) == 100


def test_info(measure: Measure, task: Task) -> None:
    assert task.train.labels[0] in measure(run, "info", task.model_file(), "--json")


def test_process_start(measure: Measure) -> None:
    assert fastme.__version__ in measure(Command("--version"))


def test_process_train(measure: Measure, task: Task, tmp_path: Path) -> None:
    measure(Command("train", task.file("train"), "-o", tmp_path / "model"))
    assert_trained(tmp_path / "model", task)


def test_process_predict(measure: Measure, task: Task) -> None:
    task.assert_learned(
        labels_in(measure(Command("predict", task.model_file(), task.file("test"))))
    )
