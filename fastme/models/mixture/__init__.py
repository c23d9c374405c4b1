"""One mixture of multinomials a class (Civera and Juan)."""

from typing import TYPE_CHECKING

from fastme import lazy

if TYPE_CHECKING:
    from fastme.models.mixture.explain import credits as credits, ranked_terms as ranked_terms
    from fastme.models.mixture.model import Layout as Layout, MixtureModel as MixtureModel
    from fastme.models.mixture.partial_fit import MixtureLearner as MixtureLearner
    from fastme.models.mixture.settings import Settings as Settings
    from fastme.models.mixture.train import (
        em_settings_of as em_settings_of,
        train_model as train_model,
    )
else:
    __getattr__ = lazy.exports(
        __name__,
        {
            "settings": "Settings",
            "model": "Layout MixtureModel",
            "train": "em_settings_of train_model",
            "partial_fit": "MixtureLearner",
            "explain": "credits ranked_terms",
        },
    )
