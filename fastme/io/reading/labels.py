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

from fastme.arrays import offsets_of
from fastme.io.columns import strings
from fastme.io.source import as_text, listing, log, to_column


class Labels(NamedTuple):
    """Row `rows[i]` has the label `values[codes[i]]`; `rows` never decreases."""

    values: list[Any]
    codes: np.ndarray
    rows: np.ndarray
    listed: bool  # the cells were lists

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


def spelling(label: Any) -> str:
    """The form in which labels are the same: 1 and "1" are, "a" and "A" are not."""
    return " ".join(unicodedata.normalize("NFC", as_text(label)).split())


def _folded(label: Any) -> str:
    """The form in which labels are the same but for case and width."""
    return spelling(unicodedata.normalize("NFKC", as_text(label)).casefold())


def encode(column: pa.ChunkedArray, lists_are_sets: bool = True) -> Coded:
    cells, lengths = column.combine_chunks(), None
    if hasattr(cells, "value_lengths"):
        cells, lengths = cells.flatten(), _narrow(cells.value_lengths().fill_null(0))
    encoded = _plain(cells).dictionary_encode(null_encoding="encode")
    listed = lengths is not None and lists_are_sets
    return Coded(encoded.dictionary, _narrow(encoded.indices), lengths, listed)


def constant(label: Any, n_rows: int) -> Coded:
    """One class for all rows. It is a list of one, so that its name is never split."""
    values = _plain(pa.array([label]))
    return Coded(values, np.zeros(n_rows, np.uint8), np.ones(n_rows, np.uint8))


def _narrow(counts: pa.Array) -> np.ndarray:
    values = counts.to_numpy()
    return values.astype(np.min_scalar_type(values.max(initial=0)))


def collect(batches: Sequence[Coded], separator: str | None = None, exact: bool = False) -> Labels:
    """Join batches whose types may differ. Blank labels are left out. Unless `exact`, labels that
    differ only in case or width are one."""
    texts = [batch.values for batch in batches if _is_text(batch)]
    if separator or _are_lists(pa.chunked_array(texts, pa.large_string())):
        batches = [_split(batch, separator) if _is_text(batch) else batch for batch in batches]
    parts = [batch.values for batch in batches]
    kinds = {part.type for part in parts if part.null_count < len(part)}
    kind = kinds.pop() if len(kinds) == 1 else pa.large_string()
    encoded = pa.concat_arrays([part.cast(kind) for part in parts]).dictionary_encode()
    tables = np.split(encoded.indices.fill_null(-1).to_numpy(), np.cumsum(list(map(len, parts))))
    codes = np.concatenate([table[b.codes] for table, b in zip(tables, batches, strict=False)])
    found = encoded.dictionary.to_pylist()
    values, renumber = _merge(found, np.bincount(codes + 1, minlength=len(found) + 1)[1:], exact)
    codes = renumber[codes]
    lengths = np.concatenate(
        [np.ones(len(b.codes), np.uint8) if b.lengths is None else b.lengths for b in batches]
    )
    rows = np.repeat(np.arange(len(lengths)), lengths)
    if not (known := codes >= 0).all():
        codes, rows = codes[known], rows[known]
    return Labels(values, codes, rows, any(batch.listed for batch in batches))


def _is_text(batch: Coded) -> bool:
    return batch.lengths is None and batch.values.type == pa.large_string()


def _are_lists(cells: pa.ChunkedArray) -> bool:
    """Whether all are blank, or lists as JSON or pandas writes them."""
    lists = pc.match_substring_regex(cells, r"""^(\[(["'].*["']|\d+(, ?\d+)*)?\])?$""")
    return bool(pc.all(lists).as_py() and pc.any(pc.starts_with(cells, "[")).as_py())


def _split(batch: Coded, separator: str | None) -> Coded:
    if separator:
        lists = pc.split_pattern(batch.values, separator)
    else:
        try:
            lists = to_column([ast.literal_eval(it or "[]") for it in batch.values.to_pylist()])
        except (SyntaxError, ValueError):
            raise ValueError("the labels look like lists, but one of them is malformed") from None
    return encode(pa.chunked_array([lists.take(batch.codes)]))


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
        ways, remedy = "case, spacing", " (--exact-labels keeps case apart)"
        log.warning(
            f"labels that differ only in {'spacing' if exact else ways} or Unicode form are read "
            f"as one{'' if exact else remedy}: {'; '.join(merged[:10])}"
            + (f"; and {len(merged) - 10:,} more" if len(merged) > 10 else "")
        )
    for similar in [it for it in alike.values() if len(it) > 1 and not exact][:10]:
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
    folded = defaultdict(list)
    for i, label in enumerate(known):
        folded[_folded(label)].append(i)
    for label in labels.values:
        if spelling(label) not in index and len(match := folded[_folded(label)]) == 1:
            index[spelling(label)] = match[0]
            log.warning(f"the label {label!r} is read as the model's {known[match[0]]!r}")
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
