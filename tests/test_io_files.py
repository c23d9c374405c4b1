"""`Files`: parts, targets, classes, weights and soft labels."""

import argparse
import gzip
import json
import logging
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter

from fastme import Files
from fastme.cli import main, options
from fastme.io import stream
from fastme.io.reading import files

ROWS = [{"text": f"row {i}", "label": "ab"[i % 2], "s": i / 400, "w": i % 3} for i in range(400)]
TEXTS = [row["text"] for row in ROWS]


def write(name, rows):
    data = rows if isinstance(rows, str) else "".join(json.dumps(row) + "\n" for row in rows)
    Path(name).write_bytes(gzip.compress(data.encode()) if ".gz" in name else data.encode())


def read(feed, parts=None):
    batches = [parse() for part in parts or feed.parts() for parse in part()]
    batch_labels = pickle.loads(pickle.dumps([batch.labels for batch in batches]))
    return [text for batch in batches for text in batch.texts.to_pylist()], feed.targets(
        batch_labels
    )


@pytest.fixture(autouse=True)
def small_parts(monkeypatch, tmp_path):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(files, "PART_BYTES", 4000)
    monkeypatch.chdir(tmp_path)
    write("all.jsonl", ROWS)


def test_parts_split_group_and_travel(monkeypatch, caplog):
    for i in range(10):
        write(f"s{i}.jsonl.gz", ROWS[40 * i : 40 * i + 40])
    pyarrow.parquet.write_table(pa.Table.from_pylist(ROWS), "all.parquet", row_group_size=50)
    feeds = [Files(Path("all.jsonl")), Files(["all.parquet"]), Files("s*.gz")]
    monkeypatch.chdir("/")
    caplog.set_level(logging.INFO)
    for feed in feeds:
        parts = pickle.loads(pickle.dumps(feed.parts()))
        texts, targets = read(feed, parts)
        assert 1 < len(parts) < 10
        assert (texts, targets.labels.to_pylist()) == (TEXTS, ["a", "b"] * 200)
        assert targets.weights is None
        assert feed.columns == {"text": ["text"], "label": ["label"], "header": True}
    assert caplog.text.count("text from") == len(feeds)


def test_marks_are_small(monkeypatch):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 1 << 20)
    write("a.jsonl.gz", ROWS * 20)
    [[parse]] = (list(part()) for part in Files("a.jsonl.gz").parts())
    assert len(pickle.dumps(parse().labels)) < 2 * 8000


def test_labels_are_settled_across_files(caplog):
    write("a.jsonl", [{"text": "a", "label": 1}, {"text": "b", "label": None}])
    write("b.csv", "text,label\nc,\nd,1\ne,Spam\nf,spam \ng,Spam\n")
    targets = read(Files("a.jsonl", "b.csv"))[1]
    assert targets.labels.to_pylist() == ["1", None, None, "1", "Spam", "Spam", "Spam"]
    assert targets.weights.tolist() == [1, 0, 0, 1, 1, 1, 1]
    assert "2 unlabelled of 7 rows: 2 of a.jsonl, and more in later files" in caplog.text
    write("c.csv", "text,label\nh,\"['x', 'y']\"\ni,[]\n")
    targets = read(Files("a.jsonl", "c.csv"))[1]
    assert (targets.labels.to_pylist(), targets.weights) == ([["1"], [], ["x", "y"], []], None)
    assert read(Files("c.csv", "b.csv"))[1].labels[0].as_py() == ["x", "y"]
    assert read(Files("c.csv", "b.csv", exact_labels=True))[1].labels[0].as_py() == "['x', 'y']"


def test_a_set_of_files_a_class():
    write("good.txt", "one, two\n\nthree\n")
    feed = Files(classes={"a,b": "good.txt", "bad": ["all.*", "all.jsonl"]}, label_separator=",")
    texts, targets = read(feed)
    assert texts == ["one, two", "", "three", *TEXTS]
    assert targets.labels.to_pylist() == ["a,b"] * 3 + ["bad"] * 400
    write("empty.txt", "")
    with pytest.raises(ValueError, match="the class 0 has no rows"):
        read(Files(classes={0: "empty.txt", 1: "good.txt"}))


def test_weights_and_soft_labels():
    targets = read(Files("all.jsonl", soft_label="s", weight="w"))[1]
    assert targets.labels is None
    assert targets.weights.tolist() == [row["w"] for row in ROWS]
    assert targets.soft_labels["not s"].tolist() == [1 - row["s"] for row in ROWS]
    write("a.csv", "text,s\na, 0.25\nb,1\n")
    shares = read(Files("a.csv", soft_label={"good": 2}))[1].soft_labels
    assert {k: v.tolist() for k, v in shares.items()} == {"good": [0.25, 1], "not good": [0.75, 0]}


