"""One row's tokens, with the user's own spelling of each."""

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastme.arrays import offsets_of
from fastme.execution.threads import Workers
from fastme.models.base import TextModel
from fastme.models.explain.spans import find_in_order, pieces
from fastme.text.corpus import Corpus, scan
from fastme.text.inputs import Fields, read_fields
from fastme.text.tokenizer import Tokenizer, is_missing


@dataclass
class Located:
    """One field. Token i of the one-row corpus is source[starts[i]:ends[i]], unless that is −1."""

    source: str | list[str]
    corpus: Corpus
    starts: list[int]
    ends: list[int]
    spellings: list[str]

    @classmethod
    def read(cls, source: Any, tokenizer: Tokenizer) -> "Located":
        if isinstance(source, bytes):
            source = source.decode(errors="surrogateescape")  # scans as the bytes do
        if tokenizer.split is None or is_missing(source):
            source = "" if is_missing(source) else source
            starts, ends = pieces(source)
            parts = [source[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
            texts = Tokenizer().column(parts, "the text", False)
        else:
            if callable(tokenizer.split):
                parts = list(tokenizer.split(source))
                starts, ends = find_in_order(parts, source)
            else:
                source = parts = list(map(str, source))
                starts, ends = np.arange(len(parts)), np.arange(len(parts)) + 1
            texts = Tokenizer("pretokenized").column([[p] for p in parts], "the text", False)
        corpus = scan(texts, tokenizer, Workers(1), edges=True)
        part = np.repeat(np.arange(len(parts)), np.diff(corpus.offsets))
        corpus.offsets = corpus.offsets[[0, -1]]
        spellings = [parts[i] for i in part.tolist()]
        return cls(source, corpus, starts[part].tolist(), ends[part].tolist(), spellings)

    def phrase(self, first: int, last: int) -> tuple[str, tuple[int, int] | None]:
        """The spelling and the span of a run of tokens."""
        start, end = self.starts[first], self.ends[last]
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
        self, firsts: np.ndarray, lasts: np.ndarray, amounts: np.ndarray
    ) -> list[dict[str, Any]]:
        """Runs of places as terms, strongest first. Spellings that fold alike are one term."""
        indices = self.field_of(firsts)
        shift = self.first_places[indices]
        columns = (part.tolist() for part in (indices, firsts - shift, lasts - shift, amounts))
        found: dict[tuple[int, str], dict[str, Any]] = {}
        for index, first, last, amount in zip(*columns, strict=True):
            text, span = self.fields[index].phrase(first, last)
            key = index, " ".join(unicodedata.normalize("NFKC", text).casefold().split())
            if (term := found.get(key)) is None:
                term = found[key] = {"text": text, "field": index, "spans": {}, "contribution": 0.0}
            term["contribution"] += amount
            term["spans"][span] = None
        for term in found.values():
            term["spans"] = [list(span) for span in term["spans"] if span]
        return sorted(found.values(), key=lambda term: -abs(term["contribution"]))
