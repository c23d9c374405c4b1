"""Batches that parse on any thread, spans of large files, globs and damaged shards."""

import bz2
import gzip
import json
import lzma
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from hypothesis import given, settings, strategies as st

from fastme.io import _rows, stream
from fastme.io.reading import records
from fastme.io.reading.formats import inputs, open_source
from fastme.io.source import ReadOptions
from tests.reference import rows as reference

TEXTS = [f'row {i} "é"\n' + "x" * (i % 50) for i in range(400)]
TABLE = pa.table({"text": TEXTS, "meta": [{"a": {"b": i}, "c": "x"} for i in range(400)]})
JSONL = "".join(json.dumps(row) + "\n" for row in TABLE.to_pylist()).encode()
PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch, tmp_path):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 2000)
    monkeypatch.chdir(tmp_path)
    Path("a.jsonl").write_bytes(b"\xef\xbb\xbf" + JSONL[:-1])
    pyarrow.csv.write_csv(TABLE.select(["text"]), "a.csv")
    for rows in 7, 150:
        pyarrow.parquet.write_table(TABLE, f"{rows}.parquet", row_group_size=rows)


def read(path, names=("text",), span=None):
    """Parses on threads, last batch first, after the source is closed."""
    with open_source(path, ReadOptions()) as source:
        pending = list(source.batches(names, span))
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(lambda parse: parse(), pending[::-1]))[::-1]


@settings(max_examples=400, derandomize=True)
@given(st.lists(st.sampled_from([*'"", \n\ra', '"a"', '",\n"']), max_size=12).map("".join))
@pytest.mark.kernels
def test_row_ends_match_the_reference(text):
    data = text.encode()
    assert _rows.whole_lines(data) == reference.whole_lines(data)
    assert _rows.whole_records(data, *b',"') == reference.whole_records(data, ord(","))


@pytest.mark.parametrize("path", ["a.jsonl", "a.csv", "7.parquet", "150.parquet"])
def test_batches_are_bounded_and_independent(path):
    tables = read(path)
    assert pa.concat_tables(tables)["text"].to_pylist() == TEXTS
    assert 5 < len(tables) < 30
    assert max(table.nbytes for table in tables) < 4000


def test_repeated_parquet_texts_count_in_full():
    pyarrow.parquet.write_table(pa.table({"text": ["x" * 500] * 400}), "a.parquet")
    assert max(table.nbytes for table in read("a.parquet")) < 4000


@pytest.mark.parametrize("path", ["a.jsonl", "7.parquet"])
@pytest.mark.parametrize("size", [311, 9000])
def test_spans_hold_each_row_once(path, size):
    with open_source(path, ReadOptions()) as source:
        spans = source.spans(size)
    tables = [table for span in spans for table in read(path, ["meta.a.b"], span)]
    assert len(spans) > 1
    assert pa.concat_tables(tables)["meta.a.b"].to_pylist() == list(range(400))


def test_an_error_in_a_span_names_the_line_of_the_file():
    Path("a.jsonl").write_bytes(JSONL + b'{"text": "caf\xe9"}\n')
    with pytest.raises(ValueError, match=r"^a\.jsonl: line 401 is not valid utf-8"):
        read("a.jsonl", span=range(20_000, len(JSONL) + 5))


@pytest.mark.parametrize("names", [["text", "meta.a.b"], ["meta", "meta.a"]])
def test_arrow_parses_nested_json(names):
    with open_source("a.jsonl", ReadOptions()) as source, pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "_records", None)
        table = pa.concat_tables(source.read(names))
    assert table.to_pylist() == pa.concat_tables(read("7.parquet", names)).to_pylist()


def test_a_nested_field_may_lose_its_parent():
    parents = [{"a": 1}, *["x"] * 400, None, {}, {"a": 2}]
    Path("b.jsonl").write_text("".join(json.dumps({"m": m, "e": {}}) + "\n" for m in parents))
    for names in ["m.a"], ["m.a", "m"], ["m.a", "e"]:
        found = [value for table in read("b.jsonl", names) for value in table["m.a"].to_pylist()]
        assert found == [1, *[None] * 402, 2]


def test_a_spill_in_a_later_batch_is_placed(caplog):
    Path("b.csv").write_text("text,\n" + "abc,\n" * 399 + "a,b\n")
    assert read("b.csv")[-1]["text"].to_pylist() == ["abc", "a,b"]
    assert "data rows 2, counted from line 400, spill" in caplog.text


@pytest.mark.parametrize("ending", PACKERS)
def test_joined_cut_and_damaged_archives(ending):
    path, packed = Path(f"b.jsonl.{ending}"), PACKERS[ending](JSONL)
    path.write_bytes(packed * 2)
    assert sum(map(len, read(str(path)))) == 800
    for damaged in packed[:-1], packed[: len(packed) // 2], packed[:40] + packed[60:]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=rf"^b\.jsonl\.{ending}: "):
            read(str(path))


def test_damaged_parquet_is_named():
    data = Path("150.parquet").read_bytes()
    for damaged in data[:-20], data[:2000] + b"\xff" * 3000 + data[5000:]:
        Path("b.parquet").write_bytes(damaged)
        with pytest.raises(ValueError, match=r"^b\.parquet: the file is damaged"):
            read("b.parquet")


@pytest.mark.parametrize("filler", [b"a", b"\n", b'"\n'])
def test_an_endless_row_is_refused_at_the_limit(monkeypatch, filler):
    monkeypatch.setattr(stream, "MAX_ROW_BYTES", 10_000)
    data = b'text\n"' + b"a\n" * 50_000 if filler == b'"\n' else filler * 100_000
    Path("b.csv.gz").write_bytes(gzip.compress(data)[:-4])  # its end is never reached
    with pytest.raises(ValueError, match="over the limit"):
        read("b.csv.gz")


def test_globs_and_folders_of_shards(caplog):
    shards = ["d/a.jsonl.gz", "d/b.parquet", "d/sub/c.json.zst"]
    for name in [*shards[::-1], "d/_SUCCESS", "d/.a.crc", "d/README.md", "docs/x/1.txt", "[a].csv"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    assert inputs(["d"], ReadOptions()) == shards
    assert "README.md" in caplog.text
    assert inputs(["d/**/[abc].*", "docs", "[a].csv"], ReadOptions()) == [
        *shards,
        "docs",
        "[a].csv",
    ]
    assert inputs(["docs/**"], ReadOptions()) == ["docs/x/1.txt"]
    with pytest.raises(ValueError, match=r"no file matches 'd/\*.csv'"):
        inputs(["d/*.csv"], ReadOptions())
