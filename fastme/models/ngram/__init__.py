"""One n-gram language model a class."""

from typing import TYPE_CHECKING

from fastme import lazy

if TYPE_CHECKING:
    from fastme.models.ngram.explain import (
        credits as credits,
        likelihood as likelihood,
        ranked_terms as ranked_terms,
    )
    from fastme.models.ngram.model import NgramModel as NgramModel
    from fastme.models.ngram.partial_fit import NgramLearner as NgramLearner
    from fastme.models.ngram.settings import Settings as Settings
    from fastme.models.ngram.train import train_model as train_model
else:
    __getattr__ = lazy.exports(
        __name__,
        {
            "settings": "Settings",
            "model": "NgramModel",
            "train": "train_model",
            "partial_fit": "NgramLearner",
            "explain": "credits ranked_terms likelihood",
        },
    )
