"""The compact layout of a small linear model's terms and weights; see docs/model-format.md.

It loses nothing: it is small because `shrink` leaves few weights, with few distinct values.
"""

import zlib
from typing import Any

import numpy as np

from fastme.arrays import aligned_zeros, offsets_of, stride_of
from fastme.features.terms import Terms
from fastme.store.container import Arrays, prefixed, under

LONGEST_SHARED = 15  # bytes that a word takes from the one before
MOST_DENSE_FLOATS = 1 << 26  # past it, the weights stay sparse in memory
# Together the arrays may unpack to this many bytes, or to this many times their size.
ANY_MODEL, MOST_GROWTH = 1 << 24, 64


def pack(
    vocabularies: list[Terms],
    scales: np.ndarray,
    sizes: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
) -> Arrays:
    """Term t has the next sizes[t] `weights`, for those `labels`, which rise."""
    numbers = {"sizes": sizes, "labels": _gaps(labels, sizes)}
    arrays: Arrays = {}
    for name, values in (("scales", scales), ("weights", weights)):
        levels = arrays[f"{name}_levels"] = np.unique(values).astype(np.float32)
        numbers[name] = np.searchsorted(levels, values)
    for i, terms in enumerate(vocabularies):
        followers = np.bincount(terms.pairs[:, 0])
        own = {"followers": followers, "last_words": _gaps(terms.pairs[:, 1], followers)}
        for name, lexicon in (("words", terms.words), ("grams", terms.grams)):
            own[f"{name}_shared"], own[f"{name}_rest"], rest = _front_coded(*lexicon.arrays())
            arrays[f"field{i}.{name}"] = _deflated(rest[None], zlib.Z_DEFAULT_STRATEGY)
        numbers |= prefixed(f"field{i}", own)
    for name, values in numbers.items():
        width = max(1, -(-int(values.max(initial=0)).bit_length() // 8))
        planes = values.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :width].T
        arrays[name] = _deflated(planes, zlib.Z_RLE)
    return arrays


def unpack(saved: dict[str, Any], packed: Arrays, n_classes: int) -> Arrays:
    """The arrays of the usual layout, which the caller checks."""
    room = max(ANY_MODEL, MOST_GROWTH * sum(array.nbytes for array in packed.values()))

    def inflated(array: np.ndarray) -> np.ndarray:
        nonlocal room
        planes = _inflated(array, room)
        room -= planes.size
        return planes

    def numbers(array: np.ndarray) -> np.ndarray:
        planes = inflated(array)
        values = planes[0].astype(np.int64)
        for i in range(1, len(planes)):
            values |= planes[i].astype(np.int64) << 8 * i
        return values

    arrays: Arrays = {}
    for i in range(len(saved["fields"])):
        source, own = under(f"field{i}", packed), {}
        for name in ("words", "grams"):
            lengths = numbers(source[f"{name}_shared"]), numbers(source[f"{name}_rest"])
            rest = inflated(source[name]).ravel()
            own[name], own[f"{name[:-1]}_offsets"] = _spelled_out(*lengths, rest)
        followers = numbers(source["followers"])
        last_words = _sums(numbers(source["last_words"]), followers)
        prefixes = np.repeat(np.arange(len(followers)), followers)
        own["pairs"] = np.stack([prefixes, last_words], axis=1).astype(np.int32)
        arrays |= prefixed(f"field{i}", own)
    for name in ("scales", "weights"):
        arrays[name] = packed[f"{name}_levels"][numbers(packed[name])]
    sizes = numbers(packed["sizes"])
    labels = _sums(numbers(packed["labels"]), sizes)
    stride = stride_of(n_classes)
    if saved["dense"] and (stride == 1 or len(sizes) * stride <= MOST_DENSE_FLOATS):
        weights = aligned_zeros((len(sizes), stride))
        weights[np.repeat(np.arange(len(sizes)), sizes), labels] = arrays["weights"]
        return arrays | {"weights": weights}
    return arrays | {"weight_offsets": offsets_of(sizes), "weight_labels": labels.astype(np.int32)}


def _deflated(planes: np.ndarray, strategy: int) -> np.ndarray:
    """The number of rows of a byte matrix, then the rows as one zlib stream, a block for each."""
    stream, parts = zlib.compressobj(strategy=strategy), [bytes([len(planes)])]
    for plane in planes:
        parts += [stream.compress(plane.tobytes()), stream.flush(zlib.Z_BLOCK)]
    return np.frombuffer(b"".join([*parts, stream.flush()]), np.uint8)


def _inflated(array: np.ndarray, most: int) -> np.ndarray:
    stream, data = zlib.decompressobj(), array.tobytes()
    try:
        planes = stream.decompress(data[1:], most + 1)  # 0 would mean no limit
    except zlib.error as error:
        raise ValueError(f"a packed array is damaged ({error})") from error
    if not stream.eof or len(planes) > most or not 1 <= data[0] <= 4:
        raise ValueError("a packed array is cut short, or far larger than its file")
    return np.frombuffer(planes, np.uint8).reshape(data[0], len(planes) // data[0])


def _gaps(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Rising runs of these sizes, each as its first value and then the differences."""
    gaps, firsts = np.diff(values, prepend=0), offsets_of(sizes)[:-1][sizes > 0]
    gaps[firsts] = values[firsts]
    return gaps


def _sums(gaps: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Undoes `_gaps`."""
    if sizes.sum() != len(gaps):
        raise ValueError("its packed lists do not fit their sizes")
    totals = offsets_of(gaps)
    return totals[1:] - np.repeat(totals[offsets_of(sizes)[:-1]], sizes)


def _front_coded(data: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, ...]:
    """How many bytes each word shares with the one before, how many follow, and those bytes."""
    lengths, unshared = np.diff(offsets), np.ones(len(data), bool)
    shared, words = np.zeros_like(lengths), np.arange(1, len(lengths))
    for place in range(LONGEST_SHARED):
        words = words[(lengths[words] > place) & (lengths[words - 1] > place)]
        words = words[data[offsets[words] + place] == data[offsets[words - 1] + place]]
        shared[words] += 1
        unshared[offsets[words] + place] = False
    return shared, lengths - shared, data[unshared]


def _spelled_out(
    shared: np.ndarray, sizes: np.ndarray, rest: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Undoes `_front_coded`."""
    if sizes.shape != shared.shape or sizes.sum() != len(rest) or (shared > LONGEST_SHARED).any():
        raise ValueError("its packed words do not fit their lengths")
    offsets = offsets_of(shared + sizes)
    data = np.zeros(offsets[-1], np.uint8)
    data[np.repeat(np.cumsum(shared), sizes) + np.arange(len(rest))] = rest
    words = np.flatnonzero(shared)
    for place in range(LONGEST_SHARED):
        words = words[shared[words] > place]
        # A run of neighbours takes this byte from the word before the run.
        sources = np.maximum.accumulate(np.where(np.diff(words, prepend=-1) > 1, words - 1, 0))
        data[offsets[words] + place] = data[offsets[sources] + place]
    return data, offsets
