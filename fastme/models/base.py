"""What every fitted model offers, whatever computes its results."""

import os
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from fastme import checks
from fastme.data.label_sets import FORMS, LabelSets, as_rows, as_sets, decode_label_sets
from fastme.data.labels import check_weights, class_array, encode_labels
from fastme.features.terms import Terms
from fastme.store import container
from fastme.store.container import Arrays
from fastme.text.tokenizer import Split, Tokenizer

Chosen = tuple[np.ndarray, np.ndarray, int]


@dataclass(kw_only=True, eq=False)
class Model:
    """Anything fitted that can be saved. A subclass has `kind`, `describe` and `restore`."""

    kind: ClassVar[str]

    tokenizer: Tokenizer
    field_names: list[str] | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # as asked for, so fits can be repeated
    notes: dict[str, Any] = field(default_factory=dict)  # JSON values kept with the model

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        """The subclass's own JSON values and arrays."""
        raise NotImplementedError

    @classmethod
    def restore(cls, saved: dict[str, Any], arrays: Arrays, **common: Any) -> "Model":
        """Undoes `describe`. It must check all that C relies on: the file may be a stranger's."""
        raise NotImplementedError

    def header(self) -> dict[str, Any]:
        """What all kinds of model save."""
        return {
            "kind": self.kind,
            "tokenizer": self.tokenizer.describe(),
            "field_names": self.field_names,
            "settings": self.settings,
            "notes": self.notes,
        }

    @classmethod
    def read_header(cls, header: dict[str, Any], split: Split) -> dict[str, Any]:
        """Undoes `header`, as keyword arguments."""
        return {
            "tokenizer": Tokenizer.restore(header["tokenizer"], split),
            "field_names": header["field_names"],
            "settings": dict(header["settings"]),
            "notes": dict(header["notes"]),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        own, arrays = self.describe()
        container.write(path, {**self.header(), "model": own}, arrays)


@dataclass(kw_only=True, eq=False)
class TextModel(Model):
    """A classifier. A subclass also has `n_fields` and `posterior`."""

    classes: np.ndarray
    threshold: float | None = None
    label_form: str | None = None  # LabelSets.form, if the model is multi-label
    cutoffs: np.ndarray | None = (
        None  # if it is: each label's least probability, unless `threshold`
    )

    @property
    def multilabel(self) -> bool:
        return self.label_form is not None

    @property
    def n_fields(self) -> int:
        raise NotImplementedError

    def posterior(self, texts: Any, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Log probabilities, float64 (n_rows, n_classes), and whether a row has a known term."""
        raise NotImplementedError

    def predict_log_proba(self, texts: Any, threads: int | None = None) -> np.ndarray:
        return self.posterior(texts, threads)[0]

    def rank(self, texts: Any, k: int, threads: int | None = None) -> tuple[np.ndarray, ...]:
        """The k best classes (int32) and their probabilities, and whether any term was known."""
        k = checks.whole("k", k)
        logs, known = self.posterior(texts, threads)
        top = logs.argmax(1)[:, None] if k == 1 else np.argsort(-logs, 1, kind="stable")[:, :k]
        return top.astype(np.int32), np.exp(np.take_along_axis(logs, top, 1)), known

    def predict_proba(self, texts: Any, threads: int | None = None) -> np.ndarray:
        return np.exp(self.predict_log_proba(texts, threads))

    @staticmethod
    def accepts(probability: np.ndarray, known: np.ndarray, threshold: float | None) -> np.ndarray:
        """False where the model abstains."""
        if threshold is None:
            return np.ones(len(known), bool)
        return known & (probability >= checks.fraction("threshold", threshold))

    def least_probabilities(self, threshold: float | None) -> np.ndarray:
        """What each label of a multi-label model must reach."""
        if threshold is None and self.cutoffs is not None:
            return self.cutoffs
        return np.full(len(self.classes), checks.fraction("threshold", threshold))

    def choose(self, texts: Any, threshold: float | None, threads: int | None = None) -> Chosen:
        """The (row, label) pairs that a multi-label model chooses, and the number of rows."""
        raise NotImplementedError

    def predict(self, texts: Any, threads: int | None = None) -> Any:
        if self.label_form is not None:
            rows, labels, n_rows = self.choose(texts, self.threshold, threads)
            return decode_label_sets(LabelSets(self.classes, rows, labels, self.label_form), n_rows)
        top, probabilities, known = self.rank(texts, 1, threads)
        labels = self.classes.take(top[:, 0])
        if self.threshold is not None:
            labels = labels.astype(object)
            labels[~self.accepts(probabilities[:, 0], known, self.threshold)] = None
        return labels

    def top_k(
        self, texts: Any, k: int, threads: int | None = None
    ) -> list[list[tuple[Any, float]]]:
        top, probabilities, _ = self.rank(texts, k, threads)
        rows = zip(self.classes.take(top).tolist(), probabilities.tolist(), strict=True)
        return [list(zip(labels, values, strict=True)) for labels, values in rows]

    def accuracy(self, texts: Any, labels: Any, sample_weight: Any, threads: int | None) -> float:
        predicted = self.predict(texts, threads)
        n_rows = len(predicted) if isinstance(predicted, list) else predicted.shape[0]
        if self.multilabel:
            found, wanted = as_sets(predicted, n_rows), as_sets(as_rows(labels), n_rows)
            right = [a == b for a, b in zip(found, wanted, strict=True)]
        else:
            classes, codes = encode_labels(labels, n_rows)
            right = predicted.astype(object) == classes.astype(object)[codes]
        return float(np.average(right, weights=check_weights(sample_weight, len(right))))

    def header(self) -> dict[str, Any]:
        header = {**super().header(), "classes": self.classes.tolist(), "threshold": self.threshold}
        if self.cutoffs is not None:
            header |= {"label_form": self.label_form, "cutoffs": self.cutoffs.tolist()}
        return header

    @classmethod
    def read_header(cls, header: dict[str, Any], split: Split) -> dict[str, Any]:
        common = super().read_header(header, split)
        common["classes"] = class_array(header["classes"])
        common["threshold"] = checks.threshold(header["threshold"])
        if "cutoffs" in header:
            common["label_form"] = checks.choice("label_form", header["label_form"], FORMS)
            common["cutoffs"] = np.array(header["cutoffs"], float).reshape(len(header["classes"]))
        return common


def describe_fields(vocabularies: list[Terms]) -> tuple[list[dict[str, Any]], Arrays]:
    fields = []
    arrays: Arrays = {}
    for i, terms in enumerate(vocabularies):
        settings, own = terms.describe()
        fields.append(settings)
        arrays |= prefixed(f"field{i}", own)
    return fields, arrays


def restore_fields(fields: list[dict[str, Any]], arrays: Arrays) -> list[Terms]:
    if not fields:
        raise ValueError("it has no fields")
    return [
        Terms.restore(settings, under(f"field{i}", arrays)) for i, settings in enumerate(fields)
    ]


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """Undoes `prefixed`."""
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def expect(arrays: Arrays, name: str, dtype: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A saved array, if it has that type and shape."""
    if arrays[name].dtype != dtype or arrays[name].shape != shape:
        raise ValueError(f"its array {name!r} does not fit the rest")
    return arrays[name]
