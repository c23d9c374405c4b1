"""Twin of csrc/bag.c."""

from collections import Counter

from tests.reference.ngrams import windows
from tests.reference.scan import cut


def term_ids(terms):
    """Keyed by a tuple of words for a word or n-gram, and by a string for a character n-gram."""
    keys = [(word,) for word in terms.words.words()]
    for prefix, word in terms.pairs.tolist():
        keys.append(keys[prefix] + keys[word])
    return {key: i for i, key in enumerate(keys + terms.grams.words())}


def count(terms, tokens, first_column=0):
    """The count of each known term by column, and the number of unknown words."""
    ids, counts = term_ids(terms), Counter()
    unknown = sum(word not in ids for word in windows(tokens, 1))
    met = list(enumerate(windows(tokens, 1)))  # (place, term)
    for n in range(2, terms.order + 1):
        met += enumerate(windows(tokens, n, "" if terms.edges else None))
    if terms.gram_range:
        met += [(i, gram) for i, word in enumerate(tokens) for gram in cut(word, *terms.gram_range)]
    for place, term in met:
        if term in ids:
            counts[first_column + ids[term]] += 1 + terms.lead * sum(
                place < n for n in (16, 32, 64)
            )
    return counts, unknown
