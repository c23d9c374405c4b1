"""Measuring a fitted model on held-out rows, or a way of training by cross-validation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastme import checks
from fastme.data.folds import FEWEST_RUNS, assign_folds, units_of
from fastme.data.label_sets import as_rows
from fastme.evaluation.examples import Examples
from fastme.evaluation.result import Evaluation
from fastme.evaluation.routing import check_precision
from fastme.evaluation.scores import Scores
from fastme.execution.progress import Progress, silent
from fastme.models.base import TextModel
from fastme.text.tokenizer import Tokenizer

FitRows = Callable[[np.ndarray], TextModel]  # trains on the examples with these rising row numbers

ROUTING_FOLDS = 5
ENOUGH_FOR_ROUTING = 20_000  # held-out texts, after which more folds would add little


def _start(
    examples: Examples,
    out_of_scope: Any,
    reader: TextModel | Tokenizer,
    threads: int | None,
    ranked: bool,
) -> Evaluation:
    outside = None
    if out_of_scope is not None:
        strays = Examples.of(out_of_scope, None, examples.multilabel, reader)
        outside = Scores(strays, examples.classes, ranked=False)
    tokenizer = reader.tokenizer if isinstance(reader, TextModel) else reader
    return Evaluation(Scores(examples, ranked=ranked), outside, tokenizer, threads)


def evaluate(
    model: TextModel,
    examples: Examples,
    out_of_scope: Any = None,
    threads: int | None = None,
    explained: bool = True,
) -> Evaluation:
    """Scores each row once. `explained` also finds the words that a report highlights."""
    result = _start(examples, out_of_scope, model, threads, ranked=True)
    result.threshold, result.model = model.threshold, model
    for scores in filter(None, (result.scores, result.outside)):
        scores.add(model, np.arange(len(scores.examples)), threads)
    if explained:
        result.explain_mistakes(model)
    return result


def cross_validate(
    fit: FitRows,
    examples: Examples,
    tokenizer: Tokenizer,
    folds: int,
    out_of_scope: Any = None,
    seed: int = 0,
    threads: int | None = None,
    explained: bool = True,
    progress: Progress = silent,
    enough: int | None = None,
) -> Evaluation:
    """Scores each row with a model that was trained on neither it nor its relatives.

    Out-of-scope texts are dealt out among the folds, and never trained on. With `enough`, it stops
    once that many texts are scored, and the result serves only for routing.
    """
    folds, out_of_scope = checks.whole("folds", folds, 2), as_rows(out_of_scope)
    result = _start(examples, out_of_scope, tokenizer, threads, ranked=enough is None)
    result.folds, scores, truth = folds, result.scores, examples.truth
    relatives = examples.relatives(tokenizer, threads)
    distinct = relatives.related == np.arange(len(examples))
    if distinct.sum() < folds:
        what = "different texts" if examples.groups is None else "groups"
        raise ValueError(f"{folds} folds need as many {what}; there are {distinct.sum()}")
    fold_of = assign_folds(
        relatives,
        units_of(relatives, examples.strata, fewest=max(FEWEST_RUNS, 10 * folds)),
        examples.strata,
        folds,
        seed,
    )
    for fold in range(folds):
        progress(f"fold {fold + 1} of {folds}", fold / folds)
        held = np.flatnonzero(fold_of == fold)
        if not len(held):
            continue
        left = np.unique(truth.labels[fold_of[truth.rows] != fold])
        model: TextModel
        if len(left) == 1 and len(examples.classes) > 1 and not examples.multilabel:
            model = _OneClass(tokenizer=tokenizer, classes=truth.classes[left])
        else:
            model = fit(np.flatnonzero(fold_of != fold))
        if model.tokenizer != tokenizer:  # it drops or masks words, so more texts are identical
            rest = out_of_scope, seed, threads, explained, progress, enough
            return cross_validate(fit, examples, model.tokenizer, folds, *rest)
        scores.add(model, held, threads)
        if result.outside:
            strays = np.arange(fold, len(result.outside.examples), folds)
            result.outside.add(model, strays, threads)
        if isinstance(model, _OneClass):
            result.reasons |= {row: [] for row in held.tolist()}
            continue
        result.threshold = model.threshold
        if explained:
            result.explain_mistakes(model)
        if enough and (scores.scored & distinct).sum() >= enough:
            break
    return result


def route_by_folds(
    fit: FitRows,
    examples: Examples,
    tokenizer: Tokenizer,
    precision: float,
    out_of_scope: Any = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """The threshold for a model that `fit` trains on all the examples."""
    check_precision(precision)
    rest = out_of_scope, seed, threads, False, progress, ENOUGH_FOR_ROUTING
    result = cross_validate(fit, examples, tokenizer, ROUTING_FOLDS, *rest)
    return result.routing(precision) | {"folds": ROUTING_FOLDS}


class _OneClass(TextModel):
    """All that can be learnt when a fold takes away every class but one."""

    def posterior(self, texts: Any, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros((len(texts[0]), 1)), np.zeros(len(texts[0]), bool)
