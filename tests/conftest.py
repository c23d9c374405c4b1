from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from fastme import _native
from tests import scaling

settings.register_profile(
    "fastme",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("fastme")


def pytest_collection_modifyitems(items):
    """Marks the tests that .ci/run repeats under the sanitizers."""
    for item in items:
        if "simd" in item.fixturenames or item.path.parent.name == "kernels":
            item.add_marker("kernels")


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


@pytest.fixture(scope="session")
def cluster():
    """A client of a real scheduler and two worker processes, all on loopback."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def lowered(monkeypatch, tmp_path):
    """Small corpora count as large, and spill into the folder that this returns."""
    scaling.lower_limits(monkeypatch)
    (tmp_path / "spill").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "spill"))
    return tmp_path / "spill"
