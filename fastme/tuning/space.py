"""The settings to try. Each gains on some corpus, in folds of its training rows."""

from collections.abc import Collection
from typing import Any

from fastme.data.training_set import TrainingSet
from fastme.models.default import per_label
from fastme.models.default.model import LinearModel
from fastme.models.default.train import Settings

# Character n-grams multiply the counts, so a corpus of more tokens than this does not try them.
CHAR_NGRAMS = {(3, 5): 1_000_000, (2, 5): 1_000_000, (4, 4): 4_000_000}


def resolved(settings: Settings, model: Any) -> dict[str, Any]:
    """What the automatic settings came to on all the rows; on a part they might differ."""
    linear: LinearModel = getattr(model, "linear", model)
    terms, usual = linear.vocabularies[0], 1.0
    if "blend" not in linear.notes:
        usual = per_label.BIGRAM_SCALE
    found = {"C": linear.notes["C"], "lead": terms.lead, "ngram_weight": usual}
    found["char_ngrams"] = max((t.gram_range for t in linear.vocabularies), key=bool)
    return {name: value for name, value in found.items() if getattr(settings, name) == "auto"}


def candidates(
    start: Settings, data: TrainingSet, metric: str, fixed: Collection[str]
) -> dict[str, list[Any]]:
    """Each setting's values, beside the one it starts with. The likeliest gains come first."""
    grams = [lengths for lengths, most in CHAR_NGRAMS.items() if data.n_tokens <= most]
    one_label = not data.sets and data.soft is None
    space: dict[str, list[Any]] = {
        "class_weight": ["balanced"]
        * (metric == "macro_f1" and one_label and not start.class_weight),
        "chi2_power": [0.35, 0.5, 0.1],
        "ngram_weight": [0.3, 0.6, 1.0, 1.4],
        "min_df": [1],
        "char_ngrams": [*grams, None],
        "char_weight": [0.3, 0.8],
        "word_ngrams": [1, 3] * (start.expand is not True),
        "C": [float(f"{float(start.C) * factor:.2g}") for factor in (5, 0.2)],
        "lead": [True, False] * long_texts(data),
    }
    return {name: values for name, values in space.items() if values and name not in fixed}


def long_texts(data: TrainingSet) -> bool:
    return data.n_tokens >= per_label.LONG_TEXT * len(data)


def matters(name: str, settings: Settings) -> bool:
    """Whether a change to it can change the model."""
    return name != "char_weight" or settings.char_ngrams is not None
