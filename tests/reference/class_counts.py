"""Twin of csrc/class_counts.c, on dense arrays. `counts` has the shape (classes, terms)."""

import numpy as np


def group(keys, n_groups):
    order = sorted(range(len(keys)), key=lambda i: keys[i])
    return order, [sum(key < g for key in keys) for g in range(n_groups + 1)]


def tally(matrix, labels, n_classes, weights, tokens):
    counts = np.zeros((n_classes, matrix.shape[1]))
    for row, label, weight in zip(matrix, labels, weights, strict=True):
        counts[label] += weight * (row if tokens else row != 0)
    return counts


def chi2(both, term_total, class_total, total):
    """The sum of (observed - expected)² / expected over the 2x2 table."""
    neither = total - term_total - class_total + both
    observed = np.array([[both, term_total - both], [class_total - both, neither]])
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / total
    return ((observed - expected) ** 2 / expected).sum() if expected.all() else 0


def best_chi2(counts, class_totals):
    total, best = sum(class_totals), np.zeros(counts.shape[1])
    for c, term in np.argwhere(counts):
        score = chi2(counts[c, term], counts[:, term].sum(), class_totals[c], total)
        best[term] = max(best[term], score)
    return best


def log_ratios(counts, class_scales):
    """Shape (terms, classes); for two classes one column, the second's less the first's."""
    ratios = np.log1p(class_scales * counts.T / np.maximum(counts.sum(axis=0), 1e-300)[:, None])
    return np.diff(ratios) if len(counts) == 2 else ratios
