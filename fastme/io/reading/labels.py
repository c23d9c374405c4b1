"""From the label cells of files to clean labels."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastme.arrays import offsets_of
from fastme.data.label_cells import MAY_BE_LITERAL, flag, indicator_width, literal, parse_labels
from fastme.io.columns import strings
from fastme.io.reading import class_check
from fastme.io.source import as_text, listing, log, to_column


class Labels(NamedTuple):
    """Row `rows[i]` has the label `values[codes[i]]`; `rows` never decreases."""

    values: list[Any]
    codes: np.ndarray
    rows: np.ndarray
    listed: bool  # the cells were lists
    exact: bool = False  # the names are taken as they are
    rejected: np.ndarray = np.empty(0, np.int64)  # rows that are no examples, even of an empty set

    def column(self, n_rows: int, multilabel: bool) -> pa.Array:
        """A list a row, or else one label a row, which is null where there is none."""
        text = isinstance(self.values[0], str)
        values = pa.array(self.values, pa.large_string() if text else None)
        if multilabel:
            offsets = offsets_of(np.bincount(self.rows, minlength=n_rows))
            return pa.LargeListArray.from_arrays(offsets, values.take(self.codes))
        codes = np.full(n_rows, -1, np.int32)
        codes[self.rows] = self.codes
        return values.take(pa.array(codes, mask=codes < 0))


class Coded(NamedTuple):
    """The label cells of one batch, as they were written."""

    values: pa.Array  # distinct; one may be null
    codes: np.ndarray  # into `values`, in the narrowest type
    lengths: np.ndarray | None = None  # how many codes each row has, if the cells were lists
    listed: bool = False  # lists mean sets of labels, even if none has several
    columns: tuple[str, ...] = ()  # if each row has a code for each of several columns, their names
    verbatim: bool = False  # the values are names, not cells to parse


def spelling(label: Any) -> str:
    """The form in which labels are the same: 1 and "1" are, "a" and "A" are not."""
    return " ".join(unicodedata.normalize("NFC", as_text(label)).split())


def _folded(label: Any) -> str:
    """The form in which labels are the same but for case, width and the ".0" of a whole number."""
    folded = spelling(unicodedata.normalize("NFKC", as_text(label)).casefold())
    return folded[:-2] if folded.endswith(".0") and folded[:-2].lstrip("-").isdecimal() else folded


def encode(column: pa.ChunkedArray, lists_are_sets: bool = True) -> Coded:
    cells, lengths = column.combine_chunks(), None
    if hasattr(cells, "value_lengths") and not pa.types.is_nested(cells.values.type):
        cells, lengths = cells.flatten(), _narrow(cells.value_lengths().fill_null(0))
    encoded = _plain(cells).dictionary_encode(null_encoding="encode")
    listed = lengths is not None and lists_are_sets
    return Coded(encoded.dictionary, _narrow(encoded.indices), lengths, listed)


def encode_columns(table: pa.Table, may_be_indicators: bool) -> Coded:
    """Several columns, as a list of their cells a row."""
    n_rows, width = table.shape
    stacked = pa.concat_arrays([strings(it.combine_chunks()) for it in table.columns])
    coded = encode(pa.chunked_array([stacked]))
    return coded._replace(
        codes=coded.codes.reshape(width, n_rows).T.ravel(),
        lengths=np.full(n_rows, width, np.min_scalar_type(width)),
        columns=tuple(table.column_names) if may_be_indicators else (),
    )


def constant(label: Any, n_rows: int) -> Coded:
    """One class for all rows."""
    return Coded(_plain(pa.array([label])), np.zeros(n_rows, np.uint8), verbatim=True)


def _narrow(counts: pa.Array) -> np.ndarray:
    values = counts.to_numpy()
    return values.astype(np.min_scalar_type(values.max(initial=0)))


def collect(
    batches: Sequence[Coded], separator: str | None, exact: bool, fold_case: bool
) -> Labels:
    """Join batches whose types may differ. Blank labels are left out."""
    batches = _indicator_lists(_parsed(_indicator_columns(batches, exact), separator, exact))
    parts = [batch.values for batch in batches]
    kinds = {part.type for part in parts if part.null_count < len(part)}
    kind = kinds.pop() if len(kinds) == 1 else pa.large_string()
    encoded = pa.concat_arrays([part.cast(kind) for part in parts]).dictionary_encode()
    tables = np.split(encoded.indices.fill_null(-1).to_numpy(), np.cumsum(list(map(len, parts))))
    codes = np.concatenate([table[b.codes] for table, b in zip(tables, batches, strict=False)])
    found = encoded.dictionary.to_pylist()
    values, renumber = _merge(
        found, np.bincount(codes + 1, minlength=len(found) + 1)[1:], not fold_case
    )
    codes = renumber[codes]
    lengths = np.concatenate(list(map(_lengths, batches)))
    rows = np.repeat(np.arange(len(lengths)), lengths)
    if not (known := codes >= 0).all():
        codes, rows = codes[known], rows[known]
    return Labels(values, codes, rows, any(batch.listed for batch in batches), exact)


def _lengths(batch: Coded) -> np.ndarray:
    return np.ones(len(batch.codes), np.uint8) if batch.lengths is None else batch.lengths


def _regrouped(batch: Coded, sizes: np.ndarray) -> np.ndarray:
    """The rows' lengths once code i has become `sizes[i]` codes."""
    return _narrow(pa.array(np.diff(offsets_of(sizes)[offsets_of(_lengths(batch))])))


