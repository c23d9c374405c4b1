"""Each class's leading terms, by name."""

import unicodedata
from collections.abc import Callable, Iterator
from string import punctuation
from typing import Any

import numpy as np

from fastme.features.counts import first_columns
from fastme.features.terms import Terms

# A term's weight in a generative model is p^POWER · log(p / its p in the other classes). At 1 that
# is its share of their divergence, which puts "the" first; at 0 the rarest words lead.
POWER = 0.5
OWN_SHARE = 0.1  # of a class's p, mixed into the others' to bound the ratio of the two


def distinctive(probabilities: Callable[[], Iterator[np.ndarray]]) -> Iterator[np.ndarray]:
    """The terms' weights in each class. The function yields each class's p(term), one by one."""
    total, count = np.zeros(1), 0
    for own in probabilities():
        total, count = total + own, count + 1
    tiny = np.finfo(np.float32).tiny
    for own in probabilities():
        others = (1 - OWN_SHARE) * (total - own) / (count - 1) + OWN_SHARE * own
        yield own**POWER * np.log(own.clip(tiny) / others.clip(tiny))


def leading(
    vocabularies: list[Terms],
    weights: np.ndarray,
    n: int,
    columns: np.ndarray | None = None,
    *,
    fields: list[int | None] | None = None,
    spaced: bool = True,
) -> list[dict[str, Any]]:
    """The n words and phrases of largest positive weight. `columns` are the weights' own, if they
    are not all; `fields` has each vocabulary's field, if that is not its index."""
    firsts, found = first_columns(vocabularies), []
    for at in _falling(weights, 4 * n):
        column = at if columns is None else int(columns[at])
        index = int(np.searchsorted(firsts, column, "right")) - 1
        if text := _name(vocabularies[index], column - int(firsts[index]), spaced):
            field = fields[index] if fields else index
            found.append({"text": text, "field": field, "weight": float(weights[at])})
            if len(found) == n:
                break
    return found


def _falling(weights: np.ndarray, batch: int) -> Iterator[int]:
    """The indices of the positive weights, largest first, sorted only as far as they are used."""
    left = np.flatnonzero(weights > 0)
    while len(left):
        own, k = weights[left], min(batch, len(left))
        top = own >= np.partition(own, -k)[-k]
        yield from left[top][np.argsort(-own[top], kind="stable")].tolist()
        left, batch = left[~top], batch * 8


def _name(terms: Terms, term: int, spaced: bool) -> str:
    """Empty for what tells a person little: a character n-gram, a term with an edge, or one with
    a punctuation mark."""
    if term >= terms.first_gram:
        return ""
    ids = [term]
    while ids[0] >= len(terms.words):
        ids[:1] = terms.pairs[ids[0] - len(terms.words)].tolist()
    parts = [terms.words.take(np.array([i])) for i in ids]
    words = [part.words()[0] for part in parts]
    if any(map(_is_punctuation, words)):
        return ""
    spaced = spaced and not all(part.unspaced()[0] for part in parts)
    return (" " * spaced).join(words) if all(words) else ""


def _is_punctuation(word: str) -> bool:
    """Emoji are not."""
    return len(word) == 1 and (word in punctuation or unicodedata.category(word)[0] == "P")
