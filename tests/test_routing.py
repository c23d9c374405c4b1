import json
import re

import numpy as np
import pytest

import fastme
from bench.corpora import generate
from fastme.cli import main
from fastme.models import load_model
from tests.looked_up import measure

TRAIN, HELD, NEW = (generate(1500, 4, 14, 400, seed) for seed in range(3))
KINDS = ["TextClassifier", "WeightedMaxEntClassifier", "MixtureClassifier", "NgramClassifier"]


def calibrated(n_rows, seed):
    """Confidence is uniform from 0.5 to 1 and true, so threshold t has precision (1 + t) / 2."""
    random = np.random.default_rng(seed)
    sure = random.uniform(0.5, 1, n_rows)
    return (random.random(n_rows) > sure).astype(int), np.stack([sure, 1 - sure], 1)


def test_the_promise_is_broken_at_most_one_time_in_twenty():
    found = [measure(*calibrated(600, seed)).curve.find(0.85) for seed in range(200)]
    precisions = np.array([(1 + routing["threshold"]) / 2 for routing in found if routing])
    assert len(precisions) > 190
    assert (precisions < 0.85).mean() <= 0.05
    assert np.median(precisions) < 0.9


def test_accepted_out_of_scope_rows_are_mistakes():
    truth, table = calibrated(3000, 0)
    strays = np.flatnonzero(table[:, 0] < 0.85).tolist()
    plain = measure(truth, table).routing(0.85)
    found = measure(truth, table, outside=strays).routing(0.85)
    assert found["threshold"] > plain["threshold"]
    passed = table[:, 0] >= found["threshold"]
    right = (truth[passed] == 0).sum()
    assert found["precision"] == pytest.approx(right / (passed.sum() + passed[strays].sum()))
    assert found["out_of_scope_accepted"] == pytest.approx(passed[strays].mean())


def test_copies_are_no_evidence_but_a_repeated_mistake_counts():
    table = np.tile([0.9, 0.1], (300, 1))
    assert not measure(np.zeros(1000, int), table, rows=[0, 1] * 500).curve.find(0.5)
    truth, rows = np.repeat([0, 1], [299, 100]), [*range(299), *[299] * 100]
    assert measure(truth[:300], table).curve.find(0.95)
    assert not measure(truth, table, rows=rows).curve.find(0.8)


def test_an_unreachable_precision_names_one_that_is_reachable():
    result = measure(*calibrated(300, 0))
    with pytest.raises(ValueError, match="at least 3,688 right answers") as error:
        result.routing(0.999)
    most = float(re.search(r"the most is ([\d.]+),", str(error.value))[1])
    assert result.curve.find(most)
    assert not result.curve.find(most + 0.001)


@pytest.mark.parametrize("kind", KINDS)
def test_a_threshold_holds_on_new_rows_and_is_saved(kind, tmp_path):
    clf = getattr(fastme, kind)().fit(*TRAIN)
    wanted = (1 + clf.score(*HELD)) / 2
    clf.choose_threshold(*HELD, precision=wanted).save(tmp_path / "model")
    loaded = fastme.load(tmp_path / "model")
    assert loaded.routing_ == clf.routing_
    answered = np.not_equal(loaded.predict(HELD.texts), None)
    assert 0 < answered.mean() == pytest.approx(clf.routing_["coverage"], abs=0.002)
    assert loaded.evaluate(*NEW).summary["accuracy_when_answered"] >= wanted
    for precision in (0.99999, 95, True):
        with pytest.raises(ValueError, match="precision"):
            loaded.choose_threshold(*HELD, precision=precision)
    assert loaded.threshold == clf.threshold
    assert loaded.set_params(threshold=0.1).routing_ is None


