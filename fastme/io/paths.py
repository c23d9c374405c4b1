"""From what the user typed to the files meant."""

import glob
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from fastme.io.source import listing, log
from fastme.io.stream import COMPRESSED_ENDINGS

_ENDINGS = {
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".tsv", ".tab"), "tsv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    ".csv": "csv",
    ".xlsx": "xlsx",
}
# Where Spark and Delta Lake keep unfinished copies of rows, and records that are no rows.
_BOOKKEEPING = {"_temporary", "_delta_log", "_change_data", "_spark_metadata"}


def format_of(path: str) -> str | None:
    """The format that a path's ending names."""
    return _ENDINGS.get(os.path.splitext(path)[1].lower())


def uncompressed_name(path: str) -> str:
    stem, ending = os.path.splitext(path.lower())
    return stem if ending in COMPRESSED_ENDINGS else stem + ending


def expand(paths: Sequence[str], format: str | None = None) -> list[str]:
    """Replace globs and folders of shards by their files, sorted. A folder of documents stays."""
    return [file for path in paths for match in _matches(path) for file in _shards(match, format)]


def _matches(pattern: str) -> list[str]:
    if os.path.lexists(pattern) or glob.escape(pattern) == pattern:
        return [pattern]
    found = sorted(set(glob.glob(os.path.expanduser(pattern), recursive=True)))
    if "**" in pattern:  # it matches the folders as well as their files
        found = [path for path in found if not os.path.isdir(path)]
    unasked = _BOOKKEEPING.difference(Path(pattern).parts)
    found = [path for path in found if unasked.isdisjoint(Path(path).parts)]
    if not found:
        raise ValueError(f"no file matches {pattern!r}")
    return found


def _shards(path: str, format: str | None) -> list[str]:
    """A folder holds shards if a format is named, or if half its files have a table's ending."""
    if path == "-" or not os.path.isdir(path):
        return [path]
    root, hidden = Path(path), list[str]()
    removed = _removed_from_delta_table(root)
    inside = {str(file): file.relative_to(root) for file in walk(root, hidden)}
    files = sorted(file for file, own in inside.items() if _BOOKKEEPING.isdisjoint(own.parts))
    # Spark and its kin leave _SUCCESS and _metadata beside their shards.
    marked = [file for file in files if inside[file].name.startswith("_")]
    files = [file for file in files if not inside[file].name.startswith("_")]
    shards = [file for file in files if format or _is_table(uncompressed_name(file))]
    if not shards or 2 * len(shards) < len(files):
        return [path]
    left_out = {
        "as not named like shards": sorted(set(files) - set(shards)),
        "as their names start with _ or .": [
            file for file in marked + hidden if _is_table(uncompressed_name(file))
        ],
        "as they hold no finished rows": sorted(
            {part for own in inside.values() for part in own.parts} & _BOOKKEEPING
        ),
        "as the Delta log removes them": [file for file in shards if inside[file] in removed],
    }
    for reason, names in left_out.items():
        if names:
            log.warning(f"{path}: left out {listing(names, 5)}, {reason}")
    return [file for file in shards if inside[file] not in removed]


def _removed_from_delta_table(root: Path) -> set[Path]:
    """The files of earlier versions, which stay in the folder until it is vacuumed."""
    removed: set[str] = set()
    for commit in sorted(root.glob("_delta_log/*.json")):
        actions = list(map(json.loads, commit.read_bytes().splitlines()))
        removed |= {action["remove"]["path"] for action in actions if "remove" in action}
        removed -= {action["add"]["path"] for action in actions if "add" in action}
    return {Path(unquote(path)) for path in removed}


def _is_table(name: str) -> bool:
    return bool(format_of(name)) or name.endswith(".json")


def walk(folder: Path, hidden: list[str] | None = None) -> Iterator[Path]:
    """The files at any depth. Hidden files and folders are only named, in `hidden`."""
    for entry in folder.iterdir():
        if not entry.name.startswith("."):
            yield from walk(entry, hidden) if entry.is_dir() else [entry]
        elif hidden is not None:
            hidden.append(entry.name)
