"""What the readers' libraries would pass over: damage, rounding, and formulas without a value."""

import json
import re
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from fastme import predict_files
from fastme.io.writing import parquet_writer
from tests import test_scoring
from tests.test_damaged_files import TEXTS, changed, outcome, written
from tests.test_scoring import write
from tests.test_scoring_outputs import LONG, last_kept

clf = test_scoring.clf


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx"])
def test_a_changed_byte_anywhere_in_a_container(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(parquet_writer, "GROUP_BYTES", 1)
    data = written(name)
    for damaged in changed(data, range(len(data))):
        found = outcome(name, damaged)
        # Parquet's footer has no checksum, and may come to say that the text is plain bytes.
        assert found in (None, TEXTS, [text.encode() for text in TEXTS])


@pytest.mark.parametrize("ending", ["parquet", "jsonl", "csv", "xlsx"])
def test_tensors_are_kept(clf, ending):
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(8.0).reshape(2, 2, 2))
    pq.write_table(pa.table({"text": ["pear", "car"], "c": tensors}), "a.parquet")
    predict_files(clf, "a.parquet", f"out.{ending}", keep="all")
    found = last_kept(f"out.{ending}")
    assert (json.loads(found) if isinstance(found, str) else found) == [4, 5, 6, 7]
    assert ending != "parquet" or pq.read_schema("out.parquet").field("c").type == tensors.type


@pytest.mark.parametrize("wrap", [lambda it: it, lambda it: [it], lambda it: {"a": it}])
def test_a_long_id_after_floats_is_not_rounded(clf, wrap):
    write("a.jsonl", [{"text": "pear", "id": wrap(id)} for id in [1.5] * 99 + [LONG]])
    predict_files(clf, "a.jsonl", "out.csv", keep="all")
    assert str(LONG) in last_kept("out.csv")
    with pytest.raises(ValueError, match="the column 'id' does not fit Parquet"):
        predict_files(clf, "a.jsonl", "out.parquet", keep="all")


@pytest.mark.parametrize("value", [b"", b"<v/>", b"<v />", b"<v></v>"])
def test_a_formula_that_was_never_calculated_names_its_column(clf, value):
    with xlsxwriter.Workbook("saved.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["text", "saved", "size"])
        sheet.write(1, 0, "pear")
        sheet.write_formula(1, 1, "=2+2", None, 4)
        sheet.write_formula(1, 2, "=LEN(A2)", None, 77)
    with zipfile.ZipFile("saved.xlsx") as saved, zipfile.ZipFile("a.xlsx", "w") as book:
        for name in saved.namelist():
            book.writestr(name, re.sub(b"<v>77</v>", value, saved.read(name)))
    for output in ("out.xlsx", "out.csv"):
        with pytest.raises(ValueError, match="column 'size' has formulas that were never calc"):
            predict_files(clf, "a.xlsx", output, keep="all")
    predict_files(clf, "a.xlsx", "out.xlsx", keep=["text", "saved"])
    assert last_kept("out.xlsx") == 4
