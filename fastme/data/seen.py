"""Recognising a model's training rows without storing them.

Each training text sets one bit, chosen by the fingerprint of its skeleton. A new text finds its bit
set by chance about one time in nine, so one text proves nothing, but a share of many shows clearly.
Of a large corpus only the first bits are kept, which makes a sample of its texts.
"""

import base64
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastme import checks
from fastme.data._fingerprints import first_rows
from fastme.pickles import stable

BITS_A_ROW, LEAST_BITS, MOST_BYTES = 8, 1024, 1 << 16
FULL = 0.25  # of the bits; rows that would set more get bits of their own
DEVIATIONS, SLACK = 3.5, 0.02  # by which the share must pass what is usual


@stable
@dataclass(frozen=True)
class SeenRows:
    n_bits: int  # over which the texts are spread
    bits: bytes  # the first of them
    repeated: float  # the share of the rows that have a copy
    earlier: "SeenRows | None" = None

    @classmethod
    def of(cls, prints: np.ndarray, earlier: "SeenRows | None" = None) -> "SeenRows":
        """They join the `earlier` rows. Adding the same rows twice changes nothing."""
        if earlier and (bits := earlier._with(prints)).sum() <= max(
            FULL * len(bits), earlier._with(prints[:0]).sum()
        ):
            return replace(earlier, bits=np.packbits(bits).tobytes())
        n_bits = max(2 * earlier.n_bits if earlier else LEAST_BITS, BITS_A_ROW * len(prints))
        repeated = repeated_share(prints[_places(prints, n_bits) < 8 * MOST_BYTES])
        blank = cls(n_bits, bytes(min(n_bits // 8, MOST_BYTES)), round(repeated, 4), earlier)
        return replace(blank, bits=np.packbits(blank._with(prints)).tobytes())

    def _with(self, prints: np.ndarray) -> np.ndarray:
        """The bits, a byte each, with those of these texts set."""
        bits, places = (
            np.unpackbits(np.frombuffer(self.bits, np.uint8)),
            _places(prints, self.n_bits),
        )
        bits[places[places < len(bits)]] = 1
        return bits

    def within(self, n_bytes: int) -> "SeenRows":
        earlier = self.earlier and self.earlier.within(n_bytes := n_bytes // 2)
        return replace(self, bits=self.bits[:n_bytes], earlier=earlier)

    def share_among(self, prints: np.ndarray) -> float:
        """About what share of these texts were training rows; 0 unless new rows could not have so
        many."""
        before = self.earlier.share_among(prints) if self.earlier else 0.0
        bits, places = self._with(prints[:0]), _places(np.unique(prints), self.n_bits)
        hits = bits[places[places < len(bits)]]
        if not len(hits) or (chance := bits.mean()) == 1:
            return before
        # New rows repeat training texts about as often as training rows repeat each other (Good
        # 1953). If that is often they also repeat each other, unless the training file was doubled.
        own = repeated_share(prints)
        recurring = min(max(self.repeated, 2 * own), 0.1 + 10 * own, 1 - SLACK)
        usual = min(1, chance + (1 - chance) * (recurring + SLACK))
        if hits.mean() <= usual + DEVIATIONS * (usual * (1 - usual) / len(hits)) ** 0.5:
            return before
        return min(1.0, before + float((hits.mean() - chance) / (1 - chance)))

    def describe(self) -> dict[str, Any]:
        earlier = self.earlier and self.earlier.describe()
        return vars(self) | {"bits": base64.b64encode(self.bits).decode(), "earlier": earlier}

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> "SeenRows":
        n_bits, bits = checks.whole("n_bits", saved["n_bits"]), base64.b64decode(saved["bits"])
        earlier = cls.restore(saved["earlier"]) if saved["earlier"] else None
        return cls(
            min(n_bits, 2**62), bits, checks.fraction("repeated", saved["repeated"]), earlier
        )


def repeated_share(prints: np.ndarray) -> float:
    """Of the rows, those that have a copy."""
    firsts = first_rows(prints * 0x9E3779B1)  # a sample's high bits are all alike
    return float(np.mean(np.bincount(firsts)[firsts] > 1)) if len(prints) else 0.0


def _places(prints: np.ndarray, n_bits: int) -> np.ndarray:
    return (prints.view(np.uint64) * (n_bits / 2.0**64)).astype(np.int64)
