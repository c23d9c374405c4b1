"""Each kernel alone, on one thread and on every SIMD variant."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from bench.corpora import generate
from fastme import _native
from fastme.arrays import Rows
from fastme.features.class_counts import count_by_class
from fastme.features.counts import count_terms
from fastme.features.ngrams import find_ngrams
from fastme.features.terms import Terms
from fastme.features.weighting import Weighting
from fastme.maxent._dual import score_rows
from fastme.maxent.dual import DualAscent
from fastme.maxent.problem import Problem
from fastme.models._holdout import blend_loss
from fastme.parallel import Workers
from fastme.text._scan import Lexicon
from fastme.text.corpus import Corpus, scan
from fastme.text.inputs import read_fields
from fastme.text.tokenizer import Tokenizer

pytestmark = pytest.mark.benchmark(max_time=0.2, min_rounds=3)

N_ROWS = 10_000
ONE = Workers(1)
SCRIPTS = {"ascii": "a", "accented": "á", "cyrillic": "а", "unspaced": "あ"}  # what stands for "a"


@pytest.fixture(autouse=True, params=_native.simd_variants())
def simd(request: pytest.FixtureRequest) -> Iterator[None]:
    _native.use_simd(request.param)
    yield
    _native.use_simd(_native.simd_variants()[-1])


@pytest.fixture(scope="module")
def texts() -> list[str]:
    return generate(N_ROWS).texts


@pytest.fixture(scope="module")
def tokens(texts: list[str]) -> Corpus:
    return scan(read_fields(texts, Tokenizer())[0], Tokenizer(), ONE)


@pytest.fixture(scope="module")
def counts(tokens: Corpus) -> Rows:
    return count_terms([Terms.find(tokens, ONE, order=2, min_df=2)], [tokens], ONE)[0]


def weighed(counts: Rows) -> Rows:
    rows = replace(counts, values=counts.values.copy())
    weighting = Weighting(np.ones(rows.n_columns, np.float32), np.array([0, rows.n_columns]))
    weighting.apply(rows, np.zeros((N_ROWS, 1), np.int32), ONE)
    return rows


@pytest.fixture(scope="module", params=[2, 20, 100], ids="{}-classes".format)
def problem(request: pytest.FixtureRequest, counts: Rows) -> Problem:
    labels = np.random.default_rng(0).integers(request.param, size=N_ROWS, dtype=np.int32)
    return Problem(weighed(counts), labels, request.param, np.full(N_ROWS, 30, np.float32), 1)


@pytest.mark.parametrize("script", SCRIPTS)
def test_scan(benchmark: BenchmarkFixture, texts: list[str], script: str) -> None:
    (field,) = read_fields([text.replace("a", SCRIPTS[script]) for text in texts], Tokenizer())
    assert len(benchmark(scan, field, Tokenizer(), ONE, sort=False).ids) > N_ROWS


def test_sort_words(benchmark: BenchmarkFixture, tokens: Corpus) -> None:
    order = np.random.default_rng(0).permutation(len(tokens.words))
    assert (np.diff(order[benchmark(tokens.words.take(order).byte_order)]) == 1).all()


def test_cut_words(benchmark: BenchmarkFixture, tokens: Corpus) -> None:
    assert benchmark(lambda: tokens.words.cut(Lexicon(), 3, 5, True))[1].min() == 0


@pytest.mark.parametrize("order", [2, 3])
def test_find_ngrams(benchmark: BenchmarkFixture, tokens: Corpus, order: int) -> None:
    assert len(benchmark(find_ngrams, tokens, order, ONE, min_df=2))


@pytest.mark.parametrize("grams", [None, (4, 4)], ids=["words", "characters"])
def test_count_terms(benchmark: BenchmarkFixture, tokens: Corpus, grams: Any) -> None:
    terms = Terms.find(tokens, ONE, order=2, gram_range=grams, min_df=2)
    assert benchmark(count_terms, [terms], [tokens], ONE)[0].sizes.all()


def test_weigh(benchmark: BenchmarkFixture, counts: Rows) -> None:
    rows = benchmark(weighed, counts)
    assert np.linalg.norm(rows.values[: rows.ends[0]]) == pytest.approx(1)


def test_count_by_class(benchmark: BenchmarkFixture, problem: Problem) -> None:
    by_class, _ = benchmark(count_by_class, problem.rows, problem.labels, problem.n_classes, ONE)
    assert by_class.class_totals().sum() == problem.rows.sizes.sum()


def test_best_chi2(benchmark: BenchmarkFixture, problem: Problem) -> None:
    by_class, _ = count_by_class(problem.rows, problem.labels, problem.n_classes, ONE)
    sizes = np.bincount(problem.labels).astype(float)
    assert benchmark(by_class.best_chi2, by_class.term_totals(ONE), sizes, ONE, N_ROWS).max() > 0


def test_first_dual_sweep(benchmark: BenchmarkFixture, problem: Problem) -> None:
    def fresh() -> tuple[tuple[DualAscent], dict[str, Any]]:
        return (DualAscent(problem, ONE, 0, 1),), {}

    assert benchmark.pedantic(lambda s: s.sweep(s.all_rows), setup=fresh, rounds=3)[1] == 0


def test_score_rows(benchmark: BenchmarkFixture, problem: Problem) -> None:
    weights, order = problem.zero_weights(), np.arange(N_ROWS, dtype=np.int32)
    weights.fill(1)
    assert benchmark(score_rows, weights, weights[-1], problem.rows, order).min() > 1


def test_blend_loss(benchmark: BenchmarkFixture) -> None:
    scores = np.random.default_rng(0).standard_normal((3, N_ROWS, 24), np.float32)
    arguments = scores, 20, np.zeros(N_ROWS, np.int32), np.ones(N_ROWS), np.ones(3)
    assert benchmark(blend_loss, *arguments)[0] > 0
