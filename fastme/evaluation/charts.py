"""The report's pictures, as inline SVG and tables."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastme.evaluation.counts import percent
from fastme.evaluation.markup import Markup, short, tag
from fastme.evaluation.routing import Curve
from fastme.evaluation.table import cell_text

MATRIX_CLASSES = 20
_LEFT, _TOP, _WIDTH, _HEIGHT = 54, 12, 350, 220


class _Plot:
    """Shares from 0 to 1 across, and from `bottom` to 1 upwards."""

    def __init__(self, across: str, up: str, bottom: float = 0) -> None:
        self.bottom, self.title = bottom, f"{up} against {across.lower()}"
        self.parts: list[Markup] = []
        for step in np.linspace(0, 1, 6):
            level = bottom + (1 - bottom) * step
            self.line("grid", [0, 1], [level, level])
            self.parts += [
                tag("text.end", f"{level:.0%}", x=_LEFT - 7, y=self.y(level) + 4),
                tag("text", f"{step:.0%}", x=self.x(step), y=_TOP + _HEIGHT + 18),
            ]
        middle = _TOP + _HEIGHT / 2
        self.parts += [
            tag("text.axis", across, x=self.x(0.5), y=_TOP + _HEIGHT + 38),
            tag("text.axis", up, transform=f"translate(11 {middle}) rotate(-90)"),
        ]

    def x(self, value: float) -> float:
        return round(_LEFT + _WIDTH * float(value), 1)

    def y(self, value: float) -> float:
        return round(_TOP + _HEIGHT * (1 - float(value)) / (1 - self.bottom), 1)

    def line(self, kind: str, xs: Any, ys: Any) -> None:
        points = (f"{self.x(x)},{self.y(max(y, self.bottom))}" for x, y in zip(xs, ys, strict=True))
        self.parts.append(tag(f"polyline.{kind}", points=" ".join(points)))

    def dot(self, x: float, y: float, radius: float, note: str) -> None:
        where = {"cx": self.x(x), "cy": self.y(y), "r": round(radius, 1)}
        self.parts.append(tag("circle", tag("title", note), **where))

    def svg(self) -> Markup:
        return tag("svg", *self.parts, viewBox="0 0 424 278", role="img", aria_label=self.title)


def precision_chart(curve: Curve, wanted: float, multilabel: bool) -> Markup:
    gap = 1 - min(curve.precision.min(initial=1), wanted)
    span = next((span for span in (0.05, 0.1, 0.25, 0.5) if gap < 0.95 * span), 1)
    across = "True labels found" if multilabel else "Rows answered"
    plot, xs = _Plot(across, "Precision", 1 - span), curve.recall if multilabel else curve.coverage
    plot.line("guide", [0, 1], [wanted, wanted])
    visible = curve.lower_bound >= 1 - span
    plot.line("bound", xs[visible], curve.lower_bound[visible])
    plot.line("data", xs, curve.precision)
    if found := curve.find(wanted):
        x = found["recall" if multilabel else "coverage"]
        plot.dot(x, found["precision"], 5.5, f"threshold {found['threshold']}")
    return plot.svg()


def calibration_chart(scores: np.ndarray, right: np.ndarray) -> Markup:
    plot = _Plot("Stated probability", "Share that is right")
    plot.line("guide", [0, 1], [0, 1])
    bins = np.minimum(scores * 10, 9).astype(np.intp)
    sizes = np.bincount(bins)
    used = sizes > 0
    xs, ys = (np.bincount(bins, values)[used] / sizes[used] for values in (scores, right))
    plot.line("thin", xs, ys)
    for x, y, size in zip(xs, ys, sizes[used], strict=True):
        note = f"{size:,} answers at about {percent(x)}: {percent(y)} right"
        plot.dot(x, y, 3 + 7 * (size / sizes.max()) ** 0.5, note)
    return plot.svg()


def matrix(classes: Sequence[dict[str, Any]], confusions: Sequence[dict[str, Any]]) -> Markup:
    """All the classes if they are few, or else those of the commonest confusions."""
    by_label = {row["label"]: row for row in classes}
    shown = list(by_label)
    if len(shown) > MATRIX_CLASSES:
        confused = (pair[side] for pair in confusions for side in ("true", "predicted"))
        shown = list(dict.fromkeys([*confused, *shown]))[:MATRIX_CLASSES]
    counts = Counter({(pair["true"], pair["predicted"]): pair["rows"] for pair in confusions})
    worst = max(
        (counts[a, b] / by_label[a]["support"] for a in shown for b in shown if counts[a, b]),
        default=1,
    )

    def cell(true: Any, given: Any) -> Markup:
        count = by_label[true]["correct"] if true == given else counts[true, given]
        if not count:
            return tag("td")
        share = count / by_label[true]["support"]
        shade = 0.08 + 0.47 * (share if true == given else share / max(worst, 0.25))
        note = f"{short(true, 60)} → {short(given, 60)}: {percent(share)}"
        kind = "td.hit" if true == given else "td.miss"
        return tag(kind, f"{count:,}", style=f"--a:{shade:.2f}", title=note)

    def name(label: Any, scope: str) -> Markup:
        return tag("th", tag("span", cell_text(label, 26)), scope=scope, title=short(label))

    top = tag("tr", tag("td.corner", "true ↓ given →"), *(name(label, "col") for label in shown))
    rows = (tag("tr", name(a, "row"), *(cell(a, b) for b in shown)) for a in shown)
    kind = "table.matrix" + (".few" if len(shown) <= 5 else "")
    return tag("div.scroll", tag(kind, tag("thead", top), tag("tbody", *rows)), tabindex=0)


def overview(classes: Sequence[dict[str, Any]], confusions: Sequence[dict[str, Any]]) -> Markup:
    """The whole matrix with no words: one path for each of a few shades."""
    index = {row["label"]: i for i, row in enumerate(classes)}
    cells = [(i, i, row["correct"]) for i, row in enumerate(classes) if row["correct"]]
    cells += [(index[pair["true"]], index[pair["predicted"]], pair["rows"]) for pair in confusions]
    paths: dict[tuple[str, float], list[str]] = {}
    for true, given, count in cells:
        share = count / classes[true]["support"]
        shade = round(0.15 + 0.85 * (share if true == given else min(1, 5 * share)), 1)
        kind = "path.hit" if true == given else "path.miss"
        paths.setdefault((kind, shade), []).append(f"M{given} {true}h1v1h-1z")
    parts = (tag(kind, d="".join(d), opacity=shade) for (kind, shade), d in paths.items())
    box = f"0 0 {len(classes)} {len(classes)}"
    return tag("svg.overview", *parts, viewBox=box, role="img", aria_label="Confusion matrix")
