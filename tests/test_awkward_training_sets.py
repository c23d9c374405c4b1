"""Training sets on which a fast solver or a holdout can quietly go wrong."""

import numpy as np
import pandas as pd
import pytest

import fastme
from bench.corpora import generate


def accuracy(train, **settings):
    return fastme.TextClassifier(**settings).fit(*train).score(*generate(500, 4, 12, 2000, seed=1))


@pytest.mark.parametrize("c", [300, 1e39])
def test_a_large_c_still_fits_the_rows(c):
    texts, labels = generate(2500, 4, 12, 2000)
    assert fastme.TextClassifier(C=c).fit(texts, labels).model_.notes["blend"]["maxent"] > 0.1
    sets = [[label] for label in labels]
    assert fastme.TextClassifier(C=c).fit(texts, sets).score(texts, sets) > 0.95


def test_balanced_weights_fit_a_very_rare_class():
    texts, labels = generate(3000, 2, 12, 2000)
    labels = np.array(labels, object)
    labels[::600] = "rare"
    classifier = fastme.TextClassifier(class_weight="balanced").fit(texts, labels)
    assert set(classifier.predict(texts[::600])) == {"rare"}


@pytest.mark.parametrize("seed", range(4))
def test_oversampling_does_not_spoil_the_holdout(seed):
    texts, labels = generate(80, 4, 12, 2000)
    repeated = accuracy((texts * 40, labels * 40), random_state=seed)
    assert repeated > accuracy((texts, labels)) - 0.05


def test_one_much_repeated_text_does_not_swamp_the_rest():
    texts, labels = generate(2500, 4, 12, 2000)
    swamped = texts + texts[:1] * 20_000, labels + labels[:1] * 20_000
    assert accuracy(swamped) > accuracy((texts, labels)) - 0.02


def test_a_tiny_multi_label_set_gets_its_own_labels_back():
    texts = ["red apple", "ripe pear", "fast car", "old truck"]
    sets = [["a"], ["a", "b"], ["c"], ["b", "c"]]
    assert fastme.TextClassifier().fit(texts, sets).predict(texts) == sets


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([[1, 0, 1], [0, 1]], "an indicator list has one item"),
        ({"a", "b"}, "not a set"),
    ],
)
def test_refusals(labels, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fastme.TextClassifier().fit(["red apple", "fast car"], labels)


def test_a_single_column_is_found_by_its_name():
    frame = pd.DataFrame({"other": ["car", "apple"], "note": ["apple", "car"]})
    classifier = fastme.TextClassifier().fit(frame[["note"]], ["fruit", "vehicle"])
    assert classifier.predict(frame).tolist() == ["fruit", "vehicle"]
    with pytest.raises(ValueError, match="note"):
        classifier.predict(frame[["other"]])
