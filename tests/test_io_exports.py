"""Rows as pipelines and labelling tools lay them out."""

import json
import logging
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter

import fastme
from fastme.io import stream
from fastme.io.reading.dataset import read_texts

ROWS = [("the tap drips", "water"), ("a blown fuse", "power"), ("wet floor", "water")]
RECORDS = [{"text": text, "label": label} for text, label in ROWS]
BODY = "".join(f"{text},{label}\n" for text, label in ROWS)
CSV = "text,label\n" + BODY


@pytest.fixture(autouse=True, params=[64, 1 << 20], ids=["small batches", "one batch"])
def batch_size(request, monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(stream, "BLOCK_BYTES", request.param)
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO)


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return name


def read(*paths, **options):
    files = fastme.Files(*paths, **options)
    texts, batch_labels = read_texts(files)
    return list(zip(texts.to_pylist(), files.targets(batch_labels).labels.to_pylist(), strict=True))


@pytest.mark.parametrize("orient", [None, "index", "records", "split", "table", "values"])
@pytest.mark.parametrize("order", [1, -1])
def test_json_from_pandas(orient, order):
    pd.DataFrame(RECORDS).iloc[:, ::order].to_json("a.json", orient=orient)
    assert read("a.json") == ROWS


def test_json_columns_of_unusual_names():
    frame = pd.DataFrame(ROWS, columns=["note", "kind"])
    for document in frame.to_dict(), frame.to_dict("list"), frame.to_dict("index"):
        assert read(write("a.json", document), text="note", label="kind") == ROWS
    with pytest.raises(ValueError, match="the columns are 'note', 'kind'"):
        read(write("a.json", frame.to_dict()))


def test_rows_two_levels_down(caplog):
    entities = [{"start": 0, "value": "tap"}]
    examples = [{"text": text, "intent": label, "entities": entities} for text, label in ROWS]
    synonyms = [{"value": "tap", "synonyms": ["faucet"]}] * 9
    inner = {"entity_synonyms": synonyms, "common_examples": examples, "regex_features": []}
    assert read(write("a.json", {"rasa_nlu_data": inner})) == ROWS
    assert "under 'rasa_nlu_data.common_examples', and not 'rasa_nlu_data.entity_syn" in caplog.text


@pytest.mark.parametrize("rows", [ROWS, RECORDS])
def test_a_path_chooses_among_tables(rows):
    write("a.json", {"train": rows, "test": rows[:2]})
    with pytest.raises(ValueError, match="rows under 'train', 'test'.*--text train.text"):
        read("a.json")
    assert read("a.json", text="test.text", label="test.label") == ROWS[:2]


def test_rows_inside_a_list_take_the_fields_around_them():
    groups = [
        {"intent": label, "examples": [{"text": text} for text, own in ROWS if own == label]}
        for label in ("water", "power")
    ]
    assert sorted(read(write("a.json", groups), text="examples.text")) == sorted(ROWS)


def test_a_record_is_one_row_whatever_it_holds():
    record = RECORDS[0] | {"spans": [{"start": 0}, {"start": 4}], "meta": {"id": 1}}
    assert read(write("a.json", record)) == ROWS[:1]


def test_pairs_of_a_text_and_its_scores():
    pairs = [(text, {"cats": {label: 1.0, "gas": 0.0}}) for text, label in ROWS]
    assert read(write("a.json", pairs)) == [(text, [label]) for text, label in ROWS]


@pytest.mark.parametrize("ending", ["json", "jsonl"])
def test_a_path_through_lists(ending):
    def export(rows):
        tasks = [
            {
                "annotations": [{"result": [{"value": {"choices": it}}]}] * bool(it),
                "data": {"text": text},
            }
            for text, it in rows
        ]
        return write(
            f"a.{ending}", tasks if ending == "json" else "\n".join(map(json.dumps, tasks))
        )

    sets = [(text, [label]) for text, label in ROWS]
    assert read(export([*sets, ("not done", [])])) == [*ROWS, ("not done", None)]
    sets.append(("both", ["water", "power"]))
    assert read(export(sets), text="data.text", label="annotations.result.value.choices") == sets


@pytest.mark.parametrize("second", ["text,label", '\ufeff"Text","Label"'])
def test_files_joined_end_to_end(second):
    assert read(write("a.csv", f"{CSV}{second}\n{BODY}text,water\n")) == [
        *ROWS,
        *ROWS,
        ("text", "water"),
    ]


@pytest.mark.parametrize(
    "head",
    [
        "# repairs, first week\ntext,label",
        "# repairs, text, label\n#\n\n#by me, May\ntext,label",
        "# repairs, first week\nnote,kind",
        "# repairs\nnote,kind",
        "# text,label",
        "#note,kind",
    ],
)
def test_comments_above_the_header(head):
    assert read(write("a.csv", f"{head}\n{BODY}"), text=1, label=2) == ROWS


def test_a_row_or_header_may_start_with_a_hash():
    assert read(write("a.csv", "#,text,label\n1,why,question\n")) == [("why", "question")]
    write("b.csv", "# repairs\n# 1 tap,water\n" + BODY)
    assert read("b.csv", header=False, text=1, label=2) == [("# 1 tap", "water"), *ROWS]


