"""One class's language model in the ARPA format, which KenLM and SRILM read."""

import math
import re
from collections.abc import Iterator

import numpy as np

from fastme.generative.language_model import LanguageModels

NEVER = -99.0  # the customary log10 probability of the start mark
_UNSAFE = re.compile(r"[\x00-\x20]|%(?=[0-9A-F]{2})|^<(?=(?:/?s|unk|UNK)>$)")


def spelling(word: str) -> str:
    """Writes as %XX what would split a word, or pass for one of the format's marks."""
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", word)


def lines(models: LanguageModels, label: int) -> Iterator[str]:
    """Every word of the shared vocabulary, then the class's longer n-grams."""
    links, n_words = models.links, len(models.terms.words)
    entries = np.flatnonzero(models.classes == label)
    seen = np.searchsorted(models.offsets, entries, "right") - 1
    grams = np.append(np.arange(n_words), seen[seen >= n_words])
    logs, backoffs = values = np.zeros((2, len(grams)))
    values[:, np.searchsorted(grams, seen)] = models.values[entries].T
    orders, prefixes, suffixes = links.within(grams)
    orders = orders[:2] + [own for own in orders[2:] if own.stop > own.start]
    floor = models.log_floor + models.root_backoffs[label]
    logs[:n_words] += floor[:-1]
    for own in orders[1:]:
        logs[own] += backoffs[prefixes[own]] + logs[suffixes[own]]
    log10s, backoff10s = (np.minimum(values, 0) / math.log(10)).tolist()

    words = ["</s>", *map(spelling, models.terms.words.words()[1:])]
    names = ["<s>", *words[1:]]
    last_words = links.last_words[grams[n_words:]].tolist()
    for prefix, word in zip(prefixes[n_words:].tolist(), last_words, strict=True):
        names.append(f"{names[prefix]} {words[word]}")
    marks = [f"{floor[-1] / math.log(10):.8g}\t<unk>\n", f"{log10s[0]:.8g}\t</s>\n"]
    log10s[0] = NEVER

    yield "\\data\\\n"
    for n, own in enumerate(orders, 1):
        yield f"ngram {n}={own.stop - own.start + len(marks) * (n == 1)}\n"
    for n, own in enumerate(orders, 1):
        yield f"\n\\{n}-grams:\n"
        yield from marks if n == 1 else ()
        for log10, name, backoff in zip(log10s[own], names[own], backoff10s[own], strict=True):
            yield f"{log10:.8g}\t{name}\t{backoff:.8g}\n" if backoff else f"{log10:.8g}\t{name}\n"
    yield "\n\\end\\\n"
