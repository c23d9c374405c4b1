"""A fitted model within a given file size; see docs/small-models.md.

The weights of least size go, and with them the terms left with none. The rest are rounded to a few
levels and packed. A search finds how many fit.
"""

from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from fastme.arrays import blocks, largest
from fastme.execution.threads import Workers
from fastme.features.counts import first_columns
from fastme.features.term_sets import edge_columns, subset
from fastme.models.base import TextModel, describe_fields, prefixed
from fastme.models.default import packing
from fastme.models.default.model import LinearModel
from fastme.store.container import Arrays
from fastme.store.sizes import HEADROOM, file_size, size_limit
from fastme.text.corpus import Corpus

WEIGHT_BITS, SCALE_BITS = 2, 2  # of a float's mantissa that are kept
# A large vocabulary is cut to this share even where more would fit, which makes prediction faster.
# Short texts spend any room left on the other terms: a rare one may be all that such a row has.
TERM_SHARE, FEW_TERMS, SHORT_TEXT_TOKENS = 1 / 3, 50_000, 100
WEIGHTS_A_BYTE = 2  # more never fit
BLOCK_CELLS = 1 << 20
CLOSE_ENOUGH = 1.01  # between a number of weights that fits and one that does not


class Weights(NamedTuple):
    """Single weights, ordered by term and then label."""

    terms: np.ndarray
    labels: np.ndarray
    values: np.ndarray

    def take(self, chosen: np.ndarray) -> "Weights":
        return Weights(*(part[chosen] for part in self))

    def largest(self, count: int) -> "Weights":
        """Ties go to the earlier."""
        if count >= len(self.values):
            return self
        return self.take(largest(abs(self.values), count))


def shrink(
    model: TextModel,
    max_bytes: int | str,
    corpora: list[Corpus] | None = None,
    threads: int | None = None,
) -> TextModel:
    """A model whose file is at most `max_bytes` long. One that fits already loses nothing.

    `corpora`, one a field, are training rows, or a sample of them, as its tokenizer scans them.
    With them the probabilities are rescaled to agree with the full model's, and short texts keep
    their rare terms if there is room.
    """
    limit = size_limit(max_bytes)
    if isinstance(getattr(model, "linear", model), LinearModel):
        model = replace(model, settings=model.settings | {"max_size": limit})
    if (size := file_size(model.header(), *model.describe())) + HEADROOM <= limit:
        return model
    common = {field.name: getattr(model, field.name) for field in fields(TextModel)}
    # A precision that was measured for the full model does not hold for the small one.
    common["notes"] = {name: note for name, note in model.notes.items() if name != "routing"}
    if isinstance(linear := getattr(model, "linear", None), LinearModel):  # without its n-grams
        return shrink(replace(linear, **common), limit, corpora, threads)
    if not isinstance(model, LinearModel):
        raise ValueError(
            f"only the default model can be shrunk, and this {model.kind} model needs "
            f"{size + HEADROOM:,} bytes, more than max_size={limit:,}; train it again with a "
            "lower max_vocabulary, or use TextClassifier"
        )
    short = corpora and sum(len(c.ids) for c in corpora) < SHORT_TEXT_TOKENS * len(corpora[0])
    n_terms = len(model.weighting.scales)
    few = max(FEW_TERMS, int(TERM_SHARE * n_terms))
    with Workers(threads) as workers:
        candidates = _candidates(model, limit, few, workers)
        chosen = _most_that_fit(model, candidates, limit)
        if short and few < n_terms and chosen is candidates:
            chosen = _most_that_fit(model, _candidates(model, limit, n_terms, workers), limit)
        saved, arrays = _packed(model, chosen)
        if corpora:
            from fastme.models.default.rescaling import matching_factor

            small = _restored(saved, arrays, common)
            arrays["packed.weights_levels"] *= matching_factor(model, small, corpora, workers)
    return _restored(saved, arrays, common)


def _restored(saved: dict[str, Any], arrays: Arrays, common: dict[str, Any]) -> LinearModel:
    """Built as `load` builds it, so the model in memory is the one in its file."""
    given = {name: value for name, value in common.items() if value is not None}
    return LinearModel.restore(saved, arrays, **given)


