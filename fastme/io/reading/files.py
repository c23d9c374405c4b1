"""Files as a feed for the trainers."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from fastme.feed import Feed, InputSplit, Targets
from fastme.io import stream
from fastme.io.columns import USUAL_NAMES, Column, names_from
from fastme.io.paths import walk
from fastme.io.reading import class_check
from fastme.io.reading.batch_labels import (
    VERDICT,
    BatchLabels,
    check_files,
    groups_of,
    name_rows,
    rejected_rows,
    textless_rows,
)
from fastme.io.reading.formats import Input, inputs, name_of
from fastme.io.reading.labels import Labels, collect, spelling
from fastme.io.reading.parallel import ABSENT
from fastme.io.reading.splits import Chosen, FileRange, FileSplit, Pipe, Request
from fastme.io.source import ReadOptions, listing, log, naming

PART_BYTES = 128 << 20  # larger files are split if they can be; small ones join up to a quarter

PathLike = str | os.PathLike[str]


class Files(Feed):
    """Training data that stays in its files: ``clf.fit(Files("shards/*.jsonl.gz"))``.

    Parameters
    ----------
    *paths
        Files, globs, folders of shards, folders with a subfolder a class, or "-" for stdin.
    text, label
        A name, a dotted path or a number from 1; or a list of them. By default, columns with usual
        names. ``label=False`` reads no labels.
    classes
        Each class's own files, as ``{"good": "wiki/*.jsonl", "bad": ["a.txt", "b.txt"]}``.
    weight
        The column of the rows' weights.
    group
        The column that names each row's document, thread or customer; see docs/evaluation.md.
    soft_label
        A column of scores from 0 to 1, or ``{name: column}``. The classes are the name, by default
        the column's, and "not " followed by it.
    format, encoding, header, delimiter, quote, escape, sheet, label_separator, exact_labels,
    parallel
        As the command's options.
    """

    def __init__(
        self,
        *paths: PathLike | Sequence[PathLike],
        text: Column | Sequence[Column] | None = None,
        label: Column | Sequence[Column] | None = None,
        classes: Mapping[Any, PathLike | Sequence[PathLike]] | None = None,
        weight: Column | None = None,
        group: Column | None = None,
        soft_label: Column | Mapping[str, Column] | None = None,
        format: str | None = None,
        encoding: str | None = None,
        header: bool = True,
        delimiter: str | None = None,
        quote: str | None = None,
        escape: str | None = None,
        sheet: Column | None = None,
        label_separator: str | None = None,
        exact_labels: bool = False,
        parallel: bool = False,
    ) -> None:
        name = None
        if isinstance(soft_label, Mapping):
            if len(soft_label) != 1:
                raise ValueError("soft_label takes one class and its column, as {'good': 'score'}")
            [(name, soft_label)] = soft_label.items()
        options = ReadOptions(
            format=format,
            encoding=encoding,
            header=bool(header),
            delimiter=delimiter,
            quote=quote,
            escape=escape,
            separator=label_separator,
            parallel=parallel,
            sheet=None if sheet is None else str(sheet),
            exact_labels=exact_labels,
            classes=tuple((c, path) for c, it in (classes or {}).items() for path in _paths([it])),
        )
        if lacking := [c for c, it in (classes or {}).items() if not _paths([it])]:
            raise ValueError(f"the class {lacking[0]!r} has no files")
        labels = None if label is False else names_from("label", label, several=True)
        score, weights = names_from("soft_label", soft_label), names_from("weight", weight)
        request = Request(
            options,
            names_from("text", text, several=True),
            labels,
            score,
            weights,
            group=names_from("group", group),
        )
        self._start(_paths(paths), request, name)

    @classmethod
    def of(cls, paths: Sequence[str], request: Request, score_name: str | None = None) -> "Files":
        """From options that are already parsed."""
        files = cls.__new__(cls)
        files._start(paths, request, score_name)
        return files

    def _start(self, paths: Sequence[str], request: Request, score_name: str | None) -> None:
        options = request.options
        if request.score and (request.label or options.classes):
            raise ValueError("soft labels take the place of a label column or of classes' files")
        if request.label and options.classes and not paths:
            raise ValueError("files that are given a class need no label column")
        if options.classes and (options.parallel or request.label is None):
            raise ValueError("classes' files can be neither line-aligned nor without labels")
        if not paths and not options.classes:
            raise ValueError("name the data files, or the files of each class")
        self._request = replace(request, label=None) if request.score else request
        self._score_name, self._pieces = score_name, _pieces(paths, options)
        self._pipes = {p.number: Pipe(p.name) for p in self._pieces if _is_pipe(p.path)}
        self._given = [*paths, *(path for _, path in options.classes)]

    def __repr__(self) -> str:
        return f"Files({listing(self._given, 5)})"

    @property
    def paths(self) -> list[str]:
        """Every file or folder that will be read."""
        return [path for piece in self._pieces for path in _each(piece.path)]

    def without_labels(self, trained: Mapping[str, Any] | None = None) -> "Files":
        """The same rows' text alone, from the columns that `trained`, a feed's `columns`, names."""
        options = replace(self._request.options, classes=())
        files = Files.__new__(Files)
        trained = self._request.trained or trained or {}
        files._request = Request(options, self._request.text, None, trained=trained)
        files._pieces = [piece._replace(label=None) for piece in self._pieces]
        files._pipes, files._given, files._score_name = self._pipes, self._given, None
        return files

    @cached_property
    def _first(self) -> Chosen:
        """The columns of the first file that has any."""
        for piece in self._pieces:
            pipe, opening = self._pipes.get(piece.number), self._request.open(piece)
            with (
                naming(piece.name),
                nullcontext(pipe.source(opening)) if pipe else opening as source,
            ):
                if source.columns:
                    return self._request.choose(source, piece, {})
        raise ValueError(f"there are no rows in {listing(self._given)}")

    @property
    def columns(self) -> dict[str, Any]:
        found = {key: self._first[key] for key in ("text", "label", "header")}
        separator = self._request.options.separator
        return found | ({"separator": separator} if separator else {})

    @property
    def kept_columns(self) -> list[str]:
        return self._first["keep"]

    def parts(self) -> Sequence[InputSplit]:
        parts: list[InputSplit] = []
        group: list[FileRange] = []
        room = 0
        for piece in self._pieces:
            if pipe := self._pipes.get(piece.number):
                parts.append(partial(pipe.batches, FileSplit(self._request, self._first, [piece])))
                room = 0
                continue
            size = sum(os.path.getsize(path) for path in _each(piece.path))
            for span in self._spans(piece) if size > PART_BYTES else [None]:
                if size >= room:
                    group, room = [], PART_BYTES // 4
                    parts.append(FileSplit(self._request, self._first, group))
                group.append(piece._replace(span=span))
                room -= size
        return parts

    def _spans(self, piece: FileRange) -> Sequence[range | None]:
        with self._request.open(piece) as source:
            return source.spans(PART_BYTES) or [None]

    def identity(self) -> Any:
        if self._pipes:
            return None
        request = asdict(self._request)
        del request["options"]["expected"]
        files = []
        for piece in self._pieces:
            for path in map(Path, _each(piece.path)):
                for file in sorted(walk(path)) if path.is_dir() else [path]:
                    status = file.stat()
                    # A program can restore the time of the last write, but not the ctime.
                    times = status.st_mtime_ns, status.st_ctime_ns
                    files.append([str(file), status.st_size, *times])
        return {"request": repr([request, self._score_name]), "files": files}

    def targets(self, batch_labels: Sequence[BatchLabels]) -> Targets:
        if self._request.label is None:
            self._check(batch_labels)
            scores, name = _joined(batch_labels, "score"), self._score_name
            if scores is None:
                return Targets(weights=_joined(batch_labels, "weight"))
            name = self._first["score"][0] if name is None else name
            shares = {name: scores, f"not {name}": 1 - scores}
            return Targets(None, _joined(batch_labels, "weight"), shares, groups_of(batch_labels))
        labels, multilabel = self.labels(batch_labels)
        n_rows, weights = sum(batch.rows for batch in batch_labels), _joined(batch_labels, "weight")
        column = labels.column(n_rows, multilabel)
        if column.null_count or len(labels.rejected):
            known = column.is_valid().to_numpy(zero_copy_only=False)
            known[labels.rejected] = False
            weights = known * (1.0 if weights is None else weights)
        return Targets(column, weights, groups=groups_of(batch_labels))

    def labels(
        self, batch_labels: Sequence[BatchLabels], multilabel: bool | None = None
    ) -> tuple[Labels, bool]:
        """Every row's labels, and whether they are sets, which the data decide by default."""
        n_rows, labels = self._check(batch_labels), self._collect(batch_labels)
        same_row = labels.rows[1:] == labels.rows[:-1]
        several = labels.rows[1:][same_row & (labels.codes[1:] != labels.codes[:-1])]
        if multilabel is None:
            multilabel = len(several) > 0 or labels.listed
        if multilabel:
            by_path = any("." in name for name in self._first["label"])
            if len(several) and (by_path or not labels.listed):
                first = name_rows(several[:1], batch_labels, self._names)
                log.info(f"the data are multi-label, as row {first} has several labels")
            empty = textless_rows(batch_labels)
            empty = empty[~np.isin(empty, labels.rows)]
            if len(empty):
                log.warning(
                    f"left out {len(empty):,} rows that have neither text nor labels: "
                    + name_rows(empty, batch_labels, self._names)
                )
            labels = labels._replace(rejected=np.union1d(labels.rejected, empty))
            if by_path and len(bare := _bare_rows(labels, n_rows)):
                log.warning(
                    f"{len(bare):,} rows have no labels, and count as examples of none: "
                    + name_rows(bare, batch_labels, self._names)
                )
            return labels, True
        if len(several):
            row = name_rows(several[:1], batch_labels, self._names)
            raise ValueError(f"row {row} has several labels, but the model gives one")
        if same_row.any():
            once = np.append(True, ~same_row)
            labels = labels._replace(codes=labels.codes[once], rows=labels.rows[once])
        if len(labels.rows) + len(labels.rejected) < n_rows:
            blank = _bare_rows(labels, n_rows)
            log.warning(
                f"left out {len(blank):,} unlabelled of {n_rows:,} rows: "
                f"{name_rows(blank, batch_labels, self._names)}; they {self._why_unlabelled}"
            )
        return labels, False

    def _collect(self, batch_labels: Sequence[BatchLabels]) -> Labels:
        options, trained = self._request.options, self._request.trained
        # Beside a model, it is its classes that say which spellings are one, and which are odd.
        settled = options.exact_labels or bool(trained)
        coded = [batch.labels for batch in batch_labels if batch.labels]
        separator = options.separator or trained.get("separator")
        labels = collect(coded, separator, options.exact_labels, fold_case=not settled)
        if len(rejected := rejected_rows(batch_labels)):
            log.warning(
                f"left out {len(rejected):,} rows whose {VERDICT!r} is 'reject' or 'ignore': "
                + name_rows(rejected, batch_labels, self._names)
            )
            kept = ~np.isin(labels.rows, rejected)
            used, codes = np.unique(labels.codes[kept], return_inverse=True)
            values = [labels.values[code] for code in used]
            labels = Labels(values, codes, labels.rows[kept], labels.listed, labels.exact, rejected)
        if not len(labels.rows):
            why = "were all rejected" if len(rejected) else self._why_unlabelled
            raise ValueError(f"no row has a label; they {why}")
        if not settled:
            given = {name for name, _ in options.classes}
            names = [it for it in labels.values if isinstance(it, str) and it not in given]
            class_check.check_syntax(names)
            if not any(batch.listed for batch in coded):  # the items of a list are whole
                class_check.check_combinations(names)
                headings = [*self._first["text"], *self._first["label"]]
                if self._first["format"] in ("csv", "tsv", "xlsx") and not self._first["header"]:
                    headings += USUAL_NAMES
                class_check.check_header_names(labels.values, np.bincount(labels.codes), headings)
        return labels

    @property
    def _why_unlabelled(self) -> str:
        reasons = {"fasttext": "have no __label__ word", "folder": "are in no class's subfolder"}
        blank = f"have no value in {listing(self._first['label']) or 'the label column'}"
        return reasons.get(self._first["format"], blank)

    @property
    def _names(self) -> list[str]:
        return [piece.name for piece in self._pieces]

    def _check(self, batch_labels: Sequence[BatchLabels]) -> int:
        """Return the number of rows."""
        request = self._request
        sides = request.options.parallel or (request.label is None and len(self._first["text"]) > 1)
        check_files(batch_labels, self._names, may_lack_side=bool(request.trained) and sides)
        if not (n_rows := sum(batch.rows for batch in batch_labels)):
            raise ValueError(f"there are no rows in {listing(self._given)}")
        seen = {self._pieces[batch.file].label for batch in batch_labels if batch.rows}
        for name, path in request.options.classes:
            if name not in seen:
                raise ValueError(f"the class {name!r} has no rows in {path!r}")
        return n_rows


