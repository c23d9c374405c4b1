"""Reading stretches of files into a feed's batches, here or on another machine."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pyarrow.compute as pc

from fastme.feed import Batch
from fastme.io import columns
from fastme.io.reading import labels
from fastme.io.reading.batch_labels import VERDICT, BatchLabels, amounts, rejected_in
from fastme.io.reading.formats import Input, open_source
from fastme.io.source import Pending, ReadOptions, Source, listing, log, naming

_ROLES = {
    "text": "text",
    "label": "labels",
    "score": "scores",
    "weight": "weights",
    "group": "groups",
    "keep": "kept values",
}
Chosen = dict[str, Any]  # the names of each role's columns, "header" and "format"


class FileRange(NamedTuple):
    """A file, or a span of one."""

    number: int  # of the file, among all of the feed's
    name: str  # as the user wrote it
    path: Input  # absolute
    label: Any = None  # the class of all its rows, if it was given one
    span: range | None = None


@dataclass(frozen=True)
class Request:
    """What the user asked for."""

    options: ReadOptions
    text: Sequence[str] = ()
    label: Sequence[str] | None = ()  # None: no labels are read
    score: Sequence[str] = ()
    weight: Sequence[str] = ()
    trained: Mapping[str, Any] = field(default_factory=dict)  # a model's columns
    group: Sequence[str] = ()
    keep: Sequence[str] = ()  # columns that name a row in a review

    def open(self, piece: FileRange) -> AbstractContextManager[Source]:
        return open_source(piece.path, self._options_for(piece), piece.name)

    def _options_for(self, piece: FileRange) -> ReadOptions:
        asked = [
            *self.text,
            *(self.label or ()),
            *self.score,
            *self.weight,
            *self.group,
            *self.keep,
        ]
        if self._has_labels(piece) and not self.label:
            asked += self.trained.get("label") or ["label"]
        options = columns.with_header_rule(self.options, asked, self.trained)
        if self._has_labels(piece) or self.score or self.weight or self.group:
            return options
        return columns.with_lines_rule(options, self.text, self.trained)

    def choose(self, source: Source, piece: FileRange, first: Chosen) -> Chosen:
        """The columns of one file. `first` has those of the first, unless this is it."""
        known, text, label = self.trained or first, self.text, self.label or ()
        labelled = self._has_labels(piece)
        found: Chosen = {
            role: [columns.require(source, name) for name in getattr(self, role)]
            for role in ("score", "weight", "group", "keep")
        }
        if source.format == "parallel":  # the labels are in the last file, and the rest are text
            rest = [c for c in source.columns if not any(c in own for own in found.values())]
            label = [columns.require(source, c) for c in label or rest[-1:]] if labelled else []
            text = text or [name for name in rest if name not in label]
            if not text or len(text) != len(known.get("text", text)):
                wanted = len(known["text"]) if known else "one or more"
                then = ", then the file of labels" if labelled else ""
                raise ValueError(f"--parallel takes {wanted} text file(s){then}")
        found["text"] = columns.choose(source, "text", text, known.get("text", ()))
        found["label"] = []
        if labelled:
            found["label"] = columns.choose(source, "label", label, known.get("label", ()))
        for role in ("label", "score", "weight"):
            for name in set(found[role]) & set(found["text"]):
                raise ValueError(f"the column {name!r} cannot be both the text and the {role}")
        if not first or any(found[role] not in ([], first[role]) for role in _ROLES):
            uses = (f"{word} from {listing(found[r])}" for r, word in _ROLES.items() if found[r])
            log.info(f"{source.name}: {', '.join(uses)}")
        return found | {"header": source.header, "format": source.format}

    def _has_labels(self, piece: FileRange) -> bool:
        return self.label is not None and piece.label is None


@dataclass(frozen=True)
class FileSplit:
    request: Request
    first: Chosen
    pieces: Sequence[FileRange]

    def __call__(self) -> Iterator[Callable[[], Batch]]:
        for piece in self.pieces:
            with self.request.open(piece) as source:
                yield from self.batches(source, piece)

    def batches(self, source: Source, piece: FileRange) -> Iterator[Callable[[], Batch]]:
        if not source.columns:
            log.warning(f"{source.name}: the file is empty")
            return
        found = self.request.choose(source, piece, self.first)
        found["repeated"] = False
        if len(found["label"]) == 1 and not "".join(self.request.label or ()).isdecimal():
            found["label"] = columns.namesakes(source, *found["label"])
            found["repeated"] = True
        names = list(dict.fromkeys(name for role in _ROLES for name in found[role]))
        judged = found["label"] and source.format in ("json", "jsonl") and VERDICT in source.columns
        found["judged"] = judged and VERDICT not in (*found["text"], *found["label"])
        names += [VERDICT] * bool(found["judged"] and VERDICT not in names)
        opening = not (piece.span and piece.span.start)
        for parse in source.batches(names, piece.span):
            yield partial(naming(piece.name)(self._batch), parse, piece, found, opening)
            opening = False

    def _batch(self, parse: Pending, piece: FileRange, found: Chosen, opening: bool) -> Batch:
        table = parse()
        fields = columns.text_fields(table, found["text"])
        batch_labels = BatchLabels(
            piece.number,
            len(table),
            {name: fields[name].null_count for name in found["text"]},
            {name for name in found["text"] if pc.max(pc.binary_length(fields[name])).as_py()},
        )
        if found["label"] and found["format"] in ("csv", "tsv", "xlsx"):
            sizes = sum(pc.binary_length(it).fill_null(0).to_numpy() for it in fields.columns)
            batch_labels.textless = np.flatnonzero(sizes == 0).tolist()
        if found["judged"]:
            batch_labels.rejected = rejected_in(table[VERDICT])
        if len(found["label"]) > 1:
            batch_labels.labels = labels.encode_columns(
                table.select(found["label"]), may_be_indicators=not found["repeated"]
            )
        elif found["label"]:
            batch_labels.labels = labels.encode(
                table[found["label"][0]], found["format"] != "fasttext"
            )
        elif piece.label is not None:
            batch_labels.labels = labels.constant(piece.label, len(table))
        for role in ("score", "weight"):
            for name in found[role]:
                batch_labels.amounts[role], fault = amounts(table[name], name, role)
                batch_labels.fault = batch_labels.fault or fault
        for role in ("group", "keep"):
            batch_labels.cells[role] = [columns.strings(table[name]) for name in found[role]]
        if opening:  # only here is a row's number known before every batch has been read
            batch_labels.check(0)
        names = (self.request.trained or self.first)["text"]
        return Batch(columns.model_input(fields.rename_columns(names)), batch_labels)


class Pipe:
    """An input that only this process can read, and only once. Looking at it keeps it open."""

    def __init__(self, name: str) -> None:
        self.name, self._stack, self._spent = name, ExitStack(), False
        self._source: Source | None = None

    def source(self, opening: AbstractContextManager[Source]) -> Source:
        if self._source is None:
            self._source = self._stack.enter_context(opening)
        return self._source

    def batches(self, part: FileSplit) -> Iterator[Callable[[], Batch]]:
        if self._spent:
            raise ValueError(f"{self.name} can be read only once; save it to a file")
        self._spent, [piece] = True, part.pieces
        with self._stack:
            yield from part.batches(self.source(part.request.open(piece)), piece)

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{self.name} cannot be read by another process; save it to a file")