def test_texts_that_spill_are_joined(caplog):
    write("a.csv", 'v1,v2,,\nwater,"a, b",,\npower,c, d,\nwater,e,,f\n')
    assert read("a.csv", text="v2", label="v1") == [
        ("a, b", "water"),
        ("c, d", "power"),
        ("e,,f", "water"),
    ]
    assert "data rows 2, 3 spill" in caplog.text


@pytest.mark.parametrize("header", [True, False])
def test_an_empty_column_of_a_sheet_keeps_its_number(header):
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(([("note", "kind")] * header + ROWS) * 2, 2):
            sheet.write_row(number, 1, [*row, "x"])
    assert read("a.xlsx", text=2, label=3, header=header) == ROWS * 2


def test_bookkeeping_folders_are_skipped_and_data_files_named(caplog):
    for name in "part-0.csv", "_temporary/0/part-0.csv", "_old.csv", ".new.csv":
        write(f"d/{name}", CSV)
    write("d/_delta_log/0.json", {"add": {"path": "part-0.csv"}})
    write("d/_SUCCESS", "")
    assert (
        read("d") == read("d/**/part-*") == read("d/_temporary") == read("d/_temporary/*/*") == ROWS
    )
    assert "'d/_old.csv', '.new.csv', as their names start with _ or ." in caplog.text
    assert "'_delta_log', '_temporary', as they hold no finished rows" in caplog.text
    assert "_SUCCESS" not in caplog.text


def test_an_overwritten_delta_table_gives_its_rows_once():
    for name in "old one.csv", "new.csv":
        write(f"d/{name}", CSV)
    write("d/_delta_log/0.json", {"add": {"path": "old%20one.csv"}})
    write(
        "d/_delta_log/1.json", '{"remove": {"path": "old%20one.csv"}}\n{"add": {"path": "new.csv"}}'
    )
    assert read("d") == ROWS


def test_a_folder_of_splits_points_to_the_training_rows():
    for split in "train", "test":
        for number, (text, label) in enumerate(ROWS):
            write(f"d/{split}/{label}/{number}.txt", text)
    with pytest.raises(ValueError, match="splits of the data.* such as .*d/train"):
        read("d")
    assert sorted(read("d/train")) == sorted(ROWS)
    assert {label for _, label in read("d", exact_labels=True)} == {"train", "test"}


def test_a_file_a_class_points_to_its_option():
    write("d/water.txt", "the tap drips\nwet floor\n")
    write("d/power.txt", "a blown fuse\n")
    for path in "d", "d/*.txt":
        with pytest.raises(ValueError, match="--class"):
            read(path)


def test_arff_is_named():
    write("a.arff", "% x\n@RELATION r\n\n@attribute text string\n@data\n'the tap'\n")
    with pytest.raises(ValueError, match="ARFF"):
        read("a.arff")


@pytest.mark.parametrize(
    ("content", "options", "text"),
    [
        ("label;text\nwater;'wet; it''s \"cold\"'\n", {"quote": "'"}, 'wet; it\'s "cold"'),
        ('label,text\nwater,"a \\"wet\\", \\\\ floor"\n', {"escape": "\\"}, 'a "wet", \\ floor'),
        ('label,text\nwater,"wet floor\n', {"quote": "none"}, '"wet floor'),
        (
            "label,text\nwater,wet\\, cold" + "\\\nfloor" * 20 + "\n",
            {"escape": "\\"},
            "wet, cold" + "\nfloor" * 20,
        ),
    ],
)
def test_a_table_that_will_not_parse_names_the_options_that_read_it(content, options, text):
    write("a.csv", content)
    with pytest.raises(ValueError, match="--delimiter, --quote and --escape"):
        read("a.csv")
    assert read("a.csv", **options) == [(text, "water")]


def test_a_named_delimiter():
    assert read(write("a.dat", "text^label\na, b; c^water\n"), delimiter="^") == [
        ("a, b; c", "water")
    ]


@pytest.mark.parametrize(
    "options", [{"delimiter": "::"}, {"quote": "«"}, {"escape": '"'}, {"delimiter": "\n"}]
)
def test_marks_are_distinct_single_characters(options):
    with pytest.raises(ValueError, match="one ASCII character|must differ"):
        read(write("a.csv", CSV), **options)


def test_splits_beside_another_folder():
    for name in "train/water/1", "train/power/1", "test/water/1", "notes/1":
        write(f"data/{name}.txt", "the tap")
    with pytest.raises(ValueError, match="'test', 'train' look like splits"):
        read_texts(fastme.Files("data"))
    for name in "training/1", "testing/1", "billing/1":
        write(f"topics/{name}.txt", "the tap")
    assert len(read_texts(fastme.Files("topics"))[0]) == 3


def test_a_table_partitioned_by_its_labels():
    for text, label in ROWS[:2]:
        write(f"data/label={label}/part-0.csv", f"text\n{text}\n")
    with pytest.raises(ValueError, match="'label=power' is no column, but --class"):
        read_texts(fastme.Files("data"))
    classes = {label: f"data/label={label}" for _, label in ROWS[:2]}
    assert len(read_texts(fastme.Files(classes=classes))[0]) == 2
