"""The weighted maximum entropy classifier."""

import json
import pickle
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import fastme
from bench import corpora, fragos
from fastme import WeightedMaxEntClassifier as Classifier
from fastme.data.reading import read_training_set
from fastme.execution.job import Job
from fastme.feed import Targets
from fastme.models.weighted_maxent import settings as wmem, train as wmem_training
from fastme.models.weighted_maxent._scores import chi_square
from tests.reference import wmem as reference

TEXTS = ["red apple", "ripe pear", "fast car", "old truck"]
LABELS = ["fruit", "fruit", "vehicle", "vehicle"]
SETS = [["fruit", "red"], ["fruit"], ["vehicle"], []]
SOLVERS = list(wmem.ITERATIONS)
documents = st.lists(
    st.lists(st.sampled_from(["ant", "bee", "cat", "dog", "elk", "fox"]), min_size=1, max_size=6),
    min_size=3,
    max_size=10,
)


def generated(multilabel, rows=300):
    texts, labels = corpora.generate(rows, classes=4, mean_words=15, vocabulary=400)
    return texts, [[label, "all"] for label in labels] if multilabel else labels


def test_the_papers_table():
    assert chi_square([1238], [5702], 125_907, 790_148)[0] == pytest.approx(143.096, abs=1e-3)


def test_chi_square_of_degenerate_and_huge_tables():
    assert chi_square([4, 0], [9, 0], 4, 9).tolist() == [0, 0]
    found = chi_square(np.array([10**9, 10**9]), np.array([2 * 10**9, 10**9]), 2e9, 4e9)
    assert found.tolist() == [0, pytest.approx(4e9 / 3)]


@settings(max_examples=25)
@given(documents, st.integers(1, 7))
def test_selection_keeps_the_best_by_token_chi_square(rows, k):
    options, workers = wmem.Settings(n_features=k), Job(1)
    sets = [[0, 1] if row % 2 else [1] for row in range(len(rows))]
    texts = [" ".join(row) for row in rows]
    data = read_training_set(wmem_training.input_spec(options), texts, Targets(sets), workers)
    trainer = wmem_training.Trainer(data, options, workers)
    words, values = trainer.select(0)
    wanted = reference.token_chi2(rows, [0 in labels for labels in sets])
    names = trainer.vocabularies[0].names()
    assert values.tolist() == pytest.approx([wanted[names[word]] for word in words])
    best = sorted(value for value in wanted.values() if value > 1e-12)[-k:]
    assert sorted(values) == pytest.approx(best)


def test_ties_go_to_the_earlier_word():
    model = Classifier(3).fit(TEXTS, [["f"], ["f"], [], []])
    assert set(model.features_[0]) == {"apple", "car", "fast"}


@settings(max_examples=25)
@given(documents, documents, st.sampled_from(wmem.WEIGHTINGS), st.booleans())
def test_scores_match_the_reference(simd, rows, queries, weighting, multilabel):
    labels = [[row % 3] if multilabel else row % 3 for row in range(len(rows))]
    model = Classifier(2, weighting=weighting, max_iter=3).fit(map(" ".join, rows), labels)
    lists, priors = model.features_, model.model_.fallback
    for words, found in zip(queries, model.decision_function(map(" ".join, queries)), strict=True):
        known = any(word in features for word in words for features in lists)
        absent = priors if multilabel or not known else np.zeros(3)
        wanted = [
            reference.score(words, lists[c], absent[c], weighting == "count") for c in range(3)
        ]
        np.testing.assert_allclose(found, wanted, atol=1e-9)


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("weighting", wmem.WEIGHTINGS)
def test_predictions_give_the_recorded_objective(weighting, multilabel):
    texts, labels = generated(False)
    model = Classifier(weighting=weighting, solver="gis", max_iter=20)
    model.fit(texts, [[label] for label in labels] if multilabel else labels)
    truth, p = np.array(labels)[:, None] == model.classes_, model.predict_proba(texts)
    losses = -np.log(np.where(truth, p, 1 - p)).sum(0) if multilabel else [-np.log(p[truth]).sum()]
    np.testing.assert_allclose([history[-1] for history in model.objectives_], losses, 1e-5)
    assert set(model.n_iter_) == {20}


@pytest.mark.parametrize("labels", [LABELS, ["a", "b", "c", "c"], SETS])
def test_solvers_agree_under_a_prior(labels):
    models = [Classifier(solver=s, sigma=0.8, tol=1e-9).fit(TEXTS, labels) for s in SOLVERS]
    found = [model.predict_proba(TEXTS) for model in models]
    np.testing.assert_allclose(found[1:], found[:1] * 2, atol=1e-4)


