"""What the default model learns from unlabelled text; see docs/short-text.md.

A MaxEnt model is fitted to the labelled rows' contexts. A context is a weighted sum over the row's
words, so that model folds into one weight a word and class, and costs nothing in prediction.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from fastme.arrays import Rows, blocks
from fastme.data.training_set import TrainingSet
from fastme.features.term_sets import columns_in, widened
from fastme.features.terms import Terms
from fastme.features.weighting import Weighting
from fastme.models.crmr import Contexts, GraphSettings, counts_of, find_contexts
from fastme.selection.graph import Graph
from fastme.solvers._dual import score_rows
from fastme.solvers.dual import DualAscent
from fastme.solvers.problem import Problem

NEIGHBORS = 200
CONTEXT_TERMS = 1000  # the most terms in a labelled row's context
SECOND_STEP = 2.0  # the weight of a word's neighbours' contexts, against its own
C_PER_CLASS = 0.5
PASSES = 4
MOST_ROWS = 10_000  # labelled rows whose contexts are learnt from
SAVED_NEIGHBORS = 50
TASK_TERMS = 1 << 10


def contexts_of(data: TrainingSet, unlabeled: Any) -> Contexts:
    data.progress("finding contexts", 0)
    return find_contexts(data, unlabeled, GraphSettings(NEIGHBORS))


class Expansion:
    """The context graph of labelled and unlabelled texts together, with its own vocabularies."""

    def __init__(self, data: TrainingSet, contexts: Contexts, seed: int) -> None:
        workers = data.workers
        self.data, self.workers, self.seed = data, workers, seed
        self.vocabularies, self.df, self.graph = contexts.vocabularies, contexts.df, contexts.graph
        self.idf = np.log((1 + contexts.n_rows) / self.df).astype(np.float32)
        # Each word's context, and then each labelled row's, as tf-idf of unit length.
        self.word_contexts = replace(self.graph, weights=self.graph.weights.copy())
        self._weigh(self.word_contexts.rows, self.idf, False)
        self.sample = data.random_rows(seed, MOST_ROWS)
        rows = data.on_rows("context", self.sample, counts_of, self.vocabularies)
        self._weigh(rows, self.idf, True)
        self.row_contexts = self.word_contexts.expand(rows, CONTEXT_TERMS, 0, workers)
        self._weigh(self.row_contexts, np.ones_like(self.idf), False)

    @property
    def n_bytes(self) -> int:
        return 12 * len(self.graph.columns) + 8 * len(self.row_contexts.columns)

    def _weigh(self, rows: Rows, scales: np.ndarray, sublinear: bool) -> None:
        weighting = Weighting(scales, np.array([0, len(scales)], np.int64), sublinear)
        weighting.apply(rows, np.zeros((len(rows), 1), np.int32), self.workers)

    def widen(self, vocabularies: list[Terms]) -> list[Terms]:
        """With the terms that only unlabelled texts hold."""
        return list(map(widened, vocabularies, self.vocabularies))

    def commonest(self, vocabularies: list[Terms]) -> np.ndarray:
        """The graph's terms as columns of `vocabularies`, which hold them all; commonest first."""
        return columns_in(vocabularies, self.vocabularies)[np.argsort(-self.df, kind="stable")]

    def weights(
        self, held: np.ndarray, vocabularies: list[Terms], scales: np.ndarray
    ) -> np.ndarray:
        """float32 (n_columns, stride), for values weighted by `scales`, learnt without the labels
        of the `held` rows (bool)."""
        data, n_classes = self.data, len(self.data.classes)
        costs = (C_PER_CLASS * n_classes * data.weights[self.sample]).astype(np.float32)
        labels, rows, shares = data.take(self.sample).members
        problem = Problem(self.row_contexts, labels, n_classes, costs, 0, rows, shares)
        solver = DualAscent(problem, self.workers, self.seed, 1)
        for _ in range(PASSES):
            solver.sweep(solver.all_rows[~held[self.sample]])
        return self.fold(solver.weights, vocabularies, scales)

    def fold(
        self, on_contexts: np.ndarray, vocabularies: list[Terms], scales: np.ndarray
    ) -> np.ndarray:
        """Weights on the terms of contexts, as weights on the columns of `vocabularies`."""
        on_words = self._times(self.word_contexts, on_contexts)
        on_words += SECOND_STEP * self._times(self.graph, on_words)
        columns = columns_in(vocabularies, self.vocabularies)
        found = np.flatnonzero(columns >= 0)
        weights = np.zeros((len(scales), on_words.shape[1]), np.float32)
        weights[columns[found]] = (
            on_words[found] * (self.idf[found] / scales[columns[found]])[:, None]
        )
        return weights

    def _times(self, graph: Graph, weights: np.ndarray) -> np.ndarray:
        terms, no_bias = np.arange(len(graph), dtype=np.int32), np.zeros(weights.shape[1], "f4")
        parts = [terms[part] for part in blocks(len(terms), TASK_TERMS)]
        rows = graph.rows
        return np.concatenate(
            self.workers.map(lambda p: score_rows(weights, no_bias, rows, p), parts)
        )

    def saved_graph(self, vocabularies: list[Terms]) -> Graph:
        """The strongest links, between the columns of `vocabularies`."""
        columns = columns_in(vocabularies, self.vocabularies)
        graph = self.graph.strongest(SAVED_NEIGHBORS, self.workers)
        return graph.renumbered(columns, sum(map(len, vocabularies)))