def test_sets_of_labels():
    def paired(split):
        texts, labels = split
        pairs = zip(texts[::2], texts[1::2], labels[::2], labels[1::2], strict=True)
        return zip(*((f"{a} {b}", sorted({x, y})) for a, b, x, y in pairs), strict=True)

    clf = fastme.TextClassifier().fit(*paired(TRAIN)).choose_threshold(*paired(HELD), 0.9)
    held = clf.evaluate(*paired(HELD)).summary
    assert held["micro_precision"] == pytest.approx(clf.routing_["precision"])
    assert held["micro_recall"] == pytest.approx(clf.routing_["recall"])
    assert clf.evaluate(*paired(NEW)).summary["micro_precision"] >= 0.9


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, split in ("train", TRAIN), ("held", HELD):
        rows = (f"{text},{label}\n" for text, label in zip(*split, strict=True))
        (tmp_path / f"{name}.csv").write_text("text,label\n" + "".join(rows))
    (tmp_path / "other.txt").write_text("\n".join(generate(100, 1, 14, 400).texts))
    return tmp_path


def test_the_threshold_command(files, capsys):
    assert main(["train", "train.csv", "-o", "m"]) == 0
    before, command = (files / "m").read_bytes(), "threshold m held.csv -o m --precision"
    assert main(f"{command} 0.9999".split()) == 2
    assert "the most is" in capsys.readouterr().err
    assert (files / "m").read_bytes() == before
    assert main(f"{command} 0.9 --out-of-scope other.txt".split()) == 0
    found, model = json.loads(capsys.readouterr().out), load_model("m")
    assert (model.threshold, model.notes["routing"]) == (found["threshold"], found)
    assert (found["rows"], found["out_of_scope_rows"]) == (1500, 100)
    held, other = fastme.Files("held.csv"), fastme.Files("other.txt")
    assert fastme.load("m").choose_threshold(held, None, 0.9, other).routing_ == found
    assert main(["train", "held.csv", "--warm-start", "m", "-o", "later"]) == 0
    assert "measured for the earlier model" in capsys.readouterr().err
    assert fastme.load("later").routing_ is None


def test_training_for_a_precision_changes_only_the_threshold(files, capsys):
    assert main(["train", "train.csv", "-o", "plain"]) == 0
    command = "train train.csv -o m --precision"
    for refused in "0.9999", "0.9 --threshold 0.5", "95":
        assert main(f"{command} {refused}".split()) == 2
    assert not (files / "m").exists()
    assert main(f"{command} 0.9 --out-of-scope other.txt".split()) == 0
    assert "1,500 held-out rows" in capsys.readouterr().err
    clf = fastme.load("m")
    assert clf.evaluate(*NEW).summary["accuracy_when_answered"] >= 0.9
    assert clf.routing_["out_of_scope_rows"] == 100
    clf.set_params(threshold=None).save("again")
    assert (files / "again").read_bytes() == (files / "plain").read_bytes()


@pytest.mark.parametrize("kind", KINDS)
def test_the_training_rows_are_refused(kind):
    (texts, labels), new = (generate(300, 4, 14, 20_000, seed) for seed in range(2))
    clf = getattr(fastme, kind)().fit(texts, labels)
    for seen in (texts, labels), (texts[20:] + new.texts, [*labels[20:], *new.labels]):
        with pytest.raises(ValueError, match="was trained on about"):
            clf.choose_threshold(*seen, precision=0.3)
    assert clf.threshold is None
    assert clf.choose_threshold(*new, precision=0.3).threshold


def test_tuning_refuses_to_validate_on_the_training_rows():
    rows = generate(300, 4, 14, 20_000)
    with pytest.raises(ValueError, match="hold the training rows"):
        fastme.tune(*rows, seconds=1000, validation=tuple(rows))


def test_a_small_model_is_routed_as_it_is_saved(files):
    assert main(["train", "train.csv", "-o", "m", "--max-size", "5kB", "--precision", "0.8"]) == 0
    small = fastme.TextClassifier(max_size="5kB").cross_validate(fastme.Files("train.csv"))
    assert fastme.load("m").threshold == small.routing(0.8)["threshold"]
    assert (files / "m").stat().st_size <= 5000
