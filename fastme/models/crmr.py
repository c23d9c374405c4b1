"""Context reconstruction and marginal relevance (Zhang, Wang and Wang 2016), from raw text."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from fastme.arrays import Rows, in_order
from fastme.features.counts import count_terms, first_columns, keep_columns
from fastme.features.terms import Terms
from fastme.models import checks
from fastme.models.base import (
    Arrays,
    Model,
    describe_fields,
    expect,
    prefixed,
    restore_fields,
    under,
)
from fastme.models.context_terms import (
    count_words,
    positions_of,
    term_names,
    usual_min_df,
    with_unlabeled,
)
from fastme.models.selection import added_terms, check_phi
from fastme.models.training_set import TrainingSet
from fastme.parallel import Workers
from fastme.selection.graph import Graph
from fastme.selection.mmr import select_terms
from fastme.selection.phi import estimate_phi
from fastme.selection.postings import take
from fastme.text.corpus import scan
from fastme.text.inputs import read_fields
from fastme.text.tokenizer import Split, Tokenizer, check_stop_words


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
        return expanded.to_csr(workers)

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


def word_tokenizer(split: Split, stop_words: Any, synonyms: Any = None) -> Tokenizer:
    """The paper's preprocessing: no punctuation or stop words, and synonyms merged."""
    if not isinstance(synonyms, Mapping | None):
        raise TypeError("synonyms must be a dict from each word to the word that replaces it")

    def token(word: Any) -> str:
        if not isinstance(word, str):
            raise TypeError(f"synonyms must map strings to strings, and holds {word!r}")
        tokens = [word] if split else Tokenizer(punctuation=False).tokens(word)
        if len(tokens) != 1:
            raise ValueError(f"synonyms must be single tokens, but {word!r} is read as {tokens}")
        return tokens[0]

    rewrites = {token(word): token(target) for word, target in (synonyms or {}).items()}
    direct = Tokenizer(split, punctuation=False, rewrites=rewrites).without(stop_words)
    return replace(direct, rewrites=_followed(direct.rewrites))


def _followed(rewrites: Mapping[str, str]) -> dict[str, str]:
    """Each word's last replacement, where a replacement is itself replaced or dropped."""
    last = {}
    for first in rewrites:
        word, seen = first, {first}
        while rewrites.get(word, word) != word:
            word = rewrites[word]
            if word in seen:
                raise ValueError(f"synonyms lead from {word!r} back to itself; map them one way")
            seen.add(word)
        last[first] = word
    return last


def fit(
    texts: Any,
    labels: Any,
    unlabeled: Any,
    *,
    k: int,
    mmr_lambda: float,
    phi: float | str,
    gamma: float,
    n_neighbors: int,
    n_terms: int,
    select_on: str,
    min_df: int | str,
    stop_words: Any,
    synonyms: Any,
    tokenizer: Split,
    n_jobs: int | None,
) -> tuple[CRMRModel, Rows]:
    """The model, and the counts of `texts`. The settings are `fastme.CRMRVectorizer`'s."""
    stop_words = check_stop_words(stop_words)
    splitter = word_tokenizer(tokenizer, stop_words, synonyms)
    no_decay = isinstance(gamma, Real) and gamma == 0
    automatic = isinstance(min_df, str) and min_df == "auto"
    settings: dict[str, Any] = {
        "k": (k := checks.whole("k", k)),
        "mmr_lambda": (mmr_lambda := checks.fraction("mmr_lambda", mmr_lambda)),
        "phi": (phi := check_phi(phi)),
        "gamma": (gamma := 0.0 if no_decay else checks.positive("gamma", gamma, "0 or ")),
        "n_neighbors": (n_neighbors := checks.whole("n_neighbors", n_neighbors)),
        "n_terms": (n_terms := checks.whole("n_terms", n_terms)),
        "select_on": checks.choice("select_on", select_on, ("original", "expanded")),
        "min_df": min_df if automatic else checks.whole("min_df", min_df),
        "stop_words": stop_words,
        "synonyms": None if synonyms is None else dict(synonyms),
    }
    with Workers(n_jobs) as workers:
        data = TrainingSet.read(texts, labels, splitter, workers)
        corpora = with_unlabeled(data, unlabeled, workers)
        least = usual_min_df(len(corpora[0])) if automatic else settings["min_df"]
        vocabularies, counts, _ = count_words(corpora, least, workers)
        labelled = take(counts, np.arange(len(data)))
        if not labelled.sizes.any():
            raise ValueError(f"no word of the labelled texts is in {least} rows; lower min_df")
        contexts = positions_of(counts, vocabularies, corpora, workers) if gamma else counts
        if isinstance(phi, str):
            phi = estimate_phi(counts, contexts, n_neighbors, gamma, workers)
        graph = Graph.build(contexts, n_neighbors, workers, gamma)
        literal = select_on == "expanded"
        evidence = graph.expand(labelled, n_terms, phi, workers) if literal else labelled
        picks = select_terms(evidence, data.labels, k, "ece", mmr_lambda, workers)
    model = CRMRModel(
        tokenizer=splitter,
        field_names=data.field_names,
        settings=settings,
        vocabularies=vocabularies,
        graph=graph,
        phi=phi,
        n_terms=n_terms,
        order=picks.order,
    )
    return model, labelled
