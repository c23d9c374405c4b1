"""Ways to spoil a corpus."""

import random
from collections import Counter, defaultdict

from bench.corpora import Split

SIGNATURES = (
    "sent from my phone, please excuse the typos",
    "kind regards, the front desk, open monday to friday from nine to five",
    "this message may be confidential; if it is not meant for you, please delete it",
)


def near_copy(text: str, rng: random.Random) -> str:
    """With an id or a signature added, or quoted in a reply."""
    return rng.choice(
        [
            f"{text} #{rng.randrange(10**6)}",
            f"from user{rng.randrange(999)}: {text} ref {rng.randrange(999)}",
            f"[ticket {rng.randrange(10**6)}] {text}",
            f"{text}\n-- {rng.choice(SIGNATURES)}",
            f"any news on this? on day {rng.randrange(999)} you wrote:\n> {text}",
        ]
    )


def repeated(split: Split, share: float, seed: int = 0) -> Split:
    """That share of the rows gets one to three near-copies, and all are shuffled."""
    rng = random.Random(seed)
    rows = [row for row in range(len(split.texts)) if rng.random() < share]
    rows = [row for row in rows for _ in range(rng.randint(1, 3))]
    copies = [near_copy(split.texts[row], rng) for row in rows]
    return Split(split.texts + copies, split.labels + split.take(rows).labels).sample(seed=seed)


def by_class(split: Split) -> dict[object, list[int]]:
    rows = defaultdict(list)
    for row, label in enumerate(split.labels):
        rows[label].append(row)
    return rows


def few_a_class(split: Split, count: int, seed: int = 0) -> Split:
    split = split.sample(seed=seed)
    return split.take(sorted(row for rows in by_class(split).values() for row in rows[:count]))


def imbalanced(split: Split, ratio: int, seed: int = 0) -> Split:
    """Every second class, by falling size, is cut to that ratio below the largest."""
    split = split.sample(seed=seed)
    rows, sizes = by_class(split), Counter(split.labels).most_common()
    most = [None, max(2, sizes[0][1] // ratio)]
    kept = (rows[label][: most[i % 2]] for i, (label, _) in enumerate(sizes))
    return split.take(sorted(row for own in kept for row in own))


def swapped(split: Split, share: float, seed: int = 0) -> tuple[Split, set[int]]:
    """That share of the rows gets another label at random; also returns those rows."""
    rng, labels, classes = random.Random(seed), list(split.labels), sorted(set(split.labels))
    rows = rng.sample(range(len(labels)), round(share * len(labels)))
    for row in rows:
        labels[row] = rng.choice([label for label in classes if label != labels[row]])
    return Split(split.texts, labels), set(rows)


def sorted_by_label(split: Split) -> Split:
    return split.take(sorted(range(len(split.labels)), key=split.labels.__getitem__))
