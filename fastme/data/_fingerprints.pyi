import numpy as np

from fastme.text._scan import Lexicon
from fastme.text.corpus import Corpus

BINS: int
KEYS: int

def word_hashes(words: Lexicon) -> np.ndarray: ...
def fingerprints(
    corpus: Corpus,
    hashes: np.ndarray,
    first: int,
    last: int,
    prints: np.ndarray,
    skeletons: np.ndarray,
    sketches: np.ndarray | None,
) -> None: ...
def rare_keys(sketches: np.ndarray, rows: np.ndarray, common: int) -> tuple[np.ndarray, ...]: ...
def alike(
    sketches: np.ndarray, masks: np.ndarray, left: np.ndarray, right: np.ndarray
) -> np.ndarray: ...
def joined(firsts: np.ndarray, left: np.ndarray, right: np.ndarray, most: int) -> np.ndarray: ...
def first_rows(prints: np.ndarray) -> np.ndarray: ...
