import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_matrix
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.utils.estimator_checks import check_estimator

import fastme
from bench.corpora import generate, load
from fastme.arrays import Rows
from fastme.execution.matrix import Matrix
from fastme.execution.threads import Workers
from fastme.generative import em, mixture
from fastme.generative.em import EmSettings, Run
from fastme.generative.mixture import LabelledCounts, Trainer
from fastme.models.mixture.model import score
from tests.reference import mixture as reference

WORKERS = Workers(1)


def rows_of(dense):
    return Rows.from_csr(csr_matrix(np.array(dense, np.float32)))


def labelled(dense, labels, weights=None):
    weights = np.ones(len(labels)) if weights is None else weights
    members = np.arange(len(labels), dtype=np.int32)
    return LabelledCounts(
        Matrix.of(rows_of(dense), WORKERS), members, np.array(labels, np.int32), weights
    )


def one_step(dense, views):
    """The mixtures after one M-step of the first class from fixed responsibilities."""
    dense, em_settings = np.array(dense), EmSettings(2, 1, 1, None, 0)
    trainer = Trainer(labelled(dense, [0, 0, 1]), 2, np.array(views), em_settings, WORKERS)
    problem, shares = trainer.problems[0], np.array([[0.75, 0.25], [0.25, 0.75]])
    run, rows = Run(problem, em_settings, WORKERS), problem.documents.rows
    for share, start, end in zip(shares, rows.starts, rows.ends, strict=True):
        added = np.outer(rows.values[start:end], share)
        np.add.at(run.counts[0][:, :2], rows.columns[start:end], added)
        run.masses[0][:2] += share
    return trainer.assemble([[run.maximise(export=True)], trainer.solve()[1]])


def test_worked_example(simd):
    x, y = [[3, 1, 0], [0, 1, 3], [0, 2, 0]], [[2, 0], [0, 2], [4, 0]]
    source, target = one_step(x, [0, 3]), one_step(y, [0, 2])
    local = one_step(np.hstack([x, y]), [0, 3, 5])
    p = [0.56515625, 0.1821875, 0.25265625]
    expected = [[*p, 0.64375, 0.35625], [*p[::-1], 0.39375, 0.60625]]
    assert_allclose(np.exp(local.log_probabilities(0, 0)), expected, atol=1e-7)
    query = [1, 1, 0, 1, 0]
    found = [
        score(groups, rows_of([row]), WORKERS)[0, 0]
        for groups, row in [
            ([source], query[:3]),
            ([target], query[3:]),
            ([source, target], query),
            ([local], query),
        ]
    ]
    assert found == pytest.approx([-2.596988, -0.656333, -3.253321, -3.165241], abs=6e-7)
    first = local.log_weights[0, 0, 0] + local.log_probabilities(0, 0)[0] @ query
    assert np.exp(first - found[3]) == pytest.approx(0.785273, abs=6e-7)


@settings(max_examples=20)
@given(
    seed=st.integers(0, 1000),
    n_components=st.sampled_from([1, 2, 8, 10, 20, 50, 70]),
    sizes=st.lists(st.integers(1, 12), min_size=1, max_size=3),
    epsilon=st.sampled_from([None, 0.3]),
)
def test_em_and_scoring_match_the_twin(simd, seed, n_components, sizes, epsilon):
    rng, bounds = np.random.default_rng(seed), np.cumsum([0, *sizes])
    dense = rng.poisson(3 * rng.random(bounds[-1]) ** 4, (24, bounds[-1])).astype(float)
    dense[0] += 1  # every term occurs
    labels, weights = np.arange(24) % 3, rng.choice([0.5, 1, 3], 24)
    em_settings, data = (
        EmSettings(n_components, 2, 3, epsilon, seed),
        labelled(dense, labels, weights),
    )
    trainer = Trainer(data, 3, bounds, em_settings, WORKERS, held_out=data)
    fits = trainer.solve()
    found = score([trainer.assemble(fits)], data.rows, WORKERS)

    views = np.split(dense, bounds[1:-1], axis=1)
    for c in range(3):
        own, w = [view[labels == c] for view in views], weights[labels == c]
        bases = [reference.base(w @ a, weights @ b) for a, b in zip(own, views, strict=True)]
        lengths = dense[labels == c].sum(axis=1)
        length = w @ lengths / (w @ (lengths > 0) or 1)
        expected, betas = [], [em_settings.beta(t, length) for t in range(3)]
        for restart, fit in enumerate(fits[c]):
            start = seed * 1_000_003 + restart
            parameters = reference.fit(own, w, bases, n_components, betas, epsilon, start)
            expected.append(reference.score(views, *parameters))
            assert_allclose(fit.likelihoods[:, -1], w @ expected[-1][labels == c], 1e-4, 1e-4)
        assert_allclose(found[:, c], np.mean(expected, axis=0), 1e-4, 1e-4)


