import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet
import pytest
from python_calamine import CalamineWorkbook

from fastme.io.writers import check_output, write_tables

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
    write_tables([table.slice(0, 2), table.slice(2, 0), table.slice(2)], format, file)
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
