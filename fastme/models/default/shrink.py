"""A fitted model within a given file size; see docs/small-models.md.

The weights of least size go, and with them the terms left with none. The rest are rounded to a few
levels and packed. A search finds how many fit.
"""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from fastme.arrays import blocks, largest
from fastme.execution.threads import Workers
from fastme.features.counts import first_columns
from fastme.features.term_sets import edge_columns, subset
from fastme.models.base import TextModel, describe_fields
from fastme.models.default.model import DefaultModel
from fastme.models.default.rescaling import matching_factor
from fastme.models.default.settings import SIZE_HEADROOM
from fastme.solvers.weights import DenseWeights, Entries
from fastme.store import packing
from fastme.store.container import Arrays, prefixed
from fastme.store.sizes import file_size
from fastme.text.corpus import Corpus

WEIGHT_BITS, SCALE_BITS = 2, 2  # of a float's mantissa that are kept
# A large vocabulary is cut to this share even where more would fit, which makes prediction faster.
# Short texts spend any room left on the other terms: a rare one may be all that such a row has.
TERM_SHARE, FEW_TERMS, SHORT_TEXT_TOKENS = 1 / 3, 50_000, 100
WEIGHTS_A_BYTE = 2  # packing never fits more weights than this in a byte of the file
SEEN_SHARE = 0.01  # of the file, for recognising the training rows
BLOCK_CELLS = 1 << 20
CLOSE_ENOUGH = 1.01  # between a number of weights that fits and one that does not


def _take(entries: Entries, chosen: np.ndarray) -> Entries:
    return Entries(*(part[chosen] for part in entries))


def _largest(entries: Entries, count: int) -> Entries:
    """Ties go to the earlier."""
    if count >= len(entries.values):
        return entries
    return _take(entries, largest(abs(entries.values), count))


def shrink_weights(
    model: DefaultModel, limit: int, corpora: list[Corpus] | None, threads: int | None
) -> DefaultModel:
    """See `fastme.models.shrink.shrink`."""
    model = replace(model, settings=model.settings | {"max_size": limit})
    if file_size(model.header(), *model.describe()) + SIZE_HEADROOM <= limit:
        return model
    if model.evidence is not None:  # it goes first, since no prediction needs it
        return shrink_weights(replace(model, evidence=None), limit, corpora, threads)
    # A precision that was measured for the full model does not hold for the small one.
    model.notes = {name: note for name, note in model.notes.items() if name != "routing"}
    model.seen = model.seen and model.seen.within(int(SEEN_SHARE * limit))
    if model.scorers:
        return shrink_weights(replace(model, scorers=[]), limit, corpora, threads)
    common = {field.name: getattr(model, field.name) for field in fields(TextModel)}
    short = corpora and sum(len(c.ids) for c in corpora) < SHORT_TEXT_TOKENS * len(corpora[0])
    n_terms = len(model.weighting.scales)
    # One update after another must not cut the vocabulary again and again.
    few = n_terms if "earlier_rows" in model.notes else max(FEW_TERMS, int(TERM_SHARE * n_terms))
    with Workers(threads) as workers:
        candidates = _candidates(model, limit, few, workers)
        chosen = _most_that_fit(model, candidates, limit)
        if short and few < n_terms and chosen is candidates:
            chosen = _most_that_fit(model, _candidates(model, limit, n_terms, workers), limit)
        saved, arrays = _packed(model, chosen)
        if corpora:
            small = DefaultModel.restore(saved, arrays, **common)
            arrays["packed.weights_levels"] *= matching_factor(model, small, corpora, workers)
    # Built as `load` builds it, so the model in memory is the one in its file.
    return DefaultModel.restore(saved, arrays, **common)


def _candidates(model: DefaultModel, limit: int, most_terms: int, workers: Workers) -> Entries:
    """The largest weights of the strongest terms: more than can fit, if they have as many."""
    n_terms, most = len(model.weighting.scales), WEIGHTS_A_BYTE * limit
    parts = blocks(n_terms, max(1, BLOCK_CELLS * n_terms // max(1, model.weights.values.size)))

    def strengths(terms: slice) -> np.ndarray:
        own = model.weights.entries(terms)
        return np.bincount(own.terms - terms.start, own.values**2, terms.stop - terms.start)

    allowed = np.zeros(n_terms, bool)
    order = np.argsort(-np.concatenate(workers.map(strengths, parts)), kind="stable")
    allowed[order[:most_terms]] = True
    allowed = _with_parts(model, allowed)
    found: list[Entries] = []
    for terms in parts:
        own = model.weights.entries(terms)
        found.append(_take(own, allowed[own.terms]))
        if terms is parts[-1] or sum(len(part.values) for part in found) > 2 * most:
            found = [_largest(Entries(*map(np.concatenate, zip(*found, strict=True))), most)]
    return found[0]


def _with_parts(model: DefaultModel, kept: np.ndarray) -> np.ndarray:
    """Marks the edge words too, and the words of each n-gram, without which it cannot be found."""
    kept[edge_columns(model.vocabularies)] = True
    for terms, first in zip(model.vocabularies, first_columns(model.vocabularies), strict=False):
        own = kept[first : first + terms.first_gram]
        for _ in range(terms.order - 1):
            own[terms.pairs[own[len(terms.words) :]]] = True
    return kept


def _most_that_fit(model: DefaultModel, candidates: Entries, limit: int) -> Entries:
    def size(count: int) -> int:
        return (
            file_size(model.header(), *_packed(model, _largest(candidates, count))) + SIZE_HEADROOM
        )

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
    return _largest(candidates, low)


def _rounded(values: np.ndarray, bits: int) -> np.ndarray:
    """To the nearest float32 with this many bits of mantissa."""
    dropped = 23 - bits
    return (values.view(np.uint32) + (1 << dropped - 1) >> dropped << dropped).view(np.float32)


def _packed(model: DefaultModel, chosen: Entries) -> tuple[dict[str, Any], Arrays]:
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
        "dense": isinstance(model.weights, DenseWeights),
    }
    arrays = {"bias": model.weights.bias[: len(model.fallback)], "fallback": model.fallback}
    return saved, arrays | prefixed("packed", packing.pack(vocabularies, rounded[kept], *weights))
