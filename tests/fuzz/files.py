"""Altered model files that pass the checksum, and what the loader must do with any file."""

import json
import random
import warnings
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import fastme
from fastme.store import container, packing

TEXTS = ["Red APPLES, red apple pie " * 9, "old red truck", "足球比赛", "a b c a noise", "zz", ""]
INTEGERS = [0, 1, -1, 2, 3, 16, 17, 255, 2**16, 2**31 - 1, 2**31, -(2**31), 2**32, 2**63 - 1]
FLOATS = [0.0, -1.0, 0.5, 1e-45, 3e38, -3e38, np.inf, -np.inf, np.nan]
VALUES = [*INTEGERS, 10**400, 0.5, 1e308, None, True, False, "", "x", "function", [], [1, 3], {}]


def sealed(data: bytes) -> bytes:
    """The same bytes under the right checksum."""
    return (
        data[: container.CHECKSUM.start]
        + container.checksum(data)
        + data[container.CHECKSUM.stop :]
    )


def places(value: Any) -> Iterator[tuple[Any, Any]]:
    """Every (container, key) inside a JSON value."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def alter_json(value: Any, rng: random.Random) -> None:
    (parent, key), (other, other_key) = rng.choices(list(places(value)), k=2)
    move = rng.randrange(6)
    if move == 0:
        del parent[key]
    elif move == 1 and isinstance(parent, list):
        parent.append(parent[key])
    elif move == 2 and isinstance(parent[key], int):
        parent[key] += rng.choice([-1, 1])
    else:
        parent[key] = json.loads(json.dumps(other[other_key] if move == 3 else rng.choice(VALUES)))


def alter_array(arrays: dict[str, np.ndarray], rng: random.Random) -> None:
    name = rng.choice(sorted(arrays))
    array = arrays.pop(name).copy()
    flat, move = array.reshape(-1), rng.randrange(14)
    if move == 0:
        return
    if move == 1:
        array = array.astype(rng.choice(list(container.DTYPES.values())))
    elif move == 2:
        array = rng.choice([flat, array[None], array.T, flat[:, None], np.zeros((), array.dtype)])
    elif move == 3:
        array = rng.choice([array[:0], array[1:], array[:-1], np.concatenate([array, array[-1:]])])
    elif move == 4:
        array = rng.choice([array[::-1], *arrays.values()])
    else:
        at = rng.randrange(len(flat))
        near = [flat[at].item() + 1, flat[at].item() - 1, rng.choice(flat), flat.max().item() + 1]
        value = rng.choice(near * 3 + (FLOATS if array.dtype.kind == "f" else INTEGERS))
        flat[at : at + 1 if move > 5 else None] = np.array(value).astype(array.dtype)
    arrays[name] = array


def alter_packed(arrays: dict[str, np.ndarray], rng: random.Random) -> None:
    """A small model's arrays are zlib streams, each with a checksum of its own."""
    name = rng.choice([name for name, array in arrays.items() if array.dtype == np.uint8])
    inner = {name: packing._inflated(arrays[name], 1 << 20).T}
    if rng.random() < 0.2:  # room for large numbers
        inner[name] = np.pad(inner[name], [(0, 0), (0, 4 - inner[name].shape[1])])
    alter_array(inner, rng)
    arrays[name] = packing._deflated(inner[name].T, zlib.Z_RLE)


def mutate(data: bytes, seed: int) -> bytes:
    """Changes a few values of the header or the arrays. What cannot be parsed comes back as is."""
    rng = random.Random(seed)
    for _ in range(rng.choice([1, 1, 2, 4])):
        with suppress(Exception), np.errstate(all="ignore"):
            header, arrays = container.parse(np.frombuffer(data, np.uint8).copy())
            if rng.random() < 0.4:
                alter_json(header, rng)
            elif any(name.endswith("_levels") for name in arrays) and rng.random() < 0.8:
                alter_packed(arrays, rng)
            else:
                alter_array(arrays, rng)
            data = b"".join(container.serialize(header, arrays))
    return data


def loads(path: Path, mmap: bool) -> bool:
    """The file must be refused by name, or give an estimator that answers for every row."""
    with warnings.catch_warnings(action="ignore"):
        try:
            estimator = fastme.load(path, mmap=mmap)
        except (ValueError, TypeError) as error:
            assert path.name in str(error)
            return False
        use(estimator)
    return True


def use(estimator: Any) -> None:
    model = estimator.model_
    n_fields = getattr(model, "n_fields", None) or len(model.vocabularies)
    texts = [text.split() for text in TEXTS] if model.tokenizer.split else TEXTS
    rows = texts if n_fields == 1 else [(text,) * n_fields for text in texts]
    if hasattr(estimator, "transform"):
        matrix = estimator.transform(rows)
        matrix.check_format()
        assert matrix.shape == (len(rows), len(estimator.get_feature_names_out()))
        return
    probabilities = estimator.predict_proba(rows)
    assert probabilities.shape == (len(rows), len(estimator.classes_))
    assert len(estimator.top_k(rows, 2)) == len(rows)
    estimator.predict(rows)
    with suppress(ValueError):  # altered weights may be infinite
        estimator.explain(rows[0])
        estimator.top_terms(2)
