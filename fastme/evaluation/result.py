"""The ways to look at what was measured."""

import os

from fastme.atomic import replacing
from fastme.evaluation import review
from fastme.evaluation.findings import Findings
from fastme.evaluation.table import format_summary


class Evaluation(Findings):
    """What `evaluate` and `cross_validate` return. Printed, it is a table."""

    def save_review(self, path: str | os.PathLike[str]) -> None:
        """Writes `conflicts` and `suspects` to a .csv, .tsv, .xlsx, .jsonl or .parquet file."""
        place = "data_row" if self.scores.examples.from_files else "position"
        review.write_review(path, self.conflicts, self.suspects, place)

    def save_report(
        self, path: str | os.PathLike[str], precision: float = 0.95, title: str = "Evaluation"
    ) -> None:
        """Writes one self-contained HTML page, which recommends a threshold for `precision`."""
        from fastme.evaluation.page import render

        page = render(self, precision, title).encode(errors="replace")
        with replacing(path) as file:
            file.write(page)

    def __repr__(self) -> str:
        return format_summary(self.summary, self.scores.examples.counting)
