"""The whole job, as `fastme predict` and `fastme.predict_files` run it."""

import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from fractions import Fraction
from typing import Any, NamedTuple

from fastme import models
from fastme.atomic import remove_leftovers, replacing
from fastme.execution.progress import progress_bar
from fastme.io.columns import Column, names_from
from fastme.io.reading.formats import Input, inputs
from fastme.io.source import ReadOptions
from fastme.io.writing import writers
from fastme.io.writing.writers import Output, check_output
from fastme.models.base import TextModel
from fastme.scoring.folder import output_folder
from fastme.scoring.job import ScoringJob
from fastme.scoring.merged import write_merged
from fastme.scoring.pipeline import Pipeline
from fastme.scoring.results import Results, Wanted
from fastme.scoring.shards import OutputShard, Runner, once, plan, stamp_of
from fastme.scoring.top import share_of, with_cuts

PathLike = str | os.PathLike[str]


class Summary(NamedTuple):
    rows: int  # in the input
    written: int  # rows in the output: fewer with `top`
    files: list[str]  # the outputs
    skipped: int = 0  # how many of them an earlier run had finished


def predict_files(
    model: Any,
    paths: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    text: Column | Sequence[Column] | None = None,
    keep: Column | Sequence[Column] | None = None,
    top_k: int | None = None,
    score: Any = None,
    top: float | str | None = None,
    threshold: float | None = None,
    prefix: str = "",
    output_format: str | None = None,
    formula_guard: bool = True,
    format: str | None = None,
    encoding: str | None = None,
    header: bool = True,
    delimiter: str | None = None,
    quote: str | None = None,
    escape: str | None = None,
    sheet: str | int | None = None,
    parallel: bool = False,
    scheduler: Any = None,
    n_jobs: int | None = None,
    verbose: bool | None = False,
) -> Summary:
    """Scores files, globs or folders with a fitted classifier or a model file.

    `output` is a file, "-" for standard output, or a folder, which gets one shard for each input.
    The options are those of `fastme predict`; see docs/scoring.md.
    """
    given, target = _listed(paths), os.fspath(output)
    texts, kept = names_from("text", text, several=True), names_from("keep", keep, several=True)
    to_folder = target.endswith(("/", os.sep)) or os.path.isdir(target)
    share = None if top is None else share_of(top)
    if not given:
        raise ValueError("there are no paths to read")
    if "all" in kept and len(set(kept)) > 1:
        raise ValueError("--keep all stands alone; drop it and name each column, or drop the rest")
    if share and len(Wanted(score=score).scores) != 1:
        raise ValueError("--top needs --score LABEL once, to rank the rows by")
    if scheduler is not None and not to_folder:
        raise ValueError("--scheduler needs an output folder, as in -o scored/")
    if output_format and not to_folder and target != "-":
        raise ValueError("--output-format is for a folder or standard output; a file has an ending")
    sheet = None if sheet is None else str(sheet)
    read = ReadOptions(
        format,
        encoding,
        header,
        parallel=parallel,
        sheet=sheet,
        delimiter=delimiter,
        quote=quote,
        escape=escape,
    )
    sources = inputs(given, read)
    protected = [*given, *(_listed(model) if isinstance(model, str | os.PathLike) else [])]
    kind = writers.output_format(f"*.{output_format or 'jsonl'}")
    if not to_folder and target != "-":
        check_output(target, [*protected, *(path for path in sources if isinstance(path, str))])
        kind = writers.output_format(target)
    kind = kind._replace(formula_guard=formula_guard)
    results = Results(as_model(model), Wanted(top_k, score, threshold, log_odds=bool(share)))
    job = ScoringJob(results, read, texts, kept or (["all"] if share else []), prefix)
    if not to_folder:
        return _to_file(job, sources, target, kind, share, n_jobs, verbose)
    shards = plan(given, sources, target, output_format, read, job.fingerprint(), formula_guard)
    with _runner(job, scheduler, n_jobs, verbose) as run, output_folder(target, shards, protected):
        shards, rows = with_cuts(shards, share, run) if share else (shards, None)
        counts, skipped = zip(*run(_write_shard, shards), strict=True)
    files = [shard.target for shard in shards]
    return Summary(sum(counts) if rows is None else rows, sum(counts), files, sum(skipped))


def as_model(model: Any) -> TextModel:
    """From a fitted classifier or the path of a model file."""
    if isinstance(model, str | os.PathLike):
        return models.load_model(model)
    found = model._fitted() if hasattr(model, "_fitted") else model
    if not isinstance(found, TextModel):
        raise TypeError(f"expected a text classifier or a model file, not a {type(model).__name__}")
    return found


def _listed(values: PathLike | Sequence[PathLike]) -> list[str]:
    return [os.fspath(v) for v in ([values] if isinstance(values, str | os.PathLike) else values)]


def _write_shard(job: ScoringJob, pipeline: Pipeline, shard: OutputShard) -> tuple[int, bool]:
    def write() -> int:
        with replacing(shard.target) as file:
            return write_merged(job, pipeline, [shard], file)

    return once(shard.target, shard.receipt, shard.identity(), write)


def _to_file(
    job: ScoringJob,
    sources: Sequence[Input],
    path: str,
    output: Output,
    share: Fraction | None,
    threads: int | None,
    verbose: bool | None,
) -> Summary:
    shards, rows, files = (
        [OutputShard(s, output) for s in sources],
        None,
        [] if path == "-" else [path],
    )
    with tempfile.TemporaryDirectory(prefix="fastme-") if share else nullcontext("") as scratch:
        if share:
            shards = [
                OutputShard(
                    source, output, scores=os.path.join(scratch, str(i)), stamp=stamp_of(source)
                )
                for i, source in enumerate(sources)
            ]
            with _runner(job, None, threads, verbose) as run:
                shards, rows = with_cuts(shards, share, run)
        with (
            replacing(path) if files else nullcontext(sys.stdout.buffer) as file,
            Pipeline(threads) as pipeline,
            progress_bar(None, verbose, unit=" rows", unit_scale=True) as report,
        ):
            written = write_merged(job, pipeline, shards, file, lambda n: report("predicting", n))
    remove_leftovers(files)
    return Summary(written if rows is None else rows, written, files)


@contextmanager
def _runner(
    job: ScoringJob, scheduler: Any, threads: int | None, verbose: bool | None
) -> Iterator[Runner]:
    with progress_bar(None, verbose, unit=" tasks") as report:
        done, lock = 0, threading.Lock()

        def finished() -> None:
            nonlocal done
            with lock:
                report("predicting", done := done + 1)

        if scheduler is not None:
            from fastme.scoring.cluster import on_cluster

            with on_cluster(scheduler, job, finished) as run:
                yield run
            return

        def on_threads(task: Callable[..., Any], items: Sequence[Any]) -> list[Any]:
            def one(item: Any) -> Any:
                result = task(job, pipeline, item)
                finished()
                return result

            with Pipeline(threads) as pipeline:
                return pipeline.side_by_side(one, items)

        yield on_threads
