from typing import Any

import numpy as np

from fastme.arrays import Rows
from fastme.text.corpus import Corpus

def mixtures(
    model: Any, rows: Rows, first_column: int, first: int, last: int, scores: np.ndarray
) -> None: ...
def language_models(
    model: Any,
    table: Any,
    corpus: Corpus,
    word_ids: np.ndarray,
    first: int,
    last: int,
    scores: np.ndarray,
) -> None: ...
