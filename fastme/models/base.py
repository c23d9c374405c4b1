"""What every fitted model offers, whatever computes its results."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, SupportsIndex

import numpy as np

from fastme import checks, pickles
from fastme.data.label_sets import FORMS, LabelSets, as_rows, as_sets, decode_label_sets
from fastme.data.labels import check_weights, class_array, encode_labels
from fastme.data.seen import SeenRows
from fastme.features.terms import Terms
from fastme.models.decide import Candidates, decide
from fastme.store import container
from fastme.store.container import Arrays, prefixed, under
from fastme.text.tokenizer import Split, Tokenizer


@dataclass(kw_only=True, eq=False)
class Model:
    """Anything fitted that can be saved. A subclass has `kind`, `vocabularies`, `describe` and
    `restore`."""

    kind: ClassVar[str]

    tokenizer: Tokenizer
    field_names: list[str] | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # as asked for, so fits can be repeated
    notes: dict[str, Any] = field(default_factory=dict)  # JSON values kept with the model

    if TYPE_CHECKING:

        @property
        def vocabularies(self) -> list[Terms]: ...  # as a rule, one a field

    @property
    def file_kind(self) -> str:
        return self.kind

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        """The subclass's own JSON values and arrays."""
        raise NotImplementedError

    @classmethod
    def restore(cls, saved: dict[str, Any], arrays: Arrays, **common: Any) -> "Model":
        """Undoes `describe`. It must check all that C relies on: the file may be a stranger's."""
        raise NotImplementedError

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if not type(self).__module__.startswith("fastme.models."):
            return super().__reduce_ex__(protocol)
        own, arrays = self.describe()
        stored = {**self.header(), "model": own}, arrays, self.tokenizer.split
        # A header's list of classes does not tell their NumPy type.
        state = {"classes": self.classes} if isinstance(self, TextModel) else None
        return pickles.restore, (pickles.VERSION, "Model", *stored), state

    def header(self) -> dict[str, Any]:
        """What all kinds of model save."""
        return {
            "kind": self.file_kind,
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
    """A classifier. A subclass also has `posterior`."""

    classes: np.ndarray
    threshold: float | None = None
    label_form: str | None = None  # LabelSets.form, if the model is multi-label
    # Of a multi-label model: each label's least probability, unless `threshold` is set.
    cutoffs: np.ndarray | None = None
    seen: SeenRows | None = None

    @property
    def multilabel(self) -> bool:
        return self.label_form is not None

    @property
    def n_fields(self) -> int:
        return len(self.vocabularies)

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

    def least_probabilities(self, threshold: float | None) -> np.ndarray | None:
        """What each class must reach to be given, or None if the best always is."""
        if threshold is None:
            return self.cutoffs
        return np.full(len(self.classes), checks.fraction("threshold", threshold))

    def answers_in(
        self, logs: np.ndarray, known: np.ndarray, threshold: float | None
    ) -> Candidates:
        """The labels that are given, from the results of `posterior`."""
        least = self.least_probabilities(threshold)
        if self.multilabel and least is not None:
            return decide(Candidates.near(logs, known, least), least)
        return decide(Candidates.best(logs.argmax(1), np.exp(logs.max(1)), known), least)

    def label_sets(self, texts: Any, threads: int | None) -> Candidates:
        """The labels that a multi-label model gives."""
        return self.answers_in(*self.posterior(texts, threads), self.threshold)

    def predict(self, texts: Any, threads: int | None = None) -> Any:
        if self.label_form is not None:
            rows, labels, _, known = self.label_sets(texts, threads)
            sets = LabelSets(self.classes, rows, labels, self.label_form)
            return decode_label_sets(sets, len(known))
        top, probabilities, known = self.rank(texts, 1, threads)
        labels = self.classes.take(top[:, 0])
        if self.threshold is not None:
            best = Candidates.best(top[:, 0], probabilities[:, 0], known)
            labels = labels.astype(object)
            labels[~decide(best, self.least_probabilities(self.threshold)).answered()] = None
        return labels

    def advice(self) -> str | None:
        """What to warn the user of, after training."""
        return None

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
            found, wanted = (
                as_sets(as_rows(it), n_rows, self.classes) for it in (predicted, labels)
            )
            right = [a == b for a, b in zip(found, wanted, strict=True)]
        else:
            classes, codes = encode_labels(labels, n_rows)
            right = predicted.astype(object) == classes.astype(object)[codes]
        return float(np.average(right, weights=check_weights(sample_weight, len(right))))

    def header(self) -> dict[str, Any]:
        header = {**super().header(), "classes": self.classes.tolist(), "threshold": self.threshold}
        header |= {"seen": self.seen.describe()} if self.seen else {}
        if self.cutoffs is not None:
            header |= {"label_form": self.label_form, "cutoffs": self.cutoffs.tolist()}
        return header

    @classmethod
    def read_header(cls, header: dict[str, Any], split: Split) -> dict[str, Any]:
        common = super().read_header(header, split)
        common["classes"] = class_array(header["classes"])
        common["threshold"] = checks.threshold(header["threshold"])
        common["seen"] = SeenRows.restore(header["seen"]) if "seen" in header else None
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
