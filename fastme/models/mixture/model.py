"""Civera and Juan's five classifiers, which differ in the fields that each mixture covers.

source: the first field. target: the last. bag: all, as one text. global: each field has its own
mixture. local: one mixture whose components have a distribution for each field.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastme import checks
from fastme.arrays import Rows
from fastme.execution.threads import Workers
from fastme.features.counts import count_terms, first_columns
from fastme.features.terms import Terms
from fastme.generative.mixture import Mixtures
from fastme.generative.sequences import END, concatenated, with_ends
from fastme.models.base import describe_fields, restore_fields
from fastme.models.bayes.model import Evidence, GenerativeModel, check_lists, expect_finite
from fastme.models.mixture.settings import MODELS, SMOOTHINGS
from fastme.pickles import stable
from fastme.store.container import Arrays, expect, prefixed, under
from fastme.text._scan import Texts
from fastme.text.corpus import Corpus, scan
from fastme.text.inputs import read_fields
from fastme.text.tokenizer import Tokenizer


@stable
@dataclass(frozen=True)
class Layout:
    """How a row's fields become views, and which views share a mixture."""

    model: str
    smoothing: str
    n_fields: int

    @property
    def ends(self) -> bool:
        """Whether each text gets an end token, which lets components differ in length."""
        return self.smoothing == "discount"

    @property
    def used(self) -> range:
        every = range(self.n_fields)
        return {"source": every[:1], "target": every[-1:]}.get(self.model, every)

    @property
    def n_views(self) -> int:
        return self.n_fields if self.model in ("global", "local") else 1

    @property
    def groups(self) -> list[slice]:
        if self.model == "global":
            return [slice(view, view + 1) for view in range(self.n_views)]
        return [slice(0, self.n_views)]

    def views(self, corpora: list[Corpus]) -> list[Corpus]:
        """From the corpora of the fields that are `used`."""
        corpora = [with_ends(corpus) for corpus in corpora] if self.ends else corpora
        return [concatenated(corpora)] if len(corpora) > self.n_views else corpora

    def count(
        self, fields: list[Texts], tokenizer: Tokenizer, vocabularies: list[Terms], workers: Workers
    ) -> tuple[Rows, np.ndarray, np.ndarray]:
        """The terms of new texts, and each row's numbers of known and unknown words."""
        used = [scan(fields[i], tokenizer, workers, edges=self.ends) for i in self.used]
        rows, unknown = count_terms(vocabularies, self.views(used), workers)
        missed = unknown.sum(axis=1)
        words = np.sum([np.diff(corpus.offsets) for corpus in used], axis=0)
        return rows, np.maximum(words - missed, 0), missed


