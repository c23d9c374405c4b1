"""Fragos et al.'s weighted maximum entropy: a list of χ²-valued words for each category."""

from typing import TYPE_CHECKING

from fastme import lazy

if TYPE_CHECKING:
    from fastme.models.weighted_maxent.explain import (
        credits as credits,
        ranked_terms as ranked_terms,
    )
    from fastme.models.weighted_maxent.model import WeightedMaxEntModel as WeightedMaxEntModel
    from fastme.models.weighted_maxent.settings import Settings as Settings
    from fastme.models.weighted_maxent.train import train_model as train_model
else:
    __getattr__ = lazy.exports(
        __name__,
        {
            "settings": "Settings",
            "model": "WeightedMaxEntModel",
            "train": "train_model",
            "explain": "credits ranked_terms",
        },
    )
