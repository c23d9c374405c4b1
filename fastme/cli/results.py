"""The tables that `fastme predict` writes."""

import argparse
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from ..io import columns
from ..io.dataset import with_header_rule
from ..io.formats import open_source
from ..io.labels import spelling
from ..io.source import fold, listing, log
from ..models.base import TextModel
from ..progress import progress_bar
from . import decisions
from .options import read_options

_BATCH_CELLS = 1 << 22  # rows x classes scored at a time


def result_tables(
    model: TextModel, args: argparse.Namespace, flat: bool
) -> Generator[pa.Table, None, None]:
    """Yield at least one table: the kept columns, then the results. `flat` avoids lists."""
    results = _Results(model, args, flat)
    step, rows = max(1, _BATCH_CELLS // len(model.classes)), 0
    kept = pa.table({})
    with progress_bar(None, unit=" rows", unit_scale=True) as report:
        for fields, kept in _batches(model, args):
            for start in range(0, len(fields), step):
                texts = columns.model_input(fields.slice(start, step))
                yield _beside(kept.slice(start, step), results.of(texts), args.prefix)
                rows += len(texts)
                report("predicting", rows)
    if not rows:
        blank = pa.table({name: [""] for name in decisions.trained_columns(model)["text"]})
        empty = results.of(columns.model_input(blank)).slice(0, 0)
        yield _beside(kept, empty, args.prefix)


def _batches(model: TextModel, args: argparse.Namespace) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Yield the text fields and the kept columns of every input."""
    trained, everything = decisions.trained_columns(model), "all" in args.keep
    options = with_header_rule(replace(read_options(args), whole=everything), args.text, trained)
    if model.n_fields == 1 and not args.no_header and args.text in ([], ["text"]):
        names = [name for name in args.text or trained["text"] if not name.isdecimal()]
        options = replace(options, lines_unless=tuple(names or ["text"]))
    first: list[str] | None = None
    for path in args.data:
        with open_source(path, options) as source:
            if not source.columns:
                continue
            text = columns.choose(source, "text", args.text, trained["text"])
            if text != trained["text"] and not args.text and len(source.columns) > 1:
                log.info(f"{source.name}: text from {listing(text)}")
            asked = source.columns if everything else args.keep
            keep = list(dict.fromkeys(columns.require(source, name) for name in asked))
            first = keep if first is None else first
            if set(keep) != set(first):
                raise ValueError(f"it has {listing(keep)} to keep, not {listing(first)} as before")
            missing = 0
            for batch in source.read(list(dict.fromkeys(text + keep))):
                fields = columns.text_fields(batch, text).rename_columns(trained["text"])
                missing += sum(field.null_count for field in fields.columns)
                yield fields, batch.select(first)
            if missing:
                log.warning(f"{source.name}: missing values in {listing(text)}: {missing:,}")


def _beside(kept: pa.Table, results: pa.Table, prefix: str) -> pa.Table:
    names = [prefix + name for name in results.column_names]
    clashes = [name for name in kept.column_names if fold(name) in map(fold, names)]
    if clashes:
        raise ValueError(
            f"the results would overwrite the kept {listing(clashes)}; "
            "rename them with --prefix, as in --prefix predicted_"
        )
    return pa.table(kept.columns + results.columns, names=kept.column_names + names)


class _Results:
    def __init__(self, model: TextModel, args: argparse.Namespace, flat: bool) -> None:
        self.model, self.args, self.flat = model, args, flat
        classes = model.classes.tolist()
        self.classes = pa.array(classes)
        if args.score is not None:
            spellings = list(map(spelling, classes))
            if spelling(args.score) not in spellings:
                raise ValueError(f"the model has no label {args.score!r}, only {listing(classes)}")
            self.scored = spellings.index(spelling(args.score))

    def of(self, texts: Any) -> pa.Table:
        model, args, k = self.model, self.args, self.args.top_k or 1
        if model.multilabel:
            chosen, everything = decisions.label_sets(model, texts, args.threshold, args.threads)
            rows, found = np.nonzero(chosen)
            found = found[np.lexsort((-everything[rows, found], rows))]
            offsets = np.searchsorted(rows, np.arange(len(texts) + 1))
            table = self._lists("", offsets, found, everything[rows, found])
            if args.top_k:
                indices, probabilities, _ = model.rank(
                    texts, min(k, len(self.classes)), threads=args.threads
                )
        else:
            best, indices, probabilities = decisions.best_classes(
                model, texts, k, args.threshold, args.threads
            )
            labels = self.classes.take(pa.array(best, mask=best < 0))
            table = {"label": labels, "probability": _shown(probabilities[:, 0])}
        if args.top_k and self.flat:
            for rank in range(indices.shape[1]):
                table[f"label_{rank + 1}"] = self.classes.take(indices[:, rank])
                table[f"probability_{rank + 1}"] = _shown(probabilities[:, rank])
        elif args.top_k:
            offsets = np.arange(len(texts) + 1) * indices.shape[1]
            table |= self._lists("top_", offsets, indices.ravel(), probabilities.ravel())
        if args.score is not None:
            if not model.multilabel:
                everything = model.predict_proba(texts, threads=args.threads)
            table["score"] = _shown(everything[:, self.scored])
        return pa.table(table)

    def _lists(
        self, prefix: str, offsets: np.ndarray, indices: np.ndarray, probabilities: np.ndarray
    ) -> dict[str, pa.Array]:
        offsets = offsets.astype(np.int32)
        return {
            f"{prefix}labels": pa.ListArray.from_arrays(offsets, self.classes.take(indices)),
            f"{prefix}probabilities": pa.ListArray.from_arrays(offsets, _shown(probabilities)),
        }


def _shown(probabilities: np.ndarray) -> pa.Array:
    """Single precision prints about seven digits, however small the value."""
    return pa.array(probabilities.astype(np.float32))
