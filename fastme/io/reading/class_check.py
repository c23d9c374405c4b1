"""Refusing classes that are left-overs of a file's syntax."""

import re
from collections.abc import Collection, Sequence
from typing import NoReturn

import numpy as np

from fastme.io.source import fold

_SEPARATORS = "|;,#\n\t/+& "
# Of the names that hold a separator, the share that must be made of other labels. Among thousands
# of subject headings, a few are by chance.
_COMBINED_SHARE = 0.2
_COMBINED_COUNT = 20  # or this many, for the separators that phrases and paths do not use
_SPLIT = "if a cell lists several labels, name what stands between them with --label-separator"
_SYNTAX = {
    r"(?s)^[\[{].*[\]}]$|^[\[{][^\]})]*$|^[^\[{(]*[\]}]$": f"is in brackets; {_SPLIT}",
    r"""["']\s*[,;|]\s*["']""": f"holds a list in quotes; write it as JSON, or {_SPLIT}",
    r"""(?s)^(["']).+\1$""": "is in quotes; name the table's quote character with --quote",
    r"\w[,;|]$|^[,;|]\s*\w|.__label__": f"holds a separator; {_SPLIT}",
}


def refuse(cause: str) -> NoReturn:
    raise ValueError(f"{cause}. --exact-labels takes the labels as they are")


def check_syntax(names: Sequence[str]) -> None:
    for pattern, cause in _SYNTAX.items():
        for name in filter(re.compile(pattern).search, names):
            refuse(f"the label {name!r:.80} {cause}")


def check_combinations(names: Sequence[str], known: Sequence[str] = ()) -> None:
    """A part counts as a label if it both starts a name and ends one, as a whole name does."""
    for separator in _SEPARATORS:
        if not (holding := [name for name in names if separator in name]):
            continue
        parts = {
            name: [part.strip() for part in name.split(separator)] for name in (*names, *known)
        }
        labels = {own[0] for own in parts.values()} & {own[-1] for own in parts.values()} - {""}
        combined = [n for n in holding if labels.issuperset(parts[n]) and len(set(parts[n])) > 1]
        many = len(combined) >= _COMBINED_COUNT and separator not in "/+& "
        if many or len(combined) >= _COMBINED_SHARE * len(holding):
            refuse(
                f"the label {combined[0]!r:.80} looks like several; "
                f"to split it, pass --label-separator {separator!r}"
            )


def check_header_names(
    labels: Sequence[object], counts: np.ndarray, names: Collection[str]
) -> None:
    """A rare class that is named like a column comes from a header among the rows."""
    headings = {"label", "labels", *map(fold, names)}
    rare = (counts < counts.max()) & (counts <= max(1, np.median(counts) / 10))
    for index in np.flatnonzero(rare).tolist() if len(labels) > 2 else ():
        if fold(str(labels[index])) in headings:
            refuse(
                f"the label {labels[index]!r} is a column's name, so a header is among the rows; "
                "give joined files one by one, and --no-header only if there is none"
            )
