"""Word selection and scoring of the weighted maximum entropy model."""

from collections import Counter

from scipy.stats import chi2_contingency


def token_chi2(documents, answers):
    """Each word's χ² on the 2×2 table of token counts; 0 for a degenerate table."""
    yes, no = Counter(), Counter()
    for words, answer in zip(documents, answers, strict=True):
        (yes if answer else no).update(words)
    scores = {}
    for word in yes + no:
        a, b = yes[word], no[word]
        c, d = yes.total() - a, no.total() - b
        whole = (a + c) * (b + d) * (c + d)
        scores[word] = chi2_contingency([[a, b], [c, d]], correction=False)[0] if whole else 0.0
    return scores


def score(words, features, absent, use_counts):
    """`features` maps one class's words to their weights."""
    present = [features[word] for word in (words if use_counts else set(words)) if word in features]
    return sum(present) if present else absent
