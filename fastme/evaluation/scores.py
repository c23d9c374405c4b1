"""One pass of a model over examples, keeping a few numbers a row in place of rows × classes."""

from typing import NamedTuple

import numpy as np

from fastme.arrays import cut, offsets_of, runs
from fastme.evaluation.examples import Examples
from fastme.evaluation.probability import binary_log_loss
from fastme.evaluation.ranking import precision_at_k
from fastme.models.base import TextModel
from fastme.models.decide import Candidates

BATCH_CELLS, BATCH_BYTES = 1 << 20, 1 << 25  # rows × classes, and text
# False pairs that are kept: so many a true one, within these bounds, and one at the least.
RIVALS_A_LABEL, RIVALS = 8, (2_000_000, 4_000_000)


class Pairs(NamedTuple):
    """Row rows[i] has the probability scores[i] for the class labels[i]."""

    rows: np.ndarray
    labels: np.ndarray
    scores: np.ndarray

    def take(self, kept: np.ndarray) -> "Pairs":
        return Pairs(self.rows[kept], self.labels[kept], self.scores[kept])


class Scores:
    """What the measures need. Different rows may be scored by different models.

    One a row: whether it is `scored`, has a `known` term and is `answered`; its `best` class and
    that class's `confidence`; its likeliest false class, `rival`, with `rival_score`; and whether
    that was given (`misled`).
    One a true pair: `true_score`, whether it was given (`found`), and whether the model had that
    class (`learnt`).
    The false pairs are too many, so only those above `floor` are kept, which rises as needed.
    """

    def __init__(
        self, examples: Examples, classes: list[object] | None = None, ranked: bool = True
    ) -> None:
        self.examples, self.ranked = examples, ranked or examples.multilabel
        self.classes = classes or examples.classes
        n_rows, n_pairs = len(examples), len(examples.truth.rows)
        self.scored, self.known, self.answered, self.misled = np.zeros((4, n_rows), bool)
        self.best, self.rival = np.zeros((2, n_rows), np.int32)
        self.confidence, self.rival_score = np.zeros((2, n_rows))
        self.true_score = np.zeros(n_pairs)
        self.found, self.learnt = np.zeros((2, n_pairs), bool)
        self.predicted = np.zeros(len(self.classes), np.int64)
        self.floor = 0.0
        # Multi-label measures that need whole rows, summed over the rows.
        self.loss = 0.0
        self.precision_at = {k: 0.0 for k in (1, 3, 5) if k <= len(self.classes)}
        self._room = max(
            n_pairs, n_rows, int(np.clip(RIVALS_A_LABEL * max(n_pairs, n_rows), *RIVALS))
        )
        self._rivals = [Pairs(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))]
        self._n_rivals = 0

    def add(self, model: TextModel, rows: np.ndarray, threads: int | None) -> None:
        """Scores these rows, and decides under the model's threshold."""
        index = {label: i for i, label in enumerate(self.classes)}
        columns = np.array([index[label] for label in model.classes.tolist()])
        n_classes = len(self.classes)
        learnt = np.isin(np.arange(n_classes), columns)
        sizes = np.diff(self.examples.fields.offsets)[rows]
        shares = np.maximum(sizes, BATCH_BYTES * n_classes // BATCH_CELLS)  # of a batch, in bytes
        for part in cut(offsets_of(shares), BATCH_BYTES) if len(rows) else ():
            logs, known = model.posterior(self.examples.fields.take(rows[part]), threads)
            probabilities = np.exp(logs, dtype=np.float64)
            if not np.array_equal(columns, np.arange(n_classes)):
                own, probabilities = probabilities, np.zeros((len(logs), n_classes))
                probabilities[:, columns] = own
            answers = model.answers_in(logs, known, model.threshold)
            answers = answers._replace(labels=columns[answers.labels])
            self._record(rows[part], probabilities, answers, learnt)

    def _record(
        self, rows: np.ndarray, probabilities: np.ndarray, answers: Candidates, learnt: np.ndarray
    ) -> None:
        """Takes in one batch, and uses up `probabilities`, (rows, classes). `learnt` marks the
        classes that the model has."""
        examples, each = self.examples, np.arange(len(rows))
        starts = examples.offsets[rows]
        sizes = examples.offsets[rows + 1] - starts
        pairs = runs(starts, sizes)
        true = np.repeat(each, sizes), examples.truth.labels[pairs]

        best = probabilities.argmax(1)
        confidence = probabilities[each, best]
        chosen = np.zeros(probabilities.shape, bool)
        chosen[answers.rows, answers.labels], known = True, answers.known
        if examples.multilabel:
            relevant = np.zeros_like(chosen)
            relevant[true] = True
            self.loss += binary_log_loss(relevant, probabilities) * len(rows)
            for k in self.precision_at:
                self.precision_at[k] += precision_at_k(relevant, probabilities, k) * len(rows)
        self.scored[rows], self.known[rows], self.answered[rows] = True, known, chosen.any(1)
        self.best[rows], self.confidence[rows] = best, confidence
        self.true_score[pairs], self.found[pairs] = probabilities[true], chosen[true]
        self.learnt[pairs] = learnt[true[1]]
        self.predicted += chosen.sum(0)

        probabilities[true], chosen[true] = -1, False
        rival = (probabilities + 2 * chosen if examples.multilabel else probabilities).argmax(1)
        self.rival[rows], self.rival_score[rows] = rival, probabilities[each, rival]
        self.misled[rows] = chosen.any(1)
        if self.ranked:
            at, labels = np.nonzero(probabilities > self.floor)
            scores = probabilities[at, labels]
            self._rivals.append(Pairs(rows[at].astype(np.int32), labels.astype(np.int32), scores))
            self._n_rivals += len(scores)
            if self._n_rivals > 1.5 * self._room:
                rivals = self.rivals()
                self.floor = float(np.partition(rivals.scores, -self._room)[-self._room])
                self._rivals = [rivals.take(rivals.scores > self.floor)]
                self._n_rivals = len(self._rivals[0].rows)

    def rivals(self) -> Pairs:
        """The false pairs above `floor`."""
        if len(self._rivals) > 1:
            self._rivals = [Pairs(*map(np.concatenate, zip(*self._rivals, strict=True)))]
        return self._rivals[0]

    def candidates(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The answers that a threshold could let through: their rows, scores and correctness."""
        truth = self.examples.truth
        if self.examples.multilabel:
            rivals, kept = self.rivals(), self.true_score > self.floor
            rows = np.concatenate([truth.rows[kept], rivals.rows])
            scores = np.concatenate([self.true_score[kept], rivals.scores])
            right = np.arange(len(rows)) < kept.sum()
        else:
            rows, scores = np.arange(len(self.best)), self.confidence
            right = np.zeros(len(rows), bool)
            right[truth.rows] = self.best[truth.rows] == truth.labels
        kept = self.known[rows]
        return rows[kept], scores[kept], right[kept]

    def worst_mistakes(self, limit: int) -> np.ndarray:
        """Rows that were given a false label, most confidently first."""
        rows = np.flatnonzero(self.misled)
        return rows[np.argsort(-self.rival_score[rows], kind="stable")[:limit]]
