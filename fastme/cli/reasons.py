"""Explanations, laid out for a terminal."""

import math
from collections.abc import Sequence
from typing import Any

from fastme.evaluation.table import cell_text, printable

LONGEST_TEXT, LONGEST_TERM = 200, 60


def _short(text: str, most: int) -> str:
    return cell_text(" ".join(text.split()), most)


def _term(term: dict[str, Any], fields: Sequence[str]) -> str:
    text = _short(term["text"], LONGEST_TERM)
    if len(fields) == 1 or term["field"] is None:
        return text
    return f"{text} [{printable(fields[term['field']])}]"


def format_explanation(
    found: dict[str, Any], row: Sequence[str | None], fields: Sequence[str]
) -> str:
    """The row, the decision, and a sum that ends in the score."""
    lines = [_short(text or "", LONGEST_TEXT) for text in row]
    if len(fields) > 1:
        lines = [f"{printable(name)}: {line}" for name, line in zip(fields, lines, strict=True)]
    decision = f"-> {found['label']}, probability {found['probability']:.3f}"
    if found["against"] is not None:
        decision += f", against {found['against']}"
    lines.append(printable(decision) + ("" if found["known"] else " (no known word)"))
    shown = sorted(found["terms"], key=lambda term: -term["contribution"])
    parts = [(term["contribution"], _term(term, fields)) for term in shown]
    if len(rest := found["others"]):
        parts.append((math.fsum(rest), f"({len(rest):,} more)"))
    parts += [(found["bias"], "(bias)"), (found["score"], "(score, in log odds)")]
    return "\n".join(lines + [f"{amount:+9.3f}  {name}" for amount, name in parts])


def format_top_terms(own: dict[str, Any], fields: Sequence[str]) -> str:
    terms = ", ".join(_term(term, fields) for term in own["terms"])
    return f"{printable(str(own['label']))}: {terms}"