def test_one_additive_component_is_multinomial_nb():
    (texts, labels), unseen = generate(300, vocabulary=900), generate(50, seed=1).texts
    weights, vectorizer = 1 + np.arange(300) % 3, fastme.Vectorizer().fit(texts)
    theirs = MultinomialNB(alpha=0.5).fit(vectorizer.transform(texts), labels, weights)
    ours = fastme.MixtureClassifier(1, smoothing="additive", alpha=0.5).fit(texts, labels, weights)
    for method in ("predict_joint_log_proba", "predict_log_proba"):
        expected = getattr(theirs, method)(vectorizer.transform(unseen))
        assert_allclose(getattr(ours, method)(unseen), expected, atol=1e-5)


def test_plain_em_never_lowers_its_objective():
    counts = fastme.Vectorizer().fit_transform(generate(200, vocabulary=300).texts)

    def objective(steps):
        model = fastme.MultinomialMixture(4, smoothing="additive", n_init=1, max_iter=steps)
        model.fit(counts)
        prior = 0.1 * np.log(model.components_).sum() + np.log(model.weights_).sum()
        return 200 * model.log_likelihoods_[-1] + prior

    rises = np.diff([objective(steps) for steps in range(1, 9)])
    assert rises.min() > -0.01 and rises.sum() > 10


@pytest.fixture(scope="module")
def pairs():
    texts, labels = generate(120, classes=3, mean_words=8, vocabulary=90)
    return [(text, " ".join(text.split()[::2])) for text in texts], labels


def test_the_five_models(pairs):
    texts, labels = pairs

    def scores(texts, **options):
        model = fastme.MixtureClassifier(3, smoothing="additive", **options).fit(texts, labels)
        return model.predict_joint_log_proba(texts) - model.model_.log_priors

    source, target = (scores([pair[side] for pair in texts]) for side in range(2))
    assert_allclose(scores(texts, model="source"), source)
    assert_allclose(scores(texts, model="target"), target)
    assert_allclose(scores(texts, model="global"), source + target)
    assert np.abs(scores(texts, model="local") - source - target).max() > 0.1
    one = fastme.MixtureClassifier(1, smoothing="additive", model="bag")
    joined = [" ".join(pair) for pair in texts]
    bag = one.fit(texts, labels).predict_joint_log_proba(texts)
    assert_allclose(bag, one.fit(joined, labels).predict_joint_log_proba(joined))


@pytest.mark.parametrize("model", ["source", "target", "bag", "global", "local"])
def test_likelihoods_are_those_of_the_saved_model(pairs, model, tmp_path):
    texts, labels = [(*pair, pair[0][:9]) for pair in pairs[0]], np.array(pairs[1])
    splits = (texts[:90], labels[:90]), (texts[90:], labels[90:])
    fastme.MixtureClassifier(3, model=model).fit(*splits[0], validation=splits[1]).save(
        tmp_path / "m"
    )
    loaded = fastme.load(tmp_path / "m")
    histories = loaded.log_likelihoods_, loaded.validation_log_likelihoods_
    for (x, y), history in zip(splits, histories, strict=True):
        own = loaded.predict_joint_log_proba(x)[y[:, None] == loaded.classes_]
        assert len(history) == 15 and history[-1] == pytest.approx(own.mean(), rel=1e-5)


