"""What a large corpus's context graph costs in accuracy: python -m bench.scale.contexts

No labelled set is large enough, so the sample is shrunk to a quarter of each set's tokens.
"""

from collections import Counter
from unittest.mock import patch

import numpy as np

import fastme
from bench.corpora import Split, load
from fastme.data.training_set import TrainingSet

LABELS_A_CLASS, DRAWS = 20, 3


def accuracies(train: Split, test: Split) -> list[float]:
    """Without unlabelled text, with the exact graph, and with links that the sample proposes."""
    seen: Counter[str] = Counter()
    few: list[int] = []
    rest: list[int] = []
    for row, label in enumerate(train.labels):
        seen[label] += 1
        (few if seen[label] <= LABELS_A_CLASS else rest).append(row)

    def score(unlabeled: list[str] | None) -> float:
        return fastme.TextClassifier().fit(*train.take(few), unlabeled=unlabeled).score(*test)

    more = train.take(rest).texts
    found = [score(None), score(more)]
    with patch.object(TrainingSet, "sample_tokens", sum(len(t.split()) for t in train.texts) // 4):
        return [*found, score(more)]


if __name__ == "__main__":
    for name in "searchsnippets", "stackoverflow":
        train, test = load(name), load(name, "test")
        means = np.mean([accuracies(train.sample(seed=seed), test) for seed in range(DRAWS)], 0)
        print(f"| {name} |", " | ".join(f"{100 * mean:.1f}" for mean in means), "|", flush=True)
