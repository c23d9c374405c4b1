import bz2
import csv
import gzip
import io
import json
import logging
import lzma
import tarfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter

from fastme.evaluation.labelled import LabelledFiles
from fastme.io import stream
from fastme.io.reading.files import Files
from fastme.io.reading.formats import open_source
from fastme.io.reading.splits import Request
from fastme.io.source import ReadOptions

WILD = Path(__file__).parents[2] / "shared" / "data" / "wild"
ROWS = [("red apple", "007"), ('say "café", twice\nmore', "NA"), ("", "New York"), ("nan", "a|b")]
RECORDS = [{"text": text, "label": label} for text, label in ROWS]
JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)


def delimited(rows=ROWS, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows([("text", "label"), *rows])
    return file.getvalue()


def read_dataset(paths, options, text=(), label=()):
    return LabelledFiles.read(Files.of(paths, Request(options, text, label))).data


def pairs(paths, text=(), label=(), **options):
    data = read_dataset(list(map(str, paths)), ReadOptions(**options), text, label)
    targets = data.targets() if data.multilabel else data.targets().to_pylist()
    return list(zip(data.texts.to_pylist(), targets, strict=True))


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


FILES = {
    "a.csv": delimited(),
    "semicolons.csv": delimited(delimiter=";", quoting=csv.QUOTE_ALL),
    "a.tsv": delimited(delimiter="\t"),
    "no-ending": delimited(delimiter="\t").rstrip(),
    "title.csv": "Export of May,\n\n" + delimited() + "  \n\n",
    "groups.csv": "Ticket,,Team,\nid,text,label,x\n"
    + "".join(delimited([(i, *row, 0)]).split("\n", 1)[1] for i, row in enumerate(ROWS)),
    "bom.csv": delimited().encode("utf-8-sig"),
    "wide.csv": delimited().encode("utf-16"),
    "windows.csv": delimited().encode("cp1252"),
    "a.csv.gz": gzip.compress(delimited().encode()),
    "a.csv.bz2": bz2.compress(delimited().encode()),
    "a.jsonl.xz": lzma.compress(JSONL.encode()),
    "a.jsonl.zst": pa.compress(JSONL.encode(), "zstd", asbytes=True),
    "a.jsonl": "\n" + JSONL + "\n",
    "lines.json": JSONL,
    "list.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_rows(write, name):
    assert pairs([write(name, FILES[name])]) == ROWS


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "wide.csv", "a.jsonl"])
@pytest.mark.parametrize("size", [31, 40, 57])
def test_rows_survive_block_boundaries(write, monkeypatch, name, size):
    monkeypatch.setattr(stream, "BLOCK_BYTES", size)
    encoding = "utf-16" if name == "wide.csv" else "utf-8"
    assert pairs([write(name, FILES[name])], encoding=encoding) == ROWS


def test_several_files_of_different_formats(write, tmp_path):
    pyarrow.parquet.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "c.parquet")
    paths = [write("a.csv", delimited()), write("b.jsonl", JSONL), tmp_path / "c.parquet"]
    assert pairs(paths) == ROWS * 3


def test_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("notes").write_row(0, 0, ["read me"])
        sheet = book.add_worksheet("data")
        for number, row in enumerate([("Tickets",), ("Text", "Label"), ("red", 1), (12, 2)]):
            sheet.write_row(number, 1, row)
    assert pairs([tmp_path / "a.xlsx"]) == [("red", 1), ("12", 2)]


def test_folder_a_class(write, tmp_path):
    write("fruit/1.txt", "red\napple")
    write("fruit/.DS_Store", b"\0\1")
    write("车/1.txt", "old truck\n".encode("utf-16"))
    assert pairs([tmp_path]) == [("red\napple", "fruit"), ("old truck", "车")]


def test_each_document_of_a_folder_has_its_own_encoding(write, tmp_path):
    texts = ["今天下午的足球比赛非常精彩，我们的球队最后赢得了冠军。" * 3]
    for number, text in enumerate(texts):
        write(f"sport/{number}.txt", text.encode("gbk"))
    write("sport/9.txt", "café")
    assert [text for text, _ in pairs([tmp_path])] == [*texts, "café"]


def test_fasttext_is_multilabel_only_if_a_row_has_several(write):
    lines = "__label__a\xa0red apple\r\nold __label__007 truck\nno label\n"
    assert pairs([write("a.txt", lines)]) == [("red apple", "a"), ("old truck", "007")]
    found = pairs([write("b.txt", lines + "__label__b\t__label__a x")])
    assert [labels for _, labels in found] == [["a"], ["007"], [], ["b", "a"]]


def test_only_line_feeds_end_a_document(write):
    path = write("a.txt", "a\u2028b\n\nc\0d\x0ce\r\nlast")
    with open_source(str(path), ReadOptions(format="lines")) as source:
        texts = pa.concat_tables(source.read(["text"]))["text"].to_pylist()
    assert texts == ["a\u2028b", "", "c\0d\x0ce", "last"]


@pytest.mark.parametrize("last", ['bad"', "bad", '"so" bad'])
def test_bare_quotes_in_tsv_merge_no_rows(write, last):
    path = write("a.tsv", f'text\tlabel\n"good\t1\nfine\t1\n{last}\t0\n')
    assert pairs([path]) == [('"good', "1"), ("fine", "1"), (last, "0")]