def _bare_rows(labels: Labels, n_rows: int) -> np.ndarray:
    """The rows that have no label and were not rejected."""
    seen = np.bincount(np.append(labels.rows, labels.rejected), minlength=n_rows)
    return np.flatnonzero(seen == 0)


def _joined(batch_labels: Sequence[BatchLabels], role: str) -> np.ndarray | None:
    return (
        np.concatenate([b.amounts[role] for b in batch_labels])
        if role in batch_labels[0].amounts
        else None
    )


def _paths(given: Sequence[Any]) -> list[str]:
    several = (it if isinstance(it, list | tuple) else [it] for it in given)
    return [os.fsdecode(path) for paths in several for path in paths]


def _each(path: Input) -> list[str]:
    return [path] if isinstance(path, str) else [it for it in path if it != ABSENT]


def _is_pipe(path: Input) -> bool:
    return any(map(stream.is_pipe, _each(path)))


def _pieces(paths: Sequence[str], options: ReadOptions) -> list[FileRange]:
    """Paths are made absolute now, so that a later change of folder does not matter."""
    found: list[tuple[Any, Input]] = [(None, path) for path in inputs(paths, options)]
    owners: dict[Input, Any] = {}
    for name, pattern in options.classes:
        if not isinstance(name, str | int) or not spelling(name):
            raise ValueError(f"a class is named by text or a whole number, not by {name!r}")
        for path in inputs([pattern], options):
            real = os.path.realpath(str(path))
            if real not in owners:
                owners[real] = name
                found.append((name, path))
            elif owners[real] != name:
                raise ValueError(f"{path} is given to both {owners[real]!r} and {name!r}")
    pieces = []
    for number, (name, path) in enumerate(found):
        if isinstance(path, tuple):
            whole: Input = tuple(it if it in (ABSENT, "-") else os.path.abspath(it) for it in path)
        else:
            whole = path if path == "-" else os.path.abspath(path)
        pieces.append(FileRange(number, name_of(path), whole, name))
    return pieces
