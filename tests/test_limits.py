"""Each limit of docs/limits.md is refused by name. Where input of the real size would take
gigabytes, a stand-in claims that size or the limit is lowered."""

import gzip
import io
import mmap
import tracemalloc
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_matrix

import fastme
from fastme import cli
from fastme.data import labels
from fastme.execution.threads import Workers
from fastme.features import counts, ngrams
from fastme.io import stream
from fastme.io.writing import excel_writer
from fastme.models.mixture import settings as mixture_training
from fastme.models.weighted_maxent import train as wmem_training
from fastme.text._scan import LONGEST_TEXT, Lexicon
from fastme.text.corpus import Corpus
from tests.contract.subjects import ALL, CLASSIFIERS, each, outputs
from tests.toy import LABELS, TEXTS


def test_the_page_states_the_limits_in_the_code():
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text("utf-8")
    sizes = [LONGEST_TEXT, labels.MOST_CLASSES, mixture_training.MOST_COMPONENTS]
    sizes += [
        ngrams.MOST_TOKENS,
        wmem_training.MOST_SCORES,
        excel_writer._MAX_ROWS,
        excel_writer._MAX_CELL,
    ]
    sizes += [excel_writer._MAX_COLUMNS]
    stated = [f"{size:,}" for size in sizes]
    stated += [f"{stream.MAX_ROW_BYTES >> 20} MB", f"{stream.MAX_WHOLE_BYTES >> 30} GB"]
    assert [limit for limit in stated if f"| {limit} " not in page] == []


@each(ALL)
def test_text_length(subject):
    long = bytes(LONGEST_TEXT + 1)  # zero pages, which cost nothing until they are read
    bounds = pa.py_buffer(np.array([0, 1, 2, 3, 3 + len(long)], np.int32))
    arrow = pa.Array.from_buffers(
        pa.string(), 4, [None, bounds, pa.py_buffer(mmap.mmap(-1, 3 + len(long)))]
    )
    for texts in ([*TEXTS[:3], long], arrow):
        for call in (subject.fit, lambda texts: outputs(subject.fit(), texts)):
            with pytest.raises(ValueError, match="row 3 .* limit of 120,000,000; split it"):
                call(texts)


@each(CLASSIFIERS)
def test_classes(subject):
    n = labels.MOST_CLASSES + 1
    with pytest.raises(ValueError, match="100,001 classes.*limit of 100,000.*ids or free text"):
        subject.fit(["a"] * n, range(n))


def test_rows_times_classes_of_the_weighted_model():
    with pytest.raises(ValueError, match="limit of 268,435,456; use the default model"):
        fastme.WeightedMaxEntClassifier().fit(["apple"] * 20_000, range(20_000))


@pytest.mark.parametrize(
    ("name", "setting", "largest", "too_large", "message"),
    [
        ("Vectorizer", "ngram_range", (1, 16), (1, 17), "<= 16"),
        ("Vectorizer", "char_ngram_range", (1, 16), (1, 17), "<= 16"),
        ("NgramClassifier", "order", 5, 6, "1 to 5"),
        ("MixtureClassifier", "n_components", 10_000, 10_001, "1 to 10,000"),
    ],
)
def test_settings(name, setting, largest, too_large, message):
    getattr(fastme, name)(**{setting: largest}).fit(TEXTS, LABELS)
    with pytest.raises(ValueError, match=f"{setting}.*{message}"):
        getattr(fastme, name)(**{setting: too_large}).fit(TEXTS, LABELS)


def test_components_in_all():
    with pytest.raises(ValueError, match="lower n_components or n_init"):
        fastme.MixtureClassifier(10_000, n_init=200_000).fit(TEXTS, LABELS)


def test_tokens_terms_and_bytes_of_words():
    ids = np.broadcast_to(np.int32(0), 2**31)
    with pytest.raises(ValueError, match="tokens; the limit is 2,147,483,647"):
        ngrams.find_ngrams(Corpus(Lexicon(), ids, np.array([0, len(ids)])), 2, Workers(1))
    with pytest.raises(ValueError, match="terms; the limit is 2,147,483,646"):
        counts.first_columns([range(2**31 - 1)])
    with pytest.raises(ValueError, match="more than 4 GB"):
        Lexicon(np.broadcast_to(np.uint8(0), 2**32), np.array([0, 2**32]))


def test_matrices():
    with pytest.raises(ValueError, match="limit is 2,147,483,646 each way"):
        fastme.MaxEnt().fit(csr_matrix((2, 2**31 - 1)), [0, 1])
    with pytest.raises(ValueError, match=r"row 1 .* past ±1e\+15"):
        fastme.MaxEnt().fit([[1], [2e15]], [0, 1])


@pytest.mark.parametrize(
    ("limit", "name", "start"),
    [
        ("MAX_ROW_BYTES", "rows.jsonl.gz", b'{"text": "'),
        ("MAX_ROW_BYTES", "rows.csv.gz", b'text,label\n"'),
        ("MAX_WHOLE_BYTES", "rows.json.gz", b'[{"text": "'),
    ],
)
def test_decompression_stops_at_the_limit(limit, name, start, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(stream, limit, 1 << 20)
    (tmp_path / name).write_bytes(gzip.compress(start) + gzip.compress(b"a" * 2**20) * 1000)
    tracemalloc.start()
    try:
        status = cli.main(["train", str(tmp_path / name), "-o", str(tmp_path / "model")])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert status == 2 and "over the limit" in capsys.readouterr().err
    assert peak < 200 << 20  # of the 1,000 MB that the file holds


def test_rows_of_a_workbook():
    table = pa.table({"a": pa.nulls(1_048_576)})
    with (
        pytest.raises(ValueError, match="holds 1,048,576 rows of 16,384 cells; write CSV"),
        excel_writer.workbook_writer(io.BytesIO()) as write,
    ):
        write(table)


@each(ALL)
@pytest.mark.parametrize("text", ["x" * 10**6, "a" + "\u0323\u0301" * 300_000], ids=["x", "marks"])
def test_one_enormous_word_is_below_the_limits(subject, text):
    """At quadratic cost this would not finish."""
    model = subject.fit([*TEXTS, text, text], [*LABELS, "long", "long"])
    found, blank = outputs(model, [text, ""])
    assert np.isfinite(found).all() and (found != blank).any()
