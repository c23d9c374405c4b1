"""Texts, labels and weights, checked against each other and tokenised."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastme.models.label_sets import LabelSets, as_rows, encode_label_sets, is_multilabel
from fastme.models.labels import check_weights, class_factors, encode_labels, require_two_classes
from fastme.parallel import Workers
from fastme.text.corpus import Corpus, scan
from fastme.text.inputs import Fields, column_names, read_fields
from fastme.text.tokenizer import Tokenizer

MOST_COPIES_COUNTED = 10


@dataclass
class TrainingSet:
    tokenizer: Tokenizer
    corpora: list[Corpus]  # one a field
    field_names: list[str] | None
    classes: np.ndarray
    labels: np.ndarray  # int32 (n_rows,), indices of `classes`
    weights: np.ndarray  # float64 (n_rows,): sample weight times class weight, all positive
    sets: LabelSets | None = None  # multi-label targets, in which case `labels` is all zero
    texts: Fields | None = None
    copies: np.ndarray | None = None  # how many rows have each row's text, once that is known

    @property
    def counted_weights(self) -> np.ndarray:
        """The weights for term statistics, which one much-repeated text must not swamp."""
        if self.copies is None:
            return self.weights
        return self.weights * np.minimum(1, MOST_COPIES_COUNTED / self.copies)

    def __len__(self) -> int:
        return len(self.labels)

    @classmethod
    def read(
        cls,
        texts: Any,
        labels: Any,
        tokenizer: Tokenizer,
        workers: Workers,
        *,
        sample_weight: Any = None,
        class_weight: Any = None,
        edges: bool = False,
        multilabel: bool = False,
    ) -> "TrainingSet":
        """Rows of weight zero are left out, as if they had not been given.

        `multilabel` says whether the model takes sets of labels.
        """
        fields = read_fields(texts, tokenizer)
        labels, n_rows, sets = as_rows(labels), len(fields[0]), None
        if not is_multilabel(labels):
            classes, codes = encode_labels(labels, n_rows)
        elif multilabel:
            if class_weight is not None:
                raise ValueError(
                    "class_weight needs one label a row; label sets get cut-offs instead"
                )
            sets = encode_label_sets(labels, n_rows)
            classes, codes = sets.classes, np.zeros(n_rows, np.int32)
        else:
            raise ValueError(
                "this model takes one label a row, not a list or an indicator matrix; "
                "TextClassifier (--model maxent) is multi-label"
            )
        weights = check_weights(sample_weight, len(codes))
        if class_weight is not None:
            weights *= class_factors(class_weight, classes, np.bincount(codes, weights))[codes]
        if not weights.all():
            kept = np.flatnonzero(weights)
            if not len(kept):
                raise ValueError("class_weight leaves every row with a weight of zero")
            present, codes = np.unique(codes[kept], return_inverse=True)
            classes, codes, weights = classes[present], codes.astype(np.int32), weights[kept]
            fields = fields.take(kept)
            sets = sets and sets.take(kept)
        if sets is None:
            require_two_classes(classes)
        elif len(sets.rows):
            classes = sets.classes
        else:
            raise ValueError("no row has a label")
        corpora = [scan(field, tokenizer, workers, edges=edges) for field in fields]
        if not any(len(corpus.ids) for corpus in corpora):
            raise ValueError("the texts hold no words to learn from")
        names = column_names(texts)
        return cls(tokenizer, corpora, names, classes, codes, weights, sets, fields)
