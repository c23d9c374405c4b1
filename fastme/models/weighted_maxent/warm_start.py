"""Adding to the lists of an earlier model; fastme/models/update.py has the method."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from fastme.arrays import Rows
from fastme.data.training_set import TrainingSet
from fastme.execution.threads import Workers
from fastme.features.counts import to_csr
from fastme.models.update import Update
from fastme.models.weighted_maxent.model import WeightedMaxEntModel
from fastme.models.weighted_maxent.settings import Settings
from fastme.models.weighted_maxent.words import drop_unlisted, find_words
from fastme.solvers.primal import lines
from fastme.store.levels import as_counts, as_levels

# A word's earlier rows count as spread over this part of the root of the classes, or over this many
# labels. Its weights move more freely with this power of 1 + χ².
SPREAD, LABELS, CHI2_POWER = 0.75, 10, 0.25


def fit_warm(
    data: TrainingSet, settings: Settings, start: WeightedMaxEntModel
) -> WeightedMaxEntModel:
    """It uses up the data's tokens."""
    weighting, most = start.settings["weighting"], settings.n_features
    if (weighting == "count") != (settings.weighting == "count"):
        raise ValueError(f"a warm start needs the earlier model's weighting, {weighting!r}")
    update = Update(data, start, data.on_sample("terms", find_words))
    if start.evidence is None:  # a word that many classes list is a common one
        evidence = update.estimated(10 + 5 * start.features.sizes, dropped=True)
    else:
        evidence = update.by_term(as_counts(start.evidence))
    old = csr_array(to_csr(start.features, data.workers))
    old.resize(old.shape[0] + 1, old.shape[1])  # a bias of zero
    # With no bias, only common words say "no" to a label, so a new one takes that from the others.
    usual = np.minimum(old.mean(axis=1), 0) * bool(data.sets)
    _keep_largest(usual, most)
    table = update.widened(old, usual)
    shares = update.shares(start.fallback)
    freedom = (1 + update.chi2(evidence, shares)[update.seen]) ** CHI2_POWER
    freedom /= (freedom * update.rows_with_term[update.seen]).sum() / len(data)  # 1 a row
    change = update.change(
        table,
        evidence / (LABELS if data.sets else SPREAD * len(update.classes) ** 0.5),
        partial(_weigh, weighting != "count"),
        strength=freedom * (2 if data.sets else 1),
        by_label=bool(data.sets),
    )
    change = csr_array(change.T)
    for own in np.split(change.data, change.indptr[1:-1]):
        _keep_largest(own, most)
    lists = Rows.from_csr((table + change.T)[:-1].T.tocsr())
    lists.ends, evidence = lists.ends.copy(), evidence + update.rows_with_term
    vocabularies, kept = drop_unlisted(update.vocabularies, lists, data.workers, evidence)
    found = dict(zip(update.old if data.sets else [0], start.objectives, strict=True))
    problems = range(len(update.classes) if data.sets else 1)
    return replace(
        start,
        **update.header(settings, {}),
        vocabularies=vocabularies,
        features=lines.transpose(lists),
        fallback=update.as_scores(shares),
        objectives=[found.get(problem, np.empty(0)) for problem in problems],
        evidence=as_levels(evidence[kept], update.earlier_rows),
    )


def _keep_largest(values: np.ndarray, count: int) -> None:
    values[np.argsort(-abs(values), kind="stable")[count:]] = 0


def _weigh(binary: bool, counts: Rows, unknown: np.ndarray, workers: Workers) -> None:
    if binary:
        counts.values[:] = 1
