"""Labels as labelling tools and data frames write them, and the check of the classes."""

import csv
import json
import logging
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest

import fastme
from fastme.data.label_cells import parse_labels
from fastme.evaluation.labelled import LabelledFiles
from fastme.io import stream
from fastme.io.reading.dataset import read_texts
from fastme.io.reading.splits import Request
from fastme.io.source import ReadOptions

TEXTS = ["tap and fuse", "the tap", "a fuse", "the door"]
SETS = [["water", "power"], ["water"], ["power"], []]
FLAGS = {"water": [1, 1, 0, 0], "power": [1, 0, 1, 0]}
SCORES = [{name: FLAGS[name][row] * 0.8 + 0.1 for name in FLAGS} for row in range(4)]


@pytest.fixture(autouse=True, params=[40, 1 << 20], ids=["a batch a row", "one batch"])
def batch_size(request, monkeypatch, tmp_path):
    monkeypatch.setattr(stream, "BLOCK_BYTES", request.param)
    monkeypatch.chdir(tmp_path)


def targets(*paths, **options):
    files = fastme.Files(*paths, **options)
    return files.targets(read_texts(files)[1])


def labels_of(*paths, **options):
    return targets(*paths, **options).labels.to_pylist()


def table(cells, header=("label",)):
    with open("a.csv", "w", newline="") as file:
        rows = [cell if isinstance(cell, tuple) else (cell,) for cell in cells]
        csv.writer(file).writerows([("text", *header), *(("some words", *row) for row in rows)])
    return "a.csv"


def lines(records):
    Path("a.jsonl").write_text("".join(json.dumps({"text": "word"} | it) + "\n" for it in records))
    return "a.jsonl"


@pytest.mark.parametrize(
    "spell",
    [
        json.dumps,
        str,
        lambda labels: str(tuple(labels)),
        lambda labels: str(np.array(labels)),
        lambda labels: str(list(np.array(labels))),
        lambda labels: json.dumps({"choices": labels}) if labels[1:] else "".join(labels),
        lambda labels: str({name: float(name in labels) for name in FLAGS}),
    ],
)
def test_a_cell_spells_a_set(spell):
    assert labels_of(table(map(spell, SETS))) == SETS


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("[4 3]", [4, 3]),
        ("[ 4 -3\n 12]", [4, -3, 12]),
        ("""["it's" 'a b'\n 'c, "d"']""", ["it's", "a b", 'c, "d"']),
        ("{'b', 'a'}", ["a", "b"]),
        ("set()", []),
        ("(none)", ["(none)"]),
        ("(1)", ["(1)"]),
        ("[" * 5000, ["[" * 5000]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_literals(cell, labels):
    assert parse_labels(cell) == labels


@pytest.mark.parametrize("cells", [SCORES, [{"choices": it} for it in SETS]])
def test_objects_in_json_and_parquet(cells):
    sets = list(map(set, SETS))  # older Arrows sort an object's fields
    assert list(map(set, labels_of(lines({"cats": cell} for cell in cells)))) == sets
    pyarrow.parquet.write_table(pa.table({"text": TEXTS, "label": cells}), "a.parquet")
    assert list(map(set, labels_of("a.parquet"))) == sets


def test_a_parquet_map():
    cells = pa.array([list(it.items()) for it in SCORES], pa.map_(pa.string(), pa.float64()))
    pyarrow.parquet.write_table(pa.table({"text": TEXTS, "label": cells}), "a.parquet")
    assert labels_of("a.parquet") == SETS


@pytest.mark.parametrize("kind", [int, float, bool])
def test_indicator_lists(kind):
    rows = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0]], kind)
    assert labels_of(lines({"label": row} for row in rows.tolist())) == [[0, 2], [], [1]]
    assert labels_of(table(map(str, rows))) == [[0, 2], [], [1]]


def test_lists_of_the_labels_0_and_1_are_no_indicators():
    assert labels_of(table(["[0]", "[0, 1]", "[1]"])) == [[0], [0, 1], [1]]


@pytest.mark.parametrize(("no", "yes"), [("0", "1"), ("0.0", "1.0"), ("False", "TRUE"), ("", "x")])
def test_indicator_columns(no, yes):
    rows = [(yes, yes), (yes, no), (no, yes), (no, no)]
    assert labels_of(table(rows, FLAGS), label=["water", "power"]) == SETS


def test_columns_of_names():
    rows = [("water", "power"), ("", "water"), ("power", ""), ("", "")]
    assert labels_of(table(rows, ["first", "second"]), label=["first", "second"]) == SETS
    assert labels_of(table(rows, ["Labels", "Labels"])) == SETS
    assert labels_of("a.csv", label=2) == ["water", None, "power", None]
    assert labels_of(table([("0", "0"), ("1", "1")], ["label", "label"])) == ["0", "1"]


@pytest.mark.parametrize("odd", ["maybe", "0.7", "2"])
def test_indicator_columns_hold_nothing_else(odd):
    with pytest.raises(ValueError, match=f"either 0 and 1 or names, but these hold '{odd}'"):
        labels_of(table([("1", "0")] * 5 + [("0", odd)], FLAGS), label=["water", "power"])


