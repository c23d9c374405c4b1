"""Draw the `targets` section as SVG, from what `python -m bench.peers --json` wrote."""

import argparse
import json
import textwrap
from pathlib import Path
from typing import Any

from bench.peers.targets import PREDICTION, RATIOS, TRAINING

PANELS = {  # by heading: the table, and its column of checks
    "Training, against the fastest peer at any setting": (TRAINING, RATIOS[0]),
    "Training, leaving out Vowpal Wabbit's 18-bit table": (TRAINING, RATIOS[1]),
    "Batch prediction, against fastText": (PREDICTION, "vs fastText"),
    "Batch prediction, against fasttext-new": (PREDICTION, "vs fasttext-new"),
}
MET, MISSED, INK = "#2b6cb0", "#c05621", "#444444"


def draw(report: dict[str, Any], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    tables = {table["title"]: table["rows"] for table in report["tables"]}
    panels = {
        heading: rows
        for heading, (title, column) in PANELS.items()
        if (rows := {r["Set"]: r[column] for r in tables.get(title, []) if _judged(r, column)})
    }
    if not panels:
        raise ValueError("these figures have no `targets` section")
    heights = [len(rows) for rows in panels.values()]
    style = {"svg.fonttype": "none", "svg.hashsalt": "fastme", "font.size": 10}
    with matplotlib.rc_context(style):
        size = 7.5, 1 + 0.3 * sum(heights) + 0.45 * len(heights)
        figure = Figure(figsize=size, layout="constrained")
        axes = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
        for panel, (heading, rows) in zip(axes, panels.items(), strict=True):
            _bars(panel, heading, rows)
        axes[-1].set_xlabel("Times as fast as the peer; the dashed line is the target", color=INK)
        figure.supxlabel(textwrap.fill(report["setting"], 125), size=7, color=INK)
        figure.savefig(path, metadata={"Date": None})


def _judged(row: dict[str, Any], column: str) -> bool:
    return isinstance(row.get(column), dict)


def _bars(panel: Any, heading: str, rows: dict[str, dict[str, Any]]) -> None:
    checks = list(rows.values())
    colours = [MET if check["met"] else MISSED for check in checks]
    bars = panel.barh(list(rows), [check["value"] for check in checks], 0.65, color=colours)
    panel.axvline(checks[0]["target"], color=INK, linestyle="--", linewidth=0.8)
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    panel.bar_label(bars, fmt="{:.1f}×", padding=4, bbox=backing)
    panel.set_title(heading, loc="left", size=10, weight="bold")
    panel.invert_yaxis()
    panel.margins(x=0.1)
    panel.tick_params(length=0)
    panel.spines[["top", "right", "bottom"]].set_visible(False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.peers.chart", description=__doc__)
    parser.add_argument("figures", type=Path, metavar="JSON")
    parser.add_argument("chart", type=Path, metavar="SVG")
    options = parser.parse_args()
    draw(json.loads(options.figures.read_text()), options.chart)
