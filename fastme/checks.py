"""Checks of the values that users give. Each takes the name to blame, and returns a plain value.

The command line builds its options from these, so they do not import NumPy.
"""

import math
import os
import re
from collections.abc import Callable, Collection, Iterable
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

LONGEST_NGRAM = 16
_SIZE = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,20})?) ?(?:([kmgt])(i)?)?b?")


Check = Callable[[str, Any], Any]


def positive(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a positive number, not {value!r}")
    return float(value)


def whole(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}")
    return int(value)


def fraction(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be a number from 0 to 1, not {value!r}")
    return float(value)


def size(name: str, value: object) -> int:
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


def threshold(value: object) -> float | None:
    return None if value is None else fraction("threshold", value)


def choice(name: str, value: object, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def boolean(name: str, value: object) -> bool:
    if not isinstance(value, bool) and getattr(value, "dtype", None) != "bool":
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def truth(name: str, value: object) -> bool:
    return bool(value)


def ngram_range(name: str, value: object) -> tuple[int, int]:
    if not (
        isinstance(value, tuple | list)
        and len(value) == 2
        and all(isinstance(n, Integral) for n in value)
        and 1 <= value[0] <= value[1] <= LONGEST_NGRAM
    ):
        raise ValueError(
            f"{name} must be (shortest, longest) with 1 <= shortest <= longest <= "
            f"{LONGEST_NGRAM}, not {value!r}"
        )
    return int(value[0]), int(value[1])


def stop_words(name: str, value: object) -> str | list[str] | None:
    """None, "english" or a sorted list, as a model file can hold them."""
    if value is None or (isinstance(value, str) and value == "english"):
        return value
    if isinstance(value, Iterable) and not isinstance(value, str):
        value = list(value)
        if all(isinstance(word, str) for word in value):
            return sorted(value)
    raise ValueError(f"{name} must be 'english', None or a list of str, not {value!r:.60}")


def seed(name: str, value: Any) -> int:
    """An integer is its own seed; None or a NumPy generator gives a new one each time."""
    if value is None:
        return int.from_bytes(os.urandom(4)) >> 1
    if type(value).__module__.startswith("numpy.random"):
        return int((getattr(value, "integers", None) or value.randint)(2**31))
    return whole(name, value, 0)


class OneOf(tuple[str, ...]):
    """The check that a value is one of these."""

    def __call__(self, name: str, value: Any) -> str:
        return choice(name, value, self)


def within(check: Check, low: float, high: float) -> Check:
    """`check`, and then these bounds."""

    def bounded(name: str, value: Any) -> Any:
        if not low <= (value := check(name, value)) <= high:
            raise ValueError(f"{name} must be from {low:,} to {high:,}, not {value:,}")
        return value

    return bounded


def either(*literals: str | float | None, otherwise: Check) -> Check:
    """One of these values, such as "auto" or None, or what the other check passes."""

    def check(name: str, value: Any) -> Any:
        if isinstance(value, str | Real | None) and value in literals:
            return literals[literals.index(value)]
        try:
            return otherwise(name, value)
        except ValueError as error:
            listed = ", ".join(repr(literal).removesuffix(".0") for literal in literals)
            raise ValueError(str(error).replace("must be", f"must be {listed} or", 1)) from None

    return check


phi = either("em", "paper", otherwise=fraction)