@pytest.mark.parametrize("row", [2, 390])
@pytest.mark.parametrize(
    ("option", "value"),
    [("soft_label", 1.5), ("soft_label", None), ("soft_label", "0,5"), ("weight", -1)],
)
def test_a_bad_amount_names_its_file_and_row(row, option, value):
    write("b.jsonl", [*ROWS[:row], ROWS[row] | {"s": value}, *ROWS[row:]])
    with pytest.raises(ValueError, match=rf"^b\.jsonl: row {row + 1} has .* in 's'"):
        read(Files("all.jsonl", "b.jsonl", **{option: "s"}))


def test_without_labels():
    write("more.txt", "a, b\nc\n")
    write("b.csv", "id,body\n1,d\n")
    assert read(Files("more.txt", label=False))[0] == ["a, b", "c"]
    texts, targets = read(Files("b.csv", "more.txt").without_labels({"text": ["body"]}))
    assert (texts, targets.labels) == (["d", "a, b", "c"], None)


def test_a_pipe_is_opened_once_and_stays_here():
    source, sink = os.pipe()
    os.write(sink, Path("all.jsonl").read_bytes())
    os.close(sink)
    feed = Files(f"/dev/fd/{source}", "all.jsonl")
    assert (feed.columns["text"], feed.identity()) == (["text"], None)
    with pytest.raises(TypeError, match="another process"):
        pickle.dumps(feed.parts())
    assert read(feed)[0] == TEXTS * 2
    with pytest.raises(ValueError, match="only once"):
        read(feed)
    os.close(source)


def test_identity_follows_rows_and_options():
    before = Files("all.jsonl").identity()
    assert json.loads(json.dumps(before)) == Files("all.jsonl").identity()
    assert before != Files("all.jsonl", label="w").identity()
    write("all.jsonl", ROWS[1:])
    assert before != Files("all.jsonl").identity()


def test_sheets():
    with xlsxwriter.Workbook("a.xlsx") as book:
        for title in "May", "June":
            sheet = book.add_worksheet(title)
            sheet.write_column(0, 0, ["text", title])
            sheet.write_column(0, 1, ["label", "x"])
    with pytest.raises(ValueError, match="--sheet; there are 'May', 'June'"):
        read(Files("a.xlsx"))
    assert read(Files("a.xlsx", sheet="june"))[0] == read(Files("a.xlsx", sheet=2))[0] == ["June"]
    with pytest.raises(ValueError, match="no sheet '3'"):
        read(Files("a.xlsx", sheet=3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "name the data files"),
        ({"classes": {"a": "all.jsonl", "b": "./all.*"}}, "both 'a' and 'b'"),
        ({"classes": {"a": []}}, "has no files"),
        ({"classes": {" ": "all.jsonl"}}, "a class is named by"),
        ({"label": "label", "soft_label": "s"}, "take the place"),
        ({"format": "xml"}, "format must be"),
        ({"encoding": "klingon"}, "known text encoding"),
        ({"label": 1.5}, "label takes a column"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Files(**arguments)


def test_classes_on_the_command_line(capsys):
    write("fruit", "red apple\nripe pear\n")
    write("cars", "fast car\nold truck\n")
    assert main(["train", "--class", "fruit=fr*", "--class", "vehicle=cars", "-o", "m"]) == 0
    assert (
        main(["evaluate", "m", "--json", "--class", "FRUIT=fruit", "--class", "vehicle=cars"]) == 0
    )
    assert json.loads(capsys.readouterr().out)["accuracy"] == 1
    assert main(["train", "--class", "fruit=fr*", "--class", "vehicle=cars", "-o", "fruit"]) == 2
    assert "overwrite" in capsys.readouterr().err


@pytest.mark.parametrize(("option", "name"), [("s", "s"), ("good=s", "good")])
def test_files_from_arguments(option, name):
    parser = argparse.ArgumentParser()
    parser.add_argument("data", nargs="*")
    options.add_input(parser, labelled=True)
    options.add_amounts(parser)
    feed = options.files(parser.parse_args(["a*", "--soft-label", option, "--weight", "w"]))
    targets = read(feed)[1]
    assert list(targets.soft_labels) == [name, f"not {name}"]
    assert targets.weights[:3].tolist() == [0, 1, 2]


def test_importing_it_leaves_scikit_learn_alone():
    script = "import sys; from fastme import Files; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
