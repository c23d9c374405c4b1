"""Prediction on a Dask DataFrame or Series: lazy, and with the same index and partitions."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fastme.models.base import TextModel
from fastme.scoring.files import as_model


def predict(model: Any, texts: Any) -> Any:
    """A Series of labels, missing where the model abstains; if multi-label, of lists of labels."""
    return _map(_labels, model, texts)


def predict_proba(model: Any, texts: Any) -> Any:
    """A DataFrame with one column a class."""
    return _map(_probabilities, model, texts)


def _map(function: Callable[[Any, TextModel], Any], model: Any, texts: Any) -> Any:
    if not (hasattr(texts, "map_partitions") and hasattr(texts, "divisions")):
        raise TypeError(f"expected a Dask DataFrame or Series, not a {type(texts).__name__}")
    import dask

    model = replace(as_model(model))  # a later change of threshold must not reach this graph
    model.label_form = model.label_form and "lists"
    # As one node of the graph, the model travels to each worker once.
    shared = dask.delayed([model], traverse=False)[0]
    meta = function(texts._meta, model)  # which also checks the columns
    return texts.map_partitions(function, shared, meta=meta)


def _labels(texts: Any, model: TextModel) -> Any:
    import pandas as pd

    # Dask takes a column of Python objects for strings, so the type is always spelled out.
    kind = pa.array(model.classes.tolist()).type
    labels = model.predict(texts, 1)
    if isinstance(labels, np.ndarray):
        labels = labels.tolist()
    column = pa.array(labels, pa.list_(kind) if model.multilabel else kind)
    name = "labels" if model.multilabel else "label"
    return pd.Series(pd.arrays.ArrowExtensionArray(column), texts.index, name=name)


def _probabilities(texts: Any, model: TextModel) -> Any:
    import pandas as pd

    return pd.DataFrame(model.predict_proba(texts, 1), texts.index, model.classes.tolist())