@pytest.mark.parametrize("labels", [["a", "b"], ["a", "b", "c"]])
def test_sigma_is_each_weights_deviation(labels):
    texts = TEXTS[: len(labels)]
    model = Classifier(weighting="binary", sigma=0.5, tol=1e-12, solver="lbfgs").fit(texts, labels)
    residual = 1 - model.predict_proba(texts)[0, 0]
    assert model.features_[0]["red"] == pytest.approx(0.5**2 * residual, 1e-4)


def test_stopping_short_of_the_optimum_warns_once():
    with pytest.warns(ConvergenceWarning, match="lbfgs") as caught:
        Classifier(sigma=10, max_iter=2).fit(*generated(True))
    assert len(caught) == 1


def test_stop_words_and_numbers():
    texts, labels = ["the apple, 12", "a truck 7"], ["fruit", "vehicle"]
    assert list(Classifier().fit(texts, labels).features_[0]) == ["apple"]
    kept = Classifier(stop_words=None, numbers="keep").fit(texts, labels)
    assert set(kept.features_[0]) == {"the", "apple", "12"}


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("weighting", ["chi2", "count"])
@pytest.mark.parametrize("labels", [[*LABELS, "fruit"], [*SETS, ["fruit"]]])
def test_a_word_repeated_100000_times(solver, weighting, labels):
    model = Classifier(solver=solver, weighting=weighting).fit([*TEXTS, "apple " * 100_000], labels)
    queries = [*TEXTS, "apple " * 10_000, "truck " * 10_000]
    assert np.isfinite(model.predict_log_proba(queries)).all()
    assert (model.predict_log_proba(queries) <= 0).all()


def test_unknown_text_gets_the_priors_and_abstains():
    model = Classifier(threshold=0.1).fit(TEXTS, ["a", "a", "a", "b"])
    np.testing.assert_allclose(model.predict_proba(["", "  ", "zebra"]), [[0.75, 0.25]] * 3)
    assert model.predict(["", "zebra", "TRUCK"]).tolist() == [None, None, "b"]
    assert model.top_k(["truck"], 5)[0][1][0] == "a"
    assert model.decision_function(["truck"])[0] > 0
    assert model.predict_proba([]).shape == (0, 2)
    np.testing.assert_allclose(
        Classifier().fit(TEXTS, SETS).predict_proba([""]), [[0.5, 0.25, 0.25]]
    )


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("sigma", [None, 1])
def test_words_that_say_nothing_leave_the_priors(solver, sigma, tmp_path):
    Classifier(solver=solver, sigma=sigma).fit(["word"] * 4, [0, 1, 1, 1]).save(tmp_path / "m")
    np.testing.assert_allclose(fastme.load(tmp_path / "m").predict_proba(["word"]), [[0.25, 0.75]])


def test_label_sets_come_back_in_their_form():
    assert Classifier().fit(TEXTS, SETS).predict(TEXTS) == SETS
    matrix = np.array([[1, 0, 1], [1, 0, 1], [0, 0, 1], [0, 0, 1]])  # an empty and a full column
    np.testing.assert_array_equal(Classifier().fit(TEXTS, matrix).predict(TEXTS), matrix)
    found = Classifier().fit(TEXTS, csr_matrix(matrix)).predict(TEXTS)
    np.testing.assert_array_equal(found.toarray(), matrix)
    assert Classifier(threshold=0).fit(TEXTS, SETS).predict(["car"])[0] == [
        "fruit",
        "red",
        "vehicle",
    ]


@pytest.mark.parametrize("multilabel", [False, True])
def test_weights_are_repeated_or_absent_rows(multilabel):
    texts, labels = generated(multilabel, 60)
    weights = np.arange(60) % 4
    rows = np.repeat(np.arange(60), weights)
    repeated = Classifier(50).fit([texts[row] for row in rows], [labels[row] for row in rows])
    found = Classifier(50).fit(texts, labels, weights).predict_proba(texts)
    np.testing.assert_allclose(found, repeated.predict_proba(texts), atol=1e-5)


