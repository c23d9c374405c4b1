"""Where in a text each token came from.

The scanner folds a text before it splits it, so it keeps no positions. Here the text is first cut
into pieces that no token crosses, and each piece is scanned alone. The scanner itself is asked
where a cut is safe, so nothing here knows Unicode.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from fastme.execution.threads import Workers
from fastme.text.corpus import scan
from fastme.text.tokenizer import Tokenizer

FARTHEST = 1000  # how many characters ahead a tokenizer function's next token is looked for
WINDOW = 1 << 18  # characters cut into pieces at a time
_PLAIN = Tokenizer()
_LETTER, _ISOLATED = "a", "\u4e00"


def pieces_by_window(text: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """`pieces`, a window at a time. The last piece may go on, so it starts the next window."""
    at, size = 0, WINDOW
    while True:
        starts, ends = (bounds + at for bounds in pieces(text[at : at + size]))
        if at + size >= len(text):
            yield starts, ends
            return
        yield starts[:-1], ends[:-1]
        at, size = (int(starts[-1]), WINDOW) if len(starts) > 1 else (at, 2 * size)


def pieces(text: str) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends of the pieces, nearly all of which are one token."""
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    alphabet, letters = np.unique(points, return_inverse=True)
    probes = [
        probe
        for character in map(chr, alphabet.tolist())
        for probe in (_LETTER + character + _LETTER, _ISOLATED + character)
    ]
    probes += [_LETTER, _LETTER * 2, _ISOLATED]
    corpus = scan(_PLAIN.column(probes, "the text", False), _PLAIN, Workers(1), sort=False)
    firsts, lasts = corpus.ids[corpus.offsets[:-1]], corpus.ids[corpus.offsets[1:] - 1]
    letter, two_letters, isolated = firsts[-3:]
    sizes = np.diff(corpus.offsets)[:-3:2]
    opens, closes = firsts[:-3:2] == letter, lasts[:-3:2] == letter
    vanishes, attaches = (firsts[:-3:2] == two_letters) & (sizes == 1), firsts[1:-3:2] != isolated
    blank = opens & closes & (sizes == 2)

    visible = np.flatnonzero(~vanishes[letters])
    letters = letters[visible]
    cuts = opens[letters]
    cuts[1:] |= closes[letters[:-1]] & ~attaches[letters[1:]]
    cuts[:1] = True
    bounds = np.append(visible[cuts], len(text))
    lengths = np.diff(np.append(np.flatnonzero(cuts), len(cuts)))
    filled = ~blank[letters[cuts]] | (lengths > 1)
    return bounds[:-1][filled], bounds[1:][filled]


def find_in_order(tokens: Iterable[str], text: str) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends of a tokenizer function's tokens, in any case; −1 for one it rewrote."""

    def lower(words: str) -> str:
        return words.replace("\u0130", "i").lower()  # the one letter whose length would change

    text, at, spans = lower(text), 0, []
    for token in map(lower, tokens):
        start = text.find(token, at, at + FARTHEST + len(token))
        at = at if start < 0 else start + len(token)
        spans.append((start, -1 if start < 0 else at))
    starts, ends = np.array(spans, np.int64).reshape(-1, 2).T
    return starts, ends
