import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose

from fastme.solvers import _dual
from fastme.solvers.problem import Problem
from tests.kernels import inputs
from tests.reference import dual as twin

N_ROWS = 12


class State:
    """A random problem at q = y and W = 0, in the kernel's layout and in the twin's."""

    def __init__(self, rng, n_classes, c, intercept):
        dense, rows = inputs.random_matrix(rng, N_ROWS, 20)
        rows.values /= 8
        self.matrix = np.column_stack([dense / 8, np.full(N_ROWS, intercept)])
        labels = rng.integers(n_classes, size=N_ROWS, dtype=np.int32)
        self.costs = (c * rng.choice([0, 0.5, 1, 1, 2], N_ROWS)).astype(np.float32).astype(float)
        self.problem = Problem(rows, labels, n_classes, self.costs.astype(np.float32), intercept)
        self.weights, self.n = self.problem.zero_weights(), n_classes
        one_hot = np.eye(self.problem.stride)[labels] if n_classes > 2 else labels[:, None]
        self.duals = one_hot.astype(np.float32)
        self.truth = self.plain()[0]
        self.order = rng.permutation(N_ROWS).astype(np.int32)

    def plain(self):
        return self.duals[:, : self.n].astype(float), self.weights[:, : self.n].astype(float)

    def sweep(self, order, damping=1, negligible=0):
        return _dual.sweep(self.problem, self.duals, self.weights, order, damping, negligible)

    def dual_objective(self, duals, weights):
        return twin.measure(self.matrix, self.costs, duals, weights)[1] - (weights**2).sum() / 2


def states(cs):
    return st.builds(
        State, inputs.seeds, inputs.class_numbers, st.sampled_from(cs), st.sampled_from([0, 0.5])
    )


ANY_C = [1e-12, 1e-4, 1, 30, 1e4, 1e8]


@given(states([1e-12, 1e-4, 1, 30, 1e3]), st.sampled_from([1, 2]))
def test_each_step_is_the_best_for_its_row(simd, state, damping):
    state.sweep(state.order, damping)
    for row in state.order[:4, None]:
        duals, weights = state.plain()
        sums = twin.sweep(state.matrix, state.costs, duals, weights, row, damping)
        assert_allclose(state.sweep(row, damping), sums, 1e-3, 1e-4 * state.costs.max())
        assert_allclose(state.plain()[0], duals, atol=5e-3)


@given(states(ANY_C), st.sampled_from([0, 1e-4, 1e-2]))
def test_sweeps_keep_weights_and_duals_in_step(simd, state, negligible):
    for _ in range(3):
        state.sweep(state.order, negligible=negligible)
    duals, weights = state.plain()
    expected = state.matrix.T @ (state.costs[:, None] * (state.truth - duals))
    assert_allclose(weights, expected, atol=1e-5 * state.costs.max())
    assert ((duals >= 0) & (duals <= 1 + 1e-6)).all()
    assert not state.weights[:, state.n :].any() and not state.duals[:, state.n :].any()
    if state.n > 2 and not negligible:
        assert_allclose(duals.sum(axis=1), 1, atol=1e-5)


@given(states([1e-12, 1e-4, 1, 30, 1e4]))
def test_a_sweep_gains_what_exact_steps_gain(simd, state):
    duals, weights = state.plain()
    twin.sweep(state.matrix, state.costs, duals, weights, state.order, 1)
    state.sweep(state.order)
    expected = state.dual_objective(duals, weights)
    assert state.dual_objective(*state.plain()) == pytest.approx(expected, rel=0.02, abs=0)


@given(states(ANY_C))
def test_measure(simd, state):
    state.sweep(state.order)
    before = state.plain()
    sums = _dual.measure(state.problem, state.duals, state.weights, state.order)
    assert_allclose(
        sums, twin.measure(state.matrix, state.costs, *before), 1e-3, 1e-4 * state.costs.max()
    )
    assert all(map(np.array_equal, before, state.plain()))


@given(inputs.seeds, st.integers(1, 4), st.sampled_from([1, 8]), st.sampled_from([0, 1, 33, 513]))
def test_average_and_squared_norm(simd, rng, n_copies, stride, n_features):
    copies = rng.normal(size=(n_copies, n_features + 2, stride)).astype(np.float32)
    expected = copies.astype(float)
    expected[:, 1:-1] = twin.average(copies[:, 1:-1])
    _dual.average(list(copies), slice(1, -1))
    assert_allclose(copies, expected, atol=1e-6)
    assert _dual.squared_norm(copies[0]) == pytest.approx(twin.squared_norm(copies[0]), rel=1e-5)
