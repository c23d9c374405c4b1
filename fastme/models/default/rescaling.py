"""Brings a shrunk model's confidence back to the full model's.

A row is scaled to length 1 over the terms that the model has, so dropping some makes the others
count for more, while the dropped ones' own evidence is lost. One factor on the weights evens
it out.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_expit, log_softmax

from fastme.arrays import Rows
from fastme.data.training_set import TrainingSet
from fastme.execution.threads import Workers
from fastme.features.counts import to_csr
from fastme.models.default.model import DefaultModel
from fastme.text.corpus import Corpus

MOST_ROWS, MOST_CELLS, MOST_TOKENS = 5000, 1 << 21, 1 << 21
FEWEST_ROWS = 500
# Both models know the training rows by heart, the full one more so, which says nothing of new rows.
# So terms in few rows are not counted, and the factor never adds confidence.
RARE = 8
FACTORS = (0.5, 1.0)


def matching_factor(
    full: DefaultModel, small: DefaultModel, corpora: list[Corpus], workers: Workers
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


def rows_for_rescaling(data: TrainingSet) -> list[Corpus]:
    return sample_of(data.corpora, max(1, len(data.classes)))


def sample_of(corpora: list[Corpus], n_classes: int) -> list[Corpus]:
    """As many of the rows as are of use."""
    n_rows, n_tokens = len(corpora[0]), sum(len(corpus.ids) for corpus in corpora)
    count = min(MOST_ROWS, MOST_CELLS // n_classes, MOST_TOKENS * n_rows // (n_tokens + 1))
    rows = np.random.default_rng(0).permutation(n_rows)[: max(count, FEWEST_ROWS)]
    return [corpus.take(rows) for corpus in corpora]


def _evidence(model: DefaultModel, sample: list[Corpus], workers: Workers) -> np.ndarray:
    """The scores without the bias."""
    values = to_csr(model.values_of(sample, workers), workers)
    values.data *= (np.bincount(values.indices) > RARE)[values.indices]
    weights = replace(model.weights, bias=0 * model.weights.bias)
    return weights.scores(Rows.from_csr(values), workers).astype(float)


def _logs(model: DefaultModel, evidence: np.ndarray) -> np.ndarray:
    scores = evidence + model.weights.bias[: len(model.fallback)]
    if model.multilabel or scores.shape[1] == 1:
        return log_expit(np.stack([scores, -scores]))
    return log_softmax(scores, axis=1)
