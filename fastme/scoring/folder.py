"""An output folder, which one run fills at a time and leaves with one job's shards."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa

from fastme.atomic import lock, remove_leftovers, replacing
from fastme.io.paths import walk
from fastme.io.source import listing, log
from fastme.io.writing.writers import Output, write_tables
from fastme.scoring.shards import SCORES, STATE, TAG, OutputShard

SUCCESS = "_SUCCESS"


@contextmanager
def output_folder(
    name: str, shards: Sequence[OutputShard], protected: Sequence[str]
) -> Iterator[None]:
    """Around the writing of the shards. If that ends well, the folder is marked as finished."""
    folder = Path(os.path.abspath(name))
    # The scores of --top are files, so a finished folder has them beside it, if that is allowed.
    scores, set_aside = folder / SCORES, folder.parent / f".{folder.name}.fastme-scores"
    _refuse_inputs(name, shards, protected)
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if not lock(descriptor):
            raise ValueError(
                f"{name}: another run is writing there; wait, or choose another folder"
            )
        _convert_file_receipts(folder / STATE)
        _refuse_other_files(folder, shards)
        (folder / SUCCESS).unlink(missing_ok=True)
        (folder / STATE).mkdir(exist_ok=True)
        with suppress(OSError):
            set_aside.rename(scores)
        written = [str(folder / SUCCESS), *(path for s in shards for path in (s.target, s.scores))]
        remove_leftovers(written)
        yield
        remove_leftovers(written)  # of a worker that was killed
        with suppress(OSError):
            scores.rename(set_aside)
        shutil.rmtree(scores, ignore_errors=True)
        with replacing(folder / SUCCESS) as file:
            if all(shard.output.format == "parquet" for shard in shards):  # never an empty file
                write_tables([pa.table({})], Output("parquet"), file)
    finally:
        os.close(descriptor)


def _refuse_inputs(name: str, shards: Sequence[OutputShard], protected: Sequence[str]) -> None:
    for path in filter(os.path.isdir, protected):
        if Path(name).resolve().is_relative_to(Path(path).resolve()):
            raise ValueError(f"{name}: the output would be inside the input folder {path}")
    inputs = {os.path.realpath(str(path)) for path in (*protected, *(s.source for s in shards))}
    for shard in shards:
        if os.path.realpath(shard.target) in inputs:
            raise ValueError(f"{shard.target}: the output would overwrite an input; choose another")


def _convert_file_receipts(state: Path) -> None:
    """Earlier versions kept receipts and scores in files. Their shards may still be replaced."""
    for file in list(walk(state)) if state.is_dir() else ():
        file.unlink()
        if file.suffix == ".json":
            file.with_suffix("").mkdir(exist_ok=True)


def _refuse_other_files(folder: Path, shards: Sequence[OutputShard]) -> None:
    """Only earlier results are replaced, and only those of the same job are left beside."""
    for shard in shards:
        if os.path.lexists(shard.target) and not os.path.exists(shard.receipt):
            raise ValueError(
                f"{shard.target} exists and is not an earlier result; "
                "remove it or choose another folder"
            )
    ours = {folder / SUCCESS, *(Path(shard.target) for shard in shards)}
    others = sorted(str(file.relative_to(folder)) for file in walk(folder) if file not in ours)
    receipts = {name: folder / STATE / name for name in others if (folder / STATE / name).exists()}
    if stale := [
        name for name, it in receipts.items() if not any(it.glob(f"{shards[0].job[:TAG]}-*"))
    ]:
        raise ValueError(
            f"{folder} holds results of another model or other options, which this run would not "
            f"replace: {listing(stale, 3)}; remove them or choose another folder"
        )
    if others:
        log.warning(f"{folder} also holds files that are no part of this job: {listing(others, 3)}")
