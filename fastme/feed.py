"""What a trainer needs from labelled text that it cannot be handed whole."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

BATCH_BYTES = 8 << 20  # of text; what a feed aims at


class Batch(NamedTuple):
    texts: Any  # an Arrow column, or a table with one column a field
    labels: Any  # the rows' labels and weights, compact and picklable, for `Feed.targets`


# A stretch of input that is read from start to end, such as one compressed file. It must pickle,
# because another machine may read it. Its iterator does the work that has to be done in order, and
# yields functions that do the rest, on any thread and possibly after the iterator has ended.
InputSplit = Callable[[], Iterator[Callable[[], Batch]]]


@dataclass
class Targets:
    """One entry for each row of all the batches. A caller with texts in memory may give any
    form that `read_labelling` takes."""

    labels: Any = None  # an Arrow column, of lists if multi-label; None with `soft_labels`
    weights: np.ndarray | None = None  # a row of weight 0 is left out, and may have a null label
    soft_labels: dict[Any, np.ndarray] | None = None  # each class's share of each row
    groups: Any = None  # a column of names; the rows of one name are held out together


class Feed(ABC):
    """Rows in a fixed order. Where it cuts them into parts and batches changes no result."""

    @abstractmethod
    def parts(self) -> Sequence[InputSplit]: ...

    @abstractmethod
    def targets(self, batch_labels: Sequence[Any]) -> Targets:
        """From the labels of every batch, in order. What concerns all rows is checked here."""

    @abstractmethod
    def identity(self) -> Any:
        """JSON values that change if the rows do, for a checkpoint; None if that cannot be told."""

    def without_labels(self, trained: Mapping[str, Any] | None = None) -> "Feed":
        """The same rows, for their text alone. `trained` is the `columns` of the labelled rows."""
        return self

    @property
    @abstractmethod
    def columns(self) -> dict[str, Any]:
        """What a model needs to find the same columns again; "text" lists the fields' names."""
