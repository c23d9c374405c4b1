"""One row's tokens, with the user's own spelling of each."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, starmap
from typing import Any

import numpy as np

from fastme.arrays import blocks, offsets_of
from fastme.execution.threads import Workers
from fastme.models.base import TextModel
from fastme.models.explain.credits import BLOCK_PLACES
from fastme.models.explain.spans import find_in_order, pieces_by_window
from fastme.text._scan import Texts
from fastme.text.corpus import Corpus, joined, scan
from fastme.text.inputs import Fields, read_fields
from fastme.text.tokenizer import Tokenizer, is_missing

FEW_RUNS = 1 << 16  # whose spellings are kept between the two passes over them


@dataclass
class Located:
    """One field. Token i of the one-row corpus is source[starts[i]:ends[i]], unless that is −1."""

    source: str | list[str]
    corpus: Corpus
    starts: np.ndarray  # int32 (n_tokens,)
    ends: np.ndarray
    spellings: list[str]  # only from a tokenizer function, whose tokens may not be in the source

    @classmethod
    def read(cls, source: Any, tokenizer: Tokenizer) -> "Located":
        if isinstance(source, bytes):
            source = source.decode(errors="surrogateescape")  # scans as the bytes do
        corpora, spans, spellings = [], [], []

        def add(texts: Texts, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
            corpora.append(scan(texts, tokenizer, Workers(1), edges=True))
            part = np.repeat(np.arange(len(starts)), np.diff(corpora[-1].offsets))
            corpora[-1].offsets = corpora[-1].offsets[[0, -1]]
            spans.append(np.array([starts[part], ends[part]], np.int32))
            return part

        if tokenizer.split is None or is_missing(source):
            source = "" if is_missing(source) else source
            for starts, ends in pieces_by_window(source):
                parts = [source[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
                add(Tokenizer().column(parts, "the text", False), starts, ends)
        else:
            if callable(tokenizer.split):
                parts = list(tokenizer.split(source))
                starts, ends = find_in_order(parts, source)
            else:
                source = parts = list(map(str, source))
                starts, ends = np.arange(len(parts)), np.arange(len(parts)) + 1
            texts = Tokenizer("pretokenized").column([[p] for p in parts], "the text", False)
            spellings = [parts[i] for i in add(texts, starts, ends).tolist()]
        corpus = joined(corpora, Workers(1), edges=True) if corpora[1:] else corpora[0]
        corpus.offsets = corpus.offsets[[0, -1]]
        starts, ends = np.hstack(spans)
        return cls(source, corpus, starts, ends, spellings)

    def phrase(self, first: int, last: int) -> tuple[str, tuple[int, int] | None]:
        """The spelling and the span of a run of tokens."""
        start, end = self.starts.item(first), self.ends.item(last)
        if start < 0 or end < 0:
            return " ".join(self.spellings[first : last + 1]), None
        text = self.source[start:end]
        return text if isinstance(text, str) else " ".join(text), (start, end)


@dataclass
class Row:
    """A token's place is its number among the tokens of all the fields."""

    texts: Fields
    fields: list[Located]
    first_places: np.ndarray  # int64 (n_fields + 1,)

    @classmethod
    def read(cls, row: Any, model: TextModel) -> "Row":
        if isinstance(row, list) and model.tokenizer.split != "pretokenized":
            raise TypeError("explain takes one text, or a tuple of one row's fields, not a list")
        texts = read_fields([row], model.tokenizer, model.n_fields)
        is_tokens = model.tokenizer.split == "pretokenized" and model.n_fields == 1
        if not isinstance(row, tuple) or (is_tokens and all(isinstance(t, str) for t in row)):
            row = (row,)
        fields = [Located.read(source, model.tokenizer) for source in row]
        return cls(texts, fields, offsets_of([len(field.starts) for field in fields]))

    @property
    def corpora(self) -> list[Corpus]:
        return [field.corpus for field in self.fields]

    def field_of(self, places: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.first_places, places, "right") - 1

    def terms(
        self, firsts: np.ndarray, lasts: np.ndarray, amounts: np.ndarray, most: int | None = None
    ) -> tuple[list[dict[str, Any]], np.ndarray]:
        """Runs of places as terms, strongest first. Spellings that fold alike are one term.
        Returns the `most` strongest, and the contributions of all."""
        numbers = [dict[str, int]() for _ in self.fields]

        def number(index: int, text: str, _: object) -> int:
            key = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
            if (found := numbers[index].get(key)) is None:
                found = numbers[index][key] = sum(map(len, numbers))
            return found

        few = list(self._phrases(firsts, lasts)) if len(firsts) <= FEW_RUNS else None
        every = self._phrases(firsts, lasts) if few is None else few
        term_of = np.fromiter(starmap(number, every), np.int32, len(firsts))
        numbers.clear()
        totals = np.bincount(term_of, amounts)
        order = np.argsort(-np.abs(totals), kind="stable")
        shown = np.argsort(order)[term_of] < (len(order) if most is None else most)
        terms: dict[int, dict[str, Any]] = {}
        phrases = (
            self._phrases(firsts[shown], lasts[shown])
            if few is None
            else compress(few, shown.tolist())
        )
        for own, (index, text, span) in zip(term_of[shown].tolist(), phrases, strict=True):
            if (term := terms.get(own)) is None:
                term = terms[own] = {"text": text, "field": index, "spans": {}}
            term["spans"][span] = None
        for own, term in terms.items():
            term["spans"] = [list(span) for span in term["spans"] if span]
            term["contribution"] = totals.item(own)
        return [terms[own] for own in order[:most].tolist()], totals[order]

    def _phrases(
        self, firsts: np.ndarray, lasts: np.ndarray
    ) -> Iterator[tuple[int, str, tuple[int, int] | None]]:
        """Each run's field, spelling and span."""
        for runs in blocks(len(firsts), BLOCK_PLACES):
            indices = self.field_of(firsts[runs])
            shift = self.first_places[indices]
            columns = (
                part.tolist() for part in (indices, firsts[runs] - shift, lasts[runs] - shift)
            )
            for index, first, last in zip(*columns, strict=True):
                yield index, *self.fields[index].phrase(first, last)
