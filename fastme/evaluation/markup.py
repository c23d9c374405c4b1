"""HTML in which every string is text, unless it was built here."""

from collections.abc import Iterable, Sequence
from typing import Any

from markupsafe import Markup, escape

from fastme.evaluation.table import printable

_EXCERPT = 420  # characters


def join(children: Iterable[Any]) -> Markup:
    return Markup().join(children)


def tag(element: str, *children: Any, **attributes: Any) -> Markup:
    """`element` may end in classes, as in CSS: "td.number". None leaves an attribute out."""
    element, *classes = element.split(".")
    attributes["class"] = " ".join(classes) or None
    written = "".join(
        f' {key.replace("_", "-")}="{escape(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{element}{written}>{join(children)}</{element}>")


def short(value: Any, most: int = 120) -> str:
    text = str(value)
    return printable(text if len(text) <= most else text[: most - 1] + "…")


def name(label: Any) -> Markup:
    """A label that can wrap after its underscores, and cannot reorder its neighbours."""
    return tag("bdi", Markup("_<wbr>").join(short(label).split("_")))


def table(header: Sequence[str], rows: Iterable[Any], words: int = 1, kind: str = "") -> Markup:
    """Rows are finished, or lists of cells. The columns after the first `words` hold numbers."""

    def line(cells: Sequence[Any], of: str) -> Markup:
        return tag("tr", *(tag(of + ".number" * (i >= words), c) for i, c in enumerate(cells)))

    body = (row if isinstance(row, Markup) else line(row, "td") for row in rows)
    whole = tag("table", tag("thead", line(header, "th")), tag("tbody", *body))
    return tag(f"div.scroll{kind}", whole, tabindex=0)


def highlighted(text: str, spans: Sequence[tuple[int, int, float]]) -> Markup:
    """An excerpt round the strongest span, which comes first. Strengths are from -1 to 1."""
    start = max(0, min(spans[0][0] - _EXCERPT // 3, len(text) - _EXCERPT)) if spans else 0
    if start:
        start = max(start, text.find(" ", start, start + 30) + 1)
    excerpt = text[start : start + _EXCERPT]
    strengths = [0.0] * len(excerpt)
    for first, last, strength in reversed(spans):
        for at in range(max(first - start, 0), min(last - start, len(excerpt))):
            strengths[at] = strength
    pieces: list[str] = ["… "] * (start > 0)
    cuts = [at for at in range(len(excerpt)) if not at or strengths[at] != strengths[at - 1]]
    for first, last in zip(cuts, [*cuts[1:], len(excerpt)], strict=False):
        piece = printable("".join(" " if c.isspace() else c for c in excerpt[first:last]))
        if strength := strengths[first]:
            side = "mark.for" if strength > 0 else "mark.against"
            piece = tag(side, piece, style=f"--a:{0.12 + 0.43 * abs(strength):.2f}")
        pieces.append(piece)
    return join(pieces + [" …"] * (start + _EXCERPT < len(text)))
