"""Fast, accurate and reproducible text classification on CPUs.

The public names load on first use, so that the command line never pays for scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastme.estimators.clustering import MultinomialMixture as MultinomialMixture
    from fastme.estimators.context import ContextExpander as ContextExpander
    from fastme.estimators.crmr import CRMRVectorizer as CRMRVectorizer
    from fastme.estimators.loading import load as load
    from fastme.estimators.maxent import MaxEnt as MaxEnt
    from fastme.estimators.mixture import MixtureClassifier as MixtureClassifier
    from fastme.estimators.ngram import NgramClassifier as NgramClassifier
    from fastme.estimators.selection import TermSelector as TermSelector
    from fastme.estimators.selection import term_scores as term_scores
    from fastme.estimators.text_classifier import TextClassifier as TextClassifier
    from fastme.estimators.tuning import tune as tune
    from fastme.estimators.vectorizer import Vectorizer as Vectorizer
    from fastme.estimators.weighted_maxent import (
        WeightedMaxEntClassifier as WeightedMaxEntClassifier,
    )
    from fastme.io.reading.files import Files as Files
    from fastme.scoring.files import predict_files as predict_files

__version__ = "0.1.0.dev0"

_MODULES = {
    "CRMRVectorizer": "estimators.crmr",
    "ContextExpander": "estimators.context",
    "Files": "io.reading.files",
    "MaxEnt": "estimators.maxent",
    "MixtureClassifier": "estimators.mixture",
    "MultinomialMixture": "estimators.clustering",
    "NgramClassifier": "estimators.ngram",
    "TermSelector": "estimators.selection",
    "TextClassifier": "estimators.text_classifier",
    "Vectorizer": "estimators.vectorizer",
    "WeightedMaxEntClassifier": "estimators.weighted_maxent",
    "load": "estimators.loading",
    "predict_files": "scoring.files",
    "term_scores": "estimators.selection",
    "tune": "estimators.tuning",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'fastme' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"fastme.{_MODULES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES})
