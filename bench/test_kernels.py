"""The main job's kernels alone, on one thread and on every SIMD variant.

The others are timed through the feature that they are the whole work of; see test_coverage.py.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pytest

from bench.tasks import Measure, Tasks
from fastme import _native
from fastme.arrays import Rows
from fastme.execution.job import Job
from fastme.execution.packed import Packed, PackedShard
from fastme.execution.threads import Workers
from fastme.features._class_counts import add_counts
from fastme.features.class_counts import count_by_class
from fastme.features.counts import count_terms, to_csr
from fastme.features.ngrams import find_ngrams
from fastme.features.terms import Terms
from fastme.features.weighting import Weighting
from fastme.models.default._blend import blend_loss
from fastme.solvers._dual import score_rows
from fastme.solvers.dual import DualAscent
from fastme.solvers.problem import Problem
from fastme.text._scan import Lexicon
from fastme.text.corpus import Corpus, scan
from fastme.text.inputs import read_fields
from fastme.text.tokenizer import Tokenizer

ONE = Workers(1)
SCRIPTS = {"ascii": "a", "accented": "á", "cyrillic": "а", "unspaced": "あ"}  # what stands for "a"


@pytest.fixture(autouse=True, params=_native.simd_variants())
def simd(request: pytest.FixtureRequest) -> Iterator[None]:
    _native.use_simd(request.param)
    yield
    _native.use_simd(_native.simd_variants()[-1])


@pytest.fixture(scope="session")
def texts(tasks: Tasks) -> list[str]:
    return tasks("large").train.texts


@pytest.fixture(scope="session")
def tokens(texts: list[str]) -> Corpus:
    return scan(read_fields(texts, Tokenizer())[0], Tokenizer(), ONE)


@pytest.fixture(scope="session")
def counts(tokens: Corpus) -> Rows:
    return count_terms([Terms.find(tokens, ONE, order=2, min_df=2)], [tokens], ONE)[0]


def weighed(counts: Rows) -> Rows:
    rows = replace(counts, values=counts.values.copy())
    weighting = Weighting(np.ones(rows.n_columns, np.float32), np.array([0, rows.n_columns]))
    weighting.apply(rows, np.zeros((len(rows.starts), 1), np.int32), ONE)
    return rows


@pytest.fixture(scope="session", params=[2, 100], ids="{}-classes".format)
def problem(request: pytest.FixtureRequest, counts: Rows) -> Problem:
    n_rows = len(counts.starts)
    labels = np.random.default_rng(0).integers(request.param, size=n_rows, dtype=np.int32)
    return Problem(weighed(counts), labels, request.param, np.full(n_rows, 30, np.float32), 1)


@pytest.mark.parametrize("script", SCRIPTS)
def test_scan(measure: Measure, texts: list[str], script: str) -> None:
    (field,) = read_fields([text.replace("a", SCRIPTS[script]) for text in texts], Tokenizer())
    assert len(measure(scan, field, Tokenizer(), ONE, sort=False).ids) > len(texts)


def test_sort_words(measure: Measure, tokens: Corpus) -> None:
    order = np.random.default_rng(0).permutation(len(tokens.words))
    assert (np.diff(order[measure(tokens.words.take(order).byte_order)]) == 1).all()


def test_cut_words(measure: Measure, tokens: Corpus) -> None:
    assert measure(lambda: tokens.words.cut(Lexicon(), 3, 5, True))[1].min() == 0


@pytest.mark.parametrize("order", [2, 3])
def test_find_ngrams(measure: Measure, tokens: Corpus, order: int) -> None:
    assert len(measure(find_ngrams, tokens, order, ONE, min_df=2))


@pytest.mark.parametrize("grams", [None, (4, 4)], ids=["words", "characters"])
def test_count_terms(measure: Measure, tokens: Corpus, grams: Any) -> None:
    terms = Terms.find(tokens, ONE, order=2, gram_range=grams, min_df=2)
    assert measure(count_terms, [terms], [tokens], ONE)[0].sizes.mean() > 5


def test_weigh(measure: Measure, counts: Rows) -> None:
    rows = measure(weighed, counts)
    assert np.linalg.norm(rows.values[: rows.ends[0]]) == pytest.approx(1)


def test_count_by_class(measure: Measure, problem: Problem) -> None:
    by_class, _ = measure(count_by_class, problem.rows, problem.labels, problem.n_classes, ONE)
    assert by_class.class_totals().sum() == problem.rows.sizes.sum()


def test_best_chi2(measure: Measure, problem: Problem) -> None:
    by_class, _ = count_by_class(problem.rows, problem.labels, problem.n_classes, ONE)
    sizes = np.bincount(problem.labels).astype(float)
    assert measure(by_class.best_chi2, by_class.term_totals(ONE), sizes, ONE, sizes.sum()).max() > 0


def test_first_dual_sweep(measure: Measure, problem: Problem) -> None:
    def sweep() -> Any:
        solver = DualAscent(problem, ONE, 0, 1)
        return solver.sweep(solver.all_rows)

    assert measure(sweep)[1] == 0


def test_score_rows(measure: Measure, problem: Problem) -> None:
    weights, order = problem.zero_weights(), np.arange(len(problem.labels), dtype=np.int32)
    weights.fill(1)
    assert measure(score_rows, weights, weights[-1], problem.rows, order).mean() > 2


def test_blend_loss(measure: Measure) -> None:
    scores = np.random.default_rng(0).standard_normal((3, 10_000, 24), np.float32)
    arguments = scores, 20, np.zeros(10_000, np.int32), np.ones(10_000), np.ones(3)
    assert measure(blend_loss, *arguments)[0] > 0


def test_add_counts(measure: Measure, problem: Problem) -> None:
    by_class, _ = count_by_class(problem.rows, problem.labels, problem.n_classes, ONE)

    def total() -> np.ndarray:
        add_counts(by_class, table := np.zeros((problem.n_classes, problem.rows.n_columns)))
        return table

    assert measure(total).sum() == problem.rows.sizes.sum()


def test_pack(measure: Measure, counts: Rows) -> None:
    packed = measure(Packed.of, counts, np.zeros((len(counts), 1), np.int32))
    assert packed.values is None and len(packed.entries) == counts.sizes.sum()


def test_map_a_shard(measure: Measure, counts: Rows) -> None:
    with Job(memory=1) as job:
        kept = job.store.keep(Packed.of(counts, np.zeros((len(counts), 1), np.int32)))
        assert len(measure(kept.get).entries) == counts.sizes.sum()


def test_unpack(measure: Measure, counts: Rows) -> None:
    packed = Packed.of(counts, np.zeros((len(counts), 1), np.int32))
    shard = measure(PackedShard([packed], counts.n_columns).unpack)
    assert (to_csr(shard.rows, ONE, np.float32) != to_csr(counts, ONE, np.float32)).nnz == 0
