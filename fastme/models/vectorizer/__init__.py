"""Text to a sparse matrix of counts, presence or tf-idf."""

from typing import TYPE_CHECKING

from fastme import lazy

if TYPE_CHECKING:
    from fastme.models.vectorizer.model import VectorizerModel as VectorizerModel
    from fastme.models.vectorizer.settings import Settings as Settings
    from fastme.models.vectorizer.train import train_model as train_model
else:
    __getattr__ = lazy.exports(
        __name__, {"settings": "Settings", "model": "VectorizerModel", "train": "train_model"}
    )
