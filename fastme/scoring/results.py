"""A model's answers as columns. Each text is scored once, whatever is asked for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fastme import checks
from fastme.arrays import blocks
from fastme.io.columns import model_input
from fastme.io.reading.labels import spelling
from fastme.io.source import listing
from fastme.models.base import TextModel
from fastme.models.decide import Candidates, decide

LOG_ODDS = "log_odds"
_CELLS = 1 << 20  # rows x classes scored at a time


@dataclass(frozen=True)
class Wanted:
    top_k: int | None = None
    score: Any = None  # a label, or a list of them
    threshold: float | None = None  # in place of the model's
    log_odds: bool = False  # of `score`, in a last column

    @property
    def scores(self) -> list[Any]:
        if isinstance(self.score, list | tuple):
            return list(self.score)
        return [] if self.score is None else [self.score]


class Results:
    def __init__(self, model: TextModel, wanted: Wanted) -> None:
        self.model, self.wanted = model, wanted
        classes = model.classes.tolist()
        self.classes = pa.array(classes)
        top_k = 1 if wanted.top_k is None else checks.whole("top_k", wanted.top_k)
        self.k = min(top_k, len(classes))
        self.threshold = checks.threshold(wanted.threshold)
        if self.threshold is None:
            self.threshold = model.threshold
        spellings = list(map(spelling, classes)) if wanted.scores else []
        self.score_columns: dict[str, int] = {}  # each one's class
        for label in wanted.scores:
            if spelling(label) not in spellings:
                raise ValueError(f"the model has no label {label!r}, only {listing(classes)}")
            name = f"score_{label}" if len(wanted.scores) > 1 else "score"
            self.scored = self.score_columns[name] = spellings.index(spelling(label))

    def __getstate__(self) -> tuple[TextModel, Wanted]:
        return self.model, self.wanted

    def __setstate__(self, state: tuple[TextModel, Wanted]) -> None:
        Results.__init__(self, *state)

    def of(self, fields: pa.Table, flat: bool) -> pa.Table:
        """One row for each row of text, on this thread. `flat` avoids lists where it can."""
        if not len(fields):
            blank = pa.table([[""]] * fields.num_columns, fields.column_names)
            return self.of(blank, flat).slice(0, 0)
        return pa.concat_tables(
            self._table(model_input(fields[rows]), flat)
            for rows in blocks(len(fields), _CELLS // len(self.classes))
        )

    def _table(self, texts: Any, flat: bool) -> pa.Table:
        model, wanted = self.model, self.wanted
        if model.multilabel or self.score_columns:
            logs, known = model.posterior(texts, 1)
            top = np.argsort(-logs, 1, kind="stable")[:, : self.k] if self.k > 1 else None
            top = logs.argmax(1)[:, None] if top is None else top
            probabilities = np.exp(np.take_along_axis(logs, top, 1))
        else:
            top, probabilities, known = model.rank(texts, self.k, 1)
        if model.multilabel:
            table = self._label_sets(model.answers_in(logs, known, self.threshold))
        else:
            best = Candidates.best(top[:, 0], probabilities[:, 0], known)
            accepted = decide(best, model.least_probabilities(self.threshold)).answered()
            labels = self.classes.take(pa.array(top[:, 0], mask=~accepted))
            table = {"label": labels, "probability": _shown(probabilities[:, 0])}
        if wanted.top_k and flat:
            for rank in range(self.k):
                table[f"label_{rank + 1}"] = self.classes.take(top[:, rank])
                table[f"probability_{rank + 1}"] = _shown(probabilities[:, rank])
        elif wanted.top_k:
            offsets = np.arange(len(top) + 1) * self.k
            table |= self._lists("top_", offsets, top.ravel(), probabilities.ravel())
        for name, index in self.score_columns.items():
            table[name] = _shown(np.exp(logs[:, index]))
        if wanted.log_odds:
            table[LOG_ODDS] = pa.array(log_odds(logs, self.scored, model.multilabel))
        return pa.table(table)

    def _label_sets(self, answers: Candidates) -> dict[str, pa.Array]:
        rows, labels, probabilities, known = answers
        order, offsets = (
            np.lexsort((-probabilities, rows)),
            np.searchsorted(rows, np.arange(len(known) + 1)),
        )
        return self._lists("", offsets, labels[order], probabilities[order])

    def _lists(
        self, prefix: str, offsets: np.ndarray, indices: np.ndarray, probabilities: np.ndarray
    ) -> dict[str, pa.Array]:
        offsets = offsets.astype(np.int32)
        return {
            f"{prefix}labels": pa.ListArray.from_arrays(offsets, self.classes.take(indices)),
            f"{prefix}probabilities": pa.ListArray.from_arrays(offsets, _shown(probabilities)),
        }


def log_odds(logs: np.ndarray, label: int, independent: bool) -> np.ndarray:
    """log p - log(1 - p) from log probabilities. It tells rows apart long after p rounds to 1."""
    own = logs[:, label]
    if independent:
        with np.errstate(divide="ignore"):
            return own - np.log(-np.expm1(own))
    return own - np.logaddexp.reduce(np.delete(logs, label, 1), 1)


def _shown(probabilities: np.ndarray) -> pa.Array:
    """Single precision prints about seven digits, however small the value."""
    return pa.array(probabilities.astype(np.float32))
