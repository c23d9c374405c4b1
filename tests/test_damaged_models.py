"""No model file crashes the process: not with any byte changed, cut short, or altered with care."""

import numpy as np
import pytest

import fastme
from tests.fuzz import files
from tests.test_saved_models import FILES

pytestmark = pytest.mark.parametrize("saved", FILES, ids=lambda p: f"{p.parent.name}-{p.stem}")


@pytest.mark.parametrize("mmap", [False, True])
def test_every_changed_byte_and_every_cut_is_refused(saved, mmap, tmp_path):
    whole, path = saved.read_bytes(), tmp_path / "model.fastme"

    def refused():
        with pytest.raises(ValueError, match="model.fastme.*damaged"):
            fastme.load(path, mmap=mmap)

    with open(path, "wb", buffering=0) as file:  # it grows by a byte at a time
        for byte in whole:
            refused()
            file.write(bytes([byte]))
        for at, byte in enumerate(whole):
            file.seek(at)
            file.write(bytes([byte ^ (1 + at * 7 % 255)]))
            refused()
            file.seek(at)
            file.write(bytes([byte]))
    assert files.loads(path, mmap)


@pytest.mark.kernels
def test_altered_files_with_the_right_checksum_are_refused_or_work(saved, tmp_path):
    whole, path, loaded = saved.read_bytes(), tmp_path / "model.fastme", []
    for seed in range(100):
        path.write_bytes(files.mutate(whole, seed))
        loaded.append(files.loads(path, mmap=seed % 2 == 1))
    assert 0 < np.mean(loaded) < 1
