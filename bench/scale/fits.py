"""One fit from files, in a fresh process, with its time and memory."""

from contextlib import nullcontext
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from bench import corpora
from bench.report import progress
from bench.scale import corpus
from bench.timing import in_fresh_process, peak_megabytes, timed
from fastme.execution.client import connect
from fastme.execution.opening import open_job
from fastme.feed import Targets
from fastme.io.reading.files import Files
from fastme.models import default

CLASSES = 8


class Fit(NamedTuple):
    seconds: float
    peak: float  # MB
    spilled: float  # MB
    accuracy: float  # per cent
    rows: int
    stages: dict[str, float]  # seconds


def fit(paths: list[Path], text: str, most: Any, scheduler: str | None, where: Any) -> Fit:
    starts: dict[str, float] = {}

    def note(stage: str, done: float) -> None:
        starts.setdefault("scanning" if stage.startswith("scann") else stage, perf_counter())

    def train(client: Any) -> tuple[Any, int]:
        with open_job(**where, scheduler=client) as job:
            settings = default.Settings(max_vocabulary=most)
            model = default.train_model(Files(paths, text=text), Targets(), settings, job, note)
        return model, job.store.spilled

    with connect(scheduler) if scheduler else nullcontext() as client:
        seconds, (model, spilled) = timed(train, client)
    peak, times = peak_megabytes(), list(starts.values())
    stages = {
        stage: end - start for stage, start, end in zip(starts, times, times[1:], strict=False)
    }
    if text == "tgt":
        test = corpora.load("kyoto_ja_en", "test", "tgt")
    else:
        test = corpora.Split(*corpus.rows(20_000, CLASSES, seed=0).columns)
    accuracy = 100 * model.accuracy(*test, None, None)
    return Fit(seconds, peak, spilled / 1e6, accuracy, model.notes["rows"], stages)


def best(
    runs: int,
    paths: list[Path],
    text: str = "text",
    most: Any = "auto",
    scheduler: str | None = None,
    **where: Any,
) -> Fit:
    progress(f"{len(paths)} file(s), max_vocabulary {most}, {scheduler or 'one machine'}, {where}")
    return min(in_fresh_process(fit, paths, text, most, scheduler, where) for _ in range(runs))
