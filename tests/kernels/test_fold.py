import unicodedata
from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from fastme.text._scan import Lexicon, Texts
from fastme.text.corpus import scan
from fastme.text.tokenizer import Tokenizer
from tests.kernels import inputs
from tests.reference.fold import is_unspaced
from tests.reference.scan import split

tokens = Tokenizer().tokens
INVALID = [b"\x80", b"\xc0\xaf", b"\xc3", b"\xe2\x82", b"\xe0\x9f\xbf", b"\xed\xa0\x80", b"\xff"]
INVALID += [b"\xf0\x8f\xbf\xbf", b"\xf0\x9f\x98", b"\xf4\x90\x80\x80", b"\xf5\x80\x80\x80"]


@settings(max_examples=150)
@given(inputs.texts)
def test_every_string_layout_and_utf8(simd, text):
    for widest in ("", "ÿ ", "ж ", "𝐀 "):  # Python stores 1, 2 or 4 bytes a character
        assert tokens(widest + text) == split(widest + text)
    encoded = text.encode(errors="surrogatepass")
    assert tokens(encoded) == split(encoded)


@given(
    st.lists(st.sampled_from(INVALID) | st.binary(max_size=3) | inputs.ascii_runs.map(str.encode))
)
def test_invalid_utf8(simd, parts):
    text = inputs.assigned(b"".join(parts).decode(errors="surrogateescape"))
    encoded = text.encode(errors="surrogateescape")
    assert tokens(encoded) == split(encoded)


@cache
def all_characters():
    """Each in context and decomposed; of the plain letters, which are most, one in 23."""
    plain = ("Lo", "Co", "Cs")
    chars = inputs.assigned(
        char
        for char in map(chr, [*range(0x20100), *range(0x2F800, 0x2FA20), *range(0xE0000, 0xE0200)])
        if unicodedata.category(char) not in plain
        or unicodedata.decomposition(char)
        or ord(char) % 23 == 0
    )
    lines = [f"a{char}b {unicodedata.normalize('NFD', char)} " for char in chars]
    texts = ["".join(lines[at : at + 50]) for at in range(0, len(lines), 50)]
    return chars, texts, list(map(split, texts))


def test_the_whole_table(simd):
    chars, texts, expected = all_characters()
    assert list(map(tokens, texts)) == expected
    chars = [char for char in chars if unicodedata.category(char) != "Cs"]
    assert Lexicon.of(chars).unspaced().tolist() == list(map(is_unspaced, chars))


@pytest.mark.parametrize(
    "text", ["ﷺ" * 500, "x" + "\u0301" * 500, "我" + "\u0301" * 500, "㍿" * 500]
)
def test_texts_that_grow_or_never_end_a_cluster(simd, text):
    assert tokens(text) == split(text)


@pytest.mark.parametrize("letter", "éжก😀")
def test_a_cluster_that_changes_after_a_run_that_does_not(simd, letter):
    """Folded text is copied about 64 characters at a time, and a cluster may have to be undone."""
    endings = ["\u0301", "\u0316\u0334", "\u0e31\u200d\u0e48", "E\u0301", "가\u11a8", "ﷺ"]
    for length, ending in product([1, *range(61, 67), 128], endings):
        text = letter * length + ending
        assert tokens(text) == tokens(text.encode()) == split(text)


@pytest.mark.parametrize("base", ["", "a", "ก", "😀"])
@pytest.mark.parametrize("length", [31, 32, 33, 200])
def test_no_mark_of_a_long_run_is_lost(simd, base, length):
    """Past 64 marks only their order may differ from the twin's."""

    def parts(words):
        return [sorted(unicodedata.normalize("NFD", word)) for word in words]

    for marks in ("\u0366" * length + "\u0316" * length, "\u0301\u0316" * length):
        text = f"{base}{marks} b"
        assert parts(tokens(text)) == parts(tokens(text.encode())) == parts(split(text))


@pytest.mark.parametrize("ending", [b"", b"\xc3\xa9", b"\xf0\x9f"])
def test_nothing_past_the_text_is_used(simd, ending):
    """Arrow texts lie back to back, so the bytes after one belong to the next."""
    texts = [b"A" * length + ending for length in range(140)]
    memory = np.frombuffer(b"".join(text + b"\x98\x80z" for text in texts), np.uint8)
    lengths = np.array([len(text) for text in texts])
    addresses = memory.ctypes.data + np.cumsum(lengths + 3) - lengths - 3
    corpus = scan(Texts.from_addresses(addresses, lengths, memory), Tokenizer(), inputs.INLINE)
    words = corpus.words.words()
    assert [words[i] for i in corpus.ids] == [token for text in texts for token in split(text)]


@given(st.text("iIİıaé 我\u0307\u0301\u0323", max_size=12), st.booleans())
def test_the_four_letters_i(simd, text, merge_i):
    own = Tokenizer(merge_i=merge_i).tokens
    assert own(text) == own(text.encode()) == split(text, merge_i)
