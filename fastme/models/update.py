"""Updating a linear text model without its old rows; see docs/warm-start.md.

The change Δ of the weights minimises ½ Σ_j h_j ‖Δ_j‖² + C Σ loss over the new rows. The precision
h_j grows with the earlier rows that had term j, so rare and new terms take up most of a correction.
With each term's values divided by √h_j, that is the usual problem, started at the earlier weights.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array, hstack, identity, issparse

from fastme.arrays import Rows, runs
from fastme.data.labels import encode_labels
from fastme.data.training_set import TrainingSet
from fastme.execution.matrix import Matrix
from fastme.execution.packed import Shard
from fastme.execution.threads import Workers
from fastme.features.class_counts import Members
from fastme.features.class_sums import sum_by_class
from fastme.features.counts import count_terms, keep_columns, to_csr
from fastme.features.term_sets import all_words
from fastme.features.terms import Terms
from fastme.generative.growth import united
from fastme.models.base import TextModel
from fastme.models.settings import ClassifierSettings
from fastme.solvers.holdout import solve_jointly
from fastme.solvers.label_blocks import least_weight, solve_labels
from fastme.solvers.problem import Holdout, Problem
from fastme.solvers.weights import strided

# float32 weights: a line for each term and then the bias, and a column for each class.
Table: TypeAlias = np.ndarray | csr_array

# C is a constant over the root of the new rows, up to a limit.
C_TIMES_ROOT_ROWS, LARGEST_C, LARGEST_COST = 4000.0, 50.0, 1e4
ROW_PRECISION = 1.5  # what an earlier row adds to h, spread over the classes
FIXED = 1e-3  # the prior deviation of what must not change
RAREST = 1e-12  # the share of a class that no row has
# Without stored evidence, a term is taken for this part as common as its repeats in the new rows
# suggest. One that the model may have dropped was in at least so many rows, and at most this share.
TRUST_IN_REPEATS, DROPPED_ROWS, DROPPED_SHARE = 0.5, 3, 0.01


class Update:
    """An earlier model's terms and classes, matched by name with those of new rows."""

    def __init__(self, data: TrainingSet, start: TextModel, new_terms: list[Terms]) -> None:
        """It uses up the data's tokens."""
        self.data, self.start, n_old = data, start, len(start.classes)
        self.earlier_rows = sum(int(start.notes.get(key, 0)) for key in ("rows", "earlier_rows"))
        self.n_rows = self.earlier_rows + len(data)
        names = [*start.classes.tolist(), *data.classes.tolist()]
        self.classes, places = encode_labels(names, len(names))
        if len(self.classes) == n_old:  # as those of a frame's columns, they keep their order
            self.classes, places = start.classes, np.argsort(places[:n_old]).astype("i4")[places]
        # The place in `classes` of each class of the model, and of the data.
        self.old, self.new = places[:n_old], places[n_old:]
        self.vocabularies, self.columns = _united(start.vocabularies, new_terms)
        self.n_columns = sum(map(len, self.vocabularies))
        self.matrix = data.count(count_terms, self.vocabularies, self.n_columns)
        data.free_tokens()
        one_class = Members(np.zeros(len(data), np.int32))
        totals = sum_by_class("totals", self.matrix, one_class, 1)[0]
        self.rows_with_term = totals.term_totals(data.workers)  # of the new rows
        self.seen = np.flatnonzero(self.rows_with_term)

    def header(self, settings: ClassifierSettings, notes: dict[str, Any]) -> dict[str, Any]:
        """The values of the new model that all kinds have. `notes` join the earlier ones."""
        data, start, cutoffs = self.data, self.start, self.start.cutoffs
        kept = {k: v for k, v in start.notes.items() if k not in ("routing", "unconverged")}
        return {
            "classes": self.classes,
            "field_names": data.field_names or start.field_names,
            "threshold": settings.threshold,
            "label_form": data.sets.form if data.sets else None,
            "cutoffs": None if cutoffs is None else self.by_class(cutoffs, np.median(cutoffs)),
            "settings": settings.describe(self.classes.tolist()),
            "notes": kept | notes | {"earlier_rows": self.earlier_rows},
        }

    def by_class(self, old: np.ndarray, others: float = 0) -> np.ndarray:
        """A value for each of `classes`, from one for each of the model's."""
        wide = np.full(len(self.classes), others, old.dtype)
        wide[self.old] = old
        return wide

    def by_term(self, old: np.ndarray, others: float = 0) -> np.ndarray:
        """A value for each column, from one for each of the model's terms."""
        wide = np.full(self.n_columns, others, np.float64)
        wide[self.columns] = old
        return wide

    def widened(self, table: Table, usual: np.ndarray) -> Table:
        """The model's weights, with zeros for new terms, and the column `usual` for new classes."""
        wide = table @ _moving(self.old, len(self.classes)).T
        is_new = self.by_class(np.zeros(len(self.old), np.float32), 1)
        if is_new.any():
            wide = wide + csr_array(usual[:, None], dtype=np.float32) @ csr_array(is_new[None])
        return _moving(np.append(self.columns, self.n_columns), self.n_columns + 1) @ wide

    def shares(self, fallback: np.ndarray) -> np.ndarray:
        """Each class's share of all rows. `fallback` has the earlier ones as logs or log odds."""
        data, scores = self.data, fallback.astype(np.float64)
        totals = np.logaddexp(0, scores) if data.sets else np.logaddexp.reduce(scores)
        rows = self.by_class(np.exp(scores - totals) * self.earlier_rows)
        rows[self.new] += data.class_totals(data.weights) / data.weights.mean()
        return (rows / self.n_rows).clip(RAREST, 1 - RAREST)

    def as_scores(self, shares: np.ndarray) -> np.ndarray:
        return np.log(shares / (1 - shares) if self.data.sets else shares)

    def estimated(self, guess: np.ndarray, dropped: bool) -> np.ndarray:
        """How many earlier rows had each column, for a model that does not say: from a `guess` for
        its own terms, and from the new rows. `dropped` is whether it may lack common terms."""
        shares = TRUST_IN_REPEATS * (self.rows_with_term - 1) / len(self.data)
        most = self.by_term(np.ones(len(guess)), DROPPED_SHARE * dropped)
        rows = self.by_term(guess, DROPPED_ROWS * dropped)
        return np.maximum(rows, np.minimum(shares, most) * self.earlier_rows)

    def chi2(self, evidence: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Each column's largest χ² with a class, as if no earlier row of that class had it."""
        data, totals = self.data, np.minimum(self.rows_with_term + evidence, self.n_rows)
        if not len(data.classes):
            return np.zeros(self.n_columns, np.float32)
        counts = sum_by_class("classes", self.matrix, data.members, len(data.classes))[0]
        return counts.best_chi2(totals, shares[self.new] * self.n_rows, data.workers, self.n_rows)

    def change(
        self,
        table: Table,
        evidence: np.ndarray,
        weigh: Callable[[Rows, np.ndarray, Workers], None],
        *,
        strength: float | np.ndarray,
        by_label: bool,
        seed: int = 0,
        offsets: np.ndarray | None = None,
    ) -> Table:
        """What to add to `table`, whose bias stays. `evidence` is each column's earlier rows a
        class. `weigh`, like `Weighting.apply`, turns counts of just the columns `seen` into values.
        `strength` multiplies their prior variances. `by_label` fits one class at a time. `offsets`
        (n_rows, n_classes) is added to the scores of a corpus that is not large."""
        data, n_classes = self.data, len(self.classes)
        variances = strength / (1 + ROW_PRECISION * evidence[self.seen])
        deviations = np.append(np.sqrt(variances), FIXED).astype(np.float32)
        matrix = self.matrix.with_columns(_keep, self.seen)
        matrix.change(_weigh, (weigh, deviations))
        start = table[np.append(self.seen, self.n_columns)] * (1 / deviations[:, None])
        if offsets is not None and matrix.whole:  # as the weights of one more term for each row
            own = csr_array(identity(len(data))) * FIXED, to_csr(matrix.whole.rows, data.workers)
            matrix = Matrix.of(Rows.from_csr(hstack(own, "csr")), data.workers)
            start = np.vstack([offsets / FIXED, _dense(start)], dtype=np.float32)
        c = min(LARGEST_C, C_TIMES_ROOT_ROWS / len(data) ** 0.5)
        costs = np.minimum(c * data.weights / data.weights.mean(), LARGEST_COST).astype(np.float32)
        labels, rows, shares = data.members
        problem = Problem(matrix, self.new[labels], n_classes, costs, FIXED, rows, shares)
        none = Holdout(np.zeros(len(data), bool), labels[:0], "update", seed, data.progress)
        if by_label:
            change = solve_labels(problem, none, csr_array(start)).finish(1).table()
        else:
            start = _dense(start)
            change = solve_jointly(problem, none, strided(start)).finish(1).table()
            change -= start - start.mean(axis=1, keepdims=True) if n_classes == 2 else start
            if issparse(table):
                change = csr_array(change * (abs(change) >= least_weight(n_classes, c)))
        change = change[-len(deviations) : -1]  # without the offsets and the bias
        return _moving(self.seen, self.n_columns + 1, deviations[:-1]) @ change


def _dense(table: Table) -> np.ndarray:
    return table if isinstance(table, np.ndarray) else table.toarray()


def _united(old: list[Terms], new: list[Terms]) -> tuple[list[Terms], np.ndarray]:
    """The terms of both, with character n-grams only where `old` has some; and the column (int32)
    among them of each term of `old`."""
    both, columns, first = [], [], 0
    for own, more in zip(old, new, strict=True):
        terms, ids = united(own, more)
        grams = all_words(own.grams, more.grams) if own.gram_range else own.grams
        both.append(replace(terms, grams=grams, gram_range=own.gram_range, lead=own.lead))
        columns += [first + ids, first + terms.first_gram + grams.find(own.grams)]
        first += len(both[-1])
    return both, np.concatenate(columns).astype(np.int32)


def _moving(places: np.ndarray, size: int, factors: np.ndarray | float = 1) -> csr_array:
    """The matrix that moves line i of a table, times factors[i], to line places[i] of `size`."""
    values = np.broadcast_to(factors, len(places)).astype(np.float32)
    return csr_array((values, (places, np.arange(len(places)))), (size, len(places)))


def _keep(workers: Workers, shard: Shard, change: tuple[int, np.ndarray]) -> None:
    shard.rows.n_columns, columns = change
    keep_columns(shard.rows, columns, workers)


def _weigh(workers: Workers, shard: Shard, how: tuple[Callable[..., None], np.ndarray]) -> None:
    (weigh, deviations), rows = how, shard.rows
    weigh(*shard, workers)
    entries = runs(rows.starts, rows.sizes)
    rows.values[entries] *= deviations[rows.columns[entries]]
