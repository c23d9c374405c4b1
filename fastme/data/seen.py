"""Recognising a model's training rows without storing them.

Each training text sets one bit, chosen by its fingerprint. A new text finds its bit set by chance
about one time in nine, so one text proves nothing, but a share of many shows clearly. Of a large
corpus only the first bits are kept, which makes a sample of its texts.
"""

import base64
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fastme import checks
from fastme.data._fingerprints import first_rows

BITS_A_ROW, LEAST_BITS, MOST_BYTES = 8, 1024, 1 << 16
DEVIATIONS = 3.5  # by which the share must pass what is usual
# New rows repeat training texts as often as training rows repeat each other (Good 1953), which is
# allowed for up to this share; and by this much more often.
MOST_USUAL, SLACK = 0.5, 0.03


@dataclass(frozen=True)
class SeenRows:
    n_bits: int  # over which the texts are spread
    bits: bytes  # the first of them
    repeated: float  # the share of training rows that have a copy

    @classmethod
    def of(cls, prints: np.ndarray, earlier: "SeenRows | None" = None) -> "SeenRows":
        """They join the `earlier` rows, unless they would fill its bits."""
        if earlier is None or len(prints) * BITS_A_ROW > 2 * earlier.n_bits:
            n_bits = max(LEAST_BITS, BITS_A_ROW * len(prints))
            sample = prints[_places(prints, n_bits) < 8 * MOST_BYTES]
            repeated = 1 - np.count_nonzero(
                np.bincount(first_rows(sample * 0x9E3779B1)) == 1
            ) / max(1, len(sample))
            earlier = cls(n_bits, bytes(min(n_bits // 8, MOST_BYTES)), round(repeated, 4))
        bits, places = earlier._unpacked(), _places(prints, earlier.n_bits)
        bits[places[places < len(bits)]] = 1
        return replace(earlier, bits=np.packbits(bits).tobytes())

    def _unpacked(self) -> np.ndarray:
        return np.unpackbits(np.frombuffer(self.bits, np.uint8))

    def within(self, n_bytes: int) -> Self:
        return replace(self, bits=self.bits[:n_bytes])

    def share_among(self, prints: np.ndarray) -> float:
        """About what share of these texts were training rows; 0 unless new rows could not have so
        many."""
        bits, places = self._unpacked(), _places(np.unique(prints), self.n_bits)
        hits = bits[places[places < len(bits)]]
        if not len(hits) or (chance := bits.mean()) == 1:
            return 0.0
        usual = chance + (1 - chance) * (min(self.repeated, MOST_USUAL) + SLACK)
        if hits.mean() <= usual + DEVIATIONS * (usual * (1 - usual) / len(hits)) ** 0.5:
            return 0.0
        return float((hits.mean() - chance) / (1 - chance))

    def describe(self) -> dict[str, Any]:
        return vars(self) | {"bits": base64.b64encode(self.bits).decode()}

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        n_bits, bits = checks.whole("n_bits", saved["n_bits"]), base64.b64decode(saved["bits"])
        return cls(n_bits, bits, checks.fraction("repeated", saved["repeated"]))


def _places(prints: np.ndarray, n_bits: int) -> np.ndarray:
    return (prints.view(np.uint64) * (n_bits / 2.0**64)).astype(np.int64)
