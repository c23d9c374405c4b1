"""From labelled and unlabelled text to a CRMRModel."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastme.arrays import Rows
from fastme.data.reading import InputSpec, read_training_set
from fastme.data.training_set import TrainingSet
from fastme.execution.job import Job
from fastme.feed import Targets
from fastme.models.crmr.contexts import GraphSettings, find_contexts
from fastme.models.crmr.model import CRMRModel
from fastme.models.crmr.settings import Settings
from fastme.models.crmr.terms import counts_of
from fastme.selection.mmr import select_terms
from fastme.selection.phi import bounded
from fastme.text.tokenizer import Split, Tokenizer


def word_tokenizer(
    split: Split, stop_words: str | list[str] | None, synonyms: Mapping[str, str] | None = None
) -> Tokenizer:
    """The paper's preprocessing: no punctuation or stop words, and synonyms merged."""

    def token(word: object) -> str:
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


def train_model(
    texts: Any, labels: Any, unlabeled: Any, settings: Settings, job: Job, transform: bool = False
) -> tuple[CRMRModel, Any]:
    """The model and, to `transform`, the matrix of `texts`."""
    splitter = word_tokenizer(settings.tokenizer, settings.stop_words, settings.synonyms)
    data = read_training_set(InputSpec(settings, splitter), texts, Targets(labels), job)
    data.confirm_unlabeled(unlabeled)
    min_df = None if isinstance(settings.min_df, str) else settings.min_df
    phi = settings.phi
    plan = GraphSettings(settings.n_neighbors, min_df, settings.gamma, isinstance(phi, str))
    contexts = find_contexts(data, unlabeled, plan)
    model = CRMRModel(
        tokenizer=splitter,
        field_names=data.field_names,
        settings=settings.describe(),
        vocabularies=contexts.vocabularies,
        graph=contexts.graph,
        phi=bounded(contexts.phi or 0.0, phi) if isinstance(phi, str) else phi,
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
    return model, None if counts is None else model.matrix(counts, job)


def _pick(
    data: TrainingSet, model: CRMRModel, settings: Settings, min_df: int, with_counts: bool
) -> tuple[np.ndarray, Rows | None]:
    workers = data.workers
    counts = evidence = counts_of(data, model.vocabularies)
    if not counts.sizes.any():
        raise ValueError(f"no word of the labelled texts is in {min_df} rows; lower min_df")
    if settings.select_on == "expanded":
        evidence = model.graph.expand(counts, model.n_terms, model.phi, workers)
    picks = select_terms(evidence, data.labels, settings.k, "ece", settings.mmr_lambda, workers)
    return picks.order, counts if with_counts else None
