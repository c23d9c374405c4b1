from typing import Any

import numpy as np

from fastme.text._scan import Texts

BEST: int
RANKED: int
SCORES: int
PROBABILITIES: int
LOG_PROBABILITIES: int

class Answers:
    top: np.ndarray
    values: np.ndarray
    known: np.ndarray

class Predictor:
    def __init__(self, model: Any, fields: list[Any]) -> None: ...
    def few(self, texts: Any, kind: int, k: int) -> Answers | None: ...
    def empty(self, kind: int, n_rows: int, k: int) -> Answers: ...
    def shard(self, fields: list[Texts], first: int, last: int, answers: Answers) -> None: ...
