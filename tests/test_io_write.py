import csv
import io
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import example, given, strategies as st
from python_calamine import CalamineWorkbook

from fastme.io.reading.formats import open_source
from fastme.io.source import ReadOptions
from fastme.io.writing import _members, parquet_writer
from fastme.io.writing.writers import Output, check_output, output_format, write_tables
from tests.reference import writing

TEXTS = ["plain é", 'a "b",\tc\\\n', "\0\u2028", "=1+1", "007", "-5", None]
TABLE = pa.table(
    {
        "text": TEXTS,
        "n": [1, -2, 3, 4, 5, 6, None],
        "p": [0.5, 1e-30, 1.0, 0.0, 0.25, -0.5, None],
        "labels": [["a", '"'], [], None, ["b"], ["c"], [], []],
    }
)


def written(format, table=TABLE):
    file = io.BytesIO()
    write_tables([table[:2], table[2:2], table[2:]], output_format(f"a.{format}"), file)
    return file.getvalue()


def test_jsonl_round_trip():
    table = TABLE.append_column("meta", [[{"a": True}] * len(TABLE)])
    lines = written("jsonl", table).decode().splitlines()
    assert list(map(json.loads, lines)) == table.to_pylist()


def test_parquet_round_trip():
    assert pyarrow.parquet.read_table(io.BytesIO(written("parquet"))).equals(TABLE)


@pytest.mark.parametrize(("format", "separator"), [("csv", ","), ("tsv", "\t")])
def test_formulas_stay_text_in_csv(format, separator):
    text = written(format).decode().replace("\0", "NUL")
    rows = list(csv.DictReader(io.StringIO(text, newline=""), delimiter=separator))
    assert [row["text"] for row in rows] == [*TEXTS[:2], "NUL\u2028", "'=1+1", "007", "-5", ""]
    assert rows[1] == {"text": TEXTS[1], "n": "-2", "p": "1e-30", "labels": "[]"}


def test_formulas_stay_text_in_a_workbook():
    book = CalamineWorkbook.from_filelike(io.BytesIO(written("xlsx")))
    rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert rows[0] == TABLE.column_names
    assert rows[4:6] == [["=1+1", 4, 0, '["b"]'], ["007", 5, 0.25, '["c"]']]


def test_a_workbook_never_cuts_a_cell():
    with pytest.raises(ValueError, match="32,767 characters"):
        written("xlsx", pa.table({"text": ["a", "b", "c" * 40_000]}))


def test_outputs_that_are_inputs_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("text\n")
    (tmp_path / "link.csv").symlink_to(tmp_path / "a.csv")
    with pytest.raises(ValueError, match="overwrite an input"):
        check_output(str(tmp_path / "link.csv"), [str(tmp_path / "a.csv")])
    with pytest.raises(ValueError, match="inside the input folder"):
        check_output(str(tmp_path / "b.csv"), [str(tmp_path)])


TRICKY = st.text('"\\,;\t\r\n\0\x1f\x7f\x85\xa0\u2028\u2029\u2019é=+-@eE1. abc{}[]:')
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TRICKY,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY, inner, max_size=3),
    max_leaves=5,
)


@given(st.lists(TRICKY | st.text() | st.text("+-eE1.,", max_size=5), min_size=1))
@example(["-1e5", "-1e", "-1e+", "+1e-3", "-", "-e1", "abcdefgh" * 3 + "\u2028"])
def test_quoting_matches_the_reference(simd, texts):
    table = pa.table({"a": ["skipped", *texts]}).slice(1)
    lines = "".join(f'{{"a": {writing.json_string(text)}}}\n' for text in texts)
    assert bytes(Output("jsonl").encode(table).body).decode() == lines
    lines = "".join(f"{writing.csv_cell(text)}\n" for text in texts)
    assert bytes(Output("csv").encode(table).body).decode() == lines


@given(
    st.lists(st.dictionaries(st.sampled_from(["a", "ab", "é", '"', ""]), VALUES), min_size=1),
    st.booleans(),
    st.sampled_from([(",", ":"), (" , ", " :\t")]),
)
def test_members_match_the_reference(simd, records, ascii, separators):
    lines = [json.dumps(r, ensure_ascii=ascii, separators=separators) for r in records]
    data, keys = "".join(f" {line}\r\n\n" for line in lines).encode(), ["a", "é", '"', ""]
    objects = _members.lines(data, len(lines) + 1)
    assert [data[start:end].decode() for start, end in objects] == lines
    for key, spans in zip(keys, _members.members(data, objects, keys), strict=True):
        found = [[json.loads(data[start:end])] if end > start else [] for start, end in spans]
        assert found == [writing.member(line, key) for line in lines]


def test_nested_columns_as_json():
    table = pa.table(
        {
            "s": [{"x": 1.0, "y": [{"z": "q"}, None]}, None, {"x": None, "y": None}],
            "m": pa.array([{"k": 1}, None, {}], pa.map_(pa.string(), pa.int8())),
            "f": pa.array([[1, 2], [3, 4], None], pa.list_(pa.int8(), 2)),
            "d": pa.array(["a", None, "a"]).dictionary_encode(),
            "n": [Decimal("1.10"), None, Decimal("2.00")],
        }
    )
    lines = written("jsonl", table).decode().splitlines()
    assert lines == [
        '{"s": {"x": 1.0, "y": [{"z": "q"}, null]}, "m": {"k": 1}, "f": [1, 2], "d": "a", '
        '"n": 1.10}',
        '{"s": null, "m": null, "f": [3, 4], "d": null, "n": null}',
        '{"s": {"x": null, "y": null}, "m": {}, "f": null, "d": "a", "n": 2.00}',
    ]


@pytest.mark.parametrize("ending", ["jsonl.gz", "jsonl.zst", "csv.bz2", "tsv.xz"])
def test_compressed_batches_read_as_one_file(tmp_path, ending):
    path = tmp_path / f"a.{ending}"
    path.write_bytes(written(ending, pa.table({"text": list("abcde"), "id": list("vwxyz")})))
    assert path.read_bytes()[:1] not in b"{t"
    with open_source(str(path), ReadOptions()) as source:
        assert pa.concat_tables(source.read(["text"]))["text"].to_pylist() == list("abcde")


@pytest.mark.parametrize("values", [({"a": 1}, {"b": 1}), ("a", 1)])
def test_parquet_never_bends_a_column_to_the_first_type(monkeypatch, values):
    monkeypatch.setattr(parquet_writer, "GROUP_BYTES", 1)
    with (
        pytest.raises(ValueError, match="write JSONL"),
        parquet_writer.parquet_writer(io.BytesIO(), "none") as add,
    ):
        for value in values:
            add(pa.table({"meta": [value]}))
