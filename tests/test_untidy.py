"""What is claimed must hold on near-copies, groups, imbalance and wrong labels."""

import json
import pickle
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fastme
from bench.corpora import Split
from bench.untidy import spoil
from fastme.cli import main
from fastme.data.folds import design_effect
from fastme.data.relatives import encode_groups
from fastme.evaluation.examples import Examples
from fastme.models.shrink import shrink
from fastme.solvers.label_blocks import solve_labels
from fastme.text.tokenizer import Tokenizer

CLASSIFIERS = ["TextClassifier", "WeightedMaxEntClassifier", "MixtureClassifier", "NgramClassifier"]
WORDS = np.array(
    ["".join(w) for w in np.random.default_rng(0).choice(list("bcdfghklmnprstaeiou"), (20_000, 7))]
)


def noisy(n_rows, seed, n_classes=2, signal=0.12):
    """Sixteen words a row, of which a few tell the class."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(n_classes, size=n_rows)
    words = rng.zipf(1.2, (n_rows, 16)) % 10_000 + 10_000
    telling = rng.integers(30, size=words.shape) + 30 * labels[:, None]
    words = np.where(rng.random(words.shape) < signal, telling, words)
    return Split(list(map(" ".join, WORDS[words])), labels.tolist())


def documents(n_documents, seed):
    """Twenty rows each, which share the document's own few words and its label."""
    rng, rows = np.random.default_rng(seed), noisy(40 * n_documents + 400, seed)
    pools, texts, labels = spoil.by_class(rows), [], []
    for _ in range(n_documents):
        label, names = int(rng.integers(2)), WORDS[rng.integers(1000, 10_000, 3)]
        texts += [f"{rows.texts[pools[label].pop()]} {rng.choice(names)}" for _ in range(20)]
        labels += [label] * 20
    return Split(texts, labels), np.repeat(np.arange(n_documents), 20)


def near_copies(texts, groups=None):
    examples = Examples.read(texts, [0] * len(texts), Tokenizer())
    examples.groups = groups
    return examples.relatives(Tokenizer(), 1)


def test_near_copies_are_found_and_a_shared_signature_joins_nothing():
    texts, rng = noisy(1000, 0).texts, random.Random(0)
    found = near_copies(texts + [spoil.near_copy(text, rng) for text in texts]).near_copies
    assert (found[1000:] == found[:1000]).mean() > 0.95 and len(set(found)) > 970
    signed = near_copies([f"{text} {' '.join(spoil.SIGNATURES)}" for text in texts]).near_copies
    assert len(set(signed)) > 970


