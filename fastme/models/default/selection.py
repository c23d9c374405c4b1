"""The default model's features under `max_features`; see docs/short-text.md."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fastme.data.training_set import TrainingSet
from fastme.features.term_sets import leading, subset
from fastme.models.default.features import Features
from fastme.selection.mmr import USUAL_LAMBDA, select_terms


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
    spare: np.ndarray | None = None,
) -> Features:
    """At most `count` terms, chosen without the rows that the last round holds out (bool).

    The columns `spare` fill any room that the terms of the other rows leave. A row with several
    labels counts once for each. The data must have `corpora`.
    """
    data, workers = replace(data), data.workers  # the copy keeps the tokens
    # Marginal relevance takes no weights, so there a row of soft labels has its likeliest.
    members = (replace(data, soft=None) if criterion == "mmr" else data).members

    def select(held: np.ndarray) -> Features:
        used = members.only(~members.of_rows(held))
        rows, weights = features.matrix.shards[0].rows.take(used.rows), used.weights(data.weights)
        if criterion == "mmr":
            picks = select_terms(rows, used.labels, count, "ece", USUAL_LAMBDA, workers)
        else:
            picks = select_terms(
                rows, used.labels, count, criterion, None, workers, weights=weights
            )
        ranked = picks.order
        if spare is not None:
            ranked = np.concatenate([ranked, spare[~np.isin(spare, ranked)]])
        kept = leading(features.vocabularies, ranked, count)
        return Features.of(data, subset(features.vocabularies, kept))

    if sum(map(len, features.vocabularies)) <= count:
        return features
    last = select(held)
    return Selected(last.vocabularies, last.count, select)
