"""Progress bars on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

Progress = Callable[[str, float], None]  # (the stage's name, the amount done so far)


def silent(stage: str, done: float) -> None:
    """The Progress that shows nothing."""


@contextmanager
def progress_bar(
    total: float | None, shown: bool | None = None, **style: Any
) -> Iterator[Progress]:
    """By default the bar is drawn only on a terminal, and only for a job that takes a while."""
    if not (sys.stderr.isatty() if shown is None else shown):
        yield silent
        return
    from tqdm import tqdm

    with tqdm(
        total=total, leave=bool(shown), delay=0 if shown else 0.2, miniters=0, **style
    ) as bar:

        def report(stage: str, done: float) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.update(done - bar.n)

        yield report


def training_bar(shown: bool | None = None) -> AbstractContextManager[Progress]:
    """For a trainer, which reports the fraction done."""
    return progress_bar(1, shown, bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}")
