"""Fast, accurate and reproducible text classification on CPUs.

The public names load on first use, so that the command line never pays for scikit-learn.
"""

from typing import TYPE_CHECKING

from fastme import lazy, released_pickles
from fastme.version import __version__ as __version__

if TYPE_CHECKING:
    from fastme.estimators.clustering import MultinomialMixture as MultinomialMixture
    from fastme.estimators.context import ContextExpander as ContextExpander
    from fastme.estimators.crmr import CRMRVectorizer as CRMRVectorizer
    from fastme.estimators.loading import load as load
    from fastme.estimators.maxent import MaxEnt as MaxEnt
    from fastme.estimators.mixture import MixtureClassifier as MixtureClassifier
    from fastme.estimators.ngram import NgramClassifier as NgramClassifier
    from fastme.estimators.selection import TermSelector as TermSelector, term_scores as term_scores
    from fastme.estimators.text_classifier import TextClassifier as TextClassifier
    from fastme.estimators.tuning import tune as tune
    from fastme.estimators.vectorizer import Vectorizer as Vectorizer
    from fastme.estimators.weighted_maxent import (
        WeightedMaxEntClassifier as WeightedMaxEntClassifier,
    )
    from fastme.io.reading.files import Files as Files
    from fastme.scoring.files import predict_files as predict_files

_MODULES = {
    "estimators.clustering": "MultinomialMixture",
    "estimators.context": "ContextExpander",
    "estimators.crmr": "CRMRVectorizer",
    "estimators.loading": "load",
    "estimators.maxent": "MaxEnt",
    "estimators.mixture": "MixtureClassifier",
    "estimators.ngram": "NgramClassifier",
    "estimators.selection": "TermSelector term_scores",
    "estimators.text_classifier": "TextClassifier",
    "estimators.tuning": "tune",
    "estimators.vectorizer": "Vectorizer",
    "estimators.weighted_maxent": "WeightedMaxEntClassifier",
    "io.reading.files": "Files",
    "scoring.files": "predict_files",
}
__all__ = sorted(" ".join(_MODULES.values()).split())
__getattr__ = lazy.exports(__name__, _MODULES)
released_pickles.install()


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
