"""One multinomial a class, on the same features as MaxEnt, so that both fit in one matrix."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fastme.arrays import blocks, offsets_of, runs
from fastme.execution.packed import Shard
from fastme.execution.threads import Workers
from fastme.features._class_counts import add_log_ratios
from fastme.features.class_counts import ClassCounts
from fastme.features.counts import to_csr
from fastme.models.default.blend import PSEUDO_ROWS, Prior
from fastme.models.default.holdout import BlendPart, Fold
from fastme.solvers.dual import TASK_FLOATS, scores_of
from fastme.solvers.weights import SparseWeights

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

CLASS_SHARE = 0.95  # of a multinomial; the rest is the distribution of all classes together
# A sparse blend drops smaller weights, which change little; fewer when C keeps all small.
LEAST_WEIGHT, LEAST_WEIGHT_OVER_C = 0.3, 0.04


class Part(BlendPart):
    name, prior = "naive_bayes", Prior(0, 0.2, share_of_main=0.5, pseudo_rows=PSEUDO_ROWS, least=0)

    def applies(self) -> bool:
        return not self.data.sets

    def held_out_scores(self, fold: Fold) -> np.ndarray:
        def compute() -> np.ndarray:
            if not self.training.dense:
                weights = self._sparse(fold.kept, fold.kept_totals)
                scores = fold.matrix.by_row(_sparse_scores, fold.scored, weights)
                return fold.as_new_rows(scores)
            table = fold.table
            self._add(fold.kept, fold.kept_totals, 1, table)
            scores = fold.matrix.by_row(scores_of, fold.scored, (table, 0))
            parts = blocks(len(table), TASK_FLOATS // table.shape[1])
            self.data.workers.map(lambda part: table[part].fill(0), parts)
            return fold.as_new_rows(scores)

        scores = fold.matrix.checkpoint.once(f"{fold.name}-{self.name}", compute)
        del fold.kept, fold.kept_totals  # before the solver takes its memory
        return scores

    def finish(self, weight: float, fold: Fold) -> None:
        if not isinstance(main := fold.weights, SparseWeights):
            return self._add(fold.every, fold.totals, weight, main.values)
        own = self._sparse(fold.every, fold.totals) * np.float32(weight)
        both = own + type(own)((main.values, main.labels, main.offsets), own.shape)
        least = min(LEAST_WEIGHT, LEAST_WEIGHT_OVER_C * self.training.notes["C"])
        both.data[abs(both.data) < least] = 0
        both.eliminate_zeros()
        offsets, labels = both.indptr.astype(np.int64), both.indices.astype(np.int32)
        fold.weights = replace(main, values=both.data, offsets=offsets, labels=labels)

    def _sparse(self, counts: ClassCounts, totals: np.ndarray) -> "csr_matrix":
        """What `_add` adds, (n_columns, n_classes). It is zero where a class lacks a term."""
        from scipy.sparse import csc_matrix

        sizes = counts.ends - counts.starts
        entries = runs(counts.starts, sizes)
        terms, ratios = counts.columns[entries], counts.counts[entries]
        ratios *= np.repeat(_scales(counts), sizes) / np.where(totals > 0, totals, 1)[terms]
        arrays = np.log1p(ratios).astype(np.float32), terms, offsets_of(sizes)
        return csc_matrix(arrays, (len(totals), len(sizes))).tocsr()

    def _add(self, counts: ClassCounts, totals: np.ndarray, factor: float, to: np.ndarray) -> None:
        """Adds factor · ln(1 + odds · p(term | class) / p(term))."""
        scales = _scales(counts)
        self.data.workers.map(
            lambda s: add_log_ratios(counts, s.start, s.stop, totals, scales, factor, to),
            counts.term_blocks(),
        )


def _scales(counts: ClassCounts) -> np.ndarray:
    """odds / p(class), for each class."""
    by_class, odds = counts.class_totals(), CLASS_SHARE / (1 - CLASS_SHARE)
    return odds * by_class.sum() / np.where(by_class > 0, by_class, 1)


def _sparse_scores(
    workers: Workers, shard: Shard, rows: np.ndarray, weights: "csr_matrix"
) -> np.ndarray:
    return (to_csr(shard.rows.take(rows), workers) @ weights).toarray()
