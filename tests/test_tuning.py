"""`tune` keeps to its budget, leaves the default only for a real gain, and can be reproduced."""

import csv
import itertools
import pickle
import random
import shlex
import threading

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import accuracy_score, f1_score, log_loss
from sklearn.preprocessing import MultiLabelBinarizer

import fastme
from fastme.cli import main, tune
from fastme.data import reading as intake
from fastme.example import TEST, TRAIN
from fastme.execution import budget
from fastme.models.default import train
from fastme.tuning import metrics, search, trials
from tests.toy import LABELS, TEXTS, file_bytes, fit

# With these given, only `word_ngrams` is left to search.
NARROW = {"chi2_power": 0.2, "ngram_weight": 1, "min_df": 2, "char_ngrams": None, "C": 30}
NARROW_FLAGS = shlex.split("--chi2-power .2 --ngram-weight 1 --min-df 2 --char-ngrams none -C 30")


def stopped():
    return 0.0


def parity(rows=600, seed=0):
    """The label is the parity of three words in a row, which no bigram tells."""
    rng, texts, labels = random.Random(seed), [], []
    for _ in range(rows):
        bits = [rng.randrange(2) for _ in range(3)]
        words = " ".join(f"{name}{bit}" for name, bit in zip("abc", bits, strict=True))
        texts.append(f"x{rng.randrange(9)} {words} y{rng.randrange(30)}")
        labels.append(["even", "odd"][sum(bits) % 2])
    return texts, labels


def noisy(rows, seed=0, shares=(1, 1, 1)):
    rng = random.Random(seed)
    labels = rng.choices(range(len(shares)), shares, k=rows)
    texts = [" ".join(f"w{rng.randrange(2 * k, 2 * k + 14)}" for _ in range(4)) for k in labels]
    return texts, labels


def test_finds_a_real_gain_and_its_parameters_give_the_same_file():
    tuned = fastme.tune(*parity(), clock=stopped)
    assert tuned.word_ngrams == 3
    assert tuned.score(*parity(seed=1)) > 0.95 > 0.7 > fit(*parity()).score(*parity(seed=1))
    assert file_bytes(clone(tuned).fit(*parity())) == file_bytes(tuned)
    assert file_bytes(eval(tuned.tuning_.call).fit(*parity())) == file_bytes(tuned)
    assert pickle.loads(pickle.dumps(tuned)).tuning_ == tuned.tuning_


@pytest.mark.parametrize("kind", ["sets", "fields", "weights", "soft", "large", "size", "terms"])
def test_other_kinds_of_data_and_settings(kind, monkeypatch):
    monkeypatch.setattr(budget, "LEAST_SCALE", 300)
    (texts, labels), more, params = parity(2800), {}, dict(NARROW)
    if kind == "sets":
        labels = [[label, text[:2]] for text, label in zip(texts, labels, strict=True)]
    elif kind == "fields":
        texts = [(text, text[:2]) for text in texts]
    elif kind == "weights":
        more["sample_weight"] = np.arange(len(texts)) % 4 / 7
    elif kind == "soft":
        more["soft_labels"], labels = np.where(np.array(labels) == "odd", 0.9, 0.2), None
    else:
        given = {"large": {"max_vocabulary": 300}, "size": {"max_size": "8kB"}}
        params |= given.get(kind, {"max_features": 60})
    tuned = fastme.tune(texts, labels, clock=stopped, random_state=None, **more, **params)
    assert tuned.word_ngrams == 3
    assert bool(tuned.tuning_.sampled_rows) == (kind == "large")
    assert file_bytes(clone(tuned).fit(texts, labels, **more)) == file_bytes(tuned)


def test_macro_f1_may_balance_the_classes():
    texts, labels = noisy(4000, shares=(12, 1))
    weights = np.arange(4000) % 3 / 3 + 0.1
    tuned = fastme.tune(
        texts, labels, metric="macro_f1", sample_weight=weights, clock=stopped, **NARROW
    )
    assert {"class_weight": "balanced"} in [changes for changes, _ in tuned.tuning_.trials]
    assert file_bytes(clone(tuned).fit(texts, labels, weights)) == file_bytes(tuned)


def test_a_winner_with_balanced_classes_gives_the_same_file(monkeypatch):
    monkeypatch.setattr(search.Search, "winner", lambda self: {"class_weight": "balanced"})
    texts, labels = noisy(300, shares=range(1, 20))
    weights = np.random.default_rng(0).random(300) * (np.array(labels) != 9)
    tuned = fastme.tune(texts, labels, sample_weight=weights, clock=stopped, **NARROW)
    assert file_bytes(fit(texts, labels, weights, class_weight="balanced", **NARROW)) == file_bytes(
        tuned
    )


