"""GIS, IIS and L-BFGS against their equations."""

from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.sparse import csr_matrix, random as sparse_random

from fastme.arrays import Rows
from fastme.execution.job import Job
from fastme.execution.matrix import Matrix
from fastme.execution.packed import Packed
from fastme.execution.threads import Workers
from fastme.features.counts import to_csr
from fastme.solvers.primal import (
    gis,
    iis,
    lines,
    objective as objective_module,
    sharded,
    solve as primal,
)
from fastme.solvers.primal.objective import Objective
from tests.reference import maxent_primal as reference

seeds = st.integers(0, 2**32 - 1)
class_counts = st.sampled_from([2, 2, 3, 5, 9, 30])


def make(seed, n_classes, precision, *, valued=True, spread=3.0, n_rows=25, n_columns=6):
    """A random objective, with the reference's (features, labels, costs)."""
    rng = np.random.default_rng(seed)
    matrix = (rng.random((n_rows, n_columns)) < 0.5).astype(np.float32)
    if valued:
        matrix *= rng.uniform(0.2, 2, matrix.shape).astype(np.float32)
    rows = Rows.from_csr(csr_matrix(matrix))
    rows.values = rows.values if valued else lines.ONES
    labels, costs = rng.integers(n_classes, size=n_rows), rng.uniform(0.5, 2, n_rows)
    costs[:] = costs if seed % 2 else 1.5  # equal costs have their own path
    scales = spread ** rng.uniform(-1, 1, (n_columns, n_classes))
    objective = Objective(
        rows,
        labels,
        n_classes,
        costs,
        Workers(1),
        precision=precision,
        scales=scales,
        mask="observed",
    )
    mask = matrix.T @ np.eye(n_classes)[labels] > 0
    return objective, (matrix[:, :, None] * (scales * mask), labels, costs)


def weights_of(objective):
    return objective.weights[:, : objective.n_classes]


@given(
    seeds,
    class_counts,
    st.booleans(),
    st.sampled_from([0.01, 1, 300]),
    st.sampled_from([1, 25, 600]),
)
def test_objective_and_gradient_match_the_reference(simd, seed, n_classes, valued, size, n_rows):
    objective, data = make(seed, n_classes, 0.7, valued=valued, n_rows=n_rows)
    objective.weights[:] = np.random.default_rng(seed).normal(0, size, objective.weights.shape)
    objective.weights *= objective.mask
    weights, precision = weights_of(objective), objective.precision
    assert objective.evaluate() == pytest.approx(
        reference.objective(*data, precision, weights), 1e-12
    )
    observed, parts = reference.expectations(*data, weights)
    wanted = parts.sum(axis=0) - observed + precision * weights
    np.testing.assert_allclose(objective.gradient()[:, :n_classes], wanted, 1e-9, 1e-9)


def test_gradient_matches_finite_differences():
    objective, _ = make(0, 3, 0.5)
    direction = np.random.default_rng(0).normal(size=objective.weights.shape) * objective.mask
    values = []
    for step in (0.3 + 1e-6, 0.3 - 1e-6, 0.3):
        objective.weights[:] = step * direction
        values.append(objective.evaluate())
    slope = (objective.gradient() * direction).sum()
    assert slope == pytest.approx((values[0] - values[1]) / 2e-6, 1e-6)


@settings(max_examples=20)
@given(seeds, st.sampled_from([2, 3, 5]), st.booleans(), st.sampled_from([0, 0.3]))
def test_iis_steps_solve_their_equation(simd, seed, n_classes, valued, precision):
    objective, data = make(seed, n_classes, precision, valued=valued)
    steps = iis.iterate(objective)
    for _ in range(3):
        wanted = reference.iis_step(*data, objective.precision, weights_of(objective))
        next(steps)
        np.testing.assert_allclose(weights_of(objective), wanted, atol=1e-5)


@settings(max_examples=20)
@given(seeds, st.sampled_from([2, 3, 5]), st.booleans())
def test_gis_steps_under_a_prior_solve_their_equation(simd, seed, n_classes, valued):
    objective, data = make(seed, n_classes, 0.3, valued=valued)
    steps, sums = gis.iterate(objective), data[0].sum(axis=1)
    for _ in range(3):
        constant = np.full_like(sums, sums.max())
        wanted = reference.scaling_step(*data, objective.precision, weights_of(objective), constant)
        next(steps)
        np.testing.assert_allclose(weights_of(objective), wanted, atol=1e-10)


@given(seeds, class_counts, st.booleans())
def test_gis_is_the_papers_algorithm_with_its_slack_folded_in(simd, seed, n_classes, valued):
    objective, data = make(seed, n_classes, 0, valued=valued)
    primal.solve(objective, "gis", tol=None, max_iter=8)
    found = reference.log_posteriors(data[0], weights_of(objective))
    np.testing.assert_allclose(found, reference.gis_with_slack(*data, 8), atol=1e-9)


@given(seeds, st.sampled_from([40, 400, 10**6]))
def test_bundles_give_the_papers_gis_however_the_lines_are_cut(simd, monkeypatch, seed, work):
    monkeypatch.setattr(lines, "TASK_WORK", work)
    objective, data = make(seed, 2, 0, valued=False, n_rows=45, n_columns=21)
    assert len(objective.sums.examples.row_bundles[1]) and len(
        lines.bundle(objective.sums.examples.columns)[1]
    )
    primal.solve(objective, "gis", tol=None, max_iter=4)
    found = reference.log_posteriors(data[0], weights_of(objective))
    np.testing.assert_allclose(found, reference.gis_with_slack(*data, 4), atol=1e-9)


