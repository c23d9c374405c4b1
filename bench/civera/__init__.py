"""The experiments of Civera and Juan (2006), on the bilingual corpora at hand."""

from functools import cache
from math import sqrt
from pathlib import Path

from bench.corpora import Split, load

CORPORA = ("opus4_de_en", "kyoto_ja_en", "sib200_fr_en")


@cache
def pairs(name: str, data: Path) -> tuple[Split, Split]:
    """The training and test splits. A text is (source language, English)."""
    return load(name, "train", ("src", "tgt"), data), load(name, "test", ("src", "tgt"), data)


def margin(error: float, n_rows: int) -> float:
    """Half the 95% interval of an error rate measured on so many rows, both in percent."""
    return 1.96 * sqrt(error * (100 - error) / n_rows)
