"""Opens the pickles of commit 9a0464f, which name the modules that their classes were then in.

Those modules are gone, so a finder of last resort makes each one when a pickle asks for it.
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from fastme import pickles

# Each old module's classes. One whose fields have not changed has its key in `pickles.HOMES`.
_GONE: dict[str, dict[str, str | None]] = {
    "fastme.estimators.wmem": {"WeightedMaxEntClassifier": "WeightedMaxEntClassifier"},
    "fastme.models.increments": {"Increments": "PartialFitState", "Waiting": "Waiting"},
    "fastme.models.learners": {
        "MixtureLearner": "MixtureLearner",
        "NgramLearner": "NgramLearner",
        "_Group": "GroupSums",
        "_MixtureSums": "MixtureSums",
    },
    "fastme.models.mixture_training": {"Settings": "MixtureSettings"},
    "fastme.models.linear": {"LinearModel": None},
    "fastme.models.with_ngrams": {"LinearWithNgrams": None},
    "fastme.models.wmem": {"WeightedMaxEntModel": None},
}


class LinearModel:
    def __setstate__(self, state: dict[str, Any]) -> None:
        from fastme.models.default import DefaultModel
        from fastme.solvers.weights import restore_weights

        names = "weights", "bias", "weight_offsets", "weight_labels"
        arrays = {name: array for name in names if (array := state.pop(name)) is not None}
        shape = len(state["weighting"].scales), len(state["classes"])
        _become(self, DefaultModel(**state, weights=restore_weights(arrays, *shape)))


class LinearWithNgrams:
    def __setstate__(self, state: dict[str, Any]) -> None:
        from dataclasses import replace

        from fastme.models.default.parts.ngram import NgramScorer

        linear, ngrams, (factor, weight) = map(state.pop, ("linear", "ngrams", "mix"))
        state |= {"weights": linear.weights.times(factor), "scorers": [NgramScorer(ngrams, weight)]}
        _become(self, replace(linear, **state))


class WeightedMaxEntModel:
    def __setstate__(self, state: dict[str, Any]) -> None:
        from fastme.models import weighted_maxent

        _become(self, weighted_maxent.WeightedMaxEntModel(**state))


def _become(old: object, new: object) -> None:
    """The pickle already refers to `old`, so that very object must change."""
    old.__class__, old.__dict__ = type(new), vars(new)


class _Finder:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _GONE else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for name, key in _GONE[module.__name__].items():
            setattr(module, name, pickles.find(key) if key else globals()[name])


def install() -> None:
    sys.meta_path.append(_Finder())
