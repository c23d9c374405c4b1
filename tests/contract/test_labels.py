"""Awkward labels and sample weights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastme
from bench.corpora import generate
from tests.contract.subjects import ALL, CLASSIFIERS, best, each, listed
from tests.toy import LABELS, TEXTS

MULTI_LABEL = {name: subject for name, subject in CLASSIFIERS.items() if subject.sets}


@each(ALL, but=["vectorizer", *MULTI_LABEL])
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a"] * 4, "one class"),
        (["a", "b", "", "a"], "row 2.*unlabeled="),
        (["a", None, "b", "a"], "row 1.*unlabeled="),
    ],
    ids=["one class", "blank", "None"],
)
def test_bad_labels(subject, labels, message):
    with pytest.raises(ValueError, match=message):
        subject.fit(TEXTS, labels)


@each(ALL, but=["vectorizer"])
def test_unequal_lengths(subject):
    with pytest.raises(ValueError, match="4 texts but 3"):
        subject.fit(TEXTS, LABELS[:3])


@each(CLASSIFIERS)
@pytest.mark.parametrize("names", [["New York", "a|b", "007", "NA"], [3, -1, 2**40, 0]], ids=str)
def test_labels_keep_their_values_and_types(subject, names, tmp_path):
    subject.fit(TEXTS, names).save(tmp_path / "model")
    loaded = fastme.load(tmp_path / "model")
    assert repr(listed(loaded.predict(TEXTS))) == repr(subject.wrap(names))
    assert repr(best(loaded, TEXTS)) == repr(names)


@each(MULTI_LABEL)
def test_rows_with_no_label_come_back_empty(subject):
    sets = [["a"], ["a", "b"], [], ["b"]]
    assert subject.make().fit(TEXTS, sets).predict(TEXTS) == sets


@each(CLASSIFIERS, but=["auto-global", "plain-bag", "expanded"])
def test_the_tail_of_a_thousand_classes_has_no_floor(subject):
    quick = dict.fromkeys({"max_iter", "n_init"} & set(subject.make().get_params()), 1)
    words = generate(1, mean_words=20_000).texts[0].split()
    words = list(dict.fromkeys(word for word in words if len(word) > 3))
    texts = [" ".join([words[i], *words[1000 : 1000 + i % 7]]) for i in range(1000)]
    model, query = subject.fit(texts, range(1000), **quick), [f"{texts[5]} " * 3]
    (logs,), (top,) = model.predict_log_proba(query), model.top_k(query, 1000)
    labels, probabilities = map(list, zip(*top, strict=True))
    assert sorted(labels) == list(range(1000))
    assert (np.diff(logs[labels]) <= 1e-5).all() and len(set(logs[labels[500:]])) > 1
    assert_allclose(probabilities, np.exp(logs[labels]), rtol=1e-4)


@each(CLASSIFIERS)
@pytest.mark.parametrize("n_rows", [20, 2500])
def test_a_class_with_one_example_can_be_predicted(subject, n_rows):
    texts, labels = generate(n_rows, classes=3, mean_words=10, vocabulary=500)
    model = subject.fit([*texts, "quartz vex jinx"], [*labels, "rare"])
    assert listed(model.predict(["quartz vex jinx"])) == subject.wrap(["rare"])


@each(CLASSIFIERS)
def test_rows_sorted_by_label_train_as_well_as_shuffled_ones(subject):
    train, test = (generate(2000, 4, 12, 1000, seed) for seed in (0, 1))
    shuffled, by_label = (
        np.mean(np.array(best(subject.fit(*rows), test.texts)) == test.labels)
        for rows in (train, train.take(np.argsort(train.labels)))
    )
    assert shuffled > 0.5 and by_label > shuffled - 0.02


# The default model uses only the ratios of weights. MaxEnt has this test in its own file.
@each(CLASSIFIERS, but=["default", "default-sets", "expanded"])
def test_weight_three_is_three_rows(subject):
    repeated = subject.fit(TEXTS + TEXTS[:1] * 2, LABELS + LABELS[:1] * 2)
    weighted = subject.fit(TEXTS, LABELS, [3, 1, 1, 1])
    assert_allclose(weighted.predict_proba(TEXTS), repeated.predict_proba(TEXTS), atol=1e-5)


@each(CLASSIFIERS)
def test_weight_zero_is_no_row(subject):
    weighted = subject.fit([*TEXTS, "red herring"], [*LABELS, "fish"], [1, 1, 1, 1, 0])
    queries = [*TEXTS, "herring"]
    assert_allclose(weighted.predict_proba(queries), subject.fit().predict_proba(queries), 1e-5)


@each(CLASSIFIERS)
def test_weights_that_sum_to_one_lose_no_feature(subject):
    texts, labels = generate(200, 3, 10, 300)
    weighted = subject.fit(texts, labels, np.full(200, 1 / 200)).predict_proba(texts)
    assert_allclose(weighted, subject.fit(texts, labels).predict_proba(texts), atol=1e-3)


@each(CLASSIFIERS)
@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_bad_weights_are_refused(subject, weight):
    with pytest.raises(ValueError, match="sample_weight of row 1"):
        subject.fit(TEXTS, LABELS, [1, weight, 1, 1])
