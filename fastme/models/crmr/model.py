"""Context reconstruction and marginal relevance (Zhang, Wang and Wang 2016), from raw text."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastme import checks
from fastme.arrays import Rows, in_order
from fastme.execution.threads import Workers
from fastme.features.counts import count_terms, first_columns, keep_columns, to_csr
from fastme.features.term_sets import term_names
from fastme.features.terms import Terms
from fastme.models.base import Model, describe_fields, restore_fields
from fastme.models.matrix.selection import added_terms
from fastme.selection.graph import Graph
from fastme.store.container import Arrays, expect, prefixed, under
from fastme.text.corpus import scan
from fastme.text.inputs import read_fields


@dataclass(kw_only=True, eq=False)
class CRMRModel(Model):
    kind = "crmr"

    vocabularies: list[Terms]  # one a field
    graph: Graph
    phi: float
    n_terms: int
    order: np.ndarray  # int32: the terms that are columns, in the order they were picked

    def _counts(self, texts: Any, workers: Workers) -> Rows:
        fields = read_fields(texts, self.tokenizer, len(self.vocabularies), self.field_names)
        corpora = [scan(field, self.tokenizer, workers, sort=False) for field in fields]
        return count_terms(self.vocabularies, corpora, workers)[0]

    def transform(self, texts: Any, threads: int | None = None) -> Any:
        with Workers(threads) as workers:
            return self.matrix(self._counts(texts, workers), workers)

    def matrix(self, counts: Rows, workers: Workers) -> Any:
        expanded = self.graph.expand(counts, self.n_terms, self.phi, workers)
        keep_columns(expanded, self.order, workers)
        return to_csr(expanded, workers)

    def expansion(self, text: Any) -> list[tuple[str, float]]:
        with Workers(1) as workers:
            counts = self._counts([text], workers)
        names = term_names(self.vocabularies, self.field_names)
        added = added_terms(self.graph, counts, self.n_terms, self.phi)
        return [(names[term], amount) for term, amount in added]

    def names(self) -> np.ndarray:
        return term_names(self.vocabularies, self.field_names)[self.order]

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        fields, arrays = describe_fields(self.vocabularies)
        arrays |= {"order": self.order, **prefixed("graph", self.graph.arrays())}
        return {"fields": fields, "phi": self.phi, "n_terms": self.n_terms}, arrays

    @classmethod
    def restore(cls, saved: dict[str, Any], arrays: Arrays, **common: Any) -> "CRMRModel":
        vocabularies = restore_fields(saved["fields"], arrays)
        n_columns = int(first_columns(vocabularies)[-1])
        order = expect(arrays, "order", np.int32, (len(arrays["order"]),))
        if not in_order(np.sort(order), 0, n_columns - 1, distinct=True):
            raise ValueError("its columns are repeated or out of range")
        return cls(
            vocabularies=vocabularies,
            graph=Graph.restore(under("graph", arrays), n_columns),
            phi=checks.fraction("phi", saved["phi"]),
            n_terms=checks.whole("n_terms", saved["n_terms"]),
            order=order,
            **common,
        )
