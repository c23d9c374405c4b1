"""From what the user typed to the files meant."""

import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from fastme.io.source import listing, log
from fastme.io.stream import COMPRESSED_ENDINGS

_ENDINGS = {
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".tsv", ".tab"), "tsv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    ".csv": "csv",
    ".xlsx": "xlsx",
}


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
    if not found:
        raise ValueError(f"no file matches {pattern!r}")
    return found


def _shards(path: str, format: str | None) -> list[str]:
    """A folder holds shards if a format is named, or if half its files have a table's ending."""
    if path == "-" or not os.path.isdir(path):
        return [path]
    # Spark and its kin leave _SUCCESS and _metadata beside their shards.
    files = sorted(str(file) for file in walk(Path(path)) if not file.name.startswith("_"))
    shards = [file for file in files if format or _is_table(uncompressed_name(file))]
    if not shards or 2 * len(shards) < len(files):
        return [path]
    if others := sorted(set(files) - set(shards)):
        log.warning(f"{path}: left out {listing(others, 5)}, as not named like shards")
    return shards


def _is_table(name: str) -> bool:
    return bool(format_of(name)) or name.endswith(".json")


def walk(folder: Path, hidden: list[str] | None = None) -> Iterator[Path]:
    """The files at any depth. Hidden files and folders are only named, in `hidden`."""
    for entry in folder.iterdir():
        if not entry.name.startswith("."):
            yield from walk(entry, hidden) if entry.is_dir() else [entry]
        elif hidden is not None:
            hidden.append(entry.name)
