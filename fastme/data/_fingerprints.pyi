import numpy as np

from fastme.text._scan import Lexicon
from fastme.text.corpus import Corpus

def word_hashes(words: Lexicon) -> np.ndarray: ...
def fingerprints(
    corpus: Corpus, hashes: np.ndarray, first: int, last: int, out: np.ndarray
) -> None: ...
def first_rows(prints: np.ndarray) -> np.ndarray: ...
