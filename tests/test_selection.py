"""Term scores, marginal relevance and the context graph, on matrices."""

import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.sparse import csr_matrix
from sklearn.feature_selection import SelectKBest
from sklearn.utils.estimator_checks import check_estimator

from bench.corpora import generate
from fastme import ContextExpander, TermSelector, Vectorizer, term_scores
from fastme.selection import graph, mmr
from fastme.selection.scores import CRITERIA
from tests.reference import selection as reference

N_TERMS = 14
documents = st.lists(st.lists(st.integers(0, N_TERMS - 1), max_size=9), min_size=2, max_size=25)
EXAMPLE = [[0, 1], [0, 1], [0, 1, 2], [2, 3], [3, 4], [2, 4]]
CLASSES = [0, 0, 0, 1, 1, 1]


@st.composite
def labelled(draw):
    rows = draw(documents)
    return rows, [0, 1, *(draw(st.integers(0, 3)) for _ in rows[2:])]


def matrix(rows, n_terms=N_TERMS):
    return csr_matrix([np.bincount(np.array(row, int), minlength=n_terms) for row in rows])


def test_the_worked_example():
    X = matrix(EXAMPLE, 5)
    expander = ContextExpander().fit(X)
    np.testing.assert_allclose(expander.neighbors(0), [(1, 0.896023), (2, 0.103977)], atol=1e-6)
    np.testing.assert_allclose(
        expander.transform(matrix([[0], [0, 3]], 5)).toarray(),
        [[0.4, 0.537614, 0.062386, 0, 0], [0.4, 0.537614, 0.179889, 0.4, 0.482498]],
        atol=1e-6,
    )
    added = expander.expansion(matrix([[0]], 5))
    np.testing.assert_allclose(added, [(1, 0.537614), (2, 0.062386)], atol=1e-6)
    ece = [0.346574, 0.346574, 0.028317, 0.231049, 0.231049]
    np.testing.assert_allclose(term_scores(X, CLASSES, "ece"), ece, atol=1e-6)
    for weight, order in {1: [0, 1, 3, 4, 2], 0.5: [0, 3, 4, 1, 2]}.items():
        assert TermSelector("ece", mmr_lambda=weight).fit(X, CLASSES).order_.tolist() == order


@given(labelled(), st.sampled_from(CRITERIA), st.sampled_from(["documents", "tokens"]))
def test_scores_match_their_twin(simd, data, criterion, counts):
    expected = [
        reference.term_score(*data, t, criterion, counts == "tokens") for t in range(N_TERMS)
    ]
    found = term_scores(matrix(data[0]), data[1], criterion, counts)
    np.testing.assert_allclose(found, expected, atol=1e-10)


@given(labelled(), st.integers(1, 16), st.sampled_from([0, 0.3, 0.5, 0.6, 1]))
def test_lazy_picks_are_the_brute_force_picks(simd, monkeypatch, data, k, weight):
    monkeypatch.setattr(mmr, "STEP_WORK", 100)
    selector = TermSelector("ece", k, mmr_lambda=weight).fit(matrix(data[0]), data[1])
    assert selector.order_.tolist() == reference.marginal_relevance(*data, k, weight)


def test_late_picks_are_the_brute_force_picks(simd):
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, 60).tolist()
    rows = [(random.zipf(1.3, 8) * (c + 1) % 70).tolist() for c in labels]
    selector = TermSelector("ece", 45, mmr_lambda=0.7).fit(matrix(rows, 70), labels)
    assert selector.order_.tolist() == reference.marginal_relevance(rows, labels, 45, 0.7)


# Few columns are read back by a scan, and many by a second walk.
@given(documents, st.integers(1, 8), st.sampled_from([N_TERMS, 3000]), st.sampled_from([0, 0.4, 1]))
def test_graph_and_expansion_match_their_twins(simd, rows, most, n_terms, phi):
    X = matrix(rows, n_terms)
    expander = ContextExpander(most, n_terms=most + 2, phi=phi).fit(X)
    links = [dict(expander.neighbors(term)) for term in range(N_TERMS)]
    for found, expected in zip(links, reference.graph(rows, n_terms, most), strict=False):
        assert found == pytest.approx(expected, rel=1e-5)
    for row, found in zip(rows, expander.transform(X).toarray(), strict=True):
        expected = reference.expand(row, links, most + 2, phi)
        np.testing.assert_allclose(found[:N_TERMS], [expected[t] for t in range(N_TERMS)], 1e-5)


