"""Which labels a row is given. Thresholds and cut-offs are applied here and nowhere else."""

from typing import NamedTuple, Self

import numpy as np

ROUNDING = 1e-6  # a label that falls short by this share of its cut-off is still a candidate


class Candidates(NamedTuple):
    """Row rows[i] may be given the class labels[i], which has probabilities[i]. The rows rise."""

    rows: np.ndarray
    labels: np.ndarray
    probabilities: np.ndarray
    known: np.ndarray  # bool, one a row: whether the model knows any of its terms

    @classmethod
    def best(cls, labels: np.ndarray, probabilities: np.ndarray, known: np.ndarray) -> Self:
        """One a row."""
        return cls(np.arange(len(known)), labels, probabilities, known)

    @classmethod
    def near(
        cls, logs: np.ndarray, known: np.ndarray, least: np.ndarray, odds: bool = False
    ) -> Self:
        """All that may reach their label's `least`, from log probabilities or log `odds` of shape
        (n_rows, n_labels)."""
        floor = (least * (1 - ROUNDING)).clip(1e-320)
        floor = np.where(least > 0, np.log(floor / (1 - floor) if odds else floor), -np.inf)
        rows, labels = np.divmod(np.flatnonzero(logs >= floor), len(least))
        own = logs[rows, labels]
        return cls(rows, labels, np.exp(-np.logaddexp(0, -own) if odds else own), known)

    def answered(self) -> np.ndarray:
        """bool, one a row: whether it has a label here."""
        return np.bincount(self.rows, minlength=len(self.known)) > 0


def decide(candidates: Candidates, least: np.ndarray | None) -> Candidates:
    """Those that reach their label's least probability, in rows with a known term. With no `least`
    the model never abstains."""
    if least is None:
        return candidates
    rows, labels, probabilities, known = candidates
    kept = known[rows] & (probabilities >= least[labels])
    return Candidates(rows[kept], labels[kept], probabilities[kept], known)
