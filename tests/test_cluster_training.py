"""Training on a real Dask scheduler and worker processes gives the model that one machine does."""

import gzip
import json
import os
import signal
from functools import partial
from itertools import count

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import fastme
from fastme.cli import main
from fastme.execution import budget, matrix
from fastme.execution.cluster_job import ClusterJob
from fastme.solvers import holdout, label_blocks
from tests import scaling
from tests.scaling import ListFeed, arrays_of, orders

TEXTS, LABELS = scaling.corpus(500)
SETS = [[label, "odd"] if i % 2 else [label] * (i % 10 > 0) for i, label in enumerate(LABELS)]
VOCABULARY = 1500
MODELS = {
    "default": fastme.TextClassifier,
    "wmem": partial(fastme.WeightedMaxEntClassifier, 60, max_iter=2, numbers="keep"),
    "ngram": partial(fastme.NgramClassifier, 3),
    "mixture": partial(fastme.MixtureClassifier, 3, n_init=2, max_iter=2),
}


@pytest.fixture(autouse=True)
def few_tasks(lowered, monkeypatch):
    """A task costs far more than its work here, so there are few shards and few passes."""
    monkeypatch.setattr(budget, "SHARD_ENTRIES_A_TERM", 10)
    monkeypatch.setattr(matrix, "RUNS_A_SHARD", 2)
    monkeypatch.setattr(holdout, "MOST_PASSES", 2)
    monkeypatch.setattr(label_blocks, "PASSES", 1)


def fit(*data, max_vocabulary=VOCABULARY, scheduler=None, **more):
    classifier = fastme.TextClassifier(max_vocabulary=max_vocabulary, scheduler=scheduler)
    return classifier.fit(*data, **more)


def test_workers_read_the_files(cluster, tmp_path, capsys):
    for shard in range(3):
        with gzip.open(tmp_path / f"{shard}.jsonl.gz", "wt") as file:
            for text, label in [*zip(TEXTS, LABELS, strict=True)][shard::3]:
                print(json.dumps({"page": {"text": text}, "label": label}), file=file)
    command = ["train", f"{tmp_path}/*.gz", "--text", "page.text", "--max-vocabulary", "1500"]
    assert main([*command, "-o", str(tmp_path / "one")]) == 0
    command += ["--scheduler", cluster.scheduler.address]
    assert main([*command, "-o", str(tmp_path / "many")]) == 0
    assert (tmp_path / "many").read_bytes() == (tmp_path / "one").read_bytes()

    damaged = tmp_path / "2.jsonl.gz"
    damaged.write_bytes(damaged.read_bytes()[:-40])
    assert main([*command, "-o", str(tmp_path / "none")]) == 2
    assert "2.jsonl.gz" in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "none").exists()


def test_a_frame_with_lists_of_labels(cluster):
    frame = dd.from_pandas(pd.DataFrame({"text": TEXTS, "tags": SETS}), npartitions=3)
    classifier = fit(frame["text"], frame["tags"], scheduler=cluster)
    assert arrays_of(classifier) == arrays_of(fit(TEXTS, SETS))
    predicted = cluster.compute(classifier.predict(frame["text"])).result()
    assert predicted.tolist() == classifier.predict(TEXTS)

    arrays = pd.Series([np.array(labels) if labels else None for labels in SETS])
    from_arrays = fit(frame["text"], dd.from_pandas(arrays, npartitions=3), scheduler=cluster)
    assert arrays_of(from_arrays) == arrays_of(classifier)


def test_a_small_frame_with_fields_weights_and_soft_labels(cluster):
    rows = pd.DataFrame({"title": [text[:60] for text in TEXTS], "body": TEXTS, "label": LABELS})
    rows["weight"], rows["good"] = np.arange(len(rows)) % 3, np.linspace(0, 1, len(rows))
    frame, fields = dd.from_pandas(rows, npartitions=2), ["title", "body"]
    for role, column in ("y", "label"), ("soft_labels", "good"):
        fitted = [
            fit(
                own[fields],
                max_vocabulary="auto",
                scheduler=cluster if own is frame else None,
                sample_weight=own["weight"],
                **{role: own[column]},
            )
            for own in (frame, rows)
        ]
        assert arrays_of(fitted[0]) == arrays_of(fitted[1])


ROWS = pd.DataFrame({"text": [f"k{i % 50} row" for i in range(400)], "title": "note"})
ROWS = ROWS.assign(label=np.arange(400) % 50, weight=np.arange(400) % 3)


def shuffled(frame):
    """In another order each time that it is computed."""
    return frame.map_partitions(lambda rows: rows.sample(frac=1))


@pytest.mark.parametrize("fields", ["text", ["title", "text"]])
@pytest.mark.parametrize("step", [shuffled, lambda f: f[f.weight > 0], lambda f: f.dropna()])
def test_texts_keep_their_labels_whatever_made_the_frame(cluster, tmp_path, step, fields):
    dd.from_pandas(ROWS, npartitions=8).to_parquet(tmp_path / "rows")
    frame = step(dd.read_parquet(tmp_path / "rows"))
    classifier = fastme.TextClassifier(scheduler=cluster)
    classifier.fit(frame[fields], frame["label"], sample_weight=frame["weight"])
    assert classifier.score(ROWS[fields], ROWS["label"]) == 1


def test_rows_that_change_when_computed_again_are_refused(cluster, monkeypatch):
    call = ClusterJob.call

    def after_a_loss(*args, **options):
        cluster.restart_workers(list(cluster.nthreads()))
        return call(*args, **options)

    monkeypatch.setattr(ClusterJob, "call", after_a_loss)
    frame = shuffled(dd.from_pandas(ROWS, npartitions=2))
    with pytest.raises(ValueError, match="gave other rows"):
        fit(frame["text"], frame["label"], scheduler=cluster)
    cluster.wait_for_workers(2)


def test_workers_find_the_rare_words_that_decide(cluster):
    data = orders(1300)
    found = fit(ListFeed(*data, part=4000, batch=4000), max_vocabulary=4000, scheduler=cluster)
    assert arrays_of(found) == arrays_of(fit(*data, max_vocabulary=4000))
    assert found.score(*orders(1300, 1, seed=1)) > 0.95


def test_an_adaptive_cluster_starts_its_first_worker():
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=0, threads_per_worker=1, **where) as empty,
        Client(empty, set_as_default=False) as client,
    ):
        empty.adapt(minimum=0, maximum=1, interval="100ms", wait_count=20)
        frame = dd.from_pandas(ROWS, npartitions=2)
        classifier = fit(frame["text"], frame["label"], scheduler=client)
    assert classifier.score(ROWS["text"], ROWS["label"]) == 1


@pytest.mark.parametrize("name", MODELS)
def test_a_worker_killed_in_mid_training_changes_nothing(name, cluster, monkeypatch):
    calls, call, killed = count(), ClusterJob.call, []

    def fatal(*args, **options):
        if next(calls) == (8 if name == "default" else 3):
            holder = max(cluster.has_what().items(), key=lambda item: len(item[1]))[0]
            killed.append(cluster.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], signal.SIGKILL)
        return call(*args, **options)

    monkeypatch.setattr(ClusterJob, "call", fatal)
    model = partial(MODELS[name], max_vocabulary=VOCABULARY)
    found = model(scheduler=cluster).fit(ListFeed(TEXTS, LABELS, part=250))
    cluster.wait_for_workers(2)
    assert killed and arrays_of(found) == arrays_of(model().fit(TEXTS, LABELS))