@pytest.mark.parametrize(
    ("form", "separator"),
    [
        *(("{}", it) for it in ["#", " ", "|", ";", "/", ", ", "\n"]),
        ("[{}]", ", "),
        ("{{{}}}", ","),
    ],
)
def test_separated_text_stops_until_its_separator_is_named(form, separator):
    path = table([form.format(separator.join(labels)) for labels in SETS])
    with pytest.raises(ValueError, match="--label-separator.*--exact-labels"):
        labels_of(path)
    assert labels_of(path, label_separator=separator.strip(" ") or " ") == SETS
    assert labels_of(path, exact_labels=True)[0] == form.format(separator.join(SETS[0]))


def test_commas_between_fasttext_labels():
    Path("a.txt").write_text("__label__water, __label__power the tap\n__label__water drips\n")
    with pytest.raises(ValueError, match="'water,' holds a separator.*--label-separator"):
        labels_of("a.txt")
    assert labels_of("a.txt", label_separator=",") == SETS[:2]


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ("['water', 'pow", "in brackets"),
        ("[1 2 ... 8 9]", "cut short"),
        ('[[0, 4, "water"]]', "marks a span"),
        ("'water'", "--quote"),
        ('c("water", "gas")', "a list in quotes"),
        ("Label", "a header is among the rows"),
        ("text", "a header is among the rows"),
        ('{"name": "water", "id": 3}', "dotted path"),
    ],
)
def test_syntax_is_no_class(odd, message):
    with pytest.raises(ValueError, match=message):
        labels_of(table(["water", "power"] * 3 + [odd]))


@pytest.mark.parametrize(
    "names",
    [
        ["Arts, Culture", "Arts", "Sport"],
        ["C", "C++", "C#", "F#", ".NET"],
        ["spam", "not spam", "very positive", "positive"],
        ["FOOD#QUALITY", "FOOD#PRICES", "DRINKS#QUALITY", "DRINKS#PRICES"],
        ["Kids'", "Trompe-l'oeil", '12"', "Python (language)", "Bonn [region]", "(0, 5]", ","],
        ["text", "image", "label"],
    ],
)
def test_ordinary_names_pass(names):
    assert labels_of(table(names * 2)) == names * 2


def test_rejected_rows_are_not_learnt(caplog):
    answers = ["accept", "reject", "accept", "ignore"]
    cells = ["water", "water", "power", "gas"]
    found = targets(lines({"label": a, "answer": b} for a, b in zip(cells, answers, strict=True)))
    assert found.labels.to_pylist() == ["water", None, "power", None]
    assert "2 rows whose 'answer' is 'reject' or 'ignore': 2, 4 of a.jsonl" in caplog.text
    assert "unlabelled" not in caplog.text
    assert labels_of("a.jsonl", label="answer") == answers
    found = targets(lines({"accept": a, "answer": b} for a, b in zip(SETS, answers, strict=True)))
    assert found.weights.tolist() == [1, 0, 1, 0]


def test_an_empty_row_of_a_table_is_no_empty_set(caplog):
    Path("a.csv").write_text("text,label\ntap,['water']\ndoor,\n,\n,['power']\n")
    assert targets("a.csv").weights.tolist() == [1, 1, 0, 1]
    assert "neither text nor labels: 3 of a.csv" in caplog.text


def test_other_answers_are_no_verdicts():
    records = [{"label": "a", "answer": "ignore"}, {"label": "b", "answer": "Paris"}]
    assert labels_of(lines(records)) == ["a", "b"]


def test_rows_left_out_are_given_their_reason(caplog):
    caplog.set_level(logging.WARNING)
    Path("a.txt").write_text("__label__a x\n__label__b y\nlabel_a z\n")
    labels_of("a.txt")
    labels_of(table(["a", "", "b"]))
    first, second = caplog.messages
    assert first.endswith("3 of a.txt; they have no __label__ word")
    assert second.endswith("2 of a.csv; they have no value in 'label'")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_names_its_classes(frame):
    y = frame({"water": FLAGS["water"], "power": list(map(bool, FLAGS["power"]))})
    fastme.TextClassifier().fit(TEXTS, y).save("model")
    clf = fastme.load("model")
    assert clf.classes_.tolist() == ["water", "power"]
    assert clf.predict(TEXTS[:3]).tolist() == [[1, 1], [1, 0], [0, 1]]
    assert clf.score(TEXTS, y) == 1


@pytest.mark.parametrize(
    "y",
    [
        SCORES,
        pd.Series(SCORES),
        pl.Series(SCORES),
        pd.Series(["['water' 'power']", "water", "['power']", None]),
        pd.DataFrame(
            {"first": ["water", None, "power", None], "second": ["power", "water", "", ""]}
        ),
    ],
)
def test_frames_hold_what_files_do(y):
    clf = fastme.TextClassifier().fit(TEXTS, y)
    assert list(map(set, clf.predict(TEXTS[:3]))) == list(map(set, SETS[:3]))


