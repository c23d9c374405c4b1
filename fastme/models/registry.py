"""The models that there are, and opening the file of any of them.

A model's folder exports its `Settings` and its model class. A classifier's also exports
`train_model(texts, targets, settings, job, progress)`, `credits` and `ranked_terms`.
"""

import os
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, cast

if TYPE_CHECKING:
    from fastme.models.base import Model, TextModel
    from fastme.store.container import Arrays
    from fastme.text.tokenizer import Split


class Entry(NamedTuple):
    kind: str  # in a model file, where "+" and the names of further scorers may follow
    folder: str
    model: str
    estimator: str
    option: str = ""  # for `--model`; only a classifier has one

    @property
    def package(self) -> ModuleType:
        return import_module(f"fastme.models.{self.folder}")


MODELS = (
    Entry("linear", "default", "DefaultModel", "TextClassifier", "maxent"),
    Entry("wmem", "weighted_maxent", "WeightedMaxEntModel", "WeightedMaxEntClassifier", "wmem"),
    Entry("mixture", "mixture", "MixtureModel", "MixtureClassifier", "mixture"),
    Entry("ngram", "ngram", "NgramModel", "NgramClassifier", "ngram"),
    Entry("crmr", "crmr", "CRMRModel", "CRMRVectorizer"),
    Entry("vectorizer", "vectorizer", "VectorizerModel", "Vectorizer"),
)
CLASSIFIERS = {entry.option: entry for entry in MODELS if entry.option}


def entry_of(kind: str) -> Entry:
    for entry in MODELS:
        if entry.kind == kind.partition("+")[0]:
            return entry
    raise ValueError(f"its kind, {kind!r}, needs a newer fastme")


def restore(header: dict[str, Any], arrays: "Arrays", tokenizer: "Split") -> "Model":
    """From what a file or a pickle holds."""
    import numpy as np

    # Dask hands over a pickle's arrays at any address.
    arrays = {name: np.require(array, requirements=["C", "A"]) for name, array in arrays.items()}
    entry = entry_of(header["kind"])
    model = getattr(entry.package, entry.model)
    return model.restore(header["model"], arrays, **model.read_header(header, tokenizer))


def load_any(
    path: str | os.PathLike[str], tokenizer: "Split" = None, mmap: bool = False
) -> "Model":
    from fastme.store import container

    header, arrays = container.read(path, mmap)
    with container.blaming(path):
        entry_of(header["kind"])
        had_function = header["tokenizer"]["split"] == "function"
    if had_function != callable(tokenizer):
        raise TypeError(
            f"{path} was trained with a tokenizer function, which is not saved; "
            "pass it again: fastme.load(path, tokenizer=function)"
            if had_function
            else f"{path} was not trained with a tokenizer function; load it without one"
        )
    with container.blaming(path):
        return restore(header, arrays, tokenizer)


def load_model(path: str | os.PathLike[str]) -> "TextModel":
    """A saved classifier."""
    model = load_any(path)
    if not entry_of(model.kind).option:
        raise ValueError(f"{path} holds a {model.kind}, not a classifier")
    return cast("TextModel", model)
