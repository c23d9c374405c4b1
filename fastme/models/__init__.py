"""Whole recipes from text to scores, with their defaults. Nothing here imports scikit-learn."""

import os
from importlib import import_module

from fastme.models.base import Model, TextModel
from fastme.store import container
from fastme.text.tokenizer import Split

# A model file's kind, and the module and class that read it. Only the one needed is imported.
KINDS = {
    "crmr": ("fastme.models.crmr.model", "CRMRModel"),
    "linear+ngram": ("fastme.models.default.parts.ngram", "LinearWithNgrams"),
    "mixture": ("fastme.models.mixture.model", "MixtureModel"),
    "ngram": ("fastme.models.ngram.model", "NgramModel"),
    "wmem": ("fastme.models.weighted_maxent.model", "WeightedMaxEntModel"),
    "linear": ("fastme.models.default.model", "LinearModel"),
    "vectorizer": ("fastme.models.vectorizer.model", "VectorizerModel"),
}


def load_model(path: str | os.PathLike[str]) -> TextModel:
    """A saved classifier."""
    model = load_any(path)
    if not isinstance(model, TextModel):
        raise ValueError(f"{path} holds a {model.kind}, not a classifier")
    return model


def load_any(path: str | os.PathLike[str], tokenizer: Split = None, mmap: bool = False) -> Model:
    header, arrays = container.read(path, mmap)
    with container.blaming(path):
        if header["kind"] not in KINDS:
            raise ValueError(f"its kind, {header['kind']!r}, needs a newer fastme")
        module, name = KINDS[header["kind"]]
        had_function = header["tokenizer"]["split"] == "function"
    if had_function != callable(tokenizer):
        raise TypeError(
            f"{path} was trained with a tokenizer function, which is not saved; "
            "pass it again: fastme.load(path, tokenizer=function)"
            if had_function
            else f"{path} was not trained with a tokenizer function; load it without one"
        )
    with container.blaming(path):
        kind = getattr(import_module(module), name)
        return kind.restore(header["model"], arrays, **kind.read_header(header, tokenizer))
