"""Checks of numeric settings, with messages that name the setting."""

import math
import re
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import numpy as np

MOST_VOCABULARY = 200_000_000  # its sample must stay under 2³¹ tokens
_SIZE = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,20})?) ?(?:([kmgt])(i)?)?b?")


def positive(name: str, value: Any, alternatives: str = "") -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be {alternatives}a positive number, not {value!r}")
    return float(value)


def whole(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}")
    return int(value)


def fraction(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be a number from 0 to 1, not {value!r}")
    return float(value)


def size(name: str, value: Any) -> int:
    """A number of bytes, from an integer or a text: "2MB" is 2,000,000 and "2MiB" is 2,097,152."""
    amount = value
    if isinstance(value, str) and (found := _SIZE.fullmatch(value.strip().lower())):
        number, prefix, binary = found.groups()
        amount = int(Fraction(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))
    if isinstance(amount, bool) or not isinstance(amount, Integral) or int(amount) < 1:
        raise ValueError(
            f"{name} must be a number of bytes or a size such as '500kB', '2MB' or '1.5GiB', "
            f"not {value!r}"
        )
    return int(amount)


def vocabulary(value: Any) -> int | str:
    if isinstance(value, str):
        return choice("max_vocabulary, if not a number,", value, ["auto"])
    if (most := whole("max_vocabulary", value)) > MOST_VOCABULARY:
        raise ValueError(f"max_vocabulary must be at most {MOST_VOCABULARY:,}, not {most:,}")
    return most


def threshold(value: Any) -> float | None:
    return None if value is None else fraction("threshold", value)


def choice(name: str, value: Any, options: Any) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def seed_of(random_state: Any) -> int:
    """An integer is its own seed; None or a NumPy generator gives a new one each time."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return whole("random_state", random_state, 0)
