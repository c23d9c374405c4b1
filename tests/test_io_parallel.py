"""Line-aligned files on the command line, with the models made for them."""

import gzip
import json
from pathlib import Path

import pytest

from fastme.cli import main
from fastme.models import load_model

LABELS = ["007", "007", "NA", "NA"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(command, status=0):
        assert main(command.split()) == status
        output, errors = capsys.readouterr()
        return errors if status else list(map(json.loads, output.splitlines()))

    monkeypatch.chdir(tmp_path)
    Path("en").write_text('{"red": apple\nripe,\u2028pear\n__label__fast\tcar\nold truck')
    Path("de").write_bytes(gzip.compress(b"roter Apfel\r\n\r\nschnelles Auto\r\nalter Laster\r\n"))
    Path("labels").write_text("\n".join(LABELS) + "\n")
    return run


def labels(results):
    return [result["label"] for result in results]


@pytest.mark.parametrize("kind", ["mixture", "ngram", "maxent"])
def test_train_predict_evaluate(run, kind):
    run(f"train --parallel en de labels --model {kind} -o m")
    assert labels(run("predict m --parallel en de")) == LABELS
    assert labels(run("predict m --parallel none de --threshold 0")) == ["007", None, "NA", "NA"]
    for _ in range(2):  # the second time, the output exists
        run("predict m --parallel none de -o again.jsonl")
    for files in ("en de labels", "en none labels", "labels en de --label 1"):
        [summary] = run(f"evaluate m --json --parallel {files}")
        assert (summary["rows"], summary["accuracy"]) == (4, 1)


def test_a_model_of_named_columns_reads_parallel_files(run):
    rows = [
        {"src": "Apfel", "tgt": "apple", "label": "a"},
        {"src": "Auto", "tgt": "car", "label": "b"},
    ]
    Path("d.jsonl").write_text("\n".join(map(json.dumps, rows)))
    train = "train d.jsonl --text src --text tgt -o m --model"
    run(f"{train} ngram --order 3 --unit char --smoothing witten-bell --numbers keep")
    expected = {"order": 3, "unit": "char", "smoothing": "witten-bell", "numbers": "keep"}
    assert load_model("m").settings.items() >= expected.items()
    run(f"{train} mixture --components 2 --bilingual global --restarts 1 --em-steps 4")
    expected = {"n_components": 2, "model": "global", "n_init": 1, "max_iter": 4}
    assert expected.items() <= load_model("m").settings.items()
    first = run("predict m --parallel de en --keep 1")[0]
    assert (first["1"], first["label"]) == ("roter Apfel", "a")


def test_unequal_lengths_are_refused_with_both_counts(run):
    run("train --parallel en de labels --model ngram -o m")
    Path("short").write_text("a\nb\nc\n")
    for command in ("train -o out en short labels", "predict m en short", "evaluate m en de short"):
        assert "en has 4 lines but short has 3" in run(f"{command} --parallel", 2)
    assert not Path("out").exists()


def test_other_mistakes(run):
    run("train --parallel en de labels --model ngram -o m")
    assert "takes 2 text file(s), not 1" in run("predict m --parallel en", 2)
    assert "takes 2 text file(s), then" in run("evaluate m --parallel en labels", 2)
    assert "then the file of labels" in run("train --parallel labels -o out", 2)
    assert "no value in any row" in run("train --parallel en none labels -o out", 2)
    assert "overwrite" in run("train --parallel en de labels -o de", 2)
