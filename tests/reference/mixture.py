"""Twins of csrc/em.c and csrc/mixture.c, on dense arrays. A view is a (documents, terms) matrix."""

import numpy as np
from scipy.special import logsumexp, softmax

MASK = 2**64 - 1


def _mix(x):
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK
    return x ^ x >> 31


def start(row, n_components, seed):
    """One draw from Dirichlet(1), seeded by the row's contents."""
    bits = row.astype(np.float32).view(np.uint32).tolist()
    print_ = sum(_mix(column << 32 | value) for column, value in enumerate(bits) if value)
    state = _mix(print_ + _mix(seed) & MASK)
    draws = [_mix(state + (i + 1) * 0x9E3779B97F4A7C15 & MASK) >> 41 for i in range(n_components)]
    gaps = -np.log((np.array(draws) + 0.5) / 2**23)
    return gaps / gaps.sum()


def base(own, everything):
    """From the term counts of one class and of all."""
    background = everything / everything.sum()
    return 0.9 * own / own.sum() + 0.1 * background if own.sum() else background


def maximise(views, bases, shares, epsilon):
    """`shares` are responsibilities times weights. Returns α and each view's distributions."""
    distributions = []
    for view, b in zip(views, bases, strict=True):
        n = shares.T @ view
        total = n.sum(axis=1, keepdims=True)
        if epsilon is not None:
            distributions.append((n + epsilon) / (total + epsilon * n.shape[1]))
        elif len(n) == 1:
            distributions.append(b[None])
        else:
            reserved = np.minimum(n, 1).sum(axis=1, keepdims=True) + 1e-20
            distributions.append((np.maximum(n - 1, 0) + reserved * b) / (total + 1e-20))
    return (shares.sum(axis=0) + 1) / (shares.sum() + shares.shape[1]), distributions


def joint(views, alpha, distributions):
    return np.log(alpha) + sum(v @ np.log(p).T for v, p in zip(views, distributions, strict=True))


def score(views, alpha, distributions):
    return logsumexp(joint(views, alpha, distributions), axis=1)


def fit(views, weights, bases, n_components, betas, epsilon, seed):
    shares = np.array([start(row, n_components, seed) for row in np.hstack(views)])
    for beta in betas:
        parameters = maximise(views, bases, shares * weights[:, None], epsilon)
        shares = softmax(beta * joint(views, *parameters), axis=1)
    return parameters