def test_random_labels_on_repeated_texts_keep_the_default():
    texts = noisy(300)[0] * 4
    labels = random.Random(1).choices("ab", k=300) * 4
    tuned = fastme.tune(texts, labels, clock=stopped)
    assert len(tuned.tuning_.trials) > 10
    assert max(score for _, score in tuned.tuning_.trials) < 0.62  # no copy is on both sides
    assert file_bytes(tuned) == file_bytes(fit(texts, labels))


def test_a_handful_of_rows_keeps_the_default():
    tuned = fastme.tune(TEXTS, LABELS, clock=stopped)
    assert "too few" in str(tuned.tuning_)
    assert file_bytes(tuned) == file_bytes(fit())


def test_scans_once_and_shares_counts(monkeypatch):
    calls = []
    for module, name in (intake, "scan"), (train, "find_terms"):
        real = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *a, f=real, **k: calls.append(f.__name__) or f(*a, **k)
        )
    tuned = fastme.tune(*noisy(200), clock=stopped, word_ngrams=2, min_df=2, char_ngrams=None)
    assert len(tuned.tuning_.trials) > 5
    assert calls == ["scan"] + ["find_terms"] * (1 + trials.FOLDS + bool(tuned.tuning_.changes))


def test_threads_do_not_change_the_search():
    one, many = (fastme.tune(*noisy(300), clock=stopped, n_jobs=n, **NARROW) for n in (1, 3))
    assert one.tuning_ == many.tuning_


def test_every_budget_is_kept_or_refused():
    """Each look at this clock takes a second."""
    outcomes, data, threads = set(), parity(4000), threading.active_count()
    for seconds in (3, 30, 60, 90, 130, 200, 400):
        ticks = itertools.count()
        try:
            tuned = fastme.tune(*data, seconds, clock=ticks.__next__, n_jobs=1, **NARROW)
        except ValueError as error:
            assert "too few for even one fit" in str(error)
            outcomes.add("refused")
            continue
        assert next(ticks) <= seconds
        outcomes.add((tuned.word_ngrams, bool(tuned.tuning_.sampled_rows)))
        assert file_bytes(clone(tuned).fit(*data)) == file_bytes(tuned)
    assert {"refused", (2, False), (3, True)} <= outcomes
    assert threading.active_count() == threads


def test_folds_that_the_search_skips_confirm_its_winner(monkeypatch):
    texts, labels = parity()
    whole = fastme.tune(texts, labels, clock=stopped, **NARROW).tuning_
    monkeypatch.setattr(search, "SPLIT_TOKENS", (0, 5 * len(texts)))
    part = fastme.tune(texts, labels, clock=stopped, **NARROW).tuning_
    assert (whole.folds, part.folds) == (4, 1)
    assert part.held_rows + part.confirming_rows == whole.held_rows
    assert part.gain == pytest.approx(whole.gain)


def test_a_final_fit_that_overruns_leaves_the_default(monkeypatch):
    now, winner = [0.0], search.Search.winner
    monkeypatch.setattr(search.Search, "winner", lambda self: now.append(99.0) or winner(self))
    tuned = fastme.tune(*parity(), clock=lambda: now[-1], **NARROW)
    assert "no time left" in str(tuned.tuning_)
    assert file_bytes(tuned) == file_bytes(fit(*parity(), **NARROW))


@pytest.mark.parametrize("metric", metrics.METRICS)
@pytest.mark.parametrize("kind", ["two", "three", "sets"])
def test_trials_measure_what_the_model_predicts(metric, kind):
    shares = (3, 1) if kind == "two" else (3, 2, 1)
    (texts, labels), (held, truth) = noisy(200, 0, shares), noisy(90, 1, shares)
    held[:2] = "", "unheard"
    if kind == "sets":
        labels, truth = ([[k, 5][: i % 3] for i, k in enumerate(y)] for y in (labels, truth))
    tuned = fastme.tune(
        texts,
        labels,
        validation=(held, truth),
        metric=metric,
        clock=stopped,
        word_ngrams=2,
        **NARROW,
    )
    found, shares = tuned.predict(held), tuned.predict_proba(held)
    if kind == "sets":
        truth, found = map(MultiLabelBinarizer().fit(labels).transform, (truth, found))
    if metric == "log_loss":
        wanted = (
            4 * log_loss(truth.ravel(), shares.ravel())
            if kind == "sets"
            else log_loss(truth, shares)
        )
    elif metric == "accuracy":
        wanted = accuracy_score(truth, found)
    else:
        wanted = f1_score(truth, found, average=metric[:5])
    assert tuned.tuning_.trials[0][1] == pytest.approx(wanted, rel=1e-4)