def _parsed(batches: Sequence[Coded], separator: str | None, exact: bool) -> Sequence[Coded]:
    """Replace text by the labels that it spells. Each distinct cell is parsed once.

    If `exact`, lists among plain names are names too, as are tuples.
    """

    def is_text(batch: Coded) -> bool:
        return batch.values.type == pa.large_string() and not batch.verbatim

    texts = pa.chunked_array([b.values for b in batches if is_text(b)], pa.large_string())
    opened = texts.filter(pc.match_substring_regex(texts, MAY_BE_LITERAL)).unique().to_pylist()
    literals = [cell for cell in opened if literal(cell) is not cell]
    if exact and all(cell.lstrip().startswith("(") for cell in literals):
        literals = []
    if not separator and (
        not literals or (exact and any(set(texts.unique().to_pylist()) - {*literals}))
    ):
        return batches
    parse = cache(parse_labels)

    def parsed(batch: Coded) -> Coded:
        between = None if batch.listed else separator
        if between and not opened:
            parts = pc.split_pattern(batch.values.fill_null(""), between)
            lists = type(parts).from_arrays(parts.offsets, pc.utf8_trim_whitespace(parts.values))
        else:
            lists = to_column([parse(cell, between) for cell in batch.values.to_pylist()])
        coded = encode(pa.chunked_array([lists.take(batch.codes)]))
        listed = batch.listed or batch.lengths is None
        return coded._replace(lengths=_regrouped(batch, _lengths(coded)), listed=listed)

    return [parsed(batch) if is_text(batch) and len(batch.codes) else batch for batch in batches]


def _indicator_columns(batches: Sequence[Coded], exact: bool) -> Sequence[Coded]:
    """Several columns either all say yes or no to their own names, or all hold labels."""
    cells = {cell for batch in batches if batch.columns for cell in batch.values.to_pylist()}
    others = sorted(cell for cell in cells if flag(cell) is None)
    if not others:
        return [_marked(batch, batch.columns) if batch.columns else batch for batch in batches]
    marks = (cell for cell in cells if cell and cell.strip())
    if not exact and any(flag(cell) is not None or re.match(r"0?\.\d", cell) for cell in marks):
        class_check.refuse(
            f"several label columns must hold either 0 and 1 or names, but these hold "
            f"{listing(others, 3)} as well as numbers or marks"
        )
    return batches


def _indicator_lists(batches: Sequence[Coded]) -> Sequence[Coded]:
    lists = [batch for batch in batches if batch.listed and not batch.verbatim]
    if not lists or any(len(batch.values) > 4 for batch in lists):
        return batches
    items = [item for batch in lists for item in batch.values.drop_null().to_pylist()]
    if not (width := indicator_width(items, np.concatenate(list(map(_lengths, lists))))):
        return batches
    return [_marked(b, range(width)) if b.listed and not b.verbatim else b for b in batches]


