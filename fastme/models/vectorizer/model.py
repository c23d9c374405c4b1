"""Text to a sparse matrix of counts, presence or tf-idf."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastme import checks
from fastme.arrays import Rows, in_order
from fastme.execution.threads import Workers
from fastme.features.class_counts import rows_with_term
from fastme.features.counts import count_terms, first_columns, keep_columns, to_csr
from fastme.features.terms import Terms, check_range
from fastme.features.weighting import Weighting, idf
from fastme.models.base import Model, describe_fields, expect, restore_fields
from fastme.store.container import Arrays
from fastme.text.corpus import scan
from fastme.text.inputs import column_names, read_fields
from fastme.text.tokenizer import Tokenizer, check_stop_words

WEIGHTINGS = ("count", "binary", "tfidf")
DTYPES = ("float32", "float64", "int32", "int64")


@dataclass(kw_only=True, eq=False)
class VectorizerModel(Model):
    kind = "vectorizer"

    vocabularies: list[Terms]  # one a field
    kept: np.ndarray | None  # int64, rising: the terms that are columns; None for all
    scales: np.ndarray | None  # float32: each column's idf, under "tfidf"

    def transform(self, texts: Any, threads: int | None = None) -> Any:
        fields = read_fields(texts, self.tokenizer, len(self.vocabularies), self.field_names)
        with Workers(threads) as workers:
            corpora = [scan(field, self.tokenizer, workers, sort=False) for field in fields]
            return self.matrix(*count_terms(self.vocabularies, corpora, workers), workers)

    def matrix(self, counts: Rows, unknown: np.ndarray, workers: Workers) -> Any:
        """Uses up the counts of all terms."""
        firsts = first_columns(self.vocabularies)
        if self.kept is not None:
            keep_columns(counts, self.kept, workers)
            firsts = np.searchsorted(self.kept, firsts).astype(np.int64)
        if self.scales is not None:
            sublinear = self.settings["sublinear_tf"]
            Weighting(self.scales, firsts, sublinear).apply(counts, unknown, workers)
        matrix = to_csr(counts, workers, self.settings["dtype"])
        if self.settings["weighting"] == "binary":
            matrix.data.fill(1)
        return matrix

    def names(self) -> np.ndarray:
        """One a column. With several fields, each starts with its field's name and "__"."""
        names = [terms.names() for terms in self.vocabularies]
        if len(names) > 1:
            titles = self.field_names or [f"field{i}" for i in range(len(names))]
            names = [[f"{t}__{name}" for name in own] for t, own in zip(titles, names, strict=True)]
        joined = np.concatenate([np.array(own, object) for own in names])
        return joined if self.kept is None else joined[self.kept]

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        fields, arrays = describe_fields(self.vocabularies)
        optional = {"kept": self.kept, "scales": self.scales}
        return {"fields": fields}, arrays | {k: v for k, v in optional.items() if v is not None}

    @classmethod
    def restore(cls, saved: dict[str, Any], arrays: Arrays, **common: Any) -> "VectorizerModel":
        vocabularies, kept, scales = restore_fields(saved["fields"], arrays), None, None
        n_columns = int(first_columns(vocabularies)[-1])
        if "kept" in arrays:
            kept = expect(arrays, "kept", np.int64, (len(arrays["kept"]),))
            if not in_order(kept, 0, n_columns - 1, distinct=True):
                raise ValueError("its columns are out of order")
            n_columns = len(kept)
        if "scales" in arrays:
            scales = expect(arrays, "scales", np.float32, (n_columns,))
        settings = common["settings"]
        checks.choice("dtype", settings["dtype"], DTYPES)
        checks.choice("weighting", settings["weighting"], WEIGHTINGS)
        settings["sublinear_tf"] = bool(settings["sublinear_tf"])
        return cls(vocabularies=vocabularies, kept=kept, scales=scales, **common)


def fit(
    texts: Any,
    *,
    ngram_range: Any,
    char_ngram_range: Any,
    min_df: float,
    max_df: float,
    max_features: int | None,
    weighting: str,
    sublinear_tf: bool,
    punctuation: bool,
    stop_words: Any,
    tokenizer: Any,
    dtype: Any,
    n_jobs: int | None,
) -> tuple[VectorizerModel, Any]:
    """The model, and the matrix of `texts`. The settings are `fastme.Vectorizer`'s."""
    shortest, longest = check_range("ngram_range", ngram_range)
    grams = None if char_ngram_range is None else check_range("char_ngram_range", char_ngram_range)
    tfidf = checks.choice("weighting", weighting, WEIGHTINGS) == "tfidf"
    with suppress(TypeError):
        dtype = np.dtype(dtype).name
    dtype = checks.choice("dtype", dtype, DTYPES[:2] if tfidf else DTYPES)
    if sublinear_tf and not tfidf:
        raise ValueError("sublinear_tf needs weighting='tfidf'")
    most = None if max_features is None else checks.whole("max_features", max_features)
    stop_words = check_stop_words(stop_words)
    splitter = Tokenizer(tokenizer, bool(punctuation)).without(stop_words)
    fields = read_fields(texts, splitter)
    n_rows = len(fields[0])
    if not n_rows:
        raise ValueError("there are no rows to fit on")
    low, high = _rows("min_df", min_df, n_rows), _rows("max_df", max_df, n_rows)
    least = max(1, int(np.ceil(low - 1e-9)))

    with Workers(n_jobs) as workers:
        corpora = [scan(field, splitter, workers) for field in fields]
        vocabularies = [
            Terms.find(corpus, workers, order=longest, gram_range=grams, min_df=least)
            for corpus in corpora
        ]
        counts, unknown = count_terms(vocabularies, corpora, workers)
        if not counts.n_columns:
            raise ValueError("the texts hold no words" + " but stop words" * bool(stop_words))
        kept = scales = None
        if tfidf or least > 1 or high < n_rows or shortest > 1 or most:
            df = rows_with_term(counts, workers)
            orders = np.concatenate([terms.orders() for terms in vocabularies])
            kept = np.flatnonzero(
                (df >= least) & (df <= high) & ~np.isin(orders, range(1, shortest))
            )
            if most:
                kept = np.sort(kept[np.argsort(-df[kept], kind="stable")[:most]])
            if not len(kept):
                raise ValueError(
                    f"no term is left by min_df={min_df!r}, max_df={max_df!r} and "
                    f"ngram_range={ngram_range!r}; lower min_df or widen the others"
                )
            scales = idf(df[kept], n_rows) if tfidf else None
            kept = None if len(kept) == counts.n_columns else kept
        model = VectorizerModel(
            tokenizer=splitter,
            field_names=column_names(texts),
            settings={
                "ngram_range": (shortest, longest),
                "char_ngram_range": grams,
                "min_df": np.asarray(min_df).item(),
                "max_df": np.asarray(max_df).item(),
                "max_features": most,
                "weighting": weighting,
                "sublinear_tf": bool(sublinear_tf),
                "punctuation": bool(punctuation),
                "stop_words": stop_words,
                "dtype": dtype,
            },
            vocabularies=vocabularies,
            kept=kept,
            scales=scales,
        )
        return model, model.matrix(counts, unknown, workers)


def _rows(name: str, value: Any, n_rows: int) -> float:
    """An integer is a number of rows, and a float a share of them."""
    if isinstance(value, float | np.floating):
        return checks.fraction(name, value) * n_rows
    return checks.whole(name, value, 0)
