"""Saving and loading, and files that are damaged, from the future or inconsistent."""

import errno
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import safetensors
from numpy.testing import assert_array_equal

import fastme
from fastme.store import container
from tests.toy import LABELS, TEXTS, file_bytes, fit

ROWS = [*TEXTS, "red apple pie", "a fast car"]


@pytest.fixture
def model():
    return fit(ROWS, [*LABELS, "food", "vehicle"], threshold=0.25, class_weight={"food": 2})


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.fastme")
    return tmp_path / "model.fastme"


@pytest.mark.parametrize("mmap", [False, True])
def test_round_trip(model, path, mmap):
    loaded = fastme.load(path, mmap=mmap)
    assert file_bytes(loaded) == path.read_bytes()
    fit().save(path)  # a mapped model outlives the replacement of its file
    for copy in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert_array_equal(copy.predict_proba(ROWS), model.predict_proba(ROWS))
        assert copy.predict([""]).tolist() == [None]
    assert file_bytes(loaded.fit(ROWS, [*LABELS, "food", "vehicle"])) == file_bytes(model)


def test_the_safetensors_library_opens_it(path):
    header, arrays = container.read(path)
    with safetensors.safe_open(path, "numpy") as file:
        assert json.loads(file.metadata()["fastme"])["header"] == header
        assert sorted(file.keys()) == sorted(arrays)
        for name, array in arrays.items():
            assert_array_equal(file.get_tensor(name), array, strict=True)


def test_a_later_format_or_kind(model, path, monkeypatch):
    header, arrays = container.read(path)
    container.write(path, header | {"kind": "future"}, arrays)
    with pytest.raises(ValueError, match="newer fastme"):
        fastme.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(container, "FORMAT_VERSION", container.FORMAT_VERSION + 1)
        model.save(path)
    with pytest.raises(ValueError, match="upgrade fastme"):
        fastme.load(path)


@pytest.fixture(params=["classifier", "vectorizer"])
def contents(request, path):
    if request.param == "vectorizer":
        fastme.Vectorizer((1, 3), char_ngram_range=(2, 3), min_df=2, weighting="tfidf").fit(
            ROWS
        ).save(path)
    return container.read(path)


def test_arrays_that_do_not_fit_are_refused(path, contents):
    header, arrays = contents
    for name, array in arrays.items():
        wrong = [array[None], array.astype(np.float64)]
        wrong += [array + 10**6, ~array] if array.dtype.kind == "i" else [array[:-1]]
        for replacement in wrong:
            container.write(path, header, arrays | {name: replacement})
            with pytest.raises(ValueError, match="cannot load"):
                fastme.load(path)


def variants(value):
    """Copies of a JSON value with one part replaced or removed."""
    yield from (None, -1, 10**30, "x", [], [0, 99], {"a": 1})
    if isinstance(value, dict):
        for key, part in value.items():
            yield {other: value[other] for other in value if other != key}
            yield from (value | {key: changed} for changed in variants(part))
    if isinstance(value, list) and value:
        yield from ([changed, *value[1:]] for changed in variants(value[0]))


def test_an_altered_header_is_refused_at_load_or_works(path, contents, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    header, arrays = contents
    for altered in variants(header):
        container.write(path, altered, arrays)
        try:
            loaded = fastme.load(path)
        except ValueError as error:
            assert "cannot load" in str(error)
        else:
            use = getattr(loaded, "predict_proba", None) or loaded.transform
            assert use(ROWS).shape[0] == len(ROWS)


def test_a_full_disk_leaves_the_earlier_file(path, monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    earlier = path.read_bytes()
    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(OSError, match="model.fastme"):
        fit().save(path)
    assert path.read_bytes() == earlier and list(path.parent.iterdir()) == [path]


def test_a_kill_during_save_leaves_the_earlier_file(path):
    script = (
        "import os, sys; from fastme.store import container;"
        "os.fsync = lambda _: os._exit(9); container.write(sys.argv[1], {}, {})"
    )
    earlier = path.read_bytes()
    assert subprocess.call([sys.executable, "-c", script, path]) == 9
    assert path.read_bytes() == earlier


def test_save_follows_a_link_and_keeps_permissions(path):
    link = path.with_name("link")
    link.symlink_to(path)
    path.chmod(0o600)
    fit().save(link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert path.read_bytes() == file_bytes(fit())