def test_the_error_of_a_gain_is_that_of_paired_rows():
    rng = np.random.default_rng(0)
    right = rng.random((2, metrics.GROUPS)) < [[0.8], [0.6]]
    tallies = np.stack([right, np.ones_like(right)], axis=2).astype(float)
    differences = tallies[0, :, 0] - tallies[1, :, 0]
    error = differences.std(ddof=1) / metrics.GROUPS**0.5
    assert metrics.gain_of("accuracy", *tallies) == pytest.approx((differences.mean(), error))
    assert metrics.gain_of("log_loss", *tallies)[0] == pytest.approx(-differences.mean())


@pytest.mark.parametrize(
    "given",
    [
        {"seconds": 0},
        {"seconds": float("nan")},
        {"metric": "auc"},
        {"validation": "held.csv"},
        {"checkpoint": "folder"},
        {"word_ngrams": 17},
        {"word_ngrams": 3, "expand": True},
        {"char_ngrams": (5, 3)},
        {"min_df": 0},
        {"lead": "yes"},
        {"ngram_weight": 1e30},
        {"char_weight": 0},
        {"chi2_power": 2},
    ],
    ids=str,
)
def test_bad_arguments_are_named(given):
    with pytest.raises((ValueError, TypeError), match=next(iter(given))):
        fastme.tune(TEXTS, LABELS, clock=stopped, **given)


@pytest.mark.parametrize(
    "given",
    [
        {"word_ngrams": 1},
        {"char_ngrams": (2, 3)},
        {"char_ngrams": None},
        {"min_df": 1},
        {"lead": True},
        {"ngram_weight": 0.3},
        {"char_weight": 1},
        {"chi2_power": 0},
    ],
    ids=str,
)
def test_each_setting_changes_the_model_and_is_saved(given, tmp_path):
    texts, labels = noisy(60)
    texts = [f"{text} {'so ' * 9}{text[::-1]}" for text in texts]
    plain, changed = fit(texts, labels), fit(texts, labels, **given)
    assert given.items() <= changed.model_.settings.items()
    assert not np.allclose(plain.predict_proba(texts), changed.predict_proba(texts))
    changed.save(tmp_path / "model")
    assert file_bytes(clone(fastme.load(tmp_path / "model")).fit(texts, labels)) == file_bytes(
        changed
    )


@pytest.fixture
def command(monkeypatch, tmp_path, capsys):
    """Runs `fastme tune`, untimed, and checks that both lines it prints give the same file."""
    monkeypatch.setitem(search.tune.__kwdefaults__, "clock", stopped)
    monkeypatch.chdir(tmp_path)

    def run(*words):
        model = tmp_path / "it's a.fastme"
        assert main(["tune", "-o", model.name, *map(str, words)]) == 0
        shell, python = capsys.readouterr().out.splitlines()
        tuned = model.read_bytes()
        model.unlink()
        assert main(shlex.split(shell)[1:]) == 0
        assert model.read_bytes() == tuned == file_bytes(eval(python))
        return shell

    return run


def test_printed_settings_give_the_same_file(command):
    with open("-my $rows.txt", "w", encoding="utf-16", newline="") as file:
        rows = [
            (t, t[:2], f"{y}|any", i % 3) for i, (t, y) in enumerate(zip(*parity(), strict=True))
        ]
        csv.writer(file).writerows([("the body", "-title", "it's", "w"), *rows])
    words = ["--text", "the body", "--text=-title", "--label", "it's", "--label-separator", "|"]
    words += shlex.split(
        "--weight w --format csv --encoding utf-16 --seed 4 --no-lead --threshold 0.5"
    )
    assert "--word-ngrams 3" in command(*words, *NARROW_FLAGS, "./-my $rows.txt")


def test_the_command_with_validation_rows(command):
    flags = shlex.split("--char-ngrams 3-5 --no-generative --class-weight balanced --max-size 1MB")
    command(TRAIN, "--validation", TEST, "--metric", "log_loss", *flags)
    assert tune._METRICS == metrics.METRICS


def test_the_command_with_a_file_a_class(command, tmp_path):
    for name in ("even", "odd"):
        lines = [text for text, label in zip(*parity(), strict=True) if label == name]
        (tmp_path / f"{name}.txt").write_text("\n".join(lines))
    command("--class", "even=even.txt", "--class", "odd=odd.txt", *NARROW_FLAGS)


def test_the_command_refuses_too_little_time_and_writes_nothing(monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(search.tune.__kwdefaults__, "clock", itertools.count().__next__)
    assert main(["tune", str(TRAIN), "--seconds", "2", "-o", str(tmp_path / "m.fastme")]) == 2
    assert "too few for even one fit" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
