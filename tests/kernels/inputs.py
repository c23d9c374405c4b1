"""Hypothesis strategies, and conversions to and from the kernels' layouts."""

import unicodedata

import numpy as np
from hypothesis import strategies as st

from fastme.arrays import Rows, offsets_of
from fastme.execution.threads import Workers
from fastme.text._scan import UNICODE_VERSION, Lexicon
from fastme.text.corpus import Corpus, scan
from fastme.text.inputs import read_fields
from fastme.text.tokenizer import Tokenizer

INLINE = Workers(1)  # starts no thread
# A newer Python knows characters that the table lacks; every Python also carries Unicode 3.2.
NEWER = float(unicodedata.unidata_version[:-2]) > float(UNICODE_VERSION[:-2])
DATABASE = unicodedata.ucd_3_2_0 if NEWER else unicodedata


def assigned(text):
    """Without the characters that either Python or the table may not know."""
    return "".join(char for char in text if DATABASE.category(char) != "Cn")


AWKWARD = (
    "aAzZ@[`{09_ .<=\0\n\x7f\x85\xa0\xadéÉßµ½İǅſΣς\u0345ᾳ"
    "\u0301\u0323\u0308\u0338\u0344\u200b\u200d\ufe0f\u2028’“…ﬁﷺ㍿Ａｶﾞ"
    "\u1100\u1161\u11a8가각ㄱㅏकि\u093c\u09c7\u09beกำ\u0e48我か\u3099\ud800\udfff😀𝐀𠀀"
)
seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)
# Runs of ASCII move what follows across the edges of vectors and of 64-byte blocks.
ascii_runs = st.builds(
    lambda unit, n: (unit * n)[:n],
    st.sampled_from(["x", " ", "Ab c", ".", "Q7_-"]),
    st.sampled_from([edge + shift for edge in (16, 32, 64, 128) for shift in (-2, -1, 0, 1)]),
)
pieces = st.one_of(
    ascii_runs,
    st.text(st.characters(max_codepoint=255), max_size=8),
    st.lists(st.sampled_from(AWKWARD), max_size=6).map("".join),
    st.text(st.characters(), max_size=4).map(assigned),
)
texts = st.lists(pieces, max_size=6).map("".join)

WORDS = ["a", "b", "red", "ready", "été", "!", "我", "们", "7", "x" * 11, "x" * 12, "x" * 70]
sentences = st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join)
term_options = st.fixed_dictionaries(
    {
        "order": st.integers(1, 4),
        "gram_range": st.sampled_from([None, (1, 1), (2, 5), (4, 4)]),
        "min_df": st.integers(1, 2),
        "edges": st.booleans(),
    }
)
# 97 and 200 classes take more than one tile of registers.
class_numbers = st.sampled_from([2, 2, 3, 8, 9, 20, 33, 47, 64, 96, 97, 200])


def scanned(rows, edges=False, workers=INLINE):
    return scan(read_fields(rows, Tokenizer())[0], Tokenizer(), workers, edges=edges)


def corpus_of(rows, n_words):
    """From lists of token ids."""
    ids = np.array([token for row in rows for token in row], np.int32)
    return Corpus(Lexicon.of(map(str, range(n_words))), ids, offsets_of([len(r) for r in rows]))


def rows_of(rows, n_columns):
    """From lists of (column, value). An entry that no kernel may use follows each row."""
    entries = [entry for row in rows for entry in [*row, (2**30, np.nan)]]
    offsets = offsets_of([len(row) + 1 for row in rows])
    columns = np.array([column for column, _ in entries], np.int32)
    values = np.array([value for _, value in entries], np.float32)
    return Rows(offsets[:-1].copy(), offsets[1:] - 1, columns, values, n_columns)


def entries_of(rows):
    """Undoes `rows_of`."""
    return [
        list(zip(rows.columns[start:end].tolist(), rows.values[start:end].tolist(), strict=True))
        for start, end in zip(rows.starts, rows.ends, strict=True)
    ]


def random_matrix(rng, n_rows, n_columns):
    """Small counts, dense and as Rows whose columns are shuffled. Rows run from empty to full."""
    shape = n_rows, n_columns
    dense = rng.integers(1, 5, shape) * (rng.random(shape) < rng.uniform(-0.2, 1.1, (n_rows, 1)))
    rows = [[(c, row[c]) for c in rng.permutation(np.flatnonzero(row))] for row in dense]
    return dense.astype(float), rows_of(rows, n_columns)
