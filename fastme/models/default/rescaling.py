"""Brings a shrunk model's confidence back to the full model's.

A row is scaled to length 1 over the terms that the model has, so dropping some makes the others
count for more, while the dropped ones' own evidence is lost. One factor on the weights evens
it out.
"""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_matrix
from scipy.special import log_expit, log_softmax

from fastme.execution.threads import Workers
from fastme.features.counts import count_terms, to_csr
from fastme.models.default.model import LinearModel
from fastme.text.corpus import Corpus

MOST_ROWS, MOST_CELLS, MOST_TOKENS = 5000, 1 << 21, 1 << 21
FEWEST_ROWS = 500
# Both models know the training rows by heart, the full one more so, which says nothing of new rows.
# So terms in few rows are not counted, and the factor never adds confidence.
RARE = 8
FACTORS = (0.5, 1.0)


def matching_factor(
    full: LinearModel, small: LinearModel, corpora: list[Corpus], workers: Workers
) -> float:
    """The factor that minimises the cross-entropy from the full model to the small one."""
    if len(corpora[0]) < FEWEST_ROWS:
        return 1.0
    sample = sample_of(corpora, len(full.classes))
    target = np.exp(_logs(full, _evidence(full, sample, workers)))
    evidence = _evidence(small, sample, workers)

    def loss(factor: float) -> float:
        return -(target * _logs(small, factor * evidence)).sum()

    return float(minimize_scalar(loss, bounds=FACTORS, options={"xatol": 0.005}).x)


def sample_of(corpora: list[Corpus], n_classes: int) -> list[Corpus]:
    """As many of the rows as are of use."""
    n_rows, n_tokens = len(corpora[0]), sum(len(corpus.ids) for corpus in corpora)
    count = min(MOST_ROWS, MOST_CELLS // n_classes, MOST_TOKENS * n_rows // (n_tokens + 1))
    rows = np.random.default_rng(0).permutation(n_rows)[: max(count, FEWEST_ROWS)]
    return [corpus.take(rows) for corpus in corpora]


def _evidence(model: LinearModel, sample: list[Corpus], workers: Workers) -> np.ndarray:
    """The scores without the bias."""
    counts, unknown = count_terms(model.vocabularies, sample, workers)
    model.weighting.apply(counts, unknown, workers)
    values = to_csr(counts, workers)
    values.data *= (np.bincount(values.indices) > RARE)[values.indices]
    n_scores = len(model.fallback)
    if model.weight_offsets is None:
        return (values @ model.weights)[:, :n_scores].astype(float)
    parts = model.weights, model.weight_labels, model.weight_offsets
    return (values @ csr_matrix(parts, shape=(counts.n_columns, n_scores))).toarray().astype(float)


def _logs(model: LinearModel, evidence: np.ndarray) -> np.ndarray:
    scores = evidence + model.bias[: len(model.fallback)]
    if model.multilabel or scores.shape[1] == 1:
        return log_expit(np.stack([scores, -scores]))
    return log_softmax(scores, axis=1)