def test_fields_have_their_own_words_and_chinese_needs_no_spaces():
    model = Classifier().fit([("red", "car"), ("car", "red")], ["a", "b"])
    assert model.predict([("red", None), (None, "red")]).tolist() == ["a", "b"]
    assert set(model.features_[0]) == {"0:red", "1:car"}
    model = Classifier().fit(["我喜欢足球", "股票上涨了"], ["sport", "money"])
    assert model.predict(["足球比赛"]).tolist() == ["sport"]


@pytest.mark.parametrize("multilabel", [False, True])
def test_files_are_the_same_at_any_thread_count_and_load_back(multilabel, tmp_path):
    texts, labels = generated(multilabel)
    path, contents = tmp_path / "model", set()
    for threads in (1, 2, 7):
        model = Classifier(40, stop_words=["ba"], threshold=0.3, n_jobs=threads).fit(texts, labels)
        model.save(path)
        contents.add(path.read_bytes())
    assert len(contents) == 1
    for copy in (
        fastme.load(path),
        fastme.load(path, mmap=True),
        pickle.loads(pickle.dumps(model)),
    ):
        assert list(copy.predict(texts)) == list(model.predict(texts))
        np.testing.assert_array_equal(copy.predict_proba(texts), model.predict_proba(texts))
        np.testing.assert_array_equal(copy.objectives_, model.objectives_)
        assert clone(copy).fit(texts, labels).features_ == model.features_


def test_a_file_with_a_bad_index_is_refused(tmp_path):
    model = Classifier().fit(TEXTS, LABELS)
    model.model_.features.columns[0] = 2
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="missing classes"):
        fastme.load(tmp_path / "model")


@pytest.mark.parametrize(
    "setting",
    [
        {"n_features": 0},
        {"weighting": "idf"},
        {"solver": "dual"},
        {"max_iter": 0},
        {"sigma": 0},
        {"sigma": 1e200},
        {"numbers": "x"},
        {"stop_words": "french"},
    ],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        Classifier(**setting).fit(TEXTS, LABELS)


def test_ctrl_c_ends_the_fits_on_other_threads():
    timer = threading.Timer(0.3, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
    stages = []

    def watch(stage, done):
        stages.append(stage)
        if stage == "scanning":
            timer.start()

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.siginterrupt(signal.SIGINT, False)  # as importing polars does
    try:
        with pytest.raises(KeyboardInterrupt), Job(2) as job:
            wmem_training.train_model(
                TEXTS, Targets(SETS), wmem.Settings(max_iter=10**6), job, watch
            )
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    assert stages.count("fitting") <= 2  # the third label was never begun
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("fastme")]


@pytest.mark.parametrize("labels", [LABELS, SETS])
def test_command_line(labels, tmp_path):
    data, path = tmp_path / "data.jsonl", tmp_path / "model.fastme"
    rows = [{"text": text, "label": label} for text, label in zip(TEXTS, labels, strict=True)]
    data.write_text("".join(json.dumps(row) + "\n" for row in rows))

    def run(*arguments):
        command = [sys.executable, "-m", "fastme", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=True)

    options = ["--solver", "gis", "--sigma", 9, "--max-iter", 3, "--keep-stop-words"]
    assert "warning:" in run("train", data, "-o", path, "--model", "wmem", *options).stderr
    model = fastme.load(path)
    assert (model.solver, model.stop_words, list(model.predict(TEXTS))) == ("gis", None, labels)
    assert json.loads(run("evaluate", path, data, "--json").stdout)["micro_f1"] == 1


def test_reuters_break_even(data_dir):
    task = fragos.Reuters.load(data_dir)
    assert task.micro(task.scores(Classifier())) >= 89


@pytest.mark.parametrize("weight", [1e-200, 1e200])
def test_weights_that_chi_square_cannot_hold_are_refused(weight):
    with pytest.raises(ValueError, match="largest sample weight"):
        Classifier().fit(TEXTS, LABELS, [weight] * 4)


@pytest.mark.parametrize("words", [5, False, ["a", None]])
def test_bad_stop_words_are_named(words):
    with pytest.raises(ValueError, match="stop_words"):
        Classifier(stop_words=words).fit(TEXTS, LABELS)


@pytest.mark.parametrize("threshold", [None, 0.1])
def test_unknown_text_gets_no_label_however_common(threshold):
    classifier = Classifier(threshold=threshold).fit(TEXTS, [["a"], ["a"], ["a"], []])
    assert classifier.predict(["", "zebra", "apple"]) == [[], [], ["a"]]
    assert classifier.predict_proba(["zebra"])[0] == pytest.approx([0.75])
