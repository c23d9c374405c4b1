"""An evaluation summary, laid out for a terminal."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from fastme.evaluation.overlap import warning
from fastme.evaluation.review import label_text, place_text

_MOST_CLASSES = 150
_MOST_LISTED = 5
_WIDEST_LABEL = 48
_MEASURES = {
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "break_even": "break-even",
    "average_precision": "avg precision",
}
_BIDI_CONTROLS = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def format_summary(summary: dict[str, Any], counting: str) -> str:
    """The classes come first, so that the totals stay on the screen however many there are."""
    tables = [
        _align(_classes(summary), "<>>>>>>"),
        _align(_confusions(summary["confusions"]), "<>"),
        _align(_conflicts(summary.get("conflicts", [])), "<<<"),
        _align(_suspects(summary.get("suspects", [])), "<<<><"),
        counting if summary.get("conflicts") or summary.get("suspects") else "",
        _align(_totals(summary), "<>"),
        f"warning: {warning(summary['training_rows'])}" if "training_rows" in summary else "",
    ]
    return "\n\n".join(filter(None, tables))


def _classes(summary: dict[str, Any]) -> list[list[str]]:
    rows = [["class", "rows", *_MEASURES.values()]]
    shown = [row for row in summary["classes"] if row["support"] or row["predicted"]]
    if len(shown) > _MOST_CLASSES:
        rows[0][0] = f"class ({_MOST_CLASSES} largest of {len(shown):,}; --json has all)"
        shown = sorted(shown, key=lambda row: -row["support"])[:_MOST_CLASSES]
    for row in shown:
        figures = [f"{row[name]:.4f}" for name in _MEASURES]
        rows.append([cell_text(row["label"]), f"{row['support']:,}", *figures])
    for average in ("micro", "macro"):
        figures = [f"{summary[f'{average}_{name}']:.4f}" for name in _MEASURES]
        rows.append([f"{average} average", "", *figures])
    return rows


def _totals(summary: dict[str, Any]) -> list[list[str]]:
    totals = {"exact match" if "precision_at" in summary else "accuracy": summary["accuracy"]}
    if summary["coverage"] < 1:
        totals["answered"] = summary["coverage"]
        totals["accuracy when answered"] = summary.get("accuracy_when_answered")
    totals["out-of-scope rows answered"] = summary.get("out_of_scope_accepted")
    totals |= {f"P@{k}": value for k, value in summary.get("precision_at", {}).items()}
    totals["log loss"] = summary["log_loss"]
    totals["calibration error"] = summary.get("calibration_error")
    rows = [
        [name, f"{summary[name]:,}"] for name in ("rows", "folds", "threshold") if summary.get(name)
    ]
    return rows + [[name, f"{value:.4f}"] for name, value in totals.items() if value is not None]


def _confusions(confusions: Sequence[dict[str, Any]]) -> list[list[str]]:
    return [["most confused (true -> predicted)", "rows"]] + [
        [f"{cell_text(pair['true'])} -> {cell_text(pair['predicted'])}", f"{pair['rows']:,}"]
        for pair in confusions[:_MOST_LISTED]
    ]


def _conflicts(groups: Sequence[Sequence[dict[str, Any]]]) -> list[list[str]]:
    rows = [[f"same text, different labels ({_share(groups)})", "labels", "data rows"]]
    for group in groups[:_MOST_LISTED]:
        labels = " / ".join(dict.fromkeys(label_text(entry["label"]) for entry in group))
        places = ", ".join(map(place_text, group[:4])) + (", ..." if len(group) > 4 else "")
        rows.append([_opening(group[0]["text"]), cell_text(labels), printable(places)])
    return rows


def _suspects(suspects: Sequence[dict[str, Any]]) -> list[list[str]]:
    header = [f"probably mislabelled ({_share(suspects)})", "label", "suggestion", "p", "data row"]
    return [header] + [
        [
            _opening(entry["text"]),
            cell_text(label_text(entry["label"]), 24),
            f"{entry['remedy']} {cell_text(entry['suggested'], 24)}",
            f"{entry['probability']:.2f}",
            printable(place_text(entry)),
        ]
        for entry in suspects[:_MOST_LISTED]
    ]


def _share(listed: Sequence[Any]) -> str:
    return f"{_MOST_LISTED} of {len(listed):,}" if len(listed) > _MOST_LISTED else f"{len(listed)}"


def printable(text: str) -> str:
    """Spells out the characters that would move the cursor or reorder what follows."""
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or unicodedata.bidirectional(character) in _BIDI_CONTROLS
        else character
        for character in text
    )


def cell_text(value: Any, most: int = _WIDEST_LABEL) -> str:
    """Cut in the middle if too wide, since labels that share a start differ at the end."""
    text = str(value)
    text = printable(text if len(text) <= 4 * most else text[: 2 * most] + text[-2 * most :])
    if _width(text) <= most:
        return text
    head, tail = text[: most * 2 // 3], text[-(most // 3) :]
    while _width(head) + _width(tail) + 3 > most:
        head, tail = (head[:-1], tail) if len(head) > 2 * len(tail) else (head, tail[1:])
    return f"{head}...{tail}"


def _opening(text: str, most: int = 44) -> str:
    text = printable(" ".join(text[: 4 * most].split()))
    if _width(text) <= most:
        return text
    while _width(text) > most - 3:
        text = text[:-1]
    return text + "..."


def _width(text: str) -> int:
    """Terminal cells: two for a wide character, none for a combining mark or a joiner."""
    return sum(
        1 + (unicodedata.east_asian_width(character) in "WF")
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me", "Cf")
    )


def _align(rows: Sequence[Sequence[str]], sides: str) -> str:
    """Sets each column to the left (<) or the right (>). A header alone gives nothing."""
    if len(rows) < 2:
        return ""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            f"{cell:{side}{width - _width(cell) + len(cell)}}"
            for cell, side, width in zip(row, sides, widths, strict=True)
        ).rstrip()
        for row in rows
    )
