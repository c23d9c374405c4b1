"""Opens a model file as the estimator that made it."""

import os
from typing import Any

from fastme import pickles
from fastme.models import load_any
from fastme.models.registry import entry_of
from fastme.store.container import blaming
from fastme.text.tokenizer import Split


def load(path: str | os.PathLike[str], *, tokenizer: Split = None, mmap: bool = False) -> Any:
    """The fitted estimator in a model file. The file holds no code, and is checked whole.

    Pass `tokenizer` again if the model was trained with a function. With `mmap`, processes share
    the weights; replace such a file only by renaming (as `save` does), never by writing into it.
    """
    model = load_any(path, tokenizer, mmap)
    with blaming(path):
        return pickles.find(entry_of(model.kind).estimator)._from_model(model)
