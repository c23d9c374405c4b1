"""A fitted model within a given file size; see docs/small-models.md."""

from fastme.models import default
from fastme.models.base import TextModel
from fastme.store.sizes import file_size
from fastme.text.corpus import Corpus


def shrink(
    model: TextModel,
    max_bytes: int | str,
    corpora: list[Corpus] | None = None,
    threads: int | None = None,
) -> TextModel:
    """A model whose file is at most `max_bytes` long. One that fits already loses nothing.

    `corpora`, one a field, are training rows, or a sample of them, as its tokenizer scans them.
    With them the probabilities are rescaled to agree with the full model's, and short texts keep
    their rare terms if there is room.
    """
    limit = default.size_limit("max_size", max_bytes)
    if isinstance(model, default.DefaultModel):
        return default.shrink_weights(model, limit, corpora, threads)
    if (size := file_size(model.header(), *model.describe())) > limit:
        raise ValueError(
            f"only the default model can be shrunk, and this {model.kind} model needs "
            f"{size:,} bytes, more than max_size={limit:,}; train it again with a "
            "lower max_vocabulary, or use TextClassifier"
        )
    return model
