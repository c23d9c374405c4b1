import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, strategies as st

from fastme.arrays import offsets_of
from fastme.text._scan import Lexicon
from tests.reference import lexicon as twin

# Shared stems and zero bytes make words that differ only in length, or past a slot's 11 bytes.
words = st.builds(
    lambda n, middle, m: b"s" * n + middle + b"\0" * m,
    st.sampled_from([0, 3, 7, 8, 10, 11, 12, 16, 300]),
    st.binary(max_size=2),
    st.integers(0, 9),
)
word_lists = st.lists(words, unique=True, max_size=30)


def lexicon_of(words):
    return Lexicon(np.frombuffer(b"".join(words), np.uint8), offsets_of(list(map(len, words))))


def words_of(lexicon):
    data, offsets = lexicon.arrays()
    return [data[start:end].tobytes() for start, end in zip(offsets, offsets[1:], strict=False)]


def check(first, second):
    lexicon, expected = lexicon_of(first), {}
    twin.add(expected, first)
    assert lexicon.find(lexicon_of(second)).tolist() == twin.find(expected, second)
    assert lexicon.find(lexicon_of(second), add=True).tolist() == twin.add(expected, second)
    assert words_of(pickle.loads(pickle.dumps(lexicon))) == list(expected)
    assert lexicon.byte_order().tolist() == twin.byte_order(expected)
    assert words_of(lexicon.take(lexicon.byte_order())) == sorted(expected)


@given(word_lists, word_lists)
def test_add_find_and_sort(simd, first, second):
    check(first, list(dict.fromkeys(second + first[::2])))


def test_a_table_that_grows(simd):
    words = [b"%d" % (i * 7919) * (1 + i % 4) for i in range(30_000)]
    check(words[::100], words)


@pytest.mark.parametrize(
    "offsets", [[], [1, 4], [0, 3], [0, 5], [0, 3, 1, 4], [0, -1, 4], [0, 2, 4]]
)
def test_bad_offsets_and_repeats_are_refused(offsets):
    with pytest.raises(ValueError, match="word list"):
        Lexicon(np.frombuffer(b"abab", np.uint8), np.array(offsets, np.int64))


COLLIDING = """
import numpy as np
from fastme.text._scan import Lexicon

# Undoes the unseeded hash of csrc/lexicon.c, for hashes that all have the same top bits.
hashes = np.arange(10**6, dtype=np.uint64)
mixed = hashes * np.uint64(pow(0x9E3779B97F4A7C15, -1, 2**64))
mixed -= np.uint64((9 << 24) * 0xD6E8FEB86659FD93 % 2**64)
words = mixed ^ mixed >> 29 ^ mixed >> 58
print(len(Lexicon(words.view(np.uint8), np.arange(len(words) + 1) * 8)))
"""


def test_words_cannot_be_written_to_collide():
    """In one chain they would take 5e11 probes."""
    assert int(subprocess.check_output([sys.executable, "-c", COLLIDING], timeout=60)) == 10**6
