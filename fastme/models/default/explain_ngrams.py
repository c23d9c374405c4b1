"""The default model with language models: the two parts' credits, in the model's proportions."""

from typing import Any

import numpy as np

from fastme.execution.threads import Workers
from fastme.models.default import explain as linear
from fastme.models.default.parts.ngram import LinearWithNgrams
from fastme.models.explain.credits import Credits
from fastme.models.explain.row import Row
from fastme.models.ngram import explain as ngram


def credits(model: LinearWithNgrams, row: Row, contrast: np.ndarray) -> Credits:
    first = linear.credits(model.linear, row, contrast)
    if not first.parts:  # no known term
        return first
    evidence, lengths = model.ngrams.read(row.texts, Workers(1))
    damping = np.sqrt(1 + lengths[0] + evidence.unknown[0])
    first = first.times(model.mix[0])
    second = ngram.likelihood(model.ngrams, row, contrast).times(model.mix[1] / damping)
    return Credits(first.bias + second.bias, first.parts + second.parts)


def ranked_terms(model: LinearWithNgrams, n: int) -> list[list[dict[str, Any]]]:
    return linear.ranked_terms(model.linear, n)
