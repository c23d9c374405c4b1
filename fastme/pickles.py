"""Pickles that outlive the package's layout.

Of fastme, a pickle names only `restore`, which it calls with a version and a key of `HOMES`. So a
class may move, or be renamed, if its entry follows. A model is pickled as its file's header and
arrays. Whoever changes the fields of another class raises `VERSION` and converts the old ones here.
"""

from importlib import import_module
from typing import Any, TypeVar

T = TypeVar("T", bound=type)

VERSION = 1
HOMES = {
    "ContextExpander": "estimators.context.ContextExpander",
    "CRMRVectorizer": "estimators.crmr.CRMRVectorizer",
    "MaxEnt": "estimators.maxent.MaxEnt",
    "MixtureClassifier": "estimators.mixture.MixtureClassifier",
    "MultinomialMixture": "estimators.clustering.MultinomialMixture",
    "NgramClassifier": "estimators.ngram.NgramClassifier",
    "TermSelector": "estimators.selection.TermSelector",
    "TextClassifier": "estimators.text_classifier.TextClassifier",
    "Vectorizer": "estimators.vectorizer.Vectorizer",
    "WeightedMaxEntClassifier": "estimators.weighted_maxent.WeightedMaxEntClassifier",
    "Model": "models.registry.restore",
    "Graph": "selection.graph.Graph",
    "Mixtures": "generative.mixture.Mixtures",
    "Tuning": "tuning.result.Tuning",
    # What `partial_fit` keeps:
    "PartialFitState": "models.bayes.partial_fit.PartialFitState",
    "SeenRows": "data.seen.SeenRows",
    "Waiting": "models.bayes.partial_fit.Waiting",
    "Corpus": "text.corpus.Corpus",
    "Lexicon": "text._scan.Lexicon",
    "Terms": "features.terms.Terms",
    "ClassCounts": "features.class_counts.ClassCounts",
    "NgramLearner": "models.ngram.partial_fit.NgramLearner",
    "NgramSettings": "models.ngram.settings.Settings",
    "Tally": "generative.language_model.Tally",
    "MixtureLearner": "models.mixture.partial_fit.MixtureLearner",
    "MixtureSettings": "models.mixture.settings.Settings",
    "MixtureSums": "models.mixture.partial_fit.MixtureSums",
    "GroupSums": "models.mixture.partial_fit.GroupSums",
    "Layout": "models.mixture.model.Layout",
    "Expected": "generative.growth.Expected",
    "Sums": "generative.em.Sums",
}
_KEYS = {f"fastme.{home}": key for key, home in HOMES.items()}


def find(key: str) -> Any:
    module, _, name = HOMES[key].rpartition(".")
    return getattr(import_module(f"fastme.{module}"), name)


def restore(version: int, key: str, *arguments: Any) -> Any:
    """With no arguments, a blank object, which pickle then fills."""
    if version > VERSION:
        raise ValueError("this pickle was written by a newer fastme; upgrade fastme")
    home = find(key)
    return home(*arguments) if arguments else home.__new__(home)


def stable(cls: T) -> T:
    """Makes a class of `HOMES` pickle by its key. A user's subclass pickles as itself."""

    def reduce(self: Any, protocol: int) -> Any:
        usual = object.__reduce_ex__(self, max(protocol, 2))
        key = _KEYS.get(f"{type(self).__module__}.{type(self).__qualname__}")
        return usual if key is None else (restore, (VERSION, key, *usual[1][1:]), usual[2])

    cls.__reduce_ex__ = reduce  # type: ignore[method-assign, assignment]
    return cls
