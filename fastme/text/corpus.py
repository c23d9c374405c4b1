"""A column of texts as token ids. Text is scanned once; everything later reads this."""

from dataclasses import dataclass

import numpy as np

from fastme.parallel import Scratch, Workers, cut, offsets_of
from fastme.text._scan import Lexicon, Scanner, Texts
from fastme.text.tokenizer import Tokenizer

SHARD_BYTES = 1 << 20


@dataclass
class Corpus:
    """Row d is ids[offsets[d]:offsets[d + 1]], which index `words`."""

    words: Lexicon
    ids: np.ndarray  # int32
    offsets: np.ndarray  # int64 (n_rows + 1,)

    def __len__(self) -> int:
        return len(self.offsets) - 1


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

    first, *others = scanners.idle
    words = first.lexicon
    new_ids = {first: np.arange(len(words), dtype=np.int32)}
    new_ids |= {scanner: words.find(scanner.lexicon, add=True) for scanner in others}
    if edges:
        words.find(Lexicon.of([""]), add=True)
    if sort:
        order = words.byte_order()
        rank = np.empty(len(order), np.int32)
        rank[order] = np.arange(len(order), dtype=np.int32)
        words = words.take(order)
        new_ids = {scanner: rank[ids] for scanner, ids in new_ids.items()}

    offsets = offsets_of(lengths)
    ids = np.empty(offsets[-1], np.int32)

    def renumber(shard: tuple[slice, Scanner, int]) -> None:
        rows, scanner, place = shard
        scanner.renumber(place, new_ids[scanner], ids[offsets[rows.start] : offsets[rows.stop]])

    workers.map(renumber, scanned)
    return Corpus(words, ids, offsets)
