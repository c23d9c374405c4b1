"""The default model."""

from typing import TYPE_CHECKING

from fastme import lazy

if TYPE_CHECKING:
    from fastme.models.default.explain import credits as credits, ranked_terms as ranked_terms
    from fastme.models.default.features import Features as Features
    from fastme.models.default.model import DefaultModel as DefaultModel
    from fastme.models.default.settings import (
        CRITERIA as CRITERIA,
        LONG_TEXT as LONG_TEXT,
        NGRAM_WEIGHTS as NGRAM_WEIGHTS,
        Settings as Settings,
        size_limit as size_limit,
    )
    from fastme.models.default.shrink import shrink_weights as shrink_weights
    from fastme.models.default.train import (
        find_features as find_features,
        fit as fit,
        input_spec as input_spec,
        of_mean_one as of_mean_one,
        train_model as train_model,
    )
else:
    __getattr__ = lazy.exports(
        __name__,
        {
            "settings": "CRITERIA LONG_TEXT NGRAM_WEIGHTS Settings size_limit",
            "model": "DefaultModel",
            "train": "find_features fit input_spec of_mean_one train_model",
            "features": "Features",
            "explain": "credits ranked_terms",
            "shrink": "shrink_weights",
        },
    )
