"""A column of texts as token ids. Text is scanned once; everything later reads this."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fastme.arrays import cut, offsets_of
from fastme.execution.threads import Scratch, Workers
from fastme.pickles import stable
from fastme.text._scan import Lexicon, Scanner, Texts, take_rows, translate
from fastme.text.tokenizer import Tokenizer

SHARD_BYTES = 1 << 20


@stable
@dataclass
class Corpus:
    """Row d is ids[offsets[d]:offsets[d + 1]], which index `words`."""

    words: Lexicon
    ids: np.ndarray  # int32
    offsets: np.ndarray  # int64 (n_rows + 1,)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, rows: np.ndarray, edges: bool = False) -> "Corpus":
        """These rows, with only the words they hold, and under `edges` word 0."""
        offsets = offsets_of(np.diff(self.offsets)[rows])
        ids, present = np.empty(offsets[-1], np.int32), np.zeros(len(self.words), np.uint8)
        present[: int(edges)] = 1
        take_rows(self, np.ascontiguousarray(rows, np.int64), ids, present)
        translate(ids, np.cumsum(present, dtype=np.int32) - 1, ids)
        return Corpus(self.words.take(np.flatnonzero(present)), ids, offsets)


def scan(
    texts: Texts, tokenizer: Tokenizer, workers: Workers, *, edges: bool = False, sort: bool = True
) -> Corpus:
    """Tokenises the texts.

    Each thread numbers the words it meets; sorting them by their bytes then gives ids that depend
    on the texts alone. `edges` adds the empty word, which sorts first, for n-grams to mark a
    text's ends with.
    """
    shards, rules = cut(texts.offsets, SHARD_BYTES), tokenizer.rules
    expected_tokens = int(texts.offsets[-1]) // (3 * min(workers.threads, len(shards)))
    scanners = Scratch(lambda: Scanner(expected_tokens))
    lengths = np.empty(len(texts), np.int64)

    def scan_shard(rows: slice) -> tuple[slice, Scanner, int]:
        with scanners.borrow() as scanner:
            return rows, scanner, scanner.scan(texts, rules, rows.start, rows.stop, lengths)

    scanned = workers.map(scan_shard, shards)

    words = scanners.idle[0].lexicon
    found = [np.arange(len(words), dtype=np.int32)]
    found += [words.find(scanner.lexicon, add=True) for scanner in scanners.idle[1:]]
    words, found = _numbered(words, found, edges, sort)
    new_ids = dict(zip(scanners.idle, found, strict=True))

    offsets = offsets_of(lengths)
    ids = np.empty(offsets[-1], np.int32)

    def renumber(shard: tuple[slice, Scanner, int]) -> None:
        rows, scanner, place = shard
        scanner.renumber(place, new_ids[scanner], ids[offsets[rows.start] : offsets[rows.stop]])

    workers.map(renumber, scanned)
    return Corpus(words, ids, offsets)


def joined(corpora: Iterable[Corpus], workers: Workers, *, edges: bool = False) -> Corpus:
    """The rows of all, as `scan` would have given them."""
    words, found, parts = Lexicon(), [], []
    for corpus in corpora:
        found.append(words.find(corpus.words, add=True))
        # A mapped array is copied, so that the rest of its file can leave memory.
        parts.append((np.require(corpus.ids, requirements="O"), np.diff(corpus.offsets)))
    words, found = _numbered(words, found, edges, True)
    starts = offsets_of([len(ids) for ids, _ in parts])
    ids = np.empty(starts[-1], np.int32)
    workers.map(
        lambda i: translate(parts[i][0], found[i], ids[starts[i] : starts[i + 1]]),
        range(len(parts)),
    )
    return Corpus(words, ids, offsets_of(np.concatenate([sizes for _, sizes in parts])))


def _numbered(
    words: Lexicon, found: list[np.ndarray], edges: bool, sort: bool
) -> tuple[Lexicon, list[np.ndarray]]:
    """The final word list, and the ids `found` in `words` as ids in it."""
    if edges:
        words.find(Lexicon.of([""]), add=True)
    if not sort:
        return words, found
    order = words.byte_order()
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order), dtype=np.int32)
    return words.take(order), [rank[ids] for ids in found]
