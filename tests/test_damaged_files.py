"""A cut or changed file gives an error or every row, never fewer rows."""

import bz2
import gzip
import io
import lzma
import random
from itertools import accumulate
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastme.io import compression
from fastme.io.compression import zstd
from fastme.io.reading.formats import open_source
from fastme.io.source import ReadOptions
from fastme.io.writing.writers import output_format, write_tables

TEXTS = [f"row {number} of {random.Random(number).random()}" for number in range(30)]
THIRDS = [TEXTS[:10], TEXTS[10:20], TEXTS[20:]]
LINES = ["".join(f"{text}\n" for text in third).encode() for third in THIRDS]
ENDINGS = [".gz", ".bz2", ".xz", ".zst"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def texts_of(name, data):
    Path(name).write_bytes(data)
    options = ReadOptions("lines" if ".txt" in name else None, "utf-8")
    with open_source(name, options) as source:
        return [text for table in source.read(["text"]) for text in table["text"].to_pylist()]


def outcome(name, data):
    """The texts, or None after an error that names the file."""
    try:
        return texts_of(name, data)
    except ValueError as error:
        assert str(error).startswith(f"{name}: ")
        return None


def changed(data, places):
    rng = random.Random(0)
    for place in places:
        for mask in (1 << rng.randrange(8), rng.randrange(1, 256)):
            yield data[:place] + bytes([data[place] ^ mask]) + data[place + 1 :]


def streams(ending):
    return [compression.compress(pa.py_buffer(lines), ending) for lines in LINES]


def written(name):
    file = io.BytesIO()
    write_tables([pa.table({"text": third}) for third in THIRDS], output_format(name), file)
    return file.getvalue()


@pytest.mark.parametrize("ending", ENDINGS)
def test_any_changed_byte_of_three_streams(ending):
    name, data = f"a.txt{ending}", b"".join(streams(ending))
    assert texts_of(name, data) == TEXTS
    for damaged in changed(data, range(len(data))):
        assert outcome(name, damaged) in (None, TEXTS)


@pytest.mark.parametrize("ending", ENDINGS)
def test_any_cut_of_three_streams(ending):
    """A cut at the very end of a stream leaves a valid file, which no reader can tell apart."""
    parts = streams(ending)
    data, ends = b"".join(parts), set(accumulate(map(len, parts)))
    read = {
        size for size in range(len(data) + 1) if outcome(f"a.txt{ending}", data[:size]) is not None
    }
    assert read == ends


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("padding", [4, 1 << 20])
def test_padding_between_streams(ending, padding):
    assert texts_of(f"a.txt{ending}", bytes(padding).join([*streams(ending), b""])) == TEXTS


@pytest.mark.parametrize("module", [gzip, bz2, lzma, zstd])
def test_an_empty_first_stream(module):
    assert texts_of("a.txt", b"".join(map(module.compress, [b"", *LINES]))) == TEXTS


def test_a_download_that_was_unpacked_under_its_name():
    assert texts_of("a.txt.gz", b"".join(LINES)) == TEXTS


def test_the_longest_zstandard_window():
    packer = zstd.ZstdCompressor()
    data = packer.compress(b"".join(LINES)) + packer.flush()
    # The sixth byte of a frame of unknown size states its window, as (log - 10) << 3.
    assert texts_of("a.txt.zst", data[:5] + bytes([21 << 3]) + data[6:]) == TEXTS
    with pytest.raises(ValueError, match="too much memory"):
        texts_of("a.txt.zst", data[:5] + bytes([22 << 3]) + data[6:])


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx"])
def test_any_cut_of_a_container(name):
    data = written(name)
    assert texts_of(name, data) == TEXTS
    for size in [0, *random.Random(0).sample(range(len(data)), 300)]:
        assert outcome(name, data[:size]) is None


def test_a_changed_byte_in_a_page_of_our_parquet():
    data = written("a.parquet")
    footer = len(data) - 8 - pq.read_metadata(io.BytesIO(data)).serialized_size
    for damaged in changed(data, range(footer)):
        assert outcome("a.parquet", damaged) in (None, TEXTS)