def test_gis_keeps_an_expectation_that_subtraction_would_lose(simd):
    rows = Rows(np.arange(2), np.arange(1, 3), np.zeros(2, np.int32), lines.ONES, 1)
    objective = Objective(rows, np.arange(2), 2, np.ones(2), Workers(1))
    objective.weights[0] = 0, 50
    assert primal.solve(objective, "gis", tol=None, max_iter=1).weights == pytest.approx(
        0, abs=1e-9
    )


def test_columns_past_16_bits_are_not_bundled():
    rows = Rows(np.arange(8), np.arange(1, 9), np.full(8, 1 << 16, np.int32), lines.ONES, 70_000)
    assert lines.bundle(rows) is None


@pytest.mark.parametrize("solver", primal.PRIMAL_SOLVERS)
@given(seeds, class_counts, st.sampled_from([0, 1e-6, 1, 1e6]), st.sampled_from([1.0, 1e4]))
def test_no_step_raises_the_objective(solver, seed, n_classes, precision, spread):
    objective, _ = make(seed, n_classes, precision, spread=spread)
    values = [objective.evaluate()]
    values += [value for value, _ in islice(primal.PRIMAL_SOLVERS[solver](objective), 40)]
    assert np.isfinite(objective.weights).all()
    assert np.diff(values).max() <= 1e-12 * values[0]
    assert values[-1] < values[0]


@pytest.mark.parametrize("n_classes", [2, 5])
def test_solvers_agree_under_a_prior_and_a_mask(n_classes):
    found = []
    for solver in primal.PRIMAL_SOLVERS:
        objective, _ = make(1, n_classes, 1, n_rows=12)
        assert not objective.mask[:, :n_classes].all() or n_classes == 2
        assert primal.solve(objective, solver, tol=1e-11, max_iter=20_000).converged
        assert not objective.weights[~objective.mask].any()
        found.append(objective.weights)
    np.testing.assert_allclose(found[1:], found[:1] * 2, atol=1e-4)


@pytest.mark.parametrize("solver", primal.PRIMAL_SOLVERS)
def test_without_tol_max_iter_is_a_count(solver):
    solution = primal.solve(make(2, 3, 0)[0], solver, tol=None, max_iter=7)
    assert solution.converged and len(solution.objectives) == 7


@pytest.mark.parametrize("solver", primal.PRIMAL_SOLVERS)
@pytest.mark.parametrize("n_classes", [2, 6])
def test_threads_do_not_change_the_bits(solver, n_classes, monkeypatch):
    monkeypatch.setattr(lines, "TASK_WORK", 500)
    monkeypatch.setattr(objective_module, "TASK_DOUBLES", 50)
    rows = Rows.from_csr(sparse_random(300, 40, 0.2, "csr", random_state=0))
    labels, found = np.arange(300) % n_classes, set()
    for threads in (1, 2, 7):
        with Workers(threads) as workers:
            objective = Objective(
                rows, labels, n_classes, np.ones(300), workers, precision=1, intercept=1
            )
            assert len(objective.sums.row_tasks) > 2 and len(objective.sums.column_tasks) > 2
            found.add(primal.solve(objective, solver, tol=None, max_iter=5).weights.tobytes())
    assert len(found) == 1


@given(seeds, st.booleans(), st.sampled_from([0, 1, 2.5]))
def test_transpose(simd, seed, valued, constant):
    matrix = sparse_random(9, 7, 0.4, "csr", np.float32, random_state=seed)
    rows, order = Rows.from_csr(matrix), np.random.default_rng(seed).permutation(9)[:6]
    if not valued:
        matrix.data[:], rows.values = 1, lines.ONES
    columns = lines.transpose(rows.take(order), constant)
    if not len(columns.values):
        columns.values = np.ones(len(columns.columns), np.float32)
    wanted = [*matrix[order].toarray().T, *[np.full(6, constant)] * bool(constant)]
    np.testing.assert_array_equal(to_csr(columns, Workers(1)).toarray(), wanted)


@pytest.mark.parametrize("solver", primal.PRIMAL_SOLVERS)
@settings(max_examples=8)
@given(seeds, st.sampled_from([2, 3, 9]), st.booleans(), st.sampled_from([0, 0.3]))
def test_shards_take_the_steps_of_the_whole(
    simd, monkeypatch, solver, seed, n_classes, binary, precision
):
    monkeypatch.setattr(sharded, "BLOCK_DOUBLES", 60)
    rng, columns = np.random.default_rng(seed), np.array([5, 0, 3, 6])
    counts = rng.poisson(0.7, (90, 8)).astype(np.float32)
    targets = rng.integers(n_classes, size=90), n_classes, rng.uniform(0.5, 2, 90)
    terms = {"scales": rng.uniform(0.5, 2, (4, n_classes))}
    terms |= {"precision": precision, "mask": "observed"}
    rows, own = Rows.from_csr(csr_matrix(counts)), counts[:, columns].clip(0, 1 if binary else 99)
    with Job(1) as job:
        packed = job.adopt(Packed.of(rows, np.zeros((90, 1), np.int32)))
        matrix = Matrix.interleaved(job, [packed], [rows.sizes], 8, 150)
        assert len(matrix.shards) > 2
        whole, parts = (
            primal.solve(objective, solver, tol=None, max_iter=4)
            for objective in (
                Objective(Rows.from_csr(csr_matrix(own)), *targets, job, **terms),
                sharded.ShardedObjective(
                    matrix, columns, *targets, binary=binary, name="", **terms
                ),
            )
        )
    np.testing.assert_allclose(parts.weights, whole.weights, atol=1e-8)
    np.testing.assert_allclose(parts.objectives, whole.objectives, 1e-10)
