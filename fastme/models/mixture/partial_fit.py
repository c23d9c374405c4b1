"""How the mixture model adds a batch of rows to what it has counted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastme.data.training_set import TrainingSet
from fastme.execution.matrix import Matrix
from fastme.execution.threads import Workers
from fastme.features.class_counts import ClassCounts
from fastme.features.counts import count_terms, first_columns
from fastme.features.terms import Terms
from fastme.generative.em import Sums
from fastme.generative.growth import Expected, Move, united
from fastme.generative.mixture import LabelledCounts, Mixtures
from fastme.models.bayes.partial_fit import Learner
from fastme.models.mixture.model import Layout, MixtureModel
from fastme.models.mixture.train import (
    Task,
    em_settings_of,
    mean_likelihoods,
    require_words,
    views_of,
)
from fastme.pickles import stable


@stable
@dataclass
class GroupSums:
    """Of the views that share a mixture."""

    counts: ClassCounts
    expected: list[Expected]  # one a class
    mixtures: Mixtures


@stable
@dataclass
class MixtureSums:
    layout: Layout
    vocabularies: list[Terms]
    groups: list[GroupSums]
    likelihoods: list[float]  # of the last batch


class MixtureLearner(Learner):
    """Incremental EM: the steps run on the new rows, and every M-step also has the expected counts
    that the earlier rows ended with. With one component those are their plain counts."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.settings.n_components == "auto":
            raise ValueError("partial_fit needs a number for n_components, not 'auto'")

    def batch_size(self, sums: MixtureSums | None) -> int:
        return self.at_least(sum(g.counts.n_entries for g in sums.groups) if sums else 0)

    def add(
        self, sums: MixtureSums | None, move: Move, data: TrainingSet, log_priors: np.ndarray
    ) -> MixtureSums:
        workers = data.workers
        em_settings = em_settings_of(self.settings, self.settings.n_components)
        layout, corpora = views_of(data, self.settings)
        vocabularies, ids = [Terms.find(corpus, workers) for corpus in corpora], []
        if sums:
            vocabularies, ids = map(
                list, zip(*map(united, sums.vocabularies, vocabularies), strict=True)
            )
        else:
            require_words(data, layout, (len(corpus.ids) for corpus in corpora))
        rows, _ = count_terms(vocabularies, corpora, workers)
        every = LabelledCounts.of(Matrix.of(rows, workers), data.labels, data.weights)
        task = Task(every, None, first_columns(vocabularies), layout, log_priors, data.checkpoint)
        groups, likelihoods = [], np.zeros((2, em_settings.n_steps))
        for i, (own, views) in enumerate(task.groups()):
            counts = own.data.class_counts(len(log_priors), "sums")
            if old := sums and sums.groups[i]:
                parts = zip(ids[layout.groups[i]], views, strict=False)
                move.columns = np.concatenate([columns + first for columns, first in parts])
                counts = move.counts(old.counts, counts)
            trainer = own.trainer(views, em_settings, workers, counts=counts)
            nothing = Sums(
                np.zeros((1, em_settings.n_components)), np.zeros(em_settings.n_components)
            )
            for problem in trainer.problems:
                problem.earlier = [nothing] * em_settings.n_restarts
            for label, expected in enumerate(old.expected) if old else ():
                problem = trainer.problems[move.classes[label]]
                problem.earlier = expected.moved(move, old.counts, label, problem, views)  # type: ignore[union-attr]
            fits = trainer.solve()
            credited = [
                Expected(problem.terms, [fit.sums for fit in restarts if fit.sums])
                for problem, restarts in zip(trainer.problems, fits, strict=True)
            ]
            groups.append(GroupSums(counts, credited, trainer.assemble(fits)))
            likelihoods += mean_likelihoods(fits)
        return MixtureSums(layout, vocabularies, groups, task.mean_joint(every, likelihoods[0]))

    def model(self, sums: MixtureSums, workers: Workers, **common: Any) -> MixtureModel:
        return MixtureModel(
            layout=sums.layout,
            vocabularies=sums.vocabularies,
            mixtures=[group.mixtures for group in sums.groups],
            notes={"n_components": self.settings.n_components, "log_likelihoods": sums.likelihoods},
            **common,
        )
