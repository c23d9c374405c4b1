"""Rows whose labels deserve a second look."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastme.evaluation.examples import Examples
from fastme.evaluation.scores import Scores

WRONG_LABELS = 0.08  # the share that is presumed, under which a listed label is likelier wrong
SURE = 0.9  # of a label that a multi-label row lacks
UNLIKELY = 0.01  # of a label that it has, if the model usually finds that label
_CELL_CHARACTERS = 16_000  # a workbook holds 32,767 UTF-16 units


def conflicting_rows(examples: Examples, originals: np.ndarray) -> list[list[int]]:
    """Groups of rows with the same text and different labels, largest first."""
    groups: dict[int, list[int]] = {}
    repeated = np.flatnonzero(np.bincount(originals)[originals] > 1)
    for row, first in zip(repeated.tolist(), originals[repeated].tolist(), strict=True):
        groups.setdefault(first, []).append(row)
    mixed = (
        rows
        for first, rows in groups.items()
        if len({tuple(examples.codes(row)) for row in rows}) > 1
    )
    return sorted(mixed, key=len, reverse=True)


def suspect_rows(scores: Scores) -> list[tuple[int, str, int, float]]:
    """(row, remedy, class, its probability), likeliest mistake first.

    A model that never met a row's class cannot judge that row.
    """
    truth = scores.examples.truth
    if scores.examples.multilabel:
        rows = np.flatnonzero(scores.known & (scores.rival_score >= SURE))
        found = [(r, "add", scores.rival[r], scores.rival_score[r]) for r in rows]
        usual = 2 * np.bincount(truth.labels, scores.true_score >= 0.5) > np.bincount(truth.labels)
        judged = scores.known[truth.rows] & scores.learnt & usual[truth.labels]
        pairs = np.flatnonzero(judged & (scores.true_score <= UNLIKELY))
        found += [(truth.rows[i], "remove", truth.labels[i], scores.true_score[i]) for i in pairs]
        found.sort(key=lambda suspect: min(suspect[3], 1 - suspect[3]))
    else:
        # A wrong label is any of the other classes, and a right one follows the probabilities.
        wrong = WRONG_LABELS * (1 - scores.true_score) / max(1, len(scores.classes) - 1)
        odds = wrong / ((1 - WRONG_LABELS) * scores.true_score).clip(1e-300)
        rows = np.flatnonzero(scores.known & scores.learnt & (odds >= 1))
        rows = rows[np.argsort(-odds[rows], kind="stable")]
        found = [(r, "change to", scores.rival[r], scores.rival_score[r]) for r in rows]
    return [(int(row), remedy, int(label), float(p)) for row, remedy, label, p in found]


def label_text(label: Any) -> str:
    """A label, or a list of them, for people to read."""
    return ", ".join(map(str, label)) or "(none)" if isinstance(label, list) else str(label)


def place_text(entry: dict[str, Any]) -> str:
    return f"{entry['file']}:{entry['row']}" if "file" in entry else str(entry["row"])


def write_review(
    path: str | os.PathLike[str],
    conflicts: Sequence[Sequence[dict[str, Any]]],
    suspects: Sequence[dict[str, Any]],
    place: str,
) -> None:
    """One line a row and problem, in the format that the ending of `path` names. `place` heads
    the row numbers, which are not those of a spreadsheet."""
    import pyarrow as pa

    from fastme.atomic import replacing
    from fastme.io.writing.writers import output_format, write_tables

    lines: list[dict[str, Any]] = [
        entry | {"problem": "same text, different labels", "group": number}
        for number, group in enumerate(conflicts, 1)
        for entry in group
    ]
    lines += [
        entry
        | {"problem": "probably mislabelled"}
        | {"suggestion": f"{entry['remedy']} {entry['suggested']}"}
        for entry in suspects
    ]
    for line in lines:
        line["label"], line[place] = label_text(line["label"]), line["row"]
        if len(line["text"]) > _CELL_CHARACTERS:
            line["text"] = line["text"][:_CELL_CHARACTERS] + "…"
    text, whole = pa.string(), pa.int64()
    columns = {"file": text} if lines and "file" in lines[0] else {}
    columns |= {place: whole, "problem": text, "group": whole, "label": text, "suggestion": text}
    columns |= {"probability": pa.float64(), "text": text}
    for name in lines[0].get("kept", ()) if lines else ():
        heading = f"{name} (input)" if name in {*columns, *lines[0]} else name
        columns = {heading: text} | columns
        for line in lines:
            line[heading] = line["kept"][name]
    format = output_format(os.fspath(path))
    with replacing(path) as file:
        write_tables([pa.Table.from_pylist(lines, pa.schema(columns))], format, file)
