import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.sparse import csr_matrix

from fastme.arrays import Rows
from fastme.models.default.cutoffs import calibrate, logistic
from fastme.solvers import _dual, _prune
from fastme.solvers.problem import Problem
from tests.reference import label_blocks as reference


@given(st.integers(0, 999), st.integers(1, 32), st.sampled_from([0.01, 1, 40, 1000]))
def test_a_sweep_matches_its_twin(simd, seed, n_labels, c):
    random = np.random.default_rng(seed)
    dense = np.float32(random.random((6, 20)) * (random.random((6, 20)) < 0.5) / 2)
    costs, order = np.float32(c * (0.5 + random.random(6))), np.int32(random.integers(6, size=9))
    duals = np.zeros((6, -(-n_labels // 8) * 8), np.float32)
    duals[:, :n_labels] = random.random((6, n_labels)) < 0.3
    weights = np.zeros((21, duals.shape[1]), np.float32)
    expected_duals, expected = duals[:, :n_labels].astype(float), np.zeros((21, n_labels))
    with_constant = np.c_[dense, np.full(6, 0.3)]
    reference.sweep_labels(with_constant, costs, expected_duals, expected, order, 0)

    problem = Problem(Rows.from_csr(csr_matrix(dense)), None, n_labels, costs, 0.3)
    _dual.sweep_labels(problem, duals, weights, order, 0)
    np.testing.assert_allclose(duals[:, :n_labels], expected_duals, atol=2e-3)
    np.testing.assert_allclose(weights[:, :n_labels], expected, atol=0.01 * abs(expected).max())


def test_negligible_changes_leave_weights_exactly_zero(simd):
    rows = Rows.from_csr(csr_matrix(np.eye(2)))
    duals, weights = np.zeros((2, 8), np.float32), np.zeros((3, 8), np.float32)
    duals[0, 1], weights[2] = 1, -8
    problem = Problem(rows, None, 2, np.ones(2, np.float32), 1.0)
    _dual.sweep_labels(problem, duals, weights, np.int32([0, 1]), 0.01)
    assert np.argwhere(weights[:2]).tolist() == [[0, 1]]


@given(st.lists(st.floats(-2, 2, width=32), max_size=40), st.floats(0, 2, width=32))
def test_prune_matches_its_twin(values, least):
    weights = np.array(values, np.float32)
    for found, expected in zip(
        _prune.prune(weights, least), reference.prune(weights, least), strict=True
    ):
        assert list(found) == list(expected)


def test_calibration_recovers_the_truth_and_rare_labels_get_their_own_cutoff():
    random = np.random.default_rng(0)
    scores = random.normal([-1, -4], 2, (50_000, 2))
    truth = random.random(scores.shape) < logistic(0.7 * scores - 0.5)
    slope, shift, cutoffs, _ = calibrate(scores, truth, np.ones(len(scores)), np.array([1000, 5]))
    assert (slope, shift) == pytest.approx((0.7, -0.5), abs=0.03)
    # For calibrated probabilities the best cut-off is half the best F1.
    chosen = logistic(slope * scores + shift) >= cutoffs
    f1 = 2 * (chosen & truth).sum(axis=0) / (chosen.sum(axis=0) + truth.sum(axis=0))
    np.testing.assert_allclose(cutoffs, f1 / 2, atol=0.04)
    assert cutoffs[1] < cutoffs[0]