@dataclass(kw_only=True, eq=False)
class MixtureModel(GenerativeModel):
    kind = "mixture"

    layout: Layout
    vocabularies: list[Terms]  # one a view
    mixtures: list[Mixtures]  # one a group of views

    @property
    def n_fields(self) -> int:
        return self.layout.n_fields

    @property
    def tempered(self) -> bool:
        return self.layout.smoothing == "discount"

    def evidence(self, texts: Any, workers: Workers) -> Evidence:
        fields = read_fields(texts, self.tokenizer, self.n_fields, self.field_names)
        rows, known, unknown = self.layout.count(fields, self.tokenizer, self.vocabularies, workers)
        return Evidence(score(self.mixtures, rows, workers), known, unknown)

    def top_words(self, k: int = 10, restart: int = 0) -> list[dict[str, Any]]:
        """For each class and component, the terms that add most to its divergence from the whole
        model: the largest p·log(p / overall p), in each view."""
        k, n_restarts = checks.whole("k", k), self.mixtures[0].log_weights.shape[1]
        if checks.whole("restart", restart, 0) >= n_restarts:
            raise ValueError(f"restart must be below {n_restarts}, not {restart}")
        titles: list[Any] = [
            self.field_names[i] if self.field_names else i for i in self.layout.used
        ]
        titles = titles if len(titles) == self.layout.n_views else ["bag"]
        found = []
        for group, mixtures in zip(self.layout.groups, self.mixtures, strict=True):
            names = [name for terms in self.vocabularies[group] for name in terms.names()]
            views = list(zip(titles[group], mixtures.views, mixtures.views[1:], strict=False))
            weights, overall = np.exp(mixtures.log_weights[:, restart]), np.zeros(len(names))
            for c, prior in enumerate(np.exp(self.log_priors)):
                overall += prior * weights[c] @ np.exp(mixtures.log_probabilities(c, restart))
            for c, label in enumerate(self.classes.tolist()):
                logs = mixtures.log_probabilities(c, restart)
                for i, gains in enumerate(np.exp(logs) * (logs - np.log(overall))):
                    words = {t: _best(gains[a:b], names, a, k) for t, a, b in views}
                    weight = float(weights[c, i])
                    found.append({"label": label, "component": i, "weight": weight, "words": words})
        return found

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        fields, arrays = describe_fields(self.vocabularies)
        for i, mixtures in enumerate(self.mixtures):
            own = {name: array for name, array in vars(mixtures).items() if name != "views"}
            own["slots"] = mixtures.slots.astype(_slot_type(mixtures.log_weights)).view(np.uint8)
            arrays |= prefixed(f"mixtures{i}", own)
        saved = {"views": fields, "n_fields": self.n_fields}
        return saved, arrays | {"log_priors": self.log_priors}

    @classmethod
    def restore(cls, saved: dict[str, Any], arrays: Arrays, **common: Any) -> "MixtureModel":
        layout = Layout(
            checks.choice("model", common["settings"]["model"], MODELS),
            checks.choice("smoothing", common["settings"]["smoothing"], SMOOTHINGS),
            checks.whole("n_fields", saved["n_fields"]),
        )
        n_classes = checks.whole("the number of classes", len(common["classes"]), 2)
        vocabularies = restore_fields(saved["views"], arrays)
        if len(vocabularies) != layout.n_views:
            raise ValueError("its vocabularies do not fit its fields")
        mixtures = [
            _restore(under(f"mixtures{i}", arrays), first_columns(vocabularies[group]), n_classes)
            for i, group in enumerate(layout.groups)
        ]
        return cls(
            layout=layout,
            vocabularies=vocabularies,
            mixtures=mixtures,
            log_priors=expect_finite(arrays, "log_priors", np.float64, (n_classes,)),
            **common,
        )


def score(groups: list[Mixtures], rows: Rows, workers: Workers) -> np.ndarray:
    """log p(row | class). The groups' terms lie side by side."""
    scores, first = np.zeros((len(rows), len(groups[0].log_weights))), 0
    for mixtures in groups:
        mixtures.add_scores(rows, first, scores, workers)
        first += len(mixtures.log_floor)
    return scores


def _best(gains: np.ndarray, names: list[str], first: int, k: int) -> list[str]:
    positive = np.flatnonzero(gains > 0)
    best = positive[np.argsort(-gains[positive], kind="stable")[: k + 1]]
    return [names[first + i] for i in best if names[first + i] != END][:k]


def _slot_type(log_weights: np.ndarray) -> str:
    """In a file, slots take two bytes where that is enough."""
    return "<u2" if len(log_weights) + log_weights.size <= 1 << 16 else "<i4"


def _restore(arrays: Arrays, views: np.ndarray, n_classes: int) -> Mixtures:
    _, n_restarts, n_components = arrays["log_weights"].shape
    checks.whole("the number of components", n_restarts * n_components)
    shape, n_terms = (n_classes, n_restarts, n_components), int(views[-1])
    log_weights = expect_finite(arrays, "log_weights", np.float64, shape)
    packed = expect(arrays, "slots", np.uint8, (len(arrays["slots"]),))
    slots = packed.view(_slot_type(log_weights)).astype(np.int32)
    mixtures = Mixtures(
        views,
        expect_finite(arrays, "log_floor", np.float64, (n_terms,)),
        log_weights,
        expect_finite(arrays, "log_shares", np.float64, (*shape, len(views) - 1)),
        expect(arrays, "offsets", np.int64, (n_terms + 1,)),
        slots,
        expect_finite(arrays, "lifts", np.float32, slots.shape),
    )
    check_lists(mixtures.offsets, slots, n_classes * mixtures.width)
    return mixtures
