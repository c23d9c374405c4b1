"""One n-gram language model a class and field; a row's score is the sum over its fields."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastme import checks
from fastme.atomic import replacing
from fastme.execution.threads import Workers
from fastme.features.terms import Terms
from fastme.generative import arpa
from fastme.generative.language_model import LanguageModels
from fastme.generative.sequences import SPACE, characters, count_marked, id_of
from fastme.models.base import describe_fields, restore_fields
from fastme.models.bayes.model import (
    Evidence,
    GenerativeModel,
    check_lists,
    class_indices,
    expect_finite,
)
from fastme.models.ngram.settings import UNITS, Settings
from fastme.store.container import Arrays, expect, prefixed, under
from fastme.text.corpus import Corpus, scan
from fastme.text.inputs import read_fields

_SAVED = ("log_floor", "root_backoffs", "offsets", "classes", "values")


@dataclass(kw_only=True, eq=False)
class NgramModel(GenerativeModel):
    kind = "ngram"

    fields: list[LanguageModels]

    @property
    def vocabularies(self) -> list[Terms]:
        return [models.terms for models in self.fields]

    def _corpus(self, texts: Any, workers: Workers) -> Corpus:
        corpus = scan(texts, self.tokenizer, workers, sort=False)
        return characters(corpus) if self.settings["unit"] == "char" else corpus

    def read(self, texts: Any, workers: Workers) -> tuple[Evidence, np.ndarray]:
        """Also returns how many tokens of each row were scored, end marks included."""
        fields = read_fields(texts, self.tokenizer, self.n_fields, self.field_names)
        scores = np.zeros((len(fields[0]), len(self.classes)))
        known, unknown, scored = np.zeros((3, len(scores)), np.int64)
        for field, models in zip(fields, self.fields, strict=True):
            corpus = self._corpus(field, workers)
            word_ids = models.terms.words.find(corpus.words)
            models.add_scores(corpus, word_ids, scores, workers)
            lengths, missed = np.diff(corpus.offsets), count_marked(corpus, word_ids < 0)
            known += lengths - missed
            unknown += missed
            scored += lengths - missed + (lengths > 0)
            if self.settings["unit"] == "char":  # spaces alone say nothing
                space = id_of(SPACE, models.terms.words)
                known -= count_marked(corpus, (word_ids == space) & (space >= 0))
        return Evidence(scores, known, unknown), scored

    def evidence(self, texts: Any, workers: Workers) -> Evidence:
        return self.read(texts, workers)[0]

    def perplexity(self, texts: Any, labels: Any = None, threads: int | None = None) -> Any:
        """Per known token and end mark: under each class, or under the rows' own classes."""
        with Workers(threads) as workers:
            (scores, _, _), scored = self.read(texts, workers)
        if not scored.any():
            raise ValueError("the texts are empty, so they have no perplexity")
        if labels is None:
            return np.exp(-scores.sum(axis=0) / scored.sum())
        own = scores[np.arange(len(scores)), class_indices(self.classes, labels, len(scores))]
        return float(np.exp(-own.sum() / scored.sum()))

    def arpa_tokens(self, text: Any) -> list[str]:
        """One field of one row, split and spelled as in the ARPA files."""
        corpus = self._corpus(self.tokenizer.column([text], "the text", False), Workers(1))
        words = corpus.words.words()
        return [arpa.spelling(words[i]) for i in corpus.ids]

    def save_arpa(
        self, path: str | os.PathLike[str], label: Any, field: int | str | None = None
    ) -> None:
        names = self.field_names or []
        index = 0 if field is None and self.n_fields == 1 else field
        index = names.index(index) if isinstance(index, str) and index in names else index
        if not isinstance(index, int | np.integer) or not 0 <= index < self.n_fields:
            choices = [*range(self.n_fields), *names]
            raise ValueError(f"field must be one of {choices}, not {field!r}")
        lines = arpa.lines(self.fields[index], class_indices(self.classes, [label], 1)[0])
        with replacing(path) as file:
            file.writelines(map(str.encode, lines))

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        fields, arrays = describe_fields(self.vocabularies)
        for i, models in enumerate(self.fields):
            arrays |= prefixed(f"models{i}", {name: getattr(models, name) for name in _SAVED})
        return {"fields": fields}, arrays | {"log_priors": self.log_priors}

    @classmethod
    def restore(cls, saved: dict[str, Any], arrays: Arrays, **common: Any) -> "NgramModel":
        Settings(**common["settings"])
        checks.choice("unit", common["settings"]["unit"], UNITS)
        n_classes, fields = checks.whole("the number of classes", len(common["classes"]), 2), []
        for i, terms in enumerate(restore_fields(saved["fields"], arrays)):
            own = under(f"models{i}", arrays)
            n_entries = len(own["classes"])
            if not len(terms.words) or len(terms.grams):
                raise ValueError("its vocabulary is not a language model's")
            models = LanguageModels(
                terms,
                expect_finite(own, "log_floor", np.float64, (len(terms.words) + 1,)),
                expect_finite(own, "root_backoffs", np.float64, (n_classes,)),
                expect(own, "offsets", np.int64, (len(terms) + 1,)),
                expect(own, "classes", np.int32, (n_entries,)),
                expect_finite(own, "values", np.float32, (n_entries, 2)),
            )
            check_lists(models.offsets, models.classes, n_classes)
            fields.append(models)
        log_priors = expect_finite(arrays, "log_priors", np.float64, (n_classes,))
        return cls(fields=fields, log_priors=log_priors, **common)
