"""A model whose probabilities a test chooses."""

import numpy as np

from fastme.evaluation import runs
from fastme.evaluation.examples import Examples
from fastme.execution.threads import Workers
from fastme.models.base import TextModel
from fastme.text.corpus import scan
from fastme.text.tokenizer import Tokenizer


class LookedUp(TextModel):
    """The text "7" has the probabilities in row 7 of `table`."""

    n_fields, vocabularies = 1, ()

    def posterior(self, texts, threads):
        with Workers(1) as workers:
            corpus = scan(texts[0], self.tokenizer, workers)
        rows = np.array(corpus.words.words(), int)[corpus.ids]
        return np.log(self.table[rows]), np.ones(len(rows), bool)


def measure(truth, table, threshold=None, classes=None, rows=None, outside=None):
    model = LookedUp(
        tokenizer=Tokenizer(),
        classes=np.array(classes or range(table.shape[1]), object),
        threshold=threshold,
        label_form="dense" if truth.ndim == 2 else None,
    )
    model.table = table
    examples = Examples.read(map(str, range(len(truth)) if rows is None else rows), truth, model)
    return runs.evaluate(model, examples, outside and map(str, outside), 1, explained=False)
