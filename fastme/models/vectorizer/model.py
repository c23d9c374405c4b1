"""Text to a sparse matrix of counts, presence or tf-idf."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastme.arrays import Rows, in_order
from fastme.execution.threads import Workers
from fastme.features.counts import count_terms, first_columns, keep_columns, to_csr
from fastme.features.term_sets import term_names
from fastme.features.terms import Terms
from fastme.features.weighting import Weighting
from fastme.models.base import Model, describe_fields, restore_fields
from fastme.models.vectorizer.settings import Settings
from fastme.store.container import Arrays, expect
from fastme.text.corpus import scan
from fastme.text.inputs import read_fields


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
        joined = term_names(self.vocabularies, self.field_names)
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
        common["settings"] = Settings.among(common["settings"]).describe()
        return cls(vocabularies=vocabularies, kept=kept, scales=scales, **common)
