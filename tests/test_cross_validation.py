import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastme
from bench.corpora import generate
from fastme.cli import main
from fastme.data.folds import assign_folds
from fastme.evaluation import runs
from fastme.evaluation.examples import Examples
from fastme.text.tokenizer import Tokenizer

TEXTS, LABELS = generate(300, 3, 40, 300)


def test_folds_are_stratified_and_keep_copies_together():
    texts = [*TEXTS, *(f" {text.upper()}" for text in TEXTS[:50])]
    examples = Examples.read(texts, LABELS + LABELS[50:100], Tokenizer())
    relatives = examples.relatives(Tokenizer(), 1)
    folds = assign_folds(relatives, relatives.related, examples.strata, 5, 0)
    assert (folds[300:] == folds[:50]).all()
    for label in set(LABELS):
        assert np.ptp(np.bincount(folds[:300][np.array(LABELS) == label])) <= 4


def test_copies_are_those_of_the_models_own_tokenizer():
    texts = [f"{text} {number}" for number in (1, 22) for text in TEXTS[:40]]
    examples, trained_on = Examples.read(texts, LABELS[:40] * 2, Tokenizer()), []

    def fit(rows):  # it masks numbers
        trained_on.append(rows)
        return (
            fastme.NgramClassifier()
            .fit(examples.fields.take(rows), examples.targets(rows).labels)
            .model_
        )

    assert runs.cross_validate(fit, examples, Tokenizer(), 4).scores.scored.all()
    for rows in trained_on[-4:]:
        assert set(rows[rows < 40]) == set(rows[rows >= 40] - 40)


def test_random_labels_cannot_be_learnt_from_copies():
    labels = np.random.default_rng(99).integers(2, size=300).tolist()
    clf = fastme.TextClassifier()
    assert clf.cross_validate(TEXTS * 3, labels * 3).summary["accuracy"] < 0.6
    assert not hasattr(clf, "model_")


def test_a_class_of_one_example_is_a_miss_but_no_suspect():
    result = fastme.TextClassifier().cross_validate(TEXTS, ["rare", *LABELS[1:]])
    assert result.summary["classes"][0]["recall"] == 0
    assert 0 not in [entry["row"] for entry in result.suspects]
    two = fastme.TextClassifier().cross_validate(TEXTS[:10], ["a"] * 9 + ["b"])
    assert two.summary["rows"] == 10
    with pytest.raises(ValueError, match="5 folds need"):
        fastme.TextClassifier().cross_validate(["a", "A", "b"] * 5, [0, 0, 1] * 5)


def test_frames_and_indicator_matrices():
    frame = pd.DataFrame({"a": TEXTS, "b": TEXTS[::-1]}, index=range(300, 0, -1))
    matrix = pd.get_dummies(LABELS).to_numpy()
    assert fastme.TextClassifier().cross_validate(frame, matrix, 3).summary["micro_f1"] > 0.7
    clf = fastme.TextClassifier().fit(frame, LABELS)
    assert clf.evaluate(frame[["b", "a"]], LABELS).entry(0)["text"] == f"{TEXTS[0]} | {TEXTS[-1]}"
    with pytest.raises(ValueError, match="one label a row"):
        clf.evaluate(frame, matrix)


def test_rows_to_check_are_named_by_file_and_row(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = [f"{text},{label}\n" for text, label in zip(TEXTS, LABELS, strict=True)]
    clear = " ".join(t for t, label in zip(TEXTS[:20], LABELS, strict=False) if label == "topic0")
    Path("a.csv").write_text("text,label\nunlabelled,\n=x y,topic0\n" + "".join(rows))
    Path("b.csv").write_text(f"text,label\nunlabelled,\n{clear},topic1\n=X  y,topic2\n")
    assert main(["evaluate", "a.csv", "b.csv", "--folds", "3", "--json", "--review", "r.csv"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert [[(e["file"], e["row"], e["label"]) for e in g] for g in summary["conflicts"]] == [
        [("a.csv", 2, "topic0"), ("b.csv", 3, "topic2")]
    ]
    first = summary["suspects"][0]
    assert (first["file"], first["row"], first["suggested"]) == ("b.csv", 2, "topic0")
    files = fastme.Files("a.csv", "b.csv")
    result = fastme.TextClassifier().cross_validate(files, folds=3)
    assert result.summary == summary and "count from 1, below any header" in repr(result)
    lines = list(csv.DictReader(Path("r.csv").read_text("utf-8-sig").splitlines()))
    assert len(lines) == 2 + len(summary["suspects"])
    assert [line["data_row"] for line in lines[:2]] == ["2", "3"]
    assert (lines[0]["text"], lines[2]["suggestion"]) == ("'=x y", "change to topic0")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--folds 5"),
        ("a.csv -C 3", "-C is for training"),
        ("--folds 1", "from 2"),
        ("--folds 2 --order 2", "does not apply"),
        ("--folds 2 --review a.csv", "overwrite"),
        ("--folds 2 --report page.csv", ".html"),
    ],
)
def test_bad_options(tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("text,label\na,b\n")
    assert main(f"evaluate a.csv {options}".split()) == 2
    assert message in capsys.readouterr().err
