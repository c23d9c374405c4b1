"""Accuracy and size on the whole corpora, against the project's targets."""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import fastme
from bench.civera import margin, pairs
from bench.report import Check, Row, Table, progress


def targets(args: Namespace) -> list[Table]:
    rows: list[Row] = []

    def measure(name: str, model: Any, most: float | None = None) -> float:
        progress(f"{name}, {model}")
        train, test = pairs(name, args.data)
        error = 100 - 100 * model.fit(*train).score(*test)
        rows.append(
            {
                "Corpus": name,
                "Model": f"`{model}`",
                "Test error %": Check(error, most, "{:.2f}", True) if most else f"{error:.2f}",
                "±": f"{margin(error, len(test.texts)):.2f}",
            }
        )
        return error

    if "opus4_de_en" in args.corpora:
        measure("opus4_de_en", fastme.MixtureClassifier(), 4.5)
        measure("opus4_de_en", fastme.MixtureClassifier("auto"))
        measure("opus4_de_en", fastme.NgramClassifier(3), 3.6)
        measure("opus4_de_en", fastme.NgramClassifier(5, unit="char"))
        measure("opus4_de_en", fastme.TextClassifier(), 3.3)
    if "kyoto_ja_en" in args.corpora:
        one, ten = (measure("kyoto_ja_en", fastme.MixtureClassifier(n)) for n in (1, 10))
        rows[-1]["Points better than one component"] = Check(one - ten, 3, "{:.2f}")
        measure("kyoto_ja_en", large := fastme.MixtureClassifier(50))
        with TemporaryDirectory() as folder:
            large.save(path := Path(folder, "model.fastme"))
            rows[-1]["File, MB"] = Check(path.stat().st_size / 1e6, 100, "{:.1f}", True)
        measure("kyoto_ja_en", fastme.NgramClassifier(3))
    return [Table("Whole corpora", rows, "± is the 95% interval.")]