def _weights_of(model: LinearModel, terms: slice) -> Weights:
    if model.weight_offsets is not None and model.weight_labels is not None:
        offsets = model.weight_offsets[terms.start : terms.stop + 1]
        rows = np.repeat(np.arange(terms.start, terms.stop, dtype=np.int32), np.diff(offsets))
        own = slice(offsets[0], offsets[-1])
        return Weights(rows, model.weight_labels[own], model.weights[own])
    block = model.weights[terms, : len(model.fallback)]
    if block.shape[1] > 1:  # the softmax ignores what all classes share, and this leaves most small
        block = block - np.sort(block, axis=1)[:, block.shape[1] // 2, None]
    rows, labels = np.nonzero(block)
    return Weights(
        (rows + terms.start).astype(np.int32), labels.astype(np.int32), block[rows, labels]
    )


def _candidates(model: LinearModel, limit: int, most_terms: int, workers: Workers) -> Weights:
    """The largest weights of the strongest terms: more than can fit, if they have as many."""
    n_terms, most = len(model.weighting.scales), WEIGHTS_A_BYTE * limit
    parts = blocks(n_terms, max(1, BLOCK_CELLS * n_terms // max(1, model.weights.size)))

    def strengths(terms: slice) -> np.ndarray:
        own = _weights_of(model, terms)
        return np.bincount(own.terms - terms.start, own.values**2, terms.stop - terms.start)

    allowed = np.zeros(n_terms, bool)
    order = np.argsort(-np.concatenate(workers.map(strengths, parts)), kind="stable")
    allowed[order[:most_terms]] = True
    allowed = _with_parts(model, allowed)
    found: list[Weights] = []
    for terms in parts:
        own = _weights_of(model, terms)
        found.append(own.take(allowed[own.terms]))
        if terms is parts[-1] or sum(len(part.values) for part in found) > 2 * most:
            found = [Weights(*map(np.concatenate, zip(*found, strict=True))).largest(most)]
    return found[0]


def _with_parts(model: LinearModel, kept: np.ndarray) -> np.ndarray:
    """Marks the edge words too, and the words of each n-gram, without which it cannot be found."""
    kept[edge_columns(model.vocabularies)] = True
    for terms, first in zip(model.vocabularies, first_columns(model.vocabularies), strict=False):
        own = kept[first : first + terms.first_gram]
        for _ in range(terms.order - 1):
            own[terms.pairs[own[len(terms.words) :]]] = True
    return kept


def _most_that_fit(model: LinearModel, candidates: Weights, limit: int) -> Weights:
    def size(count: int) -> int:
        return file_size(model.header(), *_packed(model, candidates.largest(count))) + HEADROOM

    low, high = len(model.classes), len(candidates.values)
    if size(high) <= limit:
        return candidates
    if (least := size(low)) > limit:
        raise ValueError(
            f"max_size={limit:,} bytes is too small: with these labels and settings and next to no "
            f"words, the model needs {least:,}"
        )
    while high > CLOSE_ENOUGH * low + 1:
        middle = max(low + 1, int((low * high) ** 0.5))
        low, high = (middle, high) if size(middle) <= limit else (low, middle)
    return candidates.largest(low)


def _rounded(values: np.ndarray, bits: int) -> np.ndarray:
    """To the nearest float32 with this many bits of mantissa."""
    dropped = 23 - bits
    return (values.view(np.uint32) + (1 << dropped - 1) >> dropped << dropped).view(np.float32)


def _packed(model: LinearModel, chosen: Weights) -> tuple[dict[str, Any], Arrays]:
    """What `describe` gives for the model that has only these weights."""
    scales = model.weighting.scales
    sizes = np.bincount(chosen.terms, minlength=len(scales))
    kept = _with_parts(model, sizes > 0)
    vocabularies, rounded = subset(model.vocabularies, kept), _rounded(scales, SCALE_BITS)
    values = chosen.values * (scales[chosen.terms] / rounded[chosen.terms])  # same product
    weights = sizes[kept], chosen.labels, _rounded(values, WEIGHT_BITS)
    saved = {
        "fields": describe_fields(vocabularies)[0],
        "unknown_scale": model.weighting.unknown_scale,
        "dense": model.weight_offsets is None,
    }
    arrays = {"bias": model.bias[: len(model.fallback)], "fallback": model.fallback}
    return saved, arrays | prefixed("packed", packing.pack(vocabularies, rounded[kept], *weights))
