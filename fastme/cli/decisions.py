"""A model's decisions as class indices, shared by `predict` and `evaluate`."""

from typing import Any

import numpy as np

from ..models.base import TextModel


def trained_columns(model: TextModel) -> dict[str, Any]:
    """The columns used in training. A model fitted from Python has at most its fields' names."""
    numbers = [str(number + 1) for number in range(model.n_fields)]
    return model.notes.get("columns", {"text": model.field_names or numbers})


def best_classes(
    model: TextModel, texts: Any, k: int, threshold: float | None, threads: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's decision (-1 abstains), and its k best classes and their probabilities."""
    indices, probabilities, known = model.rank(texts, min(k, len(model.classes)), threads=threads)
    threshold = model.threshold if threshold is None else threshold
    accepted = model.accepts(probabilities[:, 0], known, threshold)
    return np.where(accepted, indices[:, 0], -1), indices, probabilities


def label_sets(
    model: TextModel, texts: Any, threshold: float | None, threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return a multi-label model's indicators and probabilities, both (rows, classes)."""
    probabilities = model.predict_proba(texts, threads=threads)
    rows, labels, _ = model.choose(
        texts, model.threshold if threshold is None else threshold, threads
    )
    chosen = np.zeros(probabilities.shape, bool)
    chosen[rows, labels] = True
    return chosen, probabilities
