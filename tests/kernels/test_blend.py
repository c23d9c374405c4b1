import numpy as np
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose

from fastme.models.default._blend import blend_loss
from tests.kernels import inputs
from tests.reference import blend as twin


@given(inputs.seeds, st.integers(1, 4), inputs.class_numbers, st.sampled_from([0.01, 1, 100]))
def test_blend_loss(simd, rng, n_models, n_classes, spread):
    n_rows = rng.integers(6)
    scores = rng.normal(0, spread, (n_models, n_rows, -(-n_classes // 8) * 8)).astype(np.float32)
    labels = rng.integers(n_classes, size=n_rows, dtype=np.int32)
    weights, mix = rng.random(n_rows), rng.normal(size=n_models)
    found = blend_loss(scores, n_classes, labels, weights, mix)
    expected = twin.blend_loss(scores[:, :, :n_classes].astype(float), labels, weights, mix)
    for got, want, scale in zip(found, expected, [1 + spread, spread, spread**2], strict=True):
        assert_allclose(got, want, rtol=1e-4, atol=1e-4 * scale)