def test_a_quoted_tsv_cell_may_cross_a_block(write, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 16)
    path = write("a.tsv", 'label\ttext\nx\t"a\nb"\ny\t"c\n')
    with pytest.raises(ValueError, match="line 4 has a quote"):
        pairs([path])
    assert pairs([write("b.tsv", 'label\ttext\nx\t"a\nb"\n')]) == [("a\nb", "x")]


def test_columns_by_number_and_path(write, tmp_path):
    path = write("a.csv", "x,red\ny,old\n")
    assert pairs([path], ["2"], ["1"], header=False) == [("red", "x"), ("old", "y")]
    record = {"doc": {"title": "red", "body": None}, "y": 1}
    records = [record, {"doc": {"title": "old", "body": "truck"}, "y": 2}]
    pyarrow.parquet.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet")
    for path in write("a.json", json.dumps(records)), tmp_path / "a.parquet":
        found = pairs([path], ["doc.title", "doc.body"], ["y"])
        assert found[0] == ({"doc.title": "red", "doc.body": None}, 1)


def test_jsonl_with_changing_types(write, caplog):
    records = [
        {"id": 1, "text": "a\udc00", "label": 1},
        {"id": {"x": []}, "text": 12, "label": 2.0},
        {"id": "x", "text": float("nan"), "label": 1},
        {"label": 2},
    ]
    path = write("a.jsonl", "\n".join(map(json.dumps, records)))
    assert pairs([path]) == [("a\ufffd", 1), ("12", 2), ("", 1), ("", 2)]
    assert "U+FFFD" in caplog.text
    assert "no value in 2 of 4 rows" in caplog.text


def test_blank_and_look_alike_labels_are_reported(write, caplog):
    labels = ["CAFÉ", "", "cafe\u0301 ", " ", "Café", "a b", "Café", "ab"]
    path = write("a.csv", delimited(zip("abcdefgh", labels, strict=True)))
    with caplog.at_level(logging.WARNING):
        found = dict(pairs([path]))
    assert found == {**dict.fromkeys("aceg", "Café"), "f": "a b", "h": "ab"}
    assert "2 unlabelled of 8 rows: 2, 4" in caplog.text
    assert "read as one" in caplog.text
    assert "'a b', 'ab' look alike, but are separate classes" in caplog.text
    assert {*dict(pairs([path], exact_labels=True)).values()} > {"CAFÉ", "Café"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'text,label\na,x\n"b,y\nc,z\n', "line 3 has a quote"),
        ("a.csv", 'text,label\n"a,x\nb,y\n"c",z\n', "line 2 has a quote"),
        ("a.csv", 'text,label\n"a\nb",x\nc,d,y\n', "line 4 has 3 cells"),
        ("a.csv", "text,label,,\na,x,,\nb,c,y,\n", "rows 2 spill"),
        ("a.csv", "label,label2\nx,y\n", "--text; the columns are 'label', 'label2'"),
        ("a.csv", "title,body,label\na,b,x\n", "--text"),
        ("a.csv", "red apple,fruit\nold truck,vehicle\n", "--no-header"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.csv", "", "no rows"),
        ("a.csv", "text,label\na,\n", "no row has a label"),
        ("a.csv.gz", gzip.compress(delimited().encode())[:-12], "cut short"),
        ("a.jsonl", JSONL + '{"text": "a"\n', "line 5 is not valid JSON"),
        ("a.jsonl", JSONL * 300 + "null\n", "line 1201 is not a JSON object"),
        ("a.jsonl", '{"text": "a", "label": 0.5}', "fractional"),
        ("a.jsonl", '{"text": ["a"], "label": 1}', "lists or objects"),
        ("a.jsonl", '{"text": null, "label": 1}', "no value in any row"),
        ("a.parquet", "text", "a.parquet: "),
        ("a.xlsx", "text", "not a readable workbook"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_files_are_refused(write, name, content, message):
    with pytest.raises(ValueError, match=message):
        pairs([write(name, content)])


def test_a_shard_without_the_field_is_named(write):
    with pytest.raises(ValueError, match=r"b\.jsonl: there is no column 'text'"):
        pairs([write("a.jsonl", JSONL), write("b.jsonl", '{"body": "a", "label": "x"}')])


def test_an_invalid_byte_names_its_line(write):
    with pytest.raises(ValueError, match="line 3 is not valid utf-8.*--encoding"):
        pairs([write("a.csv", b"text,label\na,x\ncaf\xe9,y\n")], encoding="utf-8")


@pytest.mark.skipif(not WILD.exists(), reason="the public corpora are absent")
@pytest.mark.parametrize(
    ("name", "rows", "classes"),
    [
        ("Restaurant_Reviews.tsv", 1000, 2),
        ("all-data.csv", 4846, 3),
        ("cooking.valid", 3000, None),
        ("Data_Train.xlsx", 7628, 4),
        ("gbk_folders.tar.gz", 200, 4),
    ],
)
def test_published_files(tmp_path, name, rows, classes):
    path = WILD / name
    if name.endswith(".tar.gz"):
        with tarfile.open(path) as archive:
            archive.extractall(tmp_path, filter="data")
        path = tmp_path / "gbk_folders"
    data = read_dataset([str(path)], ReadOptions())
    assert len(data.texts) == rows
    assert classes == (None if data.multilabel else len(data.labels.values))
