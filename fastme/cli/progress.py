"""Progress bars, drawn only when standard error is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def progress_bar(total: float | None, **style: Any) -> Iterator[Callable[[str, float], None]]:
    """Yield a function of (stage name, amount done so far)."""
    if not sys.stderr.isatty():
        yield lambda stage, done: None
        return
    from tqdm import tqdm

    with tqdm(total=total, leave=False, delay=0.2, miniters=0, **style) as bar:

        def report(stage: str, done: float) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.update(done - bar.n)

        yield report