def test_auto_finds_that_exclusive_or_needs_components():
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(400, 2))
    words = [["red", "blue"], ["cat", "dog"]]
    noise = rng.choice(list("abcdefghijklmnop"), (400, 3))
    texts = [
        " ".join([words[0][a]] * 4 + [words[1][b]] * 4 + [*extra])
        for (a, b), extra in zip(bits, noise, strict=True)
    ]
    labels = bits[:, 0] ^ bits[:, 1]
    model = fastme.MixtureClassifier("auto").fit(texts, labels)
    assert model.n_components_ > 1 and model.score(texts, labels) == 1
    assert model.validation_errors_[1] > 0.3 > model.validation_errors_[model.n_components_]
    top = fastme.MixtureClassifier(2).fit(texts, labels).top_words(2)
    found = {(entry["label"], *sorted(entry["words"][0])) for entry in top}
    assert found == {(0, "cat", "red"), (0, "blue", "dog"), (1, "dog", "red"), (1, "blue", "cat")}


def test_a_class_shared_among_threads(monkeypatch):
    counts = fastme.Vectorizer().fit_transform(generate(600, classes=3, vocabulary=100).texts)
    whole = fastme.MultinomialMixture(3).fit(counts).components_
    monkeypatch.setattr(mixture, "PART_ENTRIES", 2000)
    monkeypatch.setattr(em, "TASK_CELLS", 200)
    parts = [fastme.MultinomialMixture(3, n_jobs=n).fit(counts).components_ for n in (1, 2, 7)]
    assert all(np.array_equal(parts[0], other) for other in parts)
    assert not np.array_equal(parts[0], whole)
    assert_allclose(parts[0], whole, atol=1e-4)


def test_clustering_recovers_topics():
    texts, labels = generate(600, classes=3, mean_words=80, vocabulary=1000)
    counts = fastme.Vectorizer().fit_transform(texts)
    model = fastme.MultinomialMixture(3)
    assert adjusted_rand_score(labels, model.fit_predict(counts)) > 0.95
    assert_allclose(model.components_.sum(axis=1), 1, 1e-5)
    assert model.score(counts) == pytest.approx(model.log_likelihoods_[-1], rel=1e-5)


@pytest.mark.parametrize("steps", [30, 100])
def test_annealing_does_not_merge_the_components_of_short_texts(steps):
    texts, labels = ["a b", "c d", "a d", "c b"] * 100, [0, 0, 1, 1] * 100
    assert fastme.MixtureClassifier(2, max_iter=steps).fit(texts, labels).score(texts, labels) == 1
    draws = np.random.default_rng(0).multinomial(2, [0.1] * 10, 200)
    found = fastme.MultinomialMixture(3, max_iter=steps).fit_predict(np.kron(np.eye(3), draws))
    assert adjusted_rand_score(np.repeat(range(3), 200), found) == 1


def test_clustering_warns_if_the_components_are_alike(recwarn):
    counts = np.kron(np.eye(2), np.ones((20, 5)))
    fastme.MultinomialMixture(2).fit(counts)
    fastme.MultinomialMixture(1).fit(counts)
    assert not recwarn
    with pytest.warns(ConvergenceWarning, match="raw counts"):
        fastme.MultinomialMixture(2).fit(counts / 100)


@pytest.mark.filterwarnings("ignore:the components came out alike")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_clustering_is_a_scikit_learn_estimator():
    rounding = "it allows 1e-7, and EM counts in single precision"
    looser = {f"check_sample_weight_equivalence_on_{x}_data": rounding for x in ("dense", "sparse")}
    tags = "it takes whatever has predict_proba for a classifier"
    unfit = {f"check_estimator_sparse_{kind}": tags for kind in ("array", "matrix")}
    model = fastme.MultinomialMixture(2, n_init=1, max_iter=3)
    check_estimator(model, expected_failed_checks=looser | unfit)
    counts, repeats = np.random.default_rng(0).poisson(2, (12, 9)), np.arange(12) % 4
    weighted = model.fit(counts, sample_weight=repeats).components_
    assert_allclose(model.fit(counts.repeat(repeats, axis=0)).components_, weighted, 1e-5)
    counts[3, 3] = -1
    with pytest.raises(ValueError, match="Negative"):
        model.predict(counts)


def test_opus(data_dir):
    train, test = (load("opus4_de_en", s, ("src", "tgt"), data_dir) for s in ("train", "test"))
    assert fastme.MixtureClassifier().fit(*train).score(*test) >= 0.955
    assert fastme.NgramClassifier(3).fit(*train).score(*test) >= 0.964
