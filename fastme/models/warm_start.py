"""Whether training can go on from a fitted model. update.py, which needs SciPy, then does so."""

from typing import TypeVar

from fastme.data.token_batches import checksum
from fastme.data.training_set import TrainingSet
from fastme.models.base import TextModel

M = TypeVar("M", bound=TextModel)


def checked_start(model: TextModel | None, kind: type[M], data: TrainingSet) -> M | None:
    """The model, if training on `data` can go on from it. It joins the checkpoint's identity."""
    if data.checkpoint.wanted:
        identity = model and [model.header(), checksum(model.describe()[1])]
        data.checkpoint.confirm("start", identity)
    if model is None:
        return None
    if not isinstance(model, kind):
        raise ValueError(
            f"a warm start needs a model of the kind {kind.kind!r}, not {model.kind!r}"
        )
    if not data.n_tokens:
        raise ValueError("the texts hold no words to learn from")
    if model.multilabel != bool(data.sets):
        had = "sets of labels" if model.multilabel else "one label a row"
        raise ValueError(f"a warm start needs {had}, as the earlier model had")
    if model.tokenizer.describe() != data.tokenizer.describe():
        raise ValueError("a warm start needs the earlier model's tokenizer, stop words and numbers")
    names = model.field_names, data.field_names
    if model.n_fields != data.n_fields or (all(names) and names[0] != names[1]):
        had = str(names[0] or f"{model.n_fields} text field(s)")
        raise ValueError(f"a warm start needs the earlier model's fields, in order: {had}")
    return model
