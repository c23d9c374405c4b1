"""Feature values: term frequency times a scale a term, normalised (csrc/weigh.h)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastme.arrays import Rows
from fastme.execution.threads import Workers
from fastme.features._weighting import weigh_rows


def idf(rows_with_term: Any, n_rows: float) -> np.ndarray:
    """1 + ln((1 + n) / (1 + df)), as float32."""
    return 1 + np.log(np.float32(1 + n_rows) / (1 + np.asarray(rows_with_term, np.float32)))


@dataclass
class Weighting:
    scales: np.ndarray  # float32 (n_columns,)
    first_columns: np.ndarray  # int64 (n_fields + 1,): fields normalised one by one
    sublinear: bool = True
    unknown_scale: float = 0.0

    def apply(self, counts: Rows, unknown: np.ndarray, workers: Workers) -> None:
        """Replaces the counts by values. `unknown` is int32 (n_rows, n_fields)."""
        workers.map(lambda s: weigh_rows(self, counts, s.start, s.stop, unknown), counts.shards())