def test_a_frame_is_measured_by_its_names():
    texts, y = (
        [f"{text} {day}" for day in ["mon", "tue", "wed", "thu", "fri", "sat"] for text in TEXTS],
        pd.concat([pd.DataFrame(FLAGS)] * 6),
    )
    clf = fastme.TextClassifier().fit(texts, y)
    for truth in y, y[["power", "water"]], y.to_numpy(), SETS * 6:
        assert clf.score(texts, truth) == clf.evaluate(texts, truth).summary["micro_f1"] == 1
    assert clf.cross_validate(texts, y, folds=2).summary["micro_f1"] == 1


def test_a_frame_keeps_its_order_through_a_warm_start():
    clf, y = fastme.WeightedMaxEntClassifier(warm_start=True), pd.DataFrame(FLAGS)
    for given in y, y[["power", "water"]]:
        assert clf.fit(TEXTS * 5, pd.concat([given] * 5)).classes_.tolist() == list(FLAGS)
        assert clf.predict(TEXTS[:3]).tolist() == y[:3].to_numpy().tolist()


def test_rejected_sets_are_not_measured():
    answers = ["accept", "reject", "accept", "accept"]
    path = lines({"label": a, "answer": b} for a, b in zip(SETS, answers, strict=True))
    rows = LabelledFiles.read(fastme.Files(path))
    assert rows.data.targets() == [SETS[0], *SETS[2:]]
    assert rows.locate(1) == {"row": 3}


def test_python_indicator_lists_and_plain_strings():
    rows = [[1, 1], [1, 0], [0, 1], [0, 0]]
    assert fastme.TextClassifier().fit(TEXTS, rows).predict(TEXTS[:3]).tolist() == rows[:3]
    assert fastme.TextClassifier().fit(TEXTS, ["[1]", "[2]"] * 2).classes_.tolist() == [
        "[1]",
        "[2]",
    ]


def test_a_kept_verdict_still_rejects():
    path = lines({"label": a, "answer": b} for a, b in [("x", "accept"), ("y", "reject")])
    rows = LabelledFiles.read(fastme.Files.of([path], Request(ReadOptions(), keep=["answer"])))
    assert rows.data.targets().to_pylist() == ["x"]


def test_a_header_read_as_data_is_no_class():
    path = table(["water", "power"] * 3, ["Sentiment"])
    with pytest.raises(ValueError, match="'Sentiment' is a column's name.*--no-header"):
        labels_of(path, header=False, text=1, label=2)


def test_joined_files_whose_columns_are_swapped():
    first, second = "tap,water\nfuse,power\n" * 2, "".join(f"water,tap {i}\n" for i in range(9))
    Path("a.csv").write_text(f"text,label\n{first}label,text\n{second}")
    with pytest.raises(ValueError, match="'text' is a column's name"):
        labels_of("a.csv")


def test_spans_are_no_labels():
    with pytest.raises(ValueError, match="marks a span"):
        labels_of(lines({"label": [[0, 4, name]]} for name in FLAGS))


def tasks(*votes):
    return lines(
        {"annotations": [{"result": [{"value": {"choices": [name]}}]} for name in own]}
        for own in votes
    )


def test_annotations_that_agree_are_one_label():
    assert labels_of(tasks(["water", "water"], ["power"])) == ["water", "power"]


def test_annotations_that_differ_or_are_missing_are_pointed_out(caplog):
    caplog.set_level(logging.INFO, "fastme")
    assert labels_of(tasks(["water"], ["water", "power"], [])) == [["water"], SETS[0], []]
    assert "multi-label, as row 2 of a.jsonl" in caplog.text
    assert "count as examples of none: 3 of a.jsonl" in caplog.text


def test_exact_labels_keep_names_that_look_like_tuples():
    assert labels_of(table(["(1, 2)", "(3, 4)"]), exact_labels=True) == ["(1, 2)", "(3, 4)"]


@pytest.mark.parametrize("form", ["{}", "[{}]"])
def test_spaces_around_a_separator_need_no_warning(form, caplog):
    path = table([form.format(", ".join(labels)) for labels in SETS])
    assert labels_of(path, label_separator=",") == SETS
    assert "differ only" not in caplog.text


@pytest.mark.parametrize(
    ("cells", "text"),
    [
        (pa.array([[1, 2], [3]]), "[1, 2]"),
        (pa.array([{"page": 1}, {"page": 2}]), '{"page": 1}'),
        (pa.array([bytes(16), b"\xff" * 16], pa.uuid()), str(uuid.UUID(int=0))),
    ],
)
def test_any_column_can_be_kept_or_name_groups(cells, text):
    rows = pa.table({"text": TEXTS[:2], "label": list(FLAGS), "id": cells})
    pyarrow.parquet.write_table(rows, "a.parquet")
    request = Request(ReadOptions(), group=["id"], keep=["id"])
    found = LabelledFiles.read(fastme.Files.of(["a.parquet"], request))
    assert found.locate(0)["kept"] == {"id": text}
    assert found.groups[0] != found.groups[1]
