"""The settings that decide what a token is."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastme import checks
from fastme.text._scan import LONGEST_TEXT, UNICODE_VERSION, Lexicon, Rules, Scanner, Texts
from fastme.text.stop_words import ENGLISH

NUMBERS = ("keep", "drop", "mask")
Split = str | Callable[[str], Iterable[str]] | None


@dataclass(frozen=True)
class Tokenizer:
    """Splits texts, then drops or replaces tokens.

    `split` is None for the built-in Unicode scanner, "pretokenized" where each text is a list of
    tokens, or a function from a text to its tokens; the last two are taken as they are, unfolded.
    `numbers` concerns words that hold a digit: "mask" turns each into "0". `rewrites` maps a token
    to its replacement, or to "" to drop it. `merge_i` reads the Turkish İ and ı as i; a model
    that was saved without it may have words with those letters, so it goes on without.
    """

    split: Split = None
    punctuation: bool = True
    numbers: str = "keep"
    rewrites: Mapping[str, str] = field(default_factory=dict)
    merge_i: bool = True

    def __post_init__(self) -> None:
        if not (self.split is None or self.split == "pretokenized" or callable(self.split)):
            raise ValueError(
                f"tokenizer must be None, 'pretokenized' or a function, not {self.split!r}"
            )
        if self.numbers not in NUMBERS:
            raise ValueError(f"numbers must be one of {NUMBERS}, not {self.numbers!r}")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "rules"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"merge_i": False} | state)

    @cached_property
    def rules(self) -> Rules:
        targets = {word: i for i, word in enumerate(sorted(set(self.rewrites.values()) - {""}))}
        target_of = np.array([targets.get(word, -1) for word in self.rewrites.values()], np.int32)
        numbers = NUMBERS.index(self.numbers)
        rewrites = Lexicon.of(self.rewrites), target_of, Lexicon.of(targets)
        return Rules(not self.punctuation, numbers, *rewrites, self.merge_i)

    def without(self, stop_words: str | Iterable[str] | None) -> "Tokenizer":
        """Also drops these words, or with "english" a built-in list. They are folded like text."""
        stop_words = checks.stop_words("stop_words", stop_words)
        words = sorted(ENGLISH if stop_words == "english" else stop_words or ())
        if words and self.split is None:
            words = Tokenizer(punctuation=False, merge_i=self.merge_i).tokens(" ".join(words))
        return replace(self, rewrites={**self.rewrites, **dict.fromkeys(words, "")})

    def tokens(self, text: Any) -> list[str]:
        """The tokens of one text."""
        scanner, length = Scanner(0), np.zeros(1, np.int64)
        scanner.scan(self.column([text], "the text", False), self.rules, 0, 1, length)
        ids, words = np.empty(length[0], np.int32), scanner.lexicon.words()
        scanner.renumber(0, np.arange(len(words), dtype=np.int32), ids)
        return [words[i] for i in ids]

    def column(self, rows: list[Any], name: str, may_be_missing: bool) -> Texts:
        """Checks a list of texts, which must be the caller's own copy, and lays it out for C."""

        def refuse(index: int, row: Any) -> None:
            missing = is_missing(row)
            if missing and may_be_missing:
                return
            where = f"row {index} of {name}"
            if missing:
                raise ValueError(f"{where} is {row!r}, not text; drop the row or pass '' for it")
            if isinstance(row, str | bytes):
                raise too_long(where, len(row))
            hint = "convert it with str()"
            if isinstance(row, list | np.ndarray):
                hint = "pass fields as tuples, or token lists with tokenizer='pretokenized'"
            raise TypeError(f"{where} has type {type(row).__name__}, not str; {hint}")

        if self.split is not None:
            rows = [self._packed(row, index, name) for index, row in enumerate(rows)]
        return Texts.from_list(rows, self.split is not None, refuse)

    def _packed(self, row: Any, index: int, name: str) -> Any:
        """A row's tokens as csrc/fold.h's FM_TOKENS. What is no text is left to be refused."""
        if is_missing(row) or (callable(self.split) and not isinstance(row, str | bytes)):
            return row
        if callable(self.split):
            row = self.split(row if isinstance(row, str) else row.decode(errors="replace"))
        try:
            if isinstance(row, (str, bytes, set, frozenset)):  # a set's order varies by process
                raise TypeError
            return b"".join([str.encode(token, errors="replace") + b"\xff" for token in row])
        except TypeError as error:
            raise TypeError(
                f"the tokens of row {index} of {name} must be a list of str, not {row!r:.60}"
            ) from error

    def describe(self) -> dict[str, Any]:
        """For a model file. A function is recorded only as having been one."""
        return {
            "split": "function" if callable(self.split) else self.split,
            "punctuation": self.punctuation,
            "numbers": self.numbers,
            "rewrites": dict(self.rewrites),
            "unicode": UNICODE_VERSION,
        } | ({"merge_i": True} if self.merge_i and self.split is None else {})

    @classmethod
    def restore(cls, saved: dict[str, Any], function: Split) -> "Tokenizer":
        split = function if callable(function) else saved["split"]
        rules = saved["punctuation"], saved["numbers"], saved["rewrites"]
        tokenizer = cls(split, *rules, merge_i=bool(saved.get("merge_i")))
        _ = tokenizer.rules  # malformed rewrites fail now, not at the first prediction
        return tokenizer


def is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NA or NaT."""
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def too_long(where: str, length: int) -> ValueError:
    return ValueError(f"{where} is {length:,} long, past the limit of {LONGEST_TEXT:,}; split it")
