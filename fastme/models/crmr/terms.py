"""The texts and terms that a context graph is built on, and looking a word up in the graph."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastme import checks
from fastme.arrays import Rows
from fastme.data.training_set import TrainingSet
from fastme.execution.threads import Workers
from fastme.features.class_counts import rows_with_term
from fastme.features.counts import count_terms, first_columns, keep_columns
from fastme.features.term_sets import capped, subset, term_names
from fastme.features.terms import Terms
from fastme.selection._context import first_positions
from fastme.text.corpus import Corpus

DROP_RARE_FROM_ROWS = 500


def usual_min_df(n_rows: int) -> int:
    """A term met once is a poor neighbour, but a small corpus has little else."""
    return 2 if n_rows >= DROP_RARE_FROM_ROWS else 1


def count_words(
    corpora: list[Corpus], min_df: int, workers: Workers, most: int
) -> tuple[list[Terms], Rows, np.ndarray]:
    """The words (and bigrams of unspaced scripts) in `min_df` rows, up to the `most` commonest:
    their vocabularies, counts and document frequencies. A row lists its words in the order of their
    first occurrence."""
    vocabularies = [Terms.find(corpus, workers, min_df=min_df) for corpus in corpora]
    vocabularies = capped(vocabularies, corpora, most, workers)
    counts = count_terms(vocabularies, corpora, workers)[0]
    df = rows_with_term(counts, workers)
    kept = df >= min_df
    keep_columns(counts, np.flatnonzero(kept), workers)
    return subset(vocabularies, kept), counts, df[kept]


def counts_of(data: TrainingSet, vocabularies: list[Terms]) -> Rows:
    return count_terms(vocabularies, data.corpora, data.workers)[0]


def positions_of(
    counts: Rows, vocabularies: list[Terms], corpora: list[Corpus], workers: Workers
) -> Rows:
    """`counts` with each value replaced by where in its field the term first occurs."""
    rows = replace(counts, values=np.zeros(len(counts.values), np.float32))

    def mark(ids: np.ndarray, first_column: int, corpus: Corpus) -> None:
        columns = np.where(ids < 0, -1, ids + first_column).astype(np.int32)
        workers.map(
            lambda s: first_positions(rows, s.start, s.stop, columns, corpus.offsets), rows.shards()
        )

    firsts = first_columns(vocabularies).tolist()
    for terms, corpus, first in zip(vocabularies, corpora, firsts, strict=False):
        words = terms.words.find(corpus.words)[corpus.ids]
        mark(words, first, corpus)
        if len(terms.pairs):
            # A pair that straddles two rows comes last in its row, so it hides no real one.
            mark(terms.table.find(words, np.roll(words, -1)), first, corpus)
    return rows


def neighbors(model: Any, word: str, n: int | None) -> list[tuple[str, float]]:
    """(neighbour, p(neighbour | word)) in a model's `graph`, strongest first."""
    if model.graph is None:
        raise ValueError("this model has no context graph; fit it with unlabeled= or expand=True")
    if not isinstance(word, str):
        raise TypeError(f"expected one word, not a {type(word).__name__}")
    most = None if n is None else checks.whole("n", n)
    names = term_names(model.vocabularies, model.field_names)
    found = np.flatnonzero(names == word)
    if not len(found):
        prefix = _field_prefix(model, word)
        word = word.removeprefix(prefix)
        if model.tokenizer.split is None:
            found = np.flatnonzero(names == prefix + " ".join(model.tokenizer.tokens(word)))
    links = model.graph.neighbors(found[0])[:most] if len(found) else []
    return [(names[term], weight) for term, weight in links]


def _field_prefix(model: Any, word: str) -> str:
    """The start of `word` that names its field, as in `term_names`; "" for a model of one field."""
    if len(model.vocabularies) == 1:
        return ""
    titles = model.field_names or [f"field{i}" for i in range(len(model.vocabularies))]
    prefixes = [f"{title}__" for title in titles if word.startswith(f"{title}__")]
    if not prefixes:
        choices = " or ".join(repr(f"{title}__{word}") for title in titles)
        raise ValueError(f"this model has several fields; ask for {choices}")
    return max(prefixes, key=len)
