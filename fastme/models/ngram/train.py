"""From labelled text to an NgramModel."""

from functools import partial
from typing import Any

import numpy as np

from fastme.arrays import Rows
from fastme.data.folds import Folds
from fastme.data.reading import InputSpec, read_training_set
from fastme.data.training_set import TrainingSet
from fastme.data.vocabulary import most_useful, sampled_terms
from fastme.execution import budget
from fastme.execution.job import Job
from fastme.execution.packed import Shard
from fastme.execution.progress import Progress, silent
from fastme.execution.threads import Workers
from fastme.features.class_sums import sum_by_class
from fastme.features.counts import count_terms
from fastme.features.terms import Terms
from fastme.feed import Targets
from fastme.generative.language_model import Tally, estimate, find_terms
from fastme.generative.sequences import characters
from fastme.models.bayes.model import as_counts, fitted_fields
from fastme.models.ngram.model import NgramModel
from fastme.models.ngram.settings import Settings
from fastme.text.corpus import Corpus
from fastme.text.tokenizer import Tokenizer

LETTERS_A_WORD = 6  # about, with its space
BYTES_A_TERM, BYTES_A_THREAD_TERM = 85, 25  # at the peak of training; for each further thread
WHOLE_TOKENS_A_TERM = {"word": budget.SAMPLE_TOKENS_A_TERM, "char": 2}


def train_model(
    texts: Any,
    targets: Targets,
    settings: Settings,
    job: Job,
    progress: Progress = silent,
) -> NgramModel:
    tokenizer = Tokenizer(settings.tokenizer, numbers=settings.numbers)
    spec = InputSpec(
        settings, tokenizer, edges=True, tokens_a_term=WHOLE_TOKENS_A_TERM[settings.unit]
    )
    return read_training_set(spec, texts, targets, job, progress).fit(fit, settings)


def fit(data: TrainingSet, settings: Settings) -> NgramModel:
    data.weights = as_counts(data.weights)
    data.progress("finding n-grams", 0.1)
    unit, complete, fields = settings.unit, False, []
    if data.large:
        find, view = partial(_sample_terms, settings.order), partial(in_units, unit=unit)
        vocabularies = sampled_terms(data, find, view)
    else:
        data.corpora, unit = in_units(data.corpora, unit), "word"
        vocabularies = every = [find_terms(c, settings.order, data.workers) for c in data.corpora]
        if settings.max_vocabulary != "auto":
            vocabularies = most_useful(data, every)
        complete = vocabularies is every
    workers = _smoothers(data, sum(map(len, vocabularies)))
    for i, terms in enumerate(vocabularies):
        data.progress("counting", 0.3 + 0.7 * i / len(vocabularies))
        found = tally(data, i, terms, unit)
        found.unknown = None if complete else found.unknown
        if i == len(vocabularies) - 1:
            data.free_tokens()
        fields.append(estimate(found, settings.smoothing, workers))
        del found
    common = fitted_fields(data, settings.threshold)
    return NgramModel(fields=fields, settings=settings.describe(), **common)


def _smoothers(data: TrainingSet, n_terms: int) -> Workers:
    """As many threads as the budget has room for."""
    spare = data.expect(max(0, BYTES_A_TERM * n_terms - budget.A_TERM * data.scale))
    workers = data.job.shard_workers if data.large else data.workers
    fitting = 1 + max(0, spare) / (BYTES_A_THREAD_TERM * n_terms)
    return workers if fitting >= workers.threads else workers.fewer(int(fitting))


def in_units(corpora: list[Corpus], unit: str) -> list[Corpus]:
    return list(map(characters, corpora)) if unit == "char" else corpora


def _sample_terms(order: int, sample: TrainingSet, folds: Folds | None) -> list[Terms]:
    found = [find_terms(corpus, order, sample.workers, min_df=2) for corpus in sample.corpora]
    return most_useful(sample, found, folds)


def tally(data: TrainingSet, field: int, terms: Terms, unit: str = "word") -> Tally:
    """The sums of one field, which is spelled out first if the unit says so."""
    cuts = terms.order if unit == "char" else 1
    matrix = data.count(_count, (field, terms, unit), len(terms), f"counts{field}", cuts)
    if len(terms) > data.scale:  # more than the budget plans for
        terms.free_table()
    n_classes, name = len(data.classes), f"sums{field}"
    counts, _ = sum_by_class(name, matrix, data.members, n_classes, data.weights, tokens=True)

    def by_class(shard: int) -> np.ndarray:
        rows = matrix.row_ids[shard]
        own = data.labels[rows], data.weights[rows], n_classes
        return matrix.call(shard, _sum_extras, *own, only=np.empty(0, np.int32))

    unknown, ends = np.sum(matrix.shard_workers.map(by_class, range(len(matrix.shards))), axis=0)
    return Tally(terms, counts, ends, unknown)


def _count(
    value: tuple[int, Terms, str], corpora: list[Corpus], workers: Workers
) -> tuple[Rows, np.ndarray]:
    """Beside each row's unknown words stands whether it has any word."""
    field, terms, unit = value
    own = in_units([corpora[field]], unit)
    rows, unknown = count_terms([terms], own, workers)
    return rows, np.column_stack([unknown, np.diff(own[0].offsets) > 0])


def _sum_extras(
    workers: Workers, shard: Shard, labels: np.ndarray, weights: np.ndarray, n_classes: int
) -> np.ndarray:
    return np.array([np.bincount(labels, weights * own, n_classes) for own in shard.unknown.T])
