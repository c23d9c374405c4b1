"""Prediction on a real scheduler and worker processes."""

import os
import sys
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import fastme
from fastme import atomic
from fastme.cli import main
from fastme.distributed import frames
from fastme.execution.client import connect
from fastme.scoring import files
from tests.test_scoring import LABELS, TEXTS, contents, make_corpus

SETS = [["a"], ["a", "b"], ["c"], []]
PAIRS = pd.DataFrame({"title": TEXTS, "body": TEXTS[1::-1] + TEXTS[:1:-1]})
MODELS = {
    "default": lambda: fastme.TextClassifier(C=10).fit(TEXTS, LABELS),
    "abstaining": lambda: fastme.TextClassifier(C=10, threshold=0.5).fit(TEXTS, [1, 1, 2, 2]),
    "multilabel": lambda: fastme.TextClassifier(C=10).fit(TEXTS, SETS),
    "wmem": lambda: fastme.WeightedMaxEntClassifier().fit(TEXTS, LABELS),
    "mixture": lambda: fastme.MixtureClassifier(n_components=1).fit(TEXTS, LABELS),
    "ngram": lambda: fastme.NgramClassifier().fit(TEXTS, LABELS),
}


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_corpus()


@pytest.mark.parametrize("name", ["default", "multilabel", "wmem", "mixture", "ngram"])
def test_workers_write_what_one_machine_does(cluster, corpus, name):
    clf = MODELS[name]()
    options = {"score": clf.classes_[0], "top": "30%" if name == "default" else None}
    fastme.predict_files(clf, "in", "here/", **options)
    assert fastme.predict_files(clf, "in", "there/", scheduler=cluster, **options).rows == 240
    assert contents("there") == contents("here")
    assert fastme.predict_files(clf, "in", "there/", **options).skipped == 4


def test_what_a_killed_worker_had_written_is_removed(corpus, monkeypatch):
    def interrupted(job, pipeline, shard):
        if shard.target.endswith("parquet"):
            Path(f"{atomic._stem(shard.target)}-0.tmp").touch()
        return write_shard(job, pipeline, shard)

    write_shard = files._write_shard
    monkeypatch.setattr(files, "_write_shard", interrupted)
    fastme.predict_files(MODELS["default"](), "in", "out/")
    assert not list(Path().rglob("*.tmp"))


def test_a_worker_names_a_damaged_shard(cluster, corpus, capsys):
    MODELS["default"]().save("model")
    os.truncate("in/b/0.jsonl.gz", 100)
    assert (
        main(["predict", "model", "in", "-o", "o/", "--scheduler", cluster.scheduler.address]) == 2
    )
    assert "in/b/0.jsonl.gz: the file is damaged" in capsys.readouterr().err
    assert not os.path.exists("o/_SUCCESS")


@pytest.mark.parametrize("name", ["default", "abstaining", "multilabel", "ngram"])
def test_a_series_is_labelled_in_line_with_its_index(cluster, name):
    clf = MODELS[name]()
    table = pd.DataFrame({"text": [*TEXTS, "zzz"]}, index=[9, 3, 3, 7, 1])
    lazy = dd.from_pandas(table, 2, sort=False)
    lazy = lazy.assign(found=frames.predict(clf, lazy["text"]))
    found = lazy.repartition(npartitions=1).compute(scheduler=cluster)["found"]
    assert found.index.equals(table.index)
    values = [None if value is pd.NA else value for value in found.tolist()]
    assert values == list(clf.predict(table["text"]))


def test_fields_and_probabilities(cluster):
    clf, lazy = fastme.TextClassifier().fit(PAIRS, LABELS), dd.from_pandas(PAIRS, 2)
    found = frames.predict_proba(clf, lazy[["body", "title"]])
    assert found.divisions == lazy.divisions and list(found.columns) == list(clf.classes_)
    assert np.array_equal(found.compute(scheduler=cluster), clf.predict_proba(PAIRS))
    with pytest.raises(ValueError, match="reads the columns"):
        frames.predict(clf, lazy[["title"]])
    with pytest.raises(TypeError, match="Dask DataFrame or Series"):
        frames.predict(clf, PAIRS)


def test_label_lists_survive_parquet(cluster, tmp_path):
    clf, lazy = MODELS["multilabel"](), dd.from_pandas(pd.DataFrame({"text": TEXTS}), 2)
    lazy = lazy.assign(labels=frames.predict(clf, lazy["text"]))
    lazy.to_parquet(tmp_path, compute_kwargs={"scheduler": cluster})
    found = dd.read_parquet(tmp_path, dtype_backend="pyarrow").compute(scheduler=cluster)
    assert found["labels"].tolist() == clf.predict(TEXTS)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match=r"fastme\[dask\]"), connect("local"):
        pass
