"""From the label cells of files to clean labels."""

import ast
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .columns import strings
from .source import as_text, listing, log, to_column


class Labels(NamedTuple):
    """Row `rows[i]` has the label `values[codes[i]]`; `rows` never decreases."""

    values: list[Any]
    codes: np.ndarray
    rows: np.ndarray
    listed: bool  # the cells were lists


def spelling(label: Any) -> str:
    """The form in which labels are the same: 1 and "1" are, "a" and "A" are not."""
    return " ".join(unicodedata.normalize("NFC", as_text(label)).split())


def collect(batches: Sequence[pa.ChunkedArray], separator: str | None = None) -> Labels:
    """Join batches whose types may differ. Blank labels are left out."""
    parts, rows, offset, listed = [], [], 0, False
    for batch in batches:
        cells = _as_lists(batch.combine_chunks(), separator)
        row = np.arange(len(cells))
        if hasattr(cells, "value_lengths"):
            row = np.repeat(row, cells.value_lengths().fill_null(0).to_numpy())
            cells, listed = cells.flatten(), True
        parts.append(_plain(cells))
        rows.append(offset + row)
        offset += len(batch)
    kinds = {part.type for part in parts if part.null_count < len(part)}
    kind = kinds.pop() if len(kinds) == 1 else pa.large_string()
    encoded = pa.concat_arrays([part.cast(kind) for part in parts]).dictionary_encode()
    values, renumber = _merge(encoded.dictionary.to_pylist())
    codes = renumber[encoded.indices.fill_null(-1).to_numpy()]
    return Labels(values, codes[codes >= 0], np.concatenate(rows)[codes >= 0], listed)


def _as_lists(cells: pa.Array, separator: str | None) -> pa.Array:
    """Split text cells at the separator, or read them if all are lists as JSON or pandas writes."""
    if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        return cells
    if separator:
        return pc.split_pattern(cells, separator)
    lists = pc.match_substring_regex(pc.unique(cells), r"""^(\[(["'].*["'])?\])?$""")
    if not pc.all(lists).as_py() or not pc.any(pc.starts_with(cells, "[")).as_py():
        return cells
    try:
        return to_column([ast.literal_eval(cell or "[]") for cell in cells.to_pylist()])
    except (SyntaxError, ValueError):
        raise ValueError("the labels look like lists, but one of them is malformed") from None


def _plain(cells: pa.Array) -> pa.Array:
    """Bring labels to one of bool, int64 and text."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_nested(cells.type):
        raise ValueError("the labels are objects; name a field with a dotted path, such as a.b")
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
        fractions = cells.filter(pc.not_equal(cells, pc.floor(cells)))
        if len(fractions):
            raise ValueError(f"the label {fractions[0]} is fractional; labels must name classes")
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        return cells.cast(pa.int64())
    return cells if pa.types.is_boolean(cells.type) else strings(cells)


def _merge(found: list[Any]) -> tuple[list[Any], np.ndarray]:
    """Return the distinct labels and each found label's index, with -1 for blanks and at [-1]."""
    groups, cases = defaultdict(list), defaultdict(list)
    for index, label in enumerate(found):
        if key := spelling(label):
            groups[key].append(index)
    values: list[Any] = []
    renumber = np.full(len(found) + 1, -1)
    for key, members in groups.items():
        renumber[members] = len(values)
        label = found[members[0]]
        values.append(label.strip() if isinstance(label, str) else label)
        if len(members) > 1:
            values[-1] = key
            log.warning(
                f"the labels {ascii([found[index] for index in members])[1:-1]} differ only in "
                "spacing or Unicode form, and are read as one"
            )
        cases[unicodedata.normalize("NFKC", key).casefold().replace(" ", "").rstrip(".")].append(
            key
        )
    for similar in cases.values():
        if len(similar) > 1:
            log.warning(f"the labels {listing(similar)} look alike, but are separate classes")
    _check_text_labels([value for value in values if isinstance(value, str)])
    return values, renumber


def _check_text_labels(labels: list[str]) -> None:
    """Point out labels that are probably lists or amounts. Text is never reinterpreted."""
    known = set(labels)
    for label in labels:
        parts = re.split(r"\s*([,;|])\s*", label)
        if len(parts) > 1 and known >= set(parts[::2]):
            log.warning(
                f"{label!r} is read as one class; if it lists several labels, "
                f"pass --label-separator {parts[1]!r}"
            )
            break
    if all(re.fullmatch(r"-?\d+(\.\d+)?", label) for label in labels):
        if twins := [label for label in labels if label + ".0" in known]:
            raise ValueError(f"the labels hold both {twins[0]} and {twins[0]}.0; spell it one way")
        if fractions := [label for label in labels if not float(label).is_integer()]:
            log.warning(f"the labels {listing(fractions, 5)} are read as classes, not as amounts")


def match_classes(labels: Labels, known: Sequence[Any]) -> tuple[list[Any], np.ndarray]:
    """Return a model's classes followed by any it lacks, and `labels.codes` as indices in them."""
    index = {spelling(label): i for i, label in enumerate(known)}
    unseen = [label for label in labels.values if spelling(label) not in index]
    if len(unseen) == len(labels.values):
        raise ValueError(
            f"the model knows none of the labels {listing(unseen, 5)}; it has {listing(known, 5)}"
        )
    if unseen:
        log.warning(f"labels that the model does not know count as misses: {listing(unseen, 5)}")
    index |= {spelling(label): i for i, label in enumerate(unseen, len(known))}
    renumber = np.array([index[spelling(label)] for label in labels.values])
    return [*known, *unseen], renumber[labels.codes]
