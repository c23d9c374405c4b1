"""One run of the comparison: its settings, and the fits that its sections share."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bench.peers import contenders, jobs, sets
from bench.peers.contenders import FASTME, FASTTEXT_QUICK, Contender
from bench.peers.sets import Dataset
from bench.report import progress
from bench.timing import Repeats

PREDICTING = FASTME, FASTTEXT_QUICK, contenders.FASTTEXT_TREE


@dataclass
class Run:
    names: list[str]
    data: Path
    scratch: Path
    repeats: Repeats
    rows: int | None  # a subsample of every split
    with_peers: bool
    thorough: bool
    time_prediction: bool
    fasttext_new: Path | None = None  # an interpreter that has it
    fits: dict[tuple[str, str], jobs.Fit] = field(default_factory=dict)  # by set and contender
    _staged: dict[str, Dataset] = field(default_factory=dict)

    def dataset(self, name: str) -> Dataset:
        if name not in self._staged:
            self._staged[name] = Dataset.stage(name, self.data, self.scratch, self.rows)
        return self._staged[name]

    def datasets(self, among: Iterable[str] = sets.ALL) -> Iterator[Dataset]:
        return (self.dataset(name) for name in among if name in self.names)

    def fit(self, dataset: Dataset, contender: Contender = FASTME) -> jobs.Fit:
        """Measure a contender on a set the first time it is asked for."""
        key = dataset.name, contender.name
        if key not in self.fits:
            predict = self.time_prediction and contender in PREDICTING
            fit = jobs.measure(contender, dataset, self.repeats, predict)
            progress(f"{dataset.name}, {contender.name}: {fit.accuracy:.2f}%, {fit.seconds:.3f} s")
            self.fits[key] = fit
        return self.fits[key]

    def peer_fits(self, dataset: Dataset) -> dict[str, jobs.Fit]:
        """Every peer at every setting, by name."""
        if not self.with_peers:
            return {}
        peers: list[Contender] = [contenders.SKLEARN, contenders.SKLEARN_UNIGRAMS]
        peers += [FASTTEXT_QUICK, contenders.FASTTEXT_LONG]
        if self.thorough:
            peers.append(contenders.FASTTEXT_WIDE)
        if dataset.name in sets.LARGE:
            peers.append(contenders.VW)
            if len(dataset.classes) == 2:
                peers.append(contenders.VW_BINARY)
        return {peer.name: self.fit(dataset, peer) for peer in peers}
