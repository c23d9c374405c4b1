"""What the classifiers that apply Bayes' rule to a model of each class's text share."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastme.arrays import cuts_up, log_softmax
from fastme.data.labels import encode_labels
from fastme.data.training_set import TrainingSet
from fastme.execution.threads import Workers
from fastme.models.base import TextModel
from fastme.store.container import Arrays, expect

LARGEST_MEAN_WEIGHT = 1e6
LEAST_WEIGHT = 1e-9
NEVER = -1e9  # the log prior of a class that has no row yet


class Evidence(NamedTuple):
    scores: np.ndarray  # float64 (n_rows, n_classes): log p(row | class)
    known: np.ndarray  # each row's number of known words
    unknown: np.ndarray


@dataclass(kw_only=True, eq=False)
class GenerativeModel(TextModel):
    """A subclass has `evidence`."""

    log_priors: np.ndarray  # float64 (n_classes,)

    def evidence(self, texts: Any, workers: Workers) -> Evidence:
        raise NotImplementedError

    @property
    def tempered(self) -> bool:
        """Whether unknown words lower the confidence. The classes keep their order."""
        return True

    def joint(self, evidence: Evidence) -> np.ndarray:
        """log p(row, class); the log prior alone for a row with no known word."""
        return np.where(evidence.known[:, None] > 0, evidence.scores, 0) + self.log_priors

    def predict_joint_log_proba(self, texts: Any, threads: int | None = None) -> np.ndarray:
        with Workers(threads) as workers:
            return self.joint(self.evidence(texts, workers))

    def posterior(self, texts: Any, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        with Workers(threads) as workers:
            evidence = self.evidence(texts, workers)
        scores, known = self.joint(evidence), evidence.known > 0
        if self.tempered:
            words = np.maximum(evidence.known + evidence.unknown, 1)
            scores *= np.where(known, evidence.known / words, 1)[:, None]
        return log_softmax(scores), known


def class_indices(classes: np.ndarray, labels: Any, n_rows: int) -> np.ndarray:
    """Each label's index (int32) among a model's classes."""
    found, codes = encode_labels(labels, n_rows)
    index = {label: i for i, label in enumerate(classes.tolist())}
    for label in found.tolist():
        if label not in index:
            raise ValueError(f"the label {label!r} is not among the training labels")
    return np.array([index[label] for label in found.tolist()], np.int32)[codes]


def mean_weight(weights: np.ndarray) -> float:
    top = weights.max()
    return (weights / top).mean() * top


def row_weight(mean: float) -> float:
    """The weight that counts as one row. Smoothing is measured in occurrences, so weights whose
    mean is below 1, such as shares of a whole, are scaled up to that mean."""
    return mean if mean < 1 else max(1, mean / LARGEST_MEAN_WEIGHT)


def as_counts(weights: np.ndarray, unit: float | None = None) -> np.ndarray:
    """Positive weights as numbers of rows."""
    return np.maximum(weights / (unit or row_weight(mean_weight(weights))), LEAST_WEIGHT)


def fitted_fields(
    data: TrainingSet, threshold: float | None, totals: np.ndarray | None = None
) -> dict[str, Any]:
    """The keyword arguments of a GenerativeModel that follow from its training set. `totals` are
    the classes' weights, if the set is only the last of the rows."""
    totals = data.class_totals(data.weights) if totals is None else totals
    log_priors = np.full(len(totals), NEVER)
    log_priors[totals > 0] = np.log(totals[totals > 0] / totals.sum())
    return {
        "tokenizer": data.tokenizer,
        "field_names": data.field_names,
        "classes": data.classes,
        "threshold": threshold,
        "log_priors": log_priors,
    }


def expect_finite(arrays: Arrays, name: str, dtype: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = expect(arrays, name, dtype, shape)
    if not np.isfinite(array).all():
        raise ValueError(f"its array {name!r} is not finite")
    return array


def check_lists(offsets: np.ndarray, entries: np.ndarray, limit: int) -> None:
    """The offsets must cut up exactly these entries, which must lie in range(limit)."""
    if not cuts_up(offsets, len(entries)):
        raise ValueError("its offsets are out of order")
    if len(entries) and not 0 <= entries.min() <= entries.max() < limit:
        raise ValueError("it refers to a class or component that it lacks")
