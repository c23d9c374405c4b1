"""One mixture of multinomials fitted to the unlabelled rows of a user's matrix."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastme.arrays import Rows, log_softmax
from fastme.data.labels import check_weights
from fastme.execution.matrix import Matrix
from fastme.execution.threads import Workers
from fastme.generative.mixture import LabelledCounts, Trainer
from fastme.models.bayes.model import as_counts
from fastme.models.matrix.rows import checked_rows
from fastme.models.mixture import Settings, em_settings_of

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

LEAST_SPREAD = 0.05  # of a component's responsibilities over the rows, relative to the largest


@dataclass
class Clusters:
    weights: np.ndarray  # (n_components,)
    components: np.ndarray  # (n_components, n_features): each row is a distribution
    likelihoods: np.ndarray  # the mean log-likelihood after each step


def _counts(matrix: "csr_matrix", workers: Workers) -> Rows:
    rows = checked_rows(matrix, workers)
    if rows.values[: rows.ends[-1]].min(initial=0) < 0:
        raise ValueError("Negative values in data passed to MultinomialMixture; it takes counts")
    return rows


def fit(
    matrix: "csr_matrix", sample_weight: Any, settings: Settings, threads: int | None
) -> Clusters:
    """The restart with the highest likelihood."""
    if isinstance(settings.n_components, str):
        raise ValueError("n_components must be an integer: without labels there is no 'auto'")
    weights = check_weights(sample_weight, matrix.shape[0])
    members = np.flatnonzero(weights).astype(np.int32)
    weights[members] = as_counts(weights[members])
    with Workers(threads) as workers:
        counts = Matrix.of(_counts(matrix, workers), workers)
        data = LabelledCounts(counts, members, np.zeros(len(weights), np.int32), weights)
        views = np.array([0, matrix.shape[1]])
        em_settings = em_settings_of(settings, settings.n_components)
        trainer = Trainer(data, 1, views, em_settings, workers, uniform=True)
        best = max(trainer.solve()[0], key=lambda fit: fit.likelihoods[0, -1])
    components = np.exp(trainer.assemble([[best]]).log_probabilities(0, 0))
    return Clusters(np.exp(best.log_weights), components, best.likelihoods[0] / weights.sum())


def posterior(
    matrix: "csr_matrix", weights: np.ndarray, components: np.ndarray, threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's responsibilities, and its log-likelihood without the multinomial coefficient."""
    with Workers(threads) as workers:
        _counts(matrix, workers)
    scores = matrix @ np.log(components.T) + np.log(weights)
    logs = log_softmax(scores)
    return np.exp(logs), scores.max(axis=1) - logs.max(axis=1)


def alike(shares: np.ndarray) -> bool:
    """Whether several components give every row the same responsibilities."""
    spread = shares.max(axis=0) - shares.min(axis=0)
    return shares.shape[1] > 1 and bool((spread <= LEAST_SPREAD * shares.max(axis=0)).all())
