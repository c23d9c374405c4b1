"""What to do with each input: which columns to read, and the table that its rows become."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastme.io import columns
from fastme.io.reading.formats import Input, name_of, open_source
from fastme.io.source import ReadOptions, fold, listing, log, naming
from fastme.io.writing.carried import Carried, Carrier
from fastme.io.writing.writers import Encoded, Output
from fastme.scoring.results import Results
from fastme.version import __version__


@dataclass(frozen=True)
class ScoringJob:
    results: Results
    read: ReadOptions
    text: Sequence[str] = ()
    keep: Sequence[str] = ()
    prefix: str = ""
    noted: list[list[str]] = field(default_factory=list)  # text columns already announced

    @property
    def trained(self) -> dict[str, Any]:
        return columns.trained_columns(self.results.model)

    def read_options(self, output: Output) -> ReadOptions:
        options = columns.with_header_rule(self.read, self.text, self.trained)
        if self.read.header:
            options = columns.with_lines_rule(options, self.text, self.trained)
        everything = "all" in self.keep
        named = (*(self.text or self.trained["text"]), *(() if everything else self.keep))
        whole = everything and output.format != "jsonl"  # to which lines are copied unparsed
        return replace(options, named=named, whole=whole, live=True)

    def fingerprint(self) -> str:
        """Changes with anything but the input that could change the output."""
        import hashlib

        model = self.results.model
        if callable(model.tokenizer.split):  # there is no telling what a function does
            return os.urandom(16).hex()
        own, arrays = model.describe()
        asked = self.results.wanted, self.read, list(self.text), list(self.keep), self.prefix
        settings = [__version__, model.header(), own, repr(asked)]
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
        for name in sorted(arrays):
            digest.update(np.ascontiguousarray(arrays[name]).data)
        return digest.hexdigest()


class ParsedRows(NamedTuple):
    fields: pa.Table  # the texts, under the names they had in training
    kept: pa.Table


class Reading:
    """One pass over one input. `agree` is told its kept columns, and answers with their order."""

    def __init__(
        self,
        job: ScoringJob,
        path: Input,
        output: Output,
        agree: Callable[[list[str] | None], list[str]] = lambda keep: keep or [],
    ) -> None:
        self.job, self.path, self.output, self.agree = job, path, output, agree
        self.name = name_of(path)
        self.text: list[str] = []
        self._counts: list[tuple[int, int]] = []  # of each batch's texts: all, and the missing
        blank = pa.array([], pa.large_string())
        self.no_text = pa.table(dict.fromkeys(job.trained["text"], blank))
        self.added = [job.prefix + name for name in self.answers(self.no_text).column_names]
        if job.results.wanted.log_odds:
            self.added.pop()

    def batches(self) -> Iterator[Callable[[], ParsedRows]]:
        """At least one, if the input has columns."""
        job, trained = self.job, self.job.trained["text"]
        with open_source(self.path, job.read_options(self.output)) as source:
            if not source.columns:
                self.agree(None)
                return
            carrier = Carrier(source, job.keep, self.output.format)
            self.text = columns.choose(source, "text", job.text, trained)
            if self.text not in (trained, *job.noted) and not job.text and len(source.columns) > 1:
                job.noted.append(self.text)
                log.info(f"{source.name}: text from {listing(self.text)}")
            keep = self.agree(carrier.keep)
            self._refuse([name for name in keep if fold(name) in map(fold, self.added)])
            for parse in carrier.batches(self.text, keep, self.added):
                yield partial(self._rows, parse)

    def scored(self) -> Iterator[Callable[[], Encoded]]:
        def score(parse: Callable[[], ParsedRows]) -> Encoded:
            fields, kept = parse()
            with naming(self.name):
                return self.encode(kept, self.answers(fields))

        return (partial(score, parse) for parse in self.batches())

    def encode(self, kept: pa.Table, answers: pa.Table) -> Encoded:
        columns = kept.columns + answers.columns[: len(self.added)]
        return self.output.encode(pa.table(columns, names=kept.column_names + self.added))

    def nothing(self) -> Encoded:
        """For an output that would otherwise have no batch, and so no header or schema."""
        return self.encode(pa.table({}), self.answers(self.no_text))

    def check_missing(self) -> None:
        """Once every batch is parsed. One field of several may be missing throughout."""
        total, missing = (sum(counts[i] for counts in self._counts) for i in (0, 1))
        if missing and missing == total:
            raise ValueError(f"{self.name}: there is no value of {listing(self.text)} in any row")
        if missing:
            log.warning(f"{self.name}: missing values in {listing(self.text)}: {missing:,}")

    def answers(self, fields: pa.Table) -> pa.Table:
        return self.job.results.of(fields, self.output.flat)

    def _rows(self, parse: Callable[[], Carried]) -> ParsedRows:
        with naming(self.name):
            table, kept, clashes = parse()
            self._refuse(clashes)
            fields = columns.text_fields(table, self.text).rename_columns(self.job.trained["text"])
        missing = sum(column.null_count for column in fields.columns)
        self._counts.append((fields.num_rows * fields.num_columns, missing))
        return ParsedRows(fields, kept)

    @staticmethod
    def _refuse(clashes: Sequence[str]) -> None:
        if clashes:
            raise ValueError(
                f"the results would overwrite the kept {listing(clashes)}; "
                "rename them with --prefix, as in --prefix predicted_"
            )
