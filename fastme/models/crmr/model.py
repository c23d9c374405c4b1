"""Context reconstruction and marginal relevance (Zhang, Wang and Wang 2016), from raw text."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from fastme import checks
from fastme.arrays import Rows, in_order
from fastme.data.reading import Intake
from fastme.data.training_set import TrainingSet
from fastme.execution.job import Job
from fastme.execution.threads import Workers
from fastme.features.counts import count_terms, first_columns, keep_columns, to_csr
from fastme.features.terms import Terms
from fastme.feed import Targets
from fastme.models.base import Model, describe_fields, expect, prefixed, restore_fields, under
from fastme.models.crmr.contexts import Plan, find_contexts
from fastme.models.crmr.terms import counts_of, term_names
from fastme.models.matrix.selection import added_terms, check_phi
from fastme.selection.graph import Graph
from fastme.selection.mmr import select_terms
from fastme.store.container import Arrays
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


@dataclass(frozen=True)
class Settings:
    """`fastme.CRMRVectorizer` describes them."""

    k: int
    mmr_lambda: float
    phi: float | str
    gamma: float
    n_neighbors: int
    n_terms: int
    select_on: str
    min_df: int | str
    stop_words: Any
    synonyms: Any
    max_vocabulary: int | str
    tokenizer: Split

    def checked(self) -> "Settings":
        no_decay = isinstance(self.gamma, Real) and self.gamma == 0
        automatic = isinstance(self.min_df, str) and self.min_df == "auto"
        return replace(
            self,
            k=checks.whole("k", self.k),
            mmr_lambda=checks.fraction("mmr_lambda", self.mmr_lambda),
            phi=check_phi(self.phi),
            gamma=0.0 if no_decay else checks.positive("gamma", self.gamma, "0 or "),
            n_neighbors=checks.whole("n_neighbors", self.n_neighbors),
            n_terms=checks.whole("n_terms", self.n_terms),
            select_on=checks.choice("select_on", self.select_on, ("original", "expanded")),
            min_df=self.min_df if automatic else checks.whole("min_df", self.min_df),
            stop_words=check_stop_words(self.stop_words),
            synonyms=dict(self.synonyms) if isinstance(self.synonyms, Mapping) else self.synonyms,
            max_vocabulary=checks.vocabulary(self.max_vocabulary),
        )


def fit(
    texts: Any, labels: Any, unlabeled: Any, settings: Settings, job: Job, transform: bool = False
) -> tuple[CRMRModel, Any]:
    """The model and, to `transform`, the matrix of `texts`."""
    settings = settings.checked()
    splitter = word_tokenizer(settings.tokenizer, settings.stop_words, settings.synonyms)
    data = Intake(settings, splitter).read(texts, Targets(labels), job)
    data.confirm_unlabeled(unlabeled)
    min_df = None if isinstance(settings.min_df, str) else settings.min_df
    plan = Plan(settings.n_neighbors, min_df, settings.gamma, isinstance(settings.phi, str))
    contexts = find_contexts(data, unlabeled, plan)
    model = CRMRModel(
        tokenizer=splitter,
        field_names=data.field_names,
        settings={name: value for name, value in vars(settings).items() if name != "tokenizer"},
        vocabularies=contexts.vocabularies,
        graph=contexts.graph,
        phi=(contexts.phi or 0.0) if isinstance(settings.phi, str) else settings.phi,
        n_terms=settings.n_terms,
        order=np.empty(0, np.int32),
    )
    args = model, settings, contexts.min_df, transform and not data.large
    if data.batches:
        model.order, counts = data.on_rows("picks", data.random_rows(0), _pick, *args)
    else:
        model.order, counts = _pick(data, *args)
    if transform and data.large:
        counts = data.on_rows("all", np.arange(len(data)), counts_of, model.vocabularies)
    return model, model.matrix(counts, job) if transform else None


def _pick(
    data: TrainingSet, model: CRMRModel, settings: Settings, min_df: int, with_counts: bool
) -> tuple[np.ndarray, Any]:
    workers = data.workers
    counts = evidence = counts_of(data, model.vocabularies)
    if not counts.sizes.any():
        raise ValueError(f"no word of the labelled texts is in {min_df} rows; lower min_df")
    if settings.select_on == "expanded":
        evidence = model.graph.expand(counts, model.n_terms, model.phi, workers)
    picks = select_terms(evidence, data.labels, settings.k, "ece", settings.mmr_lambda, workers)
    return picks.order, counts if with_counts else None
