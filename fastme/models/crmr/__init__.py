"""Context reconstruction and marginal relevance (Zhang, Wang and Wang 2016)."""

from typing import TYPE_CHECKING

from fastme import lazy

if TYPE_CHECKING:
    from fastme.models.crmr.contexts import (
        Contexts as Contexts,
        GraphSettings as GraphSettings,
        find_contexts as find_contexts,
    )
    from fastme.models.crmr.model import CRMRModel as CRMRModel
    from fastme.models.crmr.ranking import RankSettings as RankSettings, rank_words as rank_words
    from fastme.models.crmr.settings import Settings as Settings
    from fastme.models.crmr.terms import counts_of as counts_of, neighbors as neighbors
    from fastme.models.crmr.train import train_model as train_model
else:
    __getattr__ = lazy.exports(
        __name__,
        {
            "settings": "Settings",
            "model": "CRMRModel",
            "train": "train_model",
            "contexts": "Contexts GraphSettings find_contexts",
            "terms": "counts_of neighbors",
            "ranking": "RankSettings rank_words",
        },
    )
