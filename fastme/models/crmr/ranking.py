"""The words of labelled texts, ranked."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastme.data.reading import InputSpec, read_training_set
from fastme.data.training_set import TrainingSet
from fastme.execution.job import Job
from fastme.features.class_sums import sum_by_class
from fastme.features.counts import count_terms, first_columns
from fastme.features.term_sets import term_names
from fastme.features.terms import Terms
from fastme.feed import Targets
from fastme.models.crmr.terms import count_words
from fastme.models.crmr.train import word_tokenizer
from fastme.selection.mmr import select_terms
from fastme.selection.scores import best_first, score_counts

Ranked = tuple[list[Terms], np.ndarray, np.ndarray, np.ndarray]  # terms, picks, their scores, df


@dataclass(frozen=True)
class RankSettings:
    k: int
    criterion: str
    mmr_lambda: float | None
    min_df: int
    stop_words: str | list[str] | None
    max_vocabulary: int | str = "auto"


def rank_words(texts: Any, labels: Any, settings: RankSettings, job: Job) -> list[dict[str, Any]]:
    """The k best as JSON values: the term, its score when picked, and how many rows hold it."""
    tokenizer = word_tokenizer(None, settings.stop_words)
    data = read_training_set(
        InputSpec(settings, tokenizer, multilabel=True), texts, Targets(labels), job
    )
    if data.sets:
        raise ValueError("select needs one label a row, and these rows have lists of labels")
    ranked = _in_shards(data, settings) if data.large else data.on_sample("ranks", _whole, settings)
    vocabularies, picks, scores, df = ranked
    if not len(picks):
        raise ValueError(f"no word is in {settings.min_df} rows; lower --min-df")
    names = term_names(vocabularies, data.field_names)
    return [
        {"term": names[term], "score": score, "rows": int(df[term])}
        for term, score in zip(picks.tolist(), scores.tolist(), strict=True)
    ]


def _whole(data: TrainingSet, settings: RankSettings) -> Ranked:
    workers = data.workers
    vocabularies, counts, df = count_words(data.corpora, settings.min_df, workers, data.max_terms)
    if not len(df):
        return vocabularies, df, df, df
    asked = settings.k, settings.criterion, settings.mmr_lambda
    picks = select_terms(counts, data.labels, *asked, workers)
    return vocabularies, picks.order, picks.gains, df


def _sample_words(data: TrainingSet) -> list[Terms]:
    return count_words(data.corpora, 1, data.workers, data.max_terms)[0]


def _in_shards(data: TrainingSet, settings: RankSettings) -> Ranked:
    """The words of a sample, scored on every row."""
    if settings.mmr_lambda not in (None, 1):
        raise ValueError(
            f"mmr needs all rows in memory and takes {data.sample_tokens:,} words, but there are "
            f"{data.n_tokens:,}; choose another --criterion, or raise --max-vocabulary"
        )
    vocabularies = data.on_sample("terms", _sample_words)
    matrix = data.count(count_terms, vocabularies, int(first_columns(vocabularies)[-1]))
    data.free_tokens()
    counts = sum_by_class("classes", matrix, data.members, len(data.classes))[0]
    sizes = np.bincount(data.labels) * 1.0
    scores, df = score_counts(counts, sizes, settings.criterion, data.workers)
    picks = best_first(scores, df * (df >= settings.min_df))[: settings.k]
    return vocabularies, picks, scores[picks], df