def test_em_finds_the_likeliest_phi(simd):
    random = np.random.default_rng(0)
    rows = [random.integers(0, 40, 8).tolist() for _ in range(200)]
    links = reference.graph([row for i, row in enumerate(rows) if i % 10 != 9], 40, 10)
    grid = np.linspace(0.01, 0.99, 99)
    best = max(grid, key=lambda phi: reference.phi_log_likelihood(rows[9::10], links, phi))
    assert 0.05 < best < 0.95
    for phi, expected in ("paper", best), ("em", max(best, 0.4)):
        found = ContextExpander(10, phi=phi).fit(matrix(rows, 40)).phi_
        assert found == pytest.approx(expected, abs=0.01)
    assert ContextExpander(phi="em").fit(matrix(EXAMPLE)).phi_ == 0.4  # no row to hold out


def test_a_long_row_is_cut_into_windows_with_its_largest_values_together():
    size = 3 * graph.WINDOW
    values = np.ones(size)
    values[[5, size - 1]] = 9
    expander = ContextExpander(size).fit(csr_matrix(values[None]))
    assert len(expander.neighbors(5)) == graph.WINDOW - 1
    assert size - 1 in dict(expander.neighbors(5))


def test_results_do_not_depend_on_threads(monkeypatch):
    monkeypatch.setattr(graph, "TASK_VISITS", 1 << 16)
    monkeypatch.setattr("fastme.selection.postings.SHARD_ENTRIES", 1000)
    texts, labels = generate(1500, mean_words=15, vocabulary=2000)
    X, results = Vectorizer().fit_transform(texts), set()
    for threads in (1, 2, 7):
        expander = ContextExpander(phi="paper", n_jobs=threads).fit(X)
        order = TermSelector("ece", 100, mmr_lambda=0.5, n_jobs=threads).fit(X, labels).order_
        results.add(pickle.dumps([expander.graph_, expander.transform(X).data, order]))
    assert len(results) == 1


def test_a_term_in_every_row_and_huge_counts():
    X = csr_matrix([[1e9, 1e9, 0], [1e9, 0, 1e9]])
    for counts in ("documents", "tokens"):
        scores = term_scores(X, [0, 1], "chi2", counts)
        assert scores[0] == 0 and scores[1] == scores[2] > 0
    assert scores[1] == pytest.approx(4e9 / 3)
    assert TermSelector(k=2).fit(X, [0, 1]).order_.tolist() == [1, 2]


def test_untidy_matrices():
    X = matrix(EXAMPLE, 5)
    columns = np.array([1, 0, 4, 1, 0, 0, 2, 1, 0, 3, 2, 4, 3, 4, 2], np.int64)
    values = [1, 1, 0, 1, 0.5, 0.5, *[1] * 9]  # a stored zero, and a repeated column
    untidy = csr_matrix((values, columns, [0, 3, 6, 9, 11, 13, 15]), X.shape)
    for other in (untidy, X.tocsc(), X.toarray(), X.astype(bool)):
        assert (term_scores(other, CLASSES) == term_scores(X, CLASSES)).all()
        expanded = ContextExpander().fit_transform(other).toarray()
        np.testing.assert_allclose(expanded, ContextExpander().fit_transform(X).toarray(), 1e-6)
    assert SelectKBest(term_scores, k=2).fit(X, CLASSES).get_support(True).tolist() == [0, 1]
    untidy.indices[0] = 5
    with pytest.raises(ValueError, match="row 0 has a column index"):
        term_scores(untidy, CLASSES)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: term_scores(-X, CLASSES), "Negative values in data: row 0"),
        (lambda X: term_scores(X, CLASSES, "gini"), "criterion must be one of"),
        (lambda X: term_scores(X, [0] * 6), "only one class"),
        (lambda X: term_scores(X, [0, 1]), "but 2 labels"),
        (lambda X: TermSelector(k=0).fit(X, CLASSES), "k must be"),
        (lambda X: TermSelector(mmr_lambda=0.5).fit(X, CLASSES), "needs criterion='ece'"),
        (lambda X: ContextExpander(phi="auto").fit(X), "phi must be 'em', 'paper' or"),
        (lambda X: ContextExpander().fit(X).neighbors(-1), "column must be from 0"),
        (lambda X: ContextExpander().fit(X).expansion(X), "one row"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(matrix(EXAMPLE))


@pytest.mark.parametrize(
    "estimator", [ContextExpander(), TermSelector(k=2), TermSelector("ece", 2, mmr_lambda=0.5)]
)
def test_scikit_learn_conventions(estimator):
    check_estimator(estimator, on_skip=None)
