"""How the n-gram and mixture models add an instalment of rows to what they have counted."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fastme.features.class_counts import ClassCounts
from fastme.features.counts import count_terms, first_columns
from fastme.features.terms import Terms
from fastme.generative.em import Sums
from fastme.generative.growth import Expected, Move, united
from fastme.generative.language_model import Tally, estimate, find_terms
from fastme.generative.mixture import Labelled, Mixtures
from fastme.models import mixture_training, ngram_training
from fastme.models.increments import Learner
from fastme.models.mixture import Layout, MixtureModel
from fastme.models.mixture_training import Task, mean_likelihoods, require_words, views_of
from fastme.models.ngram import NgramModel
from fastme.models.training_set import TrainingSet
from fastme.parallel import Workers

LEAST_INSTALMENT = 1 << 21


def _checked(settings: Any) -> Any:
    settings = settings.checked()
    if settings.max_vocabulary != "auto":
        raise ValueError("partial_fit keeps every term, so max_vocabulary must be 'auto'")
    return settings


def _cells(counts: ClassCounts) -> int:
    return int((counts.ends - counts.starts).sum())


class NgramLearner(Learner):
    """The sums are a Tally for each field."""

    @classmethod
    def of(cls, settings: dict[str, Any]) -> Self:
        return cls(_checked(ngram_training.Settings(**settings)), True)

    def instalment(self, sums: list[Tally] | None) -> int:
        cells = sum(_cells(tally.counts) for tally in sums or ())
        letters = ngram_training.LETTERS_A_WORD if self.settings.unit == "char" else 1
        return max(LEAST_INSTALMENT, cells // self.settings.order) // letters

    def add(
        self, sums: list[Tally] | None, move: Move, data: TrainingSet, log_priors: np.ndarray
    ) -> list[Tally]:
        data.corpora, found = ngram_training.in_units(data.corpora, self.settings.unit), []
        for i, corpus in enumerate(data.corpora):
            terms = find_terms(corpus, self.settings.order, data.workers)
            if sums:
                terms, move.columns = united(sums[i].terms, terms)
            new = replace(ngram_training.tally(data, i, terms), unknown=None)
            if sums:
                new.counts = move.counts(sums[i].counts, new.counts)
                new.ends = move.totals(sums[i].ends, new.ends)
            found.append(new)
        return found

    def model(self, sums: list[Tally], workers: Workers, **common: Any) -> NgramModel:
        fields = [estimate(tally, self.settings.smoothing, workers) for tally in sums]
        return NgramModel(fields=fields, **common)


@dataclass
class _Group:
    """Of the views that share a mixture."""

    counts: ClassCounts
    expected: list[Expected]  # one a class
    mixtures: Mixtures


@dataclass
class _MixtureSums:
    layout: Layout
    vocabularies: list[Terms]
    groups: list[_Group]
    likelihoods: list[float]  # of the last instalment


class MixtureLearner(Learner):
    """Incremental EM: the steps run on the new rows, and every M-step also has the expected counts
    that the earlier rows ended with. With one component those are their plain counts."""

    @classmethod
    def of(cls, settings: dict[str, Any]) -> Self:
        checked = _checked(mixture_training.Settings(**settings))
        if checked.n_components == "auto":
            raise ValueError("partial_fit needs a number for n_components, not 'auto'")
        return cls(checked, checked.edges)

    def instalment(self, sums: _MixtureSums | None) -> int:
        return max(LEAST_INSTALMENT, sum(_cells(g.counts) for g in sums.groups) if sums else 0)

    def add(
        self, sums: _MixtureSums | None, move: Move, data: TrainingSet, log_priors: np.ndarray
    ) -> _MixtureSums:
        workers, recipe = data.workers, self.settings.recipe(self.settings.n_components)
        layout, corpora = views_of(data, self.settings)
        vocabularies, ids = [Terms.find(corpus, workers) for corpus in corpora], []
        if sums:
            vocabularies, ids = map(
                list, zip(*map(united, sums.vocabularies, vocabularies), strict=True)
            )
        else:
            require_words(data, layout, (len(corpus.ids) for corpus in corpora))
        rows, _ = count_terms(vocabularies, corpora, workers)
        every = Labelled(rows, np.arange(len(data), dtype=np.int32), data.labels, data.weights)
        task = Task(every, None, first_columns(vocabularies), layout, log_priors, data.checkpoint)
        groups, likelihoods = [], np.zeros((2, recipe.n_steps))
        for i, (own, views) in enumerate(task.groups(workers)):
            counts = own.data.class_counts(len(log_priors), workers, "sums")
            if old := sums and sums.groups[i]:
                parts = zip(ids[layout.groups[i]], views, strict=False)
                move.columns = np.concatenate([columns + first for columns, first in parts])
                counts = move.counts(old.counts, counts)
            trainer = own.trainer(views, recipe, workers, counts=counts)
            nothing = Sums(np.zeros((1, recipe.n_components)), np.zeros(recipe.n_components))
            for problem in trainer.problems:
                problem.earlier = [nothing] * recipe.n_restarts
            for label, expected in enumerate(old.expected) if old else ():
                problem = trainer.problems[move.classes[label]]
                problem.earlier = expected.moved(move, old.counts, label, problem, views)  # type: ignore[union-attr]
            fits = trainer.solve()
            credited = [
                Expected(problem.terms, [fit.sums for fit in restarts if fit.sums])
                for problem, restarts in zip(trainer.problems, fits, strict=True)
            ]
            groups.append(_Group(counts, credited, trainer.assemble(fits)))
            likelihoods += mean_likelihoods(fits)
        return _MixtureSums(layout, vocabularies, groups, task.mean_joint(every, likelihoods[0]))

    def model(self, sums: _MixtureSums, workers: Workers, **common: Any) -> MixtureModel:
        return MixtureModel(
            layout=sums.layout,
            vocabularies=sums.vocabularies,
            mixtures=[group.mixtures for group in sums.groups],
            notes={"n_components": self.settings.n_components, "log_likelihoods": sums.likelihoods},
            **common,
        )
