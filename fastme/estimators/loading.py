"""Opens a model file as the estimator that made it."""

import os
from typing import Any

import fastme
from fastme.models import load_any
from fastme.store.container import blaming
from fastme.text.tokenizer import Split

ESTIMATORS = {
    "crmr": "CRMRVectorizer",
    "mixture": "MixtureClassifier",
    "ngram": "NgramClassifier",
    "wmem": "WeightedMaxEntClassifier",
    "linear": "TextClassifier",
    "linear+ngram": "TextClassifier",
    "vectorizer": "Vectorizer",
}


def load(path: str | os.PathLike[str], *, tokenizer: Split = None, mmap: bool = False) -> Any:
    """The fitted estimator in a model file. The file holds no code, and is checked whole.

    Pass `tokenizer` again if the model was trained with a function. With `mmap`, processes share
    the weights; replace such a file only by renaming (as `save` does), never by writing into it.
    """
    model = load_any(path, tokenizer, mmap)
    with blaming(path):
        return getattr(fastme, ESTIMATORS[model.kind])._from_model(model)
