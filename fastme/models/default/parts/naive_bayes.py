"""One multinomial a class, on the same features as MaxEnt, so that both fit in one matrix."""

import numpy as np

from fastme.arrays import blocks
from fastme.features._class_counts import add_log_ratios
from fastme.features.class_counts import ClassCounts
from fastme.models.default.blend import PSEUDO_ROWS, Prior
from fastme.models.default.holdout import BlendPart, Fold
from fastme.solvers.dual import TASK_FLOATS, scores_of

CLASS_SHARE = 0.95  # of a multinomial; the rest is the distribution of all classes together


class Part(BlendPart):
    name, prior = "naive_bayes", Prior(0, 0.2, share_of_main=0.5, pseudo_rows=PSEUDO_ROWS, least=0)

    def applies(self) -> bool:
        return self.training.dense

    def held_out_scores(self, fold: Fold) -> np.ndarray:
        def compute() -> np.ndarray:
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
        self._add(fold.every, fold.totals, weight, fold.weights.values)

    def _add(self, counts: ClassCounts, totals: np.ndarray, factor: float, to: np.ndarray) -> None:
        """Adds factor · ln(1 + odds · p(term | class) / p(term))."""
        by_class, odds = counts.class_totals(), CLASS_SHARE / (1 - CLASS_SHARE)
        scales = odds * by_class.sum() / np.where(by_class > 0, by_class, 1)
        self.data.workers.map(
            lambda s: add_log_ratios(counts, s.start, s.stop, totals, scales, factor, to),
            counts.term_blocks(),
        )
