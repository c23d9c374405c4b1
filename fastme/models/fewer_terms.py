"""The default model's features under `max_features`; see docs/short-text.md."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fastme.features.counts import count_terms
from fastme.features.term_sets import leading, subset
from fastme.models.recipe import Features
from fastme.models.training_set import TrainingSet
from fastme.parallel import Workers
from fastme.selection.mmr import USUAL_LAMBDA, select_terms
from fastme.selection.postings import take


@dataclass
class Selected(Features):
    """Each round selects without the rows it holds out, which would otherwise seem too easy."""

    select: Callable[[np.ndarray], Features]

    def for_round(self, held: np.ndarray, last: bool) -> Features:
        return self if last else self.select(held)


def select_features(
    data: TrainingSet,
    features: Features,
    held: np.ndarray,
    count: int,
    criterion: str,
    workers: Workers,
    spare: np.ndarray | None = None,
) -> Features:
    """At most `count` terms, chosen without the rows that the last round holds out (bool).

    The columns `spare` fill any room that the terms of the other rows leave. A row with several
    labels counts once for each.
    """
    corpora = data.corpora
    labels = data.sets.labels if data.sets else data.labels
    row_ids = data.sets.rows if data.sets else np.arange(len(data))

    def select(held: np.ndarray) -> Features:
        used = ~held[row_ids]
        rows, weights = take(features.rows, row_ids[used]), data.weights[row_ids[used]]
        if criterion == "mmr":
            picks = select_terms(rows, labels[used], count, "ece", USUAL_LAMBDA, workers)
        else:
            picks = select_terms(
                rows, labels[used], count, criterion, None, workers, weights=weights
            )
        ranked = picks.order
        if spare is not None:
            ranked = np.concatenate([ranked, spare[~np.isin(spare, ranked)]])
        vocabularies = subset(features.vocabularies, leading(features.vocabularies, ranked, count))
        return Features(vocabularies, *count_terms(vocabularies, corpora, workers))

    if features.rows.n_columns <= count:
        return features
    last = select(held)
    return Selected(last.vocabularies, last.rows, last.unknown, select)