def test_a_phrase_in_every_group_does_not_make_them_one():
    texts = [text if row % 5 else "thanks" for row, text in enumerate(noisy(1000, 0).texts)]
    related = near_copies(texts, np.arange(1000) // 5).related
    assert (related.reshape(-1, 5) == related[::5, None]).all() and len(set(related)) > 150


@pytest.mark.parametrize("large", [False, True])
def test_near_copies_break_no_promise(large, monkeypatch):
    monkeypatch.setattr("fastme.execution.budget.LEAST_SCALE", 1000)
    train, fresh = spoil.repeated(noisy(3000, 1, signal=0.08), 1), noisy(4000, 2, signal=0.08)
    clf = fastme.TextClassifier(max_vocabulary=12_000 if large else "auto")
    validated, measured = clf.cross_validate(*train), clf.fit(*train).evaluate(*fresh).summary
    assert abs(validated.summary["accuracy"] - measured["accuracy"]) < 0.03
    assert measured["calibration_error"] < 0.07  # without an id or signature, a row scores higher
    # These rows leave an error of 0.04 to 0.05 even without copies, which must add next to nothing.
    tidy = fastme.TextClassifier().fit(*noisy(3000, 1, signal=0.08)).evaluate(*fresh).summary
    untidy = clf.evaluate(*spoil.repeated(fresh, 1)).summary
    assert untidy["calibration_error"] < tidy["calibration_error"] + 0.01
    clf.threshold = validated.routing(0.95)["threshold"]
    assert clf.evaluate(*fresh).summary["accuracy_when_answered"] > 0.94


def test_a_documents_rows_stay_together_by_their_place_or_their_group():
    (train, groups), fresh = documents(300, 1), documents(200, 2)[0]
    clf, order = fastme.TextClassifier(), np.random.default_rng(0).permutation(len(groups))
    true, shuffled = clf.fit(*train).score(*fresh), train.take(order)
    assert clf.cross_validate(*shuffled).summary["accuracy"] > true + 0.04
    assert clf.cross_validate(*train).summary["accuracy"] < true + 0.03
    names = pd.Series(groups[order]).map("doc{}".format)
    assert clf.cross_validate(*shuffled, groups=names).summary["accuracy"] < true + 0.03
    blind = clf.fit(*shuffled).evaluate(*fresh).summary["log_loss"]
    assert clf.fit(*shuffled, groups=names).evaluate(*fresh).summary["log_loss"] < 0.95 * blind


def test_bad_groups_are_named():
    clf, rows = fastme.TextClassifier(), noisy(60, 0)
    with pytest.raises(ValueError, match="60 texts but 3 groups"):
        clf.fit(*rows, groups=[1, 2, 3])
    with pytest.raises(TypeError, match="groups must be one name"):
        clf.fit(*rows, groups="doc")
    with pytest.raises(ValueError, match="5 folds need as many groups; there are 2"):
        clf.cross_validate(*rows, groups=[0, 1] * 30)
    assert clf.fit(*rows, groups=[None, "a"] * 30).predict(rows.texts).tolist() == rows.labels


def test_rows_that_err_together_count_for_less():
    rng, every = np.random.default_rng(0), np.arange(10_000)
    strata, together = np.zeros_like(every), np.repeat(rng.normal(size=1000), 10)
    assert design_effect(rng.normal(size=10_000), strata, every) < 1.4
    assert 8 < design_effect(together, strata, every) < 13
    order = rng.permutation(every)
    assert 8 < design_effect(together[order], strata, order // 10) < 13


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_training_rows_are_recognised_down_to_a_tenth(name, tmp_path):
    train, fresh = noisy(3000, 1, signal=0.3), noisy(1800, 2, signal=0.3)
    getattr(fastme, name)().fit(*train).save(tmp_path / "model")
    clf, part = pickle.loads(pickle.dumps(fastme.load(tmp_path / "model"))), train.sample(300)
    mixed = fresh.texts + part.texts[:200], fresh.labels + part.labels[:200]
    for rows, share in (part, 1), (mixed, 0.1):
        with pytest.raises(ValueError, match="was trained on about"):
            clf.choose_threshold(*rows, precision=0.8)
        result = clf.evaluate(*rows)
        assert result.summary["training_rows"] == pytest.approx(share, abs=0.03)
        assert "training rows" in repr(result)
    result.save_report(tmp_path / "page.html")
    assert "training rows, so the figures" in (tmp_path / "page.html").read_text()
    assert "training_rows" not in clf.evaluate(*fresh).summary


def test_an_honest_split_may_repeat_short_texts():
    def with_thanks(rows, count):
        return rows.texts + ["thanks", "ok", "any news?"] * count, rows.labels + [0] * 3 * count

    clf = fastme.TextClassifier().fit(*with_thanks(noisy(1000, 1, signal=0.3), 1))
    assert clf.choose_threshold(
        *with_thanks(noisy(300, 2, signal=0.3), 30), precision=0.8
    ).threshold


def test_a_small_model_still_knows_its_rows():
    train = noisy(3000, 1)
    clf = fastme.TextClassifier().fit(*train)
    clf.model_ = shrink(clf.model_, "20kB")
    assert clf.evaluate(*train).summary["training_rows"] == 1


@pytest.mark.parametrize("how", ["class_weight", "sample_weight"])
def test_balanced_means_equally_common_classes(how):
    train, fresh = spoil.imbalanced(noisy(12_000, 1), 30), noisy(4000, 2)
    weights = 1 / np.bincount(train.labels)[train.labels] if how == "sample_weight" else None
    clf = fastme.TextClassifier(class_weight=None if how == "sample_weight" else "balanced")
    shares = clf.fit(*train, weights).predict_proba(fresh.texts)
    assert abs(shares[:, 0].mean() - 0.5) < 0.08
    np.testing.assert_allclose(clf.predict_proba([""]), 0.5, atol=1e-5)


@pytest.mark.parametrize("times", [5, 50])
@pytest.mark.parametrize("seed", range(3))
def test_a_text_under_two_labels_gets_their_shares(times, seed, monkeypatch):
    if seed == 2:  # sparse weights
        monkeypatch.setattr("fastme.models.default.train.pick_solver", lambda *_: solve_labels)
    rows, text = noisy(3000, 1, 4, 0.3), "please ring me back tomorrow"
    clf = fastme.TextClassifier(random_state=seed)
    clf.fit(rows.texts + [text] * 2 * times, rows.labels + [1, 2] * times)
    np.testing.assert_allclose(clf.predict_proba([text])[0], [0, 0.5, 0.5, 0], atol=0.05)
    clf.fit(rows.texts + [text] * 4 * times, rows.labels + [1, 2, 2, 2] * times)
    np.testing.assert_allclose(clf.predict_proba([text])[0], [0, 0.25, 0.75, 0], atol=0.05)


def test_few_rows_a_class_list_the_swapped_labels_and_little_else():
    clean = spoil.few_a_class(noisy(3000, 1, 40, 0.4), 10)
    spoilt, swaps = spoil.swapped(clean, 0.05)
    listed = {entry["row"] for entry in fastme.TextClassifier().cross_validate(*spoilt).suspects}
    assert len(listed & swaps) >= max(0.7 * len(listed), len(swaps) / 3)
    assert len(fastme.TextClassifier().cross_validate(*clean).suspects) <= 4


@pytest.fixture
def table(tmp_path, monkeypatch):
    """Shuffled documents in a file, with an id, a few unlabelled rows and one clear mistake."""
    monkeypatch.chdir(tmp_path)
    rows, groups = documents(150, 1)
    frame = pd.DataFrame({"text": rows.texts, "label": rows.labels, "doc": groups}).astype(str)
    frame = frame.sample(frac=1, random_state=0, ignore_index=True)
    frame.loc[0, ["text", "label"]] = " ".join(WORDS[:30]), "1"
    frame.loc[5::500, "label"] = ""
    frame.assign(id=[f"r{i}" for i in frame.index]).to_csv("a.csv", index=False)
    return frame[frame.label != ""]


def test_groups_from_a_file_are_those_of_python(table, capsys):
    clf, rows = fastme.TextClassifier(), (table.text, table.label.astype(int))
    wanted = clf.fit(*rows, groups=table.doc).predict_proba(table.text)
    assert not np.allclose(clf.fit(*rows).predict_proba(table.text), wanted)
    assert main(["train", "a.csv", "-o", "m", "--group", "doc"]) == 0
    for found in fastme.load("m"), clf.fit(fastme.Files("a.csv", group="doc")):
        np.testing.assert_array_equal(found.predict_proba(table.text), wanted)
    assert main(["evaluate", "a.csv", "--folds", "3", "--group", "doc", "--json"]) == 0
    validated = clf.cross_validate(*rows, folds=3, groups=table.doc).summary
    assert json.loads(capsys.readouterr().out)["accuracy"] == validated["accuracy"]


def test_texts_on_disk_give_the_same_figures_and_a_review_keeps_ids(table, capsys, monkeypatch):
    command, printed = "evaluate a.csv --folds 3 --json --review r.csv --keep id --memory 1GB", []
    for most in 1 << 30, 1:
        monkeypatch.setattr("fastme.io.reading.dataset.MOST_IN_MEMORY", most)
        assert main(command.split()) == 0
        printed.append(capsys.readouterr().out)
    review = pd.read_csv("r.csv")
    assert printed[0] == printed[1] and "r0" in set(review.id)
    assert review.id.tolist() == [f"r{row - 1}" for row in review.data_row]


@pytest.mark.parametrize("kind", ["numbers in slots", "two words and an id", "replies"])
def test_copies_that_each_have_words_of_their_own(kind):
    texts, others, rng = noisy(500, 0).texts, iter(noisy(1000, 1).texts), random.Random(0)
    change = {
        "numbers in slots": lambda i: " ".join(
            str(rng.randrange(999)) if at % 4 == 1 else word
            for at, word in enumerate(texts[i].split())
        ),
        "two words and an id": lambda i: f"{WORDS[i]} {WORDS[i + 500]} #{rng.randrange(10**6)}",
        "replies": lambda i: f"{next(others)} > {texts[i]}",
    }[kind]
    found = near_copies([change(i % 500) for i in range(1000)]).near_copies
    assert (found[500:] == found[:500]).mean() > (0.6 if kind == "replies" else 0.95) and len(
        set(found)
    ) > 480


def test_training_rows_are_recognised_under_ids_and_through_updates():
    first, second = noisy(600, 1, signal=0.3), noisy(3000, 2, signal=0.3)
    warm = fastme.TextClassifier(warm_start=True).fit(*first).fit(*second)
    batched = fastme.NgramClassifier().partial_fit(*first).partial_fit(*second)
    doubled = fastme.TextClassifier().fit(first.texts * 2, first.labels * 2)
    marked = [f"{text} #{row}" for row, text in enumerate(first.texts[:200])], first.labels[:200]
    for clf in warm, batched, doubled:
        assert clf.evaluate(*marked).summary["training_rows"] > 0.95
    with pytest.raises(ValueError, match="hold the training rows"):
        fastme.tune(*second, seconds=1000, validation=tuple(second.sample(300)))


def test_traffic_that_repeats_itself_is_no_training_rows():
    rows, rng = noisy(3000, 1, signal=0.3), np.random.default_rng(0)
    train, fresh = (rows.take(rng.zipf(1.1, count) % 3000) for count in (20_000, 2000))
    assert "training_rows" not in fastme.TextClassifier().fit(*train).evaluate(*fresh).summary


def test_balanced_holds_for_soft_labels_and_warm_starts():
    train, fresh = spoil.imbalanced(noisy(12_000, 1), 30), noisy(4000, 2)
    soft = fastme.TextClassifier(class_weight="balanced").fit(train.texts, soft_labels=train.labels)
    warm = fastme.TextClassifier(warm_start=True).fit(*train)
    warm.set_params(class_weight="balanced").fit(*noisy(20, 3))
    for clf in soft, warm:
        assert abs(clf.predict_proba(fresh.texts)[:, 0].mean() - 0.5) < 0.1
    with pytest.raises(ValueError, match="earlier model's class_weight"):
        warm.set_params(class_weight=None).fit(*noisy(20, 4))


def test_groups_of_any_names():
    names = np.repeat(np.arange(10), 3)
    for given in (
        pd.DataFrame({"a": names}),
        names[:, None],
        [(n, 2**70) for n in names],
        pa.array(names),
    ):
        np.testing.assert_array_equal(encode_groups(given, 30), names + 1)
    for given in ["", None, "a", "", "a"], pa.chunked_array([["", None], ["a", "", "a"]]):
        assert len(set(encode_groups(given, 5))) == 4
    rows, clf = noisy(300, 0), fastme.TextClassifier()
    assert clf.fit(*rows, groups=[0] * 300).model_.notes == clf.fit(*rows).model_.notes
