from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from fastme import _native

settings.register_profile(
    "fastme",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("fastme")


@pytest.fixture(params=_native.simd_variants())
def simd(request):
    """Runs the test once on each variant of the kernels."""
    _native.use_simd(request.param)
    yield request.param
    _native.use_simd(_native.simd_variants()[-1])


@pytest.fixture(scope="session")
def data_dir():
    """The public corpora, which are no part of the repository."""
    path = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("../shared/data is absent")
    return path