def _marked(batch: Coded, names: Sequence[str | int]) -> Coded:
    """From a flag for each name in every row, to the names whose flags are set."""
    marks = np.array([bool(flag(cell)) for cell in batch.values.to_pylist()], bool)[batch.codes]
    codes = _narrow(pa.array(np.flatnonzero(marks) % len(names)))
    return Coded(_plain(pa.array(names)), codes, _regrouped(batch, marks), True, verbatim=True)


def _plain(cells: pa.Array) -> pa.Array:
    """Bring labels to one of bool, int64 and text. Objects become their JSON."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
        fractions = cells.filter(pc.not_equal(cells, pc.floor(cells)))
        if len(fractions):
            raise ValueError(f"the label {fractions[0]} is fractional; labels must name classes")
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        return cells.cast(pa.int64())
    return cells if pa.types.is_boolean(cells.type) else strings(cells)


def _merge(found: list[Any], counts: np.ndarray, exact: bool) -> tuple[list[Any], np.ndarray]:
    """Return the distinct labels and each found label's index, with -1 for blanks and at [-1].
    Of several spellings, the commonest is kept, and of those the first in sorted order."""
    groups, alike = defaultdict(list), defaultdict(list)
    for index, label in enumerate(found):
        if key := spelling(label) if exact else _folded(label):
            groups[key].append(index)
    values: list[Any] = []
    renumber = np.full(len(found) + 1, -1, np.int32)
    merged = []
    for members in groups.values():
        renumber[members] = len(values)
        label = found[min(members, key=lambda index: (-counts[index], found[index]))]
        if len(members) > 1:
            label = spelling(label)
            merged.append(f"{ascii([found[index] for index in members])[1:-1]} as {label!r}")
        values.append(label.strip() if isinstance(label, str) else label)
        alike[_folded(label).replace(" ", "").rstrip(".")].append(values[-1])
    if merged:
        ways, remedy = "case, spacing, a final .0", " (--exact-labels keeps them apart)"
        log.warning(
            f"labels that differ only in {'spacing' if exact else ways} or Unicode form are read "
            f"as one{'' if exact else remedy}: {'; '.join(merged[:10])}"
            + (f"; and {len(merged) - 10:,} more" if len(merged) > 10 else "")
        )
    for similar in [it for it in alike.values() if len(it) > 1 and not exact][:10]:
        log.warning(f"the labels {listing(similar)} look alike, but are separate classes")
    numbers = [it for it in values if isinstance(it, str) and re.fullmatch(r"-?\d+(\.\d+)?", it)]
    fractions = [number for number in numbers if not float(number).is_integer()]
    if fractions and len(numbers) == len(values):
        log.warning(f"the labels {listing(fractions, 5)} are read as classes, not as amounts")
    return values, renumber


def match_classes(labels: Labels, known: Sequence[Any]) -> tuple[list[Any], np.ndarray]:
    """Return a model's classes followed by any it lacks, and `labels.codes` as indices in them."""
    index = {spelling(label): i for i, label in enumerate(known)}
    folded = defaultdict(list)
    for i, label in enumerate(known):
        folded[_folded(label)].append(i)
    for label in labels.values:
        if spelling(label) not in index and len(match := folded[_folded(label)]) == 1:
            index[spelling(label)] = match[0]
            log.warning(f"the label {label!r} is read as the model's {known[match[0]]!r}")
    unseen = [label for label in labels.values if spelling(label) not in index]
    if not labels.exact:
        names = [label for label in unseen if isinstance(label, str)]
        class_check.check_syntax(names)
        class_check.check_combinations([] if labels.listed else names, list(map(spelling, known)))
    if len(unseen) == len(labels.values):
        raise ValueError(
            f"the model knows none of the labels {listing(unseen, 5)}; it has {listing(known, 5)}"
        )
    if unseen:
        log.warning(f"labels that the model does not know count as misses: {listing(unseen, 5)}")
    index |= {spelling(label): i for i, label in enumerate(unseen, len(known))}
    renumber = np.array([index[spelling(label)] for label in labels.values])
    return [*known, *unseen], renumber[labels.codes]
