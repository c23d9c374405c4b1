"""Labelled files, read whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import columns
from .formats import inputs, open_source
from .labels import Labels, collect
from .source import ReadOptions, Source, listing, log


@dataclass(frozen=True)
class Dataset:
    texts: pa.Table | pa.ChunkedArray
    labels: Labels
    multilabel: bool
    columns: dict[str, Any]  # what a model needs to find the same columns again

    def targets(self) -> pa.Array | list[list[Any]]:
        """One label a row, or a list of labels a row."""
        values = pa.array(self.labels.values).take(self.labels.codes)
        if not self.multilabel:
            return values
        offsets = np.searchsorted(self.labels.rows, np.arange(len(self.texts) + 1))
        return pa.LargeListArray.from_arrays(offsets, values).to_pylist()


def with_header_rule(
    options: ReadOptions, asked: Sequence[str], trained: Mapping[str, Any]
) -> ReadOptions:
    """Tell the readers which names to expect. After headerless training, a header is optional."""
    saved = [*trained.get("text", ()), *trained.get("label", ())]
    options = replace(options, expected=columns.expected_names([*asked, *saved]))
    if options.header and not trained.get("header", True):
        return replace(options, header=None)
    return options


def read_dataset(
    paths: Sequence[str],
    options: ReadOptions,
    text: Sequence[str] = (),
    label: Sequence[str] = (),
    trained: Mapping[str, Any] | None = None,
    multilabel: bool | None = None,
) -> Dataset:
    """Read the columns asked for, those in `trained` (a `Dataset.columns`), or the usual ones.

    The data decide `multilabel` if it is None. Rows of single-label data that have no label are
    counted and left out.
    """
    options = with_header_rule(options, [*text, *label], trained or {})
    chosen: dict[str, Any] = {}
    fields, cells, formats = [], [], set()
    for path in inputs(paths, options):
        with open_source(path, options) as source:
            if not source.columns:
                log.warning(f"{source.name}: the file is empty")
                continue
            names = _choose(source, text, label, trained or chosen)
            chosen = chosen or names
            batches = list(source.read([*names["text"], *names["label"]]))
            texts = [columns.text_fields(batch, names["text"]) for batch in batches]
            _check_missing(source, texts, bool(trained) and options.parallel)
        fields += [table.rename_columns((trained or chosen)["text"]) for table in texts]
        cells += [batch[names["label"][0]] for batch in batches]
        formats.add(source.format)
    if not sum(map(len, fields)):
        raise ValueError(f"there are no rows in {listing(paths)}")

    table, labels = pa.concat_tables(fields), collect(cells, options.separator)
    if not labels.values:
        raise ValueError(f"no row has a label in the column {chosen['label'][0]!r}")
    same_row = np.diff(labels.rows) == 0
    several = labels.rows[1:][same_row & (np.diff(labels.codes) != 0)]
    if multilabel is None:
        multilabel = len(several) > 0 or (labels.listed and "fasttext" not in formats)
    if not multilabel:
        if len(several):
            raise ValueError(f"row {several[0] + 1} has several labels, but the model gives one")
        rows, codes = (array[np.append(True, ~same_row)] for array in (labels.rows, labels.codes))
        if len(rows) < len(table):
            blank = np.setdiff1d(np.arange(len(table)), rows) + 1
            log.warning(
                f"left out {len(blank):,} unlabelled of {len(table):,} rows: "
                f"{listing(blank.tolist(), 5)}"
            )
            table = table.take(rows)
        labels = labels._replace(codes=codes, rows=np.arange(len(rows)))
    return Dataset(columns.model_input(table), labels, multilabel, chosen)


def _choose(
    source: Source, text: Sequence[str], label: Sequence[str], trained: Mapping[str, Any]
) -> dict[str, Any]:
    if source.format == "parallel":  # the labels are in the last file, and the rest are text
        label = [columns.require(source, name) for name in label or source.columns[-1:]]
        text = text or [name for name in source.columns if name not in label]
        if not text or len(text) != len(trained.get("text", text)):
            wanted = len(trained["text"]) if trained else "one or more"
            raise ValueError(f"--parallel takes {wanted} text file(s), then the file of labels")
    text = columns.choose(source, "text", text, trained.get("text", ()))
    label = columns.choose(source, "label", label, trained.get("label", ()))
    if label[0] in text:
        raise ValueError(f"the column {label[0]!r} cannot be both the text and the label")
    log.info(f"{source.name}: text from {listing(text)}, labels from {label[0]!r}")
    return {"text": text, "label": label, "header": source.header}


def _check_missing(source: Source, batches: Sequence[pa.Table], may_lack_side: bool) -> None:
    rows = sum(map(len, batches))
    for name in batches[0].column_names if rows else ():
        missing = sum(batch[name].null_count for batch in batches)
        empty = not any(pc.max(pc.binary_length(batch[name])).as_py() for batch in batches)
        if empty and not may_lack_side:
            raise ValueError(f"the column {name!r} has no value in any row")
        if missing:
            log.warning(f"{source.name}: {name!r} has no value in {missing:,} of {rows:,} rows")
