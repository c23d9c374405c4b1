"""`fastme.tune`."""

import sys
import time
from typing import Any

from fastme import checks
from fastme.estimators.text_classifier import TextClassifier
from fastme.execution.opening import is_dask
from fastme.execution.progress import training_bar
from fastme.feed import Targets
from fastme.tuning import search
from fastme.tuning.deadline import Clock
from fastme.tuning.result import arguments


def tune(
    texts: Any,
    labels: Any = None,
    seconds: float = 10,
    *,
    metric: str | None = None,
    validation: Any = None,
    sample_weight: Any = None,
    soft_labels: Any = None,
    groups: Any = None,
    clock: Clock = time.monotonic,
    **params: Any,
) -> TextClassifier:
    """A fitted `TextClassifier` with the best settings found in the time; see docs/tuning.md.

    Its parameters give the same model again, and `tuning_` tells of the search.

    Parameters
    ----------
    texts, labels, sample_weight, soft_labels, groups
        As for `TextClassifier.fit`.
    seconds : float
        The budget, from reading the texts to the final fit. Too few for one fit is a ValueError.
    metric : None, "accuracy", "micro_f1", "macro_f1" or "log_loss"
        None is accuracy; for sets of labels micro-F1, and for soft labels log loss.
    validation : None, (texts, labels) or Files
        Rows to compare settings on, in place of cross-validation. The model does not learn them.
    clock : callable
        Gives the time in seconds; `time.process_time` makes the budget one of CPU time.
    **params
        Parameters of `TextClassifier`, which the search leaves as they are.
    """
    if "random_state" in params:
        params["random_state"] = checks.seed("random_state", params["random_state"])
    classifier = TextClassifier(**params)
    own = vars(classifier)
    if own["scheduler"] is not None or own["checkpoint"] is not None or is_dask(texts):
        raise ValueError(
            "tune runs on one machine, with no scheduler, checkpoint or Dask collection; "
            "tune on a part of the data, and fit all of it with those settings"
        )
    settings = classifier._settings()
    with classifier._open_job() as job, training_bar(bool(own["verbose"])) as bar:
        model, result = search.tune(
            texts,
            Targets(labels, sample_weight, soft_labels, groups),
            settings,
            job,
            seconds=seconds,
            metric=metric,
            validation=validation,
            fixed=params,
            clock=clock,
            progress=bar,
        )
    given = {name: value for name, value in params.items() if name in vars(settings)}
    result.call = f"fastme.TextClassifier({arguments(given | result.changes)})"
    classifier.set_params(**result.changes)
    classifier.model_, classifier.tuning_ = model, result
    if classifier.verbose:
        print(result, file=sys.stderr)
    return classifier
