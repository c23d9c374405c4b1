"""A time limit that trainers meet whenever they report progress."""

from collections.abc import Callable
from dataclasses import dataclass

from fastme.execution.progress import Progress

Clock = Callable[[], float]  # seconds from any origin; it is called from several threads


class OutOfTime(Exception):
    """Its argument is the stage that was reached."""


@dataclass
class Deadline:
    seconds: float
    clock: Clock
    shown: Progress  # is told the share of the budget that is spent

    def __post_init__(self) -> None:
        self.start = self.clock()

    def spent(self) -> float:
        return self.clock() - self.start

    def left(self) -> float:
        return self.seconds - self.spent()

    def guard(self, title: str, reserve: float = 0) -> Progress:
        """A Progress that ends the work once only `reserve` seconds are left."""

        def report(stage: str, done: float) -> None:
            spent = self.spent()
            if spent > self.seconds - reserve and stage != "done":
                raise OutOfTime(stage)
            self.shown(title, min(1, spent / self.seconds))

        return report
