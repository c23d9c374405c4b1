"""Carries counts over to a vocabulary and a list of classes that have grown."""

from dataclasses import dataclass, replace

import numpy as np

from fastme.arrays import offsets_of, runs
from fastme.features.class_counts import ClassCounts
from fastme.features.term_sets import all_words
from fastme.features.terms import Terms
from fastme.generative.em import ClassProblem, Sums, table_rows
from fastme.pickles import stable


def united(old: Terms, new: Terms) -> tuple[Terms, np.ndarray]:
    """The words and word n-grams of either, and the id among them of each of `old`."""
    words, order, both = all_words(old.words, new.words), max(old.order, new.order), (old, new)
    ids = [words.find(terms.words).astype(np.int64) for terms in both]
    orders = [terms.orders()[len(terms.words) : terms.first_gram] for terms in both]
    found = [np.empty(0, np.int64)]
    for n in range(2, order + 1):
        pairs = [terms.pairs[own == n] for terms, own in zip(both, orders, strict=True)]
        keys = [own[p[:, 0]] << 32 | own[p[:, 1]] for own, p in zip(ids, pairs, strict=True)]
        distinct, places = _distinct(np.concatenate(keys))
        parts = np.split(places + len(words) + sum(map(len, found)), [len(keys[0])])
        ids = [np.append(*pair) for pair in zip(ids, parts, strict=True)]
        found.append(distinct)
    every = np.concatenate(found)
    joined = np.stack([every >> 32, every & 0xFFFFFFFF], axis=1).astype(np.int32)
    return replace(new, words=words, pairs=joined, order=order), ids[0].astype(np.int32)


def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted keys and each one's place. A stable sort merges runs that already rise."""
    order, places = np.argsort(keys, kind="stable"), np.empty(len(keys), np.int64)
    rising = keys[order]
    first = np.diff(rising, prepend=-1) > 0
    places[order] = np.cumsum(first) - 1
    return rising[first], places


@dataclass
class Move:
    """The new number of each old class and column, and what an old count is now worth."""

    classes: np.ndarray
    columns: np.ndarray
    factor: float

    def totals(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        """The sum of two arrays with one entry a class."""
        return new + np.bincount(self.classes, old * self.factor, len(new))

    def counts(self, old: ClassCounts, new: ClassCounts) -> ClassCounts:
        n_classes, at_old, at_new = len(new.starts), _entries(old), _entries(new)
        labels = np.repeat(self.classes.astype(np.int64), old.ends - old.starts)
        old_keys = labels << 32 | self.columns[old.columns[at_old]]
        labels = np.repeat(np.arange(n_classes), new.ends - new.starts)
        keys, places = _distinct(np.append(old_keys, labels << 32 | new.columns[at_new]))
        values = np.append(old.counts[at_old] * self.factor, new.counts[at_new])
        offsets = offsets_of(np.bincount(keys >> 32, minlength=n_classes))
        columns, counts = (keys & 0xFFFFFFFF).astype(np.int32), np.bincount(places, values)
        return ClassCounts(offsets[:-1], offsets[1:], columns, counts.astype(float), new.n_columns)


def _entries(counts: ClassCounts) -> np.ndarray:
    return runs(counts.starts, counts.ends - counts.starts)


@stable
@dataclass
class Expected:
    """What EM has credited to one class's components. `terms` are as in `ClassProblem`."""

    terms: np.ndarray
    sums: list[Sums]  # one a restart

    def moved(
        self, move: Move, counts: ClassCounts, label: int, problem: ClassProblem, views: np.ndarray
    ) -> list[Sums]:
        """In the rows of the problem, whose columns have these views. `counts` and `label` are the
        old ones. A term that leaves its pool takes its count along, divided as the pool is."""
        local, own = table_rows(problem.terms, problem.views, views), self.terms >= 0
        pools, places = problem.views[:-1], np.empty(len(self.terms), np.int64)
        places[own], places[~own] = local[move.columns[self.terms[own]]], pools
        pooled = problem.terms[places] < 0

        run = slice(counts.starts[label], counts.ends[label])
        rows = local[move.columns[counts.columns[run]]]
        leaving = (problem.terms[rows] >= 0) & ~np.isin(counts.columns[run], self.terms[own])
        rows, amounts = rows[leaving], counts.counts[run][leaving, None]
        view_of = np.searchsorted(pools, rows, "right") - 1

        def one(old: Sums) -> Sums:
            table = np.zeros((len(problem.terms), len(old.masses)), np.float32)
            table[places[~pooled]] = old.counts[~pooled]
            np.add.at(table, places[pooled], old.counts[pooled])
            shares = old.counts[~own] / old.counts[~own].sum(axis=1, keepdims=True).clip(1e-30)
            table[rows] = amounts * shares[view_of]
            taken = np.bincount(view_of, amounts[:, 0], len(pools))[:, None] * shares
            table[pools] = np.maximum(table[pools] - taken, 0)
            return Sums(table * np.float32(move.factor), old.masses * move.factor)

        return list(map(one, self.sums))
