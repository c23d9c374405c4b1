"""From texts to a VectorizerModel."""

from typing import Any

import numpy as np

from fastme.execution.threads import Workers
from fastme.features.class_counts import rows_with_term
from fastme.features.counts import count_terms
from fastme.features.terms import Terms
from fastme.features.weighting import idf
from fastme.models.vectorizer.model import VectorizerModel
from fastme.models.vectorizer.settings import Settings
from fastme.text.corpus import scan
from fastme.text.inputs import column_names, read_fields
from fastme.text.tokenizer import Tokenizer


def train_model(texts: Any, settings: Settings, workers: Workers) -> tuple[VectorizerModel, Any]:
    """The model, and the matrix of `texts`."""
    tokenizer = Tokenizer(settings.tokenizer, settings.punctuation).without(settings.stop_words)
    fields = read_fields(texts, tokenizer)
    if not (n_rows := len(fields[0])):
        raise ValueError("there are no rows to fit on")
    low, high = (
        n * n_rows if isinstance(n, float) else n for n in (settings.min_df, settings.max_df)
    )
    least, most = max(1, int(np.ceil(low - 1e-9))), settings.max_features
    (shortest, longest), grams = settings.ngram_range, settings.char_ngram_range
    corpora = [scan(field, tokenizer, workers) for field in fields]
    vocabularies = [
        Terms.find(corpus, workers, order=longest, gram_range=grams, min_df=least)
        for corpus in corpora
    ]
    counts, unknown = count_terms(vocabularies, corpora, workers)
    if not counts.n_columns:
        raise ValueError("the texts hold no words" + " but stop words" * bool(settings.stop_words))
    kept, scales, tfidf = None, None, settings.weighting == "tfidf"
    if tfidf or least > 1 or high < n_rows or shortest > 1 or most:
        df = rows_with_term(counts, workers)
        orders = np.concatenate([terms.orders() for terms in vocabularies])
        kept = np.flatnonzero((df >= least) & (df <= high) & ~np.isin(orders, range(1, shortest)))
        if most:
            kept = np.sort(kept[np.argsort(-df[kept], kind="stable")[:most]])
        if not len(kept):
            raise ValueError(
                f"no term is left by min_df={settings.min_df!r}, max_df={settings.max_df!r} and "
                f"ngram_range={settings.ngram_range!r}; lower min_df or widen the others"
            )
        scales = idf(df[kept], n_rows) if tfidf else None
        kept = None if len(kept) == counts.n_columns else kept
    model = VectorizerModel(
        tokenizer=tokenizer,
        field_names=column_names(texts),
        settings=settings.describe(),
        vocabularies=vocabularies,
        kept=kept,
        scales=scales,
    )
    return model, model.matrix(counts, unknown, workers)
