"""The weighted maximum entropy model of Fragos, Maistros and Skourlas (2005); see docs/maxent.md.

Each class has its own list of words: those with the largest χ² on token counts. A word's feature
has its χ² as its value. Each label of multi-label data is a yes/no problem, as in the paper's
experiment; exclusive classes compete in one problem.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastme import checks
from fastme.arrays import Rows, log_softmax, offsets_of
from fastme.execution.threads import Workers
from fastme.features.counts import count_terms, first_columns
from fastme.features.terms import Terms
from fastme.models.base import TextModel, describe_fields, restore_fields
from fastme.models.weighted_maxent import _scores
from fastme.models.weighted_maxent.settings import WEIGHTINGS
from fastme.solvers.primal import lines
from fastme.store.container import Arrays, expect
from fastme.text.corpus import scan
from fastme.text.inputs import read_fields


@dataclass(kw_only=True, eq=False)
class WeightedMaxEntModel(TextModel):
    """A score is a label's log odds, or an exclusive class's log probability up to a constant."""

    kind = "wmem"

    vocabularies: list[Terms]  # one a field
    features: Rows  # one line a term: the classes that list it, and what it adds to their scores
    fallback: np.ndarray  # float64 (n_classes,): the priors as scores, for rows with no feature
    objectives: list[np.ndarray]  # for each problem, after each iteration
    evidence: np.ndarray | None = None  # uint8, one a term; see features/evidence.py

    def scores(self, texts: Any, threads: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """float64 (n_rows, n_classes), and whether each row had any listed word."""
        fields = read_fields(texts, self.tokenizer, self.n_fields, self.field_names)
        scores = np.zeros((len(fields[0]), len(self.fallback)))
        known, use_counts = np.zeros(len(scores), bool), self.settings["weighting"] == "count"
        with Workers(threads) as workers:
            corpora = [scan(field, self.tokenizer, workers, sort=False) for field in fields]
            counts, _ = count_terms(self.vocabularies, corpora, workers)
            absent = self.fallback if self.multilabel else np.zeros_like(self.fallback)
            arguments = counts, self.features, absent, use_counts, scores, known
            workers.map(
                partial(_scores.score_rows, *arguments), lines.tasks(counts, scores.shape[1])
            )
        scores[~known] = self.fallback
        return scores, known

    def posterior(self, texts: Any, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        scores, known = self.scores(texts, threads)
        return -np.logaddexp(0, -scores) if self.multilabel else log_softmax(scores), known

    def feature_lists(self) -> list[dict[str, float]]:
        """For each class, its words and what each adds to its score, largest first."""
        names = [
            f"{field}:{name}" if self.n_fields > 1 else name
            for field, terms in zip(
                self.field_names or range(self.n_fields), self.vocabularies, strict=True
            )
            for name in terms.names()
        ]
        lists, found = lines.transpose(self.features), []
        for start, end in zip(lists.starts, lists.ends, strict=True):
            order = start + np.argsort(-lists.values[start:end], kind="stable")
            found.append({names[lists.columns[at]]: float(lists.values[at]) for at in order})
        return found

    def advice(self) -> str | None:
        """If some problem stopped short of its optimum under a prior."""
        if not self.notes.get("unconverged"):
            return None
        other = "use solver='lbfgs', " * (self.settings["solver"] != "lbfgs")
        return (
            f"{self.notes['unconverged']} of {len(self.objectives)} fits did not reach "
            f"tol={self.settings['tol']}; {other}lower sigma, or raise max_iter or tol"
        )

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        fields, arrays = describe_fields(self.vocabularies)
        arrays |= {} if self.evidence is None else {"evidence": self.evidence}
        return {"fields": fields}, arrays | {
            "sizes": self.features.sizes.astype(np.int32),
            "categories": self.features.columns,
            "weights": self.features.values,
            "fallback": self.fallback,
            "iterations": np.array([len(history) for history in self.objectives], np.int64),
            "objectives": np.concatenate(self.objectives),
        }

    @classmethod
    def restore(cls, saved: dict[str, Any], arrays: Arrays, **common: Any) -> "WeightedMaxEntModel":
        vocabularies = restore_fields(saved["fields"], arrays)
        checks.choice("weighting", common["settings"]["weighting"], WEIGHTINGS)
        n_classes, multilabel = len(common["classes"]), "label_form" in common
        if n_classes < (1 if multilabel else 2):
            raise ValueError("it has too few classes")
        n_problems = n_classes if multilabel else 1
        sizes = expect(arrays, "sizes", np.int32, (int(first_columns(vocabularies)[-1]),))
        offsets = offsets_of(sizes)
        categories = expect(arrays, "categories", np.int32, (int(offsets[-1]),))
        if (sizes < 0).any() or ((categories < 0) | (categories >= n_classes)).any():
            raise ValueError("its feature lists refer to missing classes")
        weights = expect(arrays, "weights", np.float32, categories.shape)
        if "evidence" in arrays:
            common["evidence"] = expect(arrays, "evidence", np.uint8, sizes.shape)
        ends = np.cumsum(expect(arrays, "iterations", np.int64, (n_problems,)))
        return cls(
            vocabularies=vocabularies,
            features=Rows(offsets[:-1], offsets[1:], categories, weights, n_classes),
            fallback=expect(arrays, "fallback", np.float64, (n_classes,)),
            objectives=np.split(expect(arrays, "objectives", np.float64, (ends[-1],)), ends[:-1]),
            **common,
        )
