"""Finding the text and label columns, and taking the text out of a batch."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from fastme.io.source import ReadOptions, Source, as_text, fold, listing

if TYPE_CHECKING:
    from fastme.models.base import TextModel

Column = str | int  # a name, a dotted path or a number from 1

# Usual names, in tiers: a name in the first tier wins over any in the second.
_USUAL = {
    "text": (
        {"text"},
        {"sentence", "review", "message", "body", "content", "document", "comment", "tweet"}
        | {"story", "description", "question", "query", "utterance", "title", "headline"},
        {"data.text"},
    ),
    "label": (
        {"label", "labels"},
        {"class", "category", "categories", "target", "sentiment", "intent", "topic", "topics"}
        | {"tag", "tags", "section", "liked"},
        {"cats", "accept", "annotations.result.value.choices"},  # spaCy, Prodigy, Label Studio
    ),
}
USUAL_NAMES = frozenset[str]().union(*_USUAL["text"][:2], *_USUAL["label"][:2])
_FIXED_LAYOUTS = ("lines", "fasttext", "folder")


def names_from(option: str, given: Any, several: bool = False) -> list[str]:
    """The columns that a Python argument names."""
    found = (
        given if several and isinstance(given, list | tuple) else [] if given is None else [given]
    )
    if not all(isinstance(it, str | int) and not isinstance(it, bool) for it in found):
        raise TypeError(f"{option} takes a column's name or its number from 1, not {given!r:.60}")
    return list(map(str, found))


def trained_columns(model: "TextModel") -> dict[str, Any]:
    """The columns used in training. A model fitted from Python has at most its fields' names."""
    numbers = [str(number + 1) for number in range(model.n_fields)]
    return model.notes.get("columns", {"text": model.field_names or numbers})


def with_lines_rule(
    options: ReadOptions, text: Sequence[str], trained: Mapping[str, Any]
) -> ReadOptions:
    """Where one text is all that is read, input of no known format may be one document a line."""
    name, *others = text or trained.get("text") or ["text"]
    if others or (text and name != "text"):
        return options
    numbered = name.isdecimal() and not trained.get("header", True)  # in a table with no header
    return replace(options, lines_unless=(name if numbered or not name.isdecimal() else "text",))


def with_header_rule(
    options: ReadOptions, asked: Sequence[str], trained: Mapping[str, Any]
) -> ReadOptions:
    """Tell the readers which names mark a header. After headerless training, it is optional."""
    saved = [*trained.get("text", ()), *trained.get("label", ())]
    names = frozenset(fold(name) for name in (*asked, *saved) if not name.isdecimal())
    expected = names | USUAL_NAMES
    options = replace(options, expected=expected, named=(*asked, *trained.get("text", ())))
    if options.header and not trained.get("header", True):
        return replace(options, header=None)
    return options


def find(source: Source, column: str) -> str | None:
    """Resolve a name, a dotted path or a number from 1."""
    names = [*source.columns, *source.nested]
    if column in names:
        return column
    if column.isdecimal() and 1 <= int(column) <= len(source.columns):
        return source.columns[int(column) - 1]
    similar = [name for name in names if fold(name) == fold(column)]
    return similar[0] if len(similar) == 1 else None


def require(source: Source, column: str) -> str:
    found = find(source, column)
    if found is None:
        raise ValueError(f"there is no column {column!r}; {_describe(source)}")
    return found


def choose(
    source: Source, role: str, asked: Sequence[str] | None, trained: Sequence[str] = ()
) -> list[str]:
    """The columns for a role, "text" or "label": as asked, as in training, or by usual name."""
    if asked:
        found = [require(source, column) for column in asked]
        if len(set(found)) < len(found):
            raise ValueError(f"--{role} names a column twice")
        if role == "text" and trained and len(found) != len(trained):
            raise ValueError(f"the model takes {len(trained)} --{role} columns, not {len(found)}")
        return found
    if source.format == "parallel":
        if len(source.columns) != len(trained):
            raise ValueError(
                f"the model takes {len(trained)} text file(s), not {len(source.columns)}; "
                "write none in place of a missing side"
            )
        return list(source.columns)
    if role == "label" and len(trained) > 1 and not any(find(source, it) for it in trained):
        trained = trained[:1]  # one column of lists may stand in for them all
    if len(trained) == 1 and source.format in _FIXED_LAYOUTS:
        return [require(source, role)]
    # Numbers saved from a file with no header mean nothing in a file that has one.
    by_number = source.header and any(n.isdecimal() and n not in source.columns for n in trained)
    if len(trained) > 1 and (by_number or source.format in _FIXED_LAYOUTS):
        raise ValueError(f"the model takes {len(trained)} {role} columns; name each with --{role}")
    if len(trained) > 1 or (trained and not by_number and find(source, trained[0])):
        return [require(source, column) for column in trained]
    # Once a column is named, only the plainest name stands in for it: a body is not a title.
    for tier in _USUAL[role][: 1 if trained and not by_number else None]:
        found = [name for name in (*source.columns, *source.nested) if fold(name) in tier]
        if len(found) == 1:
            return found
        if found:
            break
    if role == "text" and trained and len(source.columns) == 1 and not source.header:
        return list(source.columns)
    missing = f"there is no column {trained[0]!r} as in training, so " if trained else ""
    raise ValueError(f"{missing}name the {role} column with --{role}; {_describe(source)}")


def namesakes(source: Source, column: str) -> list[str]:
    """A column, and the later ones that have the same name in the header."""
    numbered = enumerate(source.columns, 1)
    return [column, *(name for number, name in numbered if name == f"{column} ({number})")]


def _describe(source: Source) -> str:
    names = [name[:40] for name in (*source.columns, *source.nested)]
    if not names:
        return "the file is empty"
    table = source.header and source.format in ("csv", "tsv", "xlsx")
    hint = " (pass --no-header if that row is data)" if table else ""
    if table and any(name.startswith("'") for name in source.columns):
        hint = """ (pass --quote "'" if that is how cells are quoted)"""
    if ".txt" in source.name.lower() or source.format == "lines":
        hint += "; if a file holds one class's texts, give it as --class NAME=FILE"
    if source.format == "jsonl":
        hint = " (a field named in full is looked for in the first 8 MB)"
    if partition := re.search(r"[^/=]+=[^/]+(?=/)", source.name):
        hint += f"; a folder such as {partition[0]!r} is no column, but --class NAME=GLOB takes it"
    return f"the columns are {listing(names, 30)}{hint}"


def strings(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Spell any column as text. Null and NaN become null."""
    kind = column.type
    if pa.types.is_nested(kind) or pa.types.is_duration(kind) or hasattr(kind, "storage_type"):
        values = column.to_pylist(maps_as_pydicts="lossy")
        texts = pa.array([None if it is None else as_text(it) for it in values], pa.large_string())
        return pa.chunked_array([texts]) if isinstance(column, pa.ChunkedArray) else texts
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    return column.cast(pa.large_string())


def text_fields(table: pa.Table, names: Sequence[str]) -> pa.Table:
    for name in names:
        if pa.types.is_nested(table[name].type):
            raise ValueError(f"the column {name!r} holds lists or objects, not text")
    return pa.table([strings(table[name]) for name in names], names=list(names))


def model_input(fields: pa.Table) -> pa.Table | pa.ChunkedArray:
    """Null marks a missing side among several fields; in a lone field it is empty text."""
    return fields if fields.num_columns > 1 else fields[0].fill_null("")
