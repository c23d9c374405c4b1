"""Language models: log P(word | history) goes to the word, but for what a known phrase that ends
in it gains over backing off, which goes to the phrase. Characters are credited to their word."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from fastme.arrays import Rows
from fastme.features.class_counts import by_class
from fastme.generative.language_model import LanguageModels
from fastme.generative.sequences import characters
from fastme.models.bayes.explain import with_priors
from fastme.models.explain.credits import Credits, as_lists, chains, dot
from fastme.models.explain.ranking import distinctive, leading
from fastme.models.explain.row import Row
from fastme.models.ngram.model import NgramModel
from fastme.text.corpus import Corpus

GAIN, BACKOFF = 0, 1


def credits(model: NgramModel, row: Row, contrast: np.ndarray) -> Credits:
    return with_priors(model, row, contrast, likelihood(model, row, contrast))


def _lists(models: LanguageModels, part: int) -> Rows:
    n_classes = len(models.root_backoffs)
    return as_lists(models.offsets, models.classes, models.values[:, part], n_classes)


def likelihood(model: NgramModel, row: Row, contrast: np.ndarray) -> Credits:
    """The sums of csrc/language_model.h. The floor is the same in every class, so it cancels."""
    found, spelled = Credits(0.0), model.settings["unit"] == "char"
    for models, corpus, shift in zip(model.fields, row.corpora, row.first_places, strict=False):
        if not len(corpus.ids):
            continue
        places = np.arange(len(corpus.ids)) + shift
        if spelled:
            corpus = characters(Corpus(corpus.words, corpus.ids, np.arange(len(places) + 1)))
            places = np.repeat(places, np.diff(corpus.offsets))
        words = np.pad(models.terms.words.find(corpus.words)[corpus.ids], 1)
        places, end = np.pad(places, 1, "edge"), len(words) - 1
        root = models.root_backoffs @ contrast
        for n, chain in enumerate(chains(models.terms, words), 1):
            firsts = np.flatnonzero(chain >= 0)
            ids, lasts = chain[firsts], firsts + n - 1
            gains = dot(_lists(models, GAIN), ids, contrast)
            if n == 1:  # the start mark is given, and every text has the end mark
                gains += root
                found.bias += gains[-1]
                gains[[0, -1]] = 0
            found.add(places[lasts if spelled else firsts], places[lasts], gains)
            history = (lasts < end) & (words[np.minimum(lasts + 1, end)] >= 0)
            following = places[lasts[history] + 1]
            found.add(following, following, dot(_lists(models, BACKOFF), ids[history], contrast))
    return found


def _frequencies(models: LanguageModels, spelled: bool) -> Iterator[np.ndarray]:
    """Each class's share of each word, or if `spelled` of each longest n-gram.

    Kneser-Ney's short n-grams do not follow frequency, so the counts are recovered from the gains:
    exp(gain) − 1 is about count / (distinct words after the history · P(word | shorter history)).
    """
    links, bounds = models.links, models.links.bounds
    for c, (grams, entries) in enumerate(by_class(_lists(models, GAIN))):
        orders, prefixes, suffixes = links.within(grams)
        gains, backoffs = models.values[entries].T.astype(float)
        logs, counts = np.zeros((2, len(grams)))
        for n, own in enumerate(orders):
            lower = logs[suffixes[own]] if n else models.log_floor[grams[own]]
            logs[own] = (
                lower + gains[own] + (backoffs[prefixes[own]] if n else models.root_backoffs[c])
            )
            followers = np.bincount(prefixes[own])[prefixes[own]]
            counts[own] = 1 + np.expm1(gains[own]) * followers * np.exp(lower)
        counted = (grams >= bounds[-2]) | links.opening[grams]
        terms = grams[counted] if spelled else links.last_words[grams[counted]]
        totals = np.bincount(terms, counts[counted], bounds[-1 if spelled else 1])
        yield totals / max(1, totals.sum())


def ranked_terms(model: NgramModel, n: int) -> list[list[dict[str, Any]]]:
    """Words, or for a model of characters its longest n-grams."""
    spelled = model.settings["unit"] == "char"
    found: list[list[dict[str, Any]]] = [[] for _ in model.classes]
    for i, models in enumerate(model.fields):
        weights = distinctive(partial(_frequencies, models, spelled))
        for terms, own in zip(found, weights, strict=True):
            terms += leading([models.terms], own, n, fields=[i], spaced=not spelled)
    return [sorted(terms, key=lambda term: -term["weight"])[:n] for terms in found]
