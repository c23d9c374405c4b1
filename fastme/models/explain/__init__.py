"""Why a classifier decided as it did; see docs/explain.md.

Every model gives the classes scores s, whose softmax is its probabilities. With q the softmax over
the classes other than c, the log odds of c are

    s_c − log Σ_{k≠c} exp s_k  =  (s_c − Σ q_k s_k) + Σ q_k log q_k.

The bracket is linear in the scores, `contrast` · s, so it splits among the words as they do. Each
model's folder exports `credits(model, row, contrast)` and `ranked_terms(model, n)`.
"""

import math
from typing import Any

import numpy as np

from fastme import checks
from fastme.arrays import log_softmax
from fastme.models.base import TextModel
from fastme.models.explain.row import Row
from fastme.models.registry import entry_of


def explain(
    model: TextModel, row: Any, label: Any = None, most: int | None = None
) -> dict[str, Any]:
    """Splits the log odds of `label`, by default the likeliest, among one row's words and phrases.

    "score" is "bias" plus the "contribution" of all "terms", and "probability" is its logistic.
    "against" is the likeliest other class, or None for a multi-label model. With `most`, only that
    many terms are spelled out, and "others" holds the contributions of the rest.
    """
    located = Row.read(row, model)
    logs, known = (answer[0] for answer in model.posterior(located.texts, 1))
    classes = model.classes.tolist()
    chosen = int(logs.argmax()) if label is None else _index(classes, label)
    contrast, offset, against = np.zeros(len(classes)), 0.0, None
    if not model.multilabel:
        others = np.delete(np.arange(len(classes)), chosen)
        log_shares = log_softmax(logs[None, others])[0]
        contrast[others] = -np.exp(log_shares)
        offset, against = -contrast[others] @ log_shares, classes[others[log_shares.argmax()]]
    contrast[chosen] = 1
    credits = entry_of(model.kind).package.credits(model, located, contrast)
    bias, (firsts, lasts, amounts) = float(credits.bias + offset), credits.by_place()
    del credits  # as large as those arrays
    terms, contributions = located.terms(firsts, lasts, amounts, most)
    return {
        "label": classes[chosen],
        "probability": math.exp(logs[chosen]),
        "against": against,
        "known": bool(known),
        "score": math.fsum(np.append(contributions, bias)),
        "bias": bias,
        "terms": terms,
    } | ({} if most is None else {"others": contributions[most:]})


def top_terms(model: TextModel, n: int = 10) -> list[dict[str, Any]]:
    """For each class, its "label" and up to n "terms", each with "text", "field" and "weight"."""
    ranked = entry_of(model.kind).package.ranked_terms(model, checks.whole("n", n))
    return [
        {"label": label, "terms": terms}
        for label, terms in zip(model.classes.tolist(), ranked, strict=True)
    ]


def _index(classes: list[Any], label: Any) -> int:
    if np.ndim(label) or label not in classes:
        more = ", ..." * (len(classes) > 10)
        listed = ", ".join(map(repr, classes[:10]))
        raise ValueError(f"the model has no label {label!r}, only {listed}{more}")
    return classes.index(label)
