"""The classifiers' methods for evaluation and routing."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from fastme import checks
from fastme.data.relatives import encode_groups
from fastme.evaluation import routing, runs
from fastme.evaluation.examples import Examples
from fastme.evaluation.result import Evaluation
from fastme.feed import Feed
from fastme.models.base import TextModel
from fastme.text.tokenizer import Split, Tokenizer


def _read(
    X: Any, y: Any, groups: Any, reader: TextModel | Tokenizer
) -> tuple[Examples, np.ndarray | None]:
    """The examples, and the weights that their files give them."""
    if not isinstance(X, Feed):
        examples = Examples.read(X, y, reader)
        return replace(examples, groups=encode_groups(groups, len(examples))), None
    from fastme.evaluation.labelled import LabelledFiles
    from fastme.io.reading.files import Files

    if y is not None or groups is not None or not isinstance(X, Files):
        raise TypeError("pass either texts and their labels, or fastme.Files alone")
    rows = LabelledFiles.read(X, reader.multilabel if isinstance(reader, TextModel) else None)
    return rows.examples(reader), rows.weights


def _texts(given: Any) -> Any:
    if not isinstance(given, Feed):
        return given
    from fastme.io.reading.dataset import read_texts
    from fastme.io.reading.files import Files

    return read_texts(given.without_labels())[0] if isinstance(given, Files) else given


class MeasuringMixin:
    """In each method, X, y and `groups` are what `fit` takes, and `out_of_scope` is texts
    of no class."""

    threshold: float | None
    tokenizer: Split
    n_jobs: int | None

    if TYPE_CHECKING:

        def _fitted(self) -> TextModel: ...

    def evaluate(
        self, X: Any, y: Any = None, out_of_scope: Any = None, *, groups: Any = None
    ) -> Evaluation:
        """Measures the fitted model on rows that it was not trained on."""
        model = self._fitted()
        return runs.evaluate(
            model, _read(X, y, groups, model)[0], _texts(out_of_scope), self.n_jobs
        )

    def cross_validate(
        self, X: Any, y: Any = None, folds: int = 5, out_of_scope: Any = None, *, groups: Any = None
    ) -> Evaluation:
        """Measures these settings by training copies. This estimator is left as it is."""
        tokenizer = Tokenizer(self.tokenizer)
        examples, weights = _read(X, y, groups, tokenizer)

        def fit(rows: np.ndarray) -> TextModel:
            copy = clone(self)
            copy._train(examples.fields.take(rows), examples.targets(rows, weights))
            return copy.model_

        seed = checks.seed("random_state", getattr(self, "random_state", 0))
        return runs.cross_validate(
            fit, examples, tokenizer, folds, _texts(out_of_scope), seed, self.n_jobs
        )

    def choose_threshold(
        self,
        X: Any,
        y: Any = None,
        precision: float = 0.95,
        out_of_scope: Any = None,
        *,
        groups: Any = None,
    ) -> Any:
        """Sets `threshold` so that, with 95% confidence, that share of answers to new rows is
        right. Returns the estimator. Rows that the model was trained on are refused.

        If no threshold will do, a ValueError says what can be reached, and nothing changes.
        """
        model, precision = self._fitted(), routing.check_precision(precision)
        examples = _read(X, y, groups, model)[0]
        result = runs.evaluate(model, examples, _texts(out_of_scope), self.n_jobs, explained=False)
        routing.install(model, result.routing(precision))
        self.threshold = model.threshold
        return self

    @property
    def routing_(self) -> dict[str, Any] | None:
        """What was measured when the threshold was chosen for a precision, or None."""
        return self._fitted().notes.get("routing")
