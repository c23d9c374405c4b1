"""Term scores, marginal relevance and context reconstruction, by brute force.

A document is a list of term numbers, with repeats.
"""

from collections import Counter
from math import exp, log

import numpy as np


def term_score(documents, labels, term, criterion, tokens=False):
    units = [(term in document, c) for document, c in zip(documents, labels, strict=True)]
    if tokens:
        units = [(t == term, c) for d, c in zip(documents, labels, strict=True) for t in d]
    return score_of(units, criterion)


def score_of(units, criterion):
    """A unit is (whether it holds the term, its class)."""
    total, cells = len(units), Counter(units)
    sides, classes = Counter(held for held, _ in units), Counter(c for _, c in units)
    lifts = {(h, c): log(n * total / (sides[h] * classes[c])) for (h, c), n in cells.items()}

    def chi2(c):
        a, b, other_a = cells[True, c], cells[False, c], sides[True] - cells[True, c]
        margins = sides[True] * sides[False] * classes[c] * (total - classes[c])
        return total * (a * (sides[False] - b) - b * other_a) ** 2 / margins if margins else 0

    return {
        "df": sides[True],
        "ig": sum(cells[cell] / total * lift for cell, lift in lifts.items()),
        "mi": max([lift for (held, _), lift in lifts.items() if held], default=0),
        "chi2": max(map(chi2, classes), default=0),
        "ece": sum(cells[cell] / total * lift for cell, lift in lifts.items() if cell[0]),
    }[criterion]


def ece(documents, labels, *terms):
    return score_of(
        [(set(terms) <= set(d), c) for d, c in zip(documents, labels, strict=True)], "ece"
    )


def marginal_relevance(documents, labels, k, weight):
    penalties, picks = dict.fromkeys({t for document in documents for t in document}, 0), []
    relevance = {t: ece(documents, labels, t) for t in penalties}

    def merit(t):
        score = weight * relevance[t] - (1 - weight) * penalties[t]
        return round(score * 1e12), round(relevance[t] * 1e12), -t

    while penalties and len(picks) < k:
        picks.append(max(penalties, key=merit))
        del penalties[picks[-1]]
        for t in penalties:
            penalties[t] = max(penalties[t], ece(documents, labels, t, picks[-1]))
    return picks


def largest(scores, count):
    """The `count` largest, compared in single precision, scaled to sum to 1."""
    best = sorted(scores, key=lambda t: (-np.float32(scores[t]), t))[:count]
    return {t: scores[t] / sum(scores[t] for t in best) for t in best}


def graph(documents, n_terms, n_neighbors, gamma=0):
    """For each term j, {i: p(i | j)}."""
    gaps = [{} for _ in range(n_terms)]
    for document in documents:
        for j in set(document):
            for i in set(document) - {j}:
                gaps[j].setdefault(i, []).append(abs(document.index(i) - document.index(j)))

    def strength(i, own):
        rarity = float(np.float32(log(n_terms / len(gaps[i]))))
        return (1 + log(len(own))) * rarity * exp(-gamma * sum(own) / len(own))

    return [largest({i: strength(i, own) for i, own in g.items()}, n_neighbors) for g in gaps]


def context(document, links):
    sums = Counter()
    for j in document:
        sums.update(links[j])
    return sums


def expand(document, links, n_terms, phi):
    """{term: value}."""
    added = largest(context(document, links), n_terms)
    values = Counter({t: n * (phi if added else 1) for t, n in Counter(document).items()})
    values.update({t: (1 - phi) * len(document) * share for t, share in added.items()})
    return values


def phi_log_likelihood(documents, links, phi):
    """Of each token given the rest of its document, up to a constant."""
    pairs = [(d.count(t) - 1, context(d, links)[t]) for d in documents for t in d]
    return sum(log(phi * own + (1 - phi) * other) for own, other in pairs if own + other)
