"""The words of labelled texts, ranked."""

from typing import Any

from fastme.models.context_terms import count_words, term_names
from fastme.models.crmr import word_tokenizer
from fastme.models.training_set import TrainingSet
from fastme.parallel import Workers
from fastme.selection.mmr import select_terms


def rank_words(
    texts: Any,
    labels: Any,
    *,
    k: int,
    criterion: str,
    mmr_lambda: float | None,
    min_df: int,
    stop_words: Any,
    threads: int | None,
) -> list[dict[str, Any]]:
    """The k best as JSON values: the term, its score when picked, and how many rows hold it."""
    with Workers(threads) as workers:
        data = TrainingSet.read(texts, labels, word_tokenizer(None, stop_words), workers)
        vocabularies, counts, df = count_words(data.corpora, min_df, workers)
        if not len(df):
            raise ValueError(f"no word is in {min_df} rows; lower --min-df")
        picks = select_terms(counts, data.labels, k, criterion, mmr_lambda, workers)
    names = term_names(vocabularies, data.field_names)
    return [
        {"term": names[term], "score": gain, "rows": int(df[term])}
        for term, gain in zip(picks.order.tolist(), picks.gains.tolist(), strict=True)
    ]
