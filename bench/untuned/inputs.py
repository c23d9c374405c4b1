"""Generated text in other scripts and shapes. The words follow Zipf's law, but mean nothing."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench import corpora
from bench.peers.sets import Dataset

LETTERS = "bdfgklmnprstaeiou"  # all that `corpora.generate` writes: consonants, then vowels


def _alphabet(letters: str, space: str = " ") -> Callable[[str], str]:
    table = dict(zip(LETTERS, letters, strict=True))
    table |= {old.upper(): new.upper() for old, new in table.items()} | {" ": space}
    return lambda text, table=str.maketrans(table): text.translate(table)  # noqa: B008


def _with_emoji(text: str) -> str:
    """Some common words become emoji: plain, with a selector, with a skin tone, joined, a flag."""
    emoji = {"a": "😂", "e": "❤️", "i": "👍🏽", "o": "👩\u200d💻", "u": "🇧🇷"}
    return re.sub(r"\b\w([aeiou])\b", lambda word: emoji[word[1]], text)


SCRIPTS: dict[str, Callable[[str], str]] = {
    "ASCII": str,
    "accented Latin": _alphabet("bdfgklmñprštaéiöu"),
    "Cyrillic": _alphabet("бдфгклмнпрстаеиоу"),
    "Devanagari": _alphabet("बदफगकलमनपरसत\u093e\u0947\u093f\u094b\u0941"),  # vowel marks
    "Arabic": _alphabet("بدفغكلمنحرستاهيعو"),
    "Thai": _alphabet("บดฟงกลมนปรสต\u0e32\u0e30\u0e34\u0e35\u0e38", space=""),
    "emoji": _with_emoji,
}


class Generated(Dataset):
    @property
    def unspaced(self) -> bool:
        return self.name == "Thai"

    def tokenize(self, text: str) -> str:
        r"""At spaces, where there are any: `\w` would cut words at their marks."""
        return super().tokenize(text) if self.unspaced else text.lower().replace(".", " .")


@dataclass(frozen=True)
class Shape:
    name: str
    rows: int = 15_000
    classes: int = 8
    words: int = 40
    script: str = "ASCII"

    def stage(self, scratch: Path, scale: float) -> Dataset:
        rows = max(int(self.rows * scale), 40)
        splits = [corpora.generate(rows, self.classes, self.words, seed=seed) for seed in (0, 1)]
        spelled = [s._replace(texts=list(map(SCRIPTS[self.script], s.texts))) for s in splits]
        return Generated.of(self.name, scratch, *spelled)
