"""Draws the paper's two figures. Needs matplotlib."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from bench.civera.paper import COMPONENTS, MEASURES, Curves


def _line(axes: Any, curves: Curves, measure: int, label: str, **style: Any) -> None:
    means, margins = curves.means[:, measure], curves.margins[:, measure]
    axes.errorbar(COMPONENTS, means, margins, label=label, marker="o", ms=3, capsize=2, **style)
    axes.set_xscale("log")
    axes.set_xticks(COMPONENTS, map(str, COMPONENTS))
    axes.minorticks_off()
    axes.set_xlabel("Mixture components")


def draw(curves: dict[str, Curves], title: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    figure = Figure((11, 8), layout="constrained")
    for errors, (model, own) in zip(figure.subplots(2, 2).flat, curves.items(), strict=True):
        likelihoods = errors.twinx()
        for i, measure in enumerate(MEASURES):
            axes = errors if i < 2 else likelihoods
            _line(axes, own, i, measure, color=f"C{i // 2}", linestyle="-" if i % 2 else "--")
        errors.set(title=model, ylabel="Error (%)")
        likelihoods.set_ylabel("Log-likelihood")
    figure.legend(
        errors.containers + likelihoods.containers, MEASURES, loc="outside lower center", ncols=4
    )
    figure.suptitle(title)
    figure.savefig(folder / f"{title}-figure1.png")

    figure = Figure((6, 4.5), layout="constrained")
    axes = figure.subplots()
    for model, own in curves.items():
        _line(axes, own, MEASURES.index("test error"), model)
    axes.set(title=title, ylabel="Test error (%)")
    axes.legend()
    figure.savefig(folder / f"{title}-figure2.png")
