"""Dotted paths, which pass through objects and lists, and the rows of a JSON document."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from fastme.io.source import fold, listing

Record = dict[str, Any]
Keys = tuple[str, ...]  # from a record down to a value


def names_in(records: Iterable[Record]) -> tuple[list[str], dict[str, Keys]]:
    """The top-level fields, and the dotted paths below them."""

    def below(value: Any, keys: Keys) -> Iterator[Keys]:
        listed = isinstance(value, list) and value and isinstance(value[0], dict)
        for item in value if listed else [value]:
            for key, inner in item.items() if isinstance(item, dict) else ():
                yield (*keys, key)
                yield from below(inner, (*keys, key))

    columns: Record = {}
    nested: dict[Keys, None] = {}
    for record in records:
        columns.update(record)
        for key, value in record.items():
            if isinstance(value, dict | list):
                nested.update(dict.fromkeys(below(value, (key,))))
    return list(columns), {".".join(keys): keys for keys in nested}


def lookup(value: Any, path: str) -> Any:
    """The value at a path. Through a list, it is every value found, or the only one, as a text
    is that all the items agree on."""
    if isinstance(value, dict):
        if path in value:
            return value[path]
        for key, inner in value.items():
            if isinstance(inner, dict | list) and path.startswith(f"{key}."):
                return lookup(inner, path[len(key) + 1 :])
    elif isinstance(value, list):
        parts = (lookup(item, path) for item in value)
        found = [it for p in parts for it in (p if isinstance(p, list) else [p]) if it is not None]
        agreed = found and isinstance(found[0], str) and found.count(found[0]) == len(found)
        return found[0] if agreed or len(found) == 1 else found or None
    return None


def unnested(records: Iterable[Record], keys: Keys) -> Iterator[Record]:
    """A record for each object that `keys` lead to, with the fields of those around it."""
    if not keys:
        yield from records
        return
    for record in records:
        inner = record.get(keys[0])
        for item in inner if isinstance(inner, list) else [inner]:
            for row in unnested([item], keys[1:]) if isinstance(item, dict) else [item]:
                yield record | {keys[0]: row}


def find_rows(
    document: object, expected: Collection[str], named: Sequence[str]
) -> tuple[list[Record], list[str]]:
    """The records of the document's table, and notes on the choice.

    Of several tables, it is the outermost that has an `expected` column, or else the longest. If a
    `named` path starts at the top, the document is one record, which `unnested` turns into rows.
    """
    tables: dict[Keys, list[Record]] = {}

    def known(rows: list[Record]) -> bool:
        columns, nested = names_in(rows[:100])
        return any(fold(name) in expected for name in (*columns, *nested))

    def tabulated(value: object, keys: Keys) -> object:
        readings = [(known(rows), len(rows), rows) for rows in _readings(value)]
        if readings:
            recognised, _, tables[keys] = max(readings, key=lambda reading: reading[:2])
            if recognised or isinstance(value, list):
                return tables[keys]
        if isinstance(value, dict):
            return {key: tabulated(inner, (*keys, key)) for key, inner in value.items()}
        return value

    top = tabulated(document, ())
    ranks = {keys: -len(keys) for keys, rows in tables.items() if known(rows)}
    if isinstance(top, dict):
        paths = [path for path in ("text", *named) if "." in path or not ranks]
        if not tables or any(lookup(top, path) is not None for path in paths):
            return [top], []
    elif document == []:
        return [], []
    elif not tables:
        raise ValueError('a list of objects is expected, such as [{"text": "...", "label": "..."}]')
    ranks = ranks or {max(tables, key=lambda keys: len(tables[keys])): 0}
    best, *rivals = [keys for keys in ranks if ranks[keys] == max(ranks.values())]
    if rivals:
        raise ValueError(
            f"there are rows under {listing(['.'.join(keys) for keys in (best, *rivals)])}; "
            f"name the columns by their paths, as in --text {'.'.join(best)}.text"
        )
    others = [".".join(keys) for keys in tables if keys != best[: len(keys)] and best]
    note = f"read the rows under {'.'.join(best)!r}, and not {listing(others)}"
    return tables[best], [note] if others else []


def _readings(value: Any) -> Iterator[list[Record]]:
    """The ways in which a value is a table: by rows or by columns, each listed or keyed."""
    members = list(value.values()) if isinstance(value, dict) else value
    if isinstance(value, list):
        if _all_of(dict, value):
            yield value
        elif _all_of(list, value):
            names = _pair_names(value) or list(map(str, range(1, max(map(len, value)) + 1)))
            yield [dict(zip(names, row, strict=False)) for row in value]
    elif _all_of(dict, members):
        index = dict.fromkeys(key for member in members for key in member)
        if 2 * sum(map(len, members)) > len(index) * len(members):  # most cells are filled
            yield from [members] if len(members) > 1 else []
            yield [{name: column.get(key) for name, column in value.items()} for key in index]
    elif members is not value and _all_of(str, value.get("columns")):  # pandas' "split"
        if _all_of(list, value.get("data")):
            yield [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]
    elif _all_of(list, members) and len(set(map(len, members))) == 1:
        has_text = any(isinstance(cell, str) for column in members for cell in column)
        if has_text:  # or else each list may be a table of its own
            yield [dict(zip(value, row, strict=True)) for row in zip(*members, strict=True)]


def _all_of(kind: type, values: object) -> bool:
    return isinstance(values, list) and set(map(type, values)) == {kind}


def _pair_names(rows: list[list[object]]) -> list[str]:
    """Of a pair, the text is the side with more words."""
    if set(map(len, rows)) != {2}:
        return []
    first, second = (
        len({word for cell in side if isinstance(cell, str) for word in cell.split()})
        for side in zip(*rows[:1000], strict=True)
    )
    return [] if first == second else ["text", "label"] if first > second else ["label", "text"]
