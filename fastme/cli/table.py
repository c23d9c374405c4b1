"""An evaluation summary, laid out for a terminal."""

import unicodedata
from collections.abc import Sequence
from typing import Any

_MOST_CLASSES = 150
_MEASURES = {
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "break_even": "break-even",
    "average_precision": "avg precision",
}


def format_summary(summary: dict[str, Any]) -> str:
    """The classes come first, so that the totals stay on the screen however many there are."""
    classes = [["class", "rows", *_MEASURES.values()]]
    shown = [row for row in summary["classes"] if row["support"] or row["predicted"]]
    if len(shown) > _MOST_CLASSES:
        classes[0][0] = f"class ({_MOST_CLASSES} largest of {len(shown):,}; --json has all)"
        shown = sorted(shown, key=lambda row: -row["support"])[:_MOST_CLASSES]
    for row in shown:
        figures = [f"{row[name]:.4f}" for name in _MEASURES]
        classes.append([str(row["label"]), f"{row['support']:,}", *figures])
    for average in ("micro", "macro"):
        figures = [f"{summary[f'{average}_{name}']:.4f}" for name in _MEASURES]
        classes.append([f"{average} average", "", *figures])

    totals = {"exact match" if "precision_at" in summary else "accuracy": summary["accuracy"]}
    if summary.get("coverage", 1) < 1:
        totals["answered"] = summary["coverage"]
        totals["accuracy when answered"] = summary["accuracy_when_answered"]
    totals |= {f"P@{k}": value for k, value in summary.get("precision_at", {}).items()}
    totals["log loss"] = summary["log_loss"]
    if "calibration_error" in summary:
        totals["calibration error"] = summary["calibration_error"]
    overall = [["rows", f"{summary['rows']:,}"]]
    overall += [[name, f"{value:.4f}"] for name, value in totals.items()]
    return "\n\n".join(_align(rows) for rows in (classes, _confusions(summary), overall) if rows)


def _confusions(summary: dict[str, Any], limit: int = 5) -> list[list[str]]:
    labels = [row["label"] for row in summary["classes"]]
    mistakes = [
        (count, f"{labels[true]} -> {labels[predicted]}")
        for true, counts in enumerate(summary.get("confusion_matrix", []))
        for predicted, count in enumerate(counts)
        if count and true != predicted
    ]
    mistakes.sort(key=lambda mistake: -mistake[0])
    rows = [[pair, f"{count:,}"] for count, pair in mistakes[:limit]]
    return [["most confused (true -> predicted)", "rows"], *rows] if rows else []


def _width(text: str) -> int:
    """Terminal cells: two for a wide character, none for a combining mark."""
    return sum(
        1 + (unicodedata.east_asian_width(character) in "WF")
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me")
    )


def _align(rows: Sequence[Sequence[str]]) -> str:
    """Set the first column to the left and the others to the right."""
    first, *widths = (max(map(_width, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name + " " * (first - _width(name)), *map(str.rjust, cells, widths)])
        for name, *cells in rows
    )
