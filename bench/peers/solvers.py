"""Time for each solver to bring ½‖W‖² + C Σ loss within 0.1% of its least value.

All get the same float64 tf-idf matrix and fit no intercept. Objectives are computed here, from the
returned weights. LIBLINEAR has no softmax, so it is held to its own one-vs-rest optimum.
"""

import math
import time
import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import scipy.optimize
from scipy.special import logsumexp

from bench.peers import THREADS
from bench.peers.contenders import count_vectorizer
from bench.peers.sets import Dataset
from bench.timing import Repeats, seconds, timed

C = 30.0
WITHIN = 1e-3
OPTIMUM_WITHIN = 2e-5
# LIBLINEAR's two L2-regularised logistic solvers, each with its tolerances from loose to tight.
LIBLINEAR_SOLVERS = {
    "-s 7": (10, 5, 3, 2, 1, 0.5, 0.2, 0.1, 0.03, 0.01),
    f"-s 0 -m {THREADS}": (0.03, 0.01, 5e-3, 2e-3, 1e-3, 5e-4, 2e-4, 1e-4, 1e-5),
}


@dataclass
class Solved:
    seconds: float
    objective: float  # fastme: the value it reached; a peer: the optimum of its problem
    setting: str = ""


@dataclass
class Problem:
    X: Any  # CSR (rows, features)
    y: np.ndarray  # (rows,) class numbers

    def warm_up(self) -> tuple[Any, np.ndarray]:
        """A tiny problem, to take imports and first-call costs out of the timings."""
        return self.X[:20, :1000], np.arange(20) % 2

    def one_vs_rest(self, weights: np.ndarray, positives: list[int]) -> float:
        """The summed logistic objectives; `weights[k]` tells class `positives[k]` from the rest."""
        margins = np.where(self.y[:, None] == positives, 1, -1) * (self.X @ weights.T)
        return float(np.square(weights).sum() / 2 + C * np.logaddexp(0, -margins).sum())

    def objective(self, coef: np.ndarray) -> float:
        """`LogisticRegression`'s objective: softmax, or one weight vector for two classes."""
        weights = np.asarray(coef, dtype=np.float64)
        if len(weights) == 1:
            return self.one_vs_rest(weights, [1])
        scores = self.X @ weights.T
        losses = logsumexp(scores, axis=1) - scores[np.arange(len(scores)), self.y]
        return float(np.square(weights).sum() / 2 + C * losses.sum())


def solve_all(dataset: Dataset, repeats: Repeats, peers: bool) -> dict[str, Solved]:
    from sklearn.feature_extraction.text import TfidfTransformer

    texts, labels = dataset.raw("train")
    counts = count_vectorizer(dataset, min_df=2).fit_transform(texts)
    X = TfidfTransformer(sublinear_tf=True).fit_transform(counts).sorted_indices()
    problem = Problem(X, np.unique(labels, return_inverse=True)[1])
    solved = {"fastme": maxent(problem, repeats)}
    if peers:
        solved |= {"L-BFGS": lbfgs(problem, repeats), "LIBLINEAR": liblinear(problem, repeats)}
        solved["proved"] = solved["fastme"]
        solved["fastme"] = maxent(problem, repeats, solved["L-BFGS"].objective)
    return solved


def maxent(problem: Problem, repeats: Repeats, optimum: float | None = None) -> Solved:
    """At the tolerance that proves it good enough or, given the optimum and so treated like the
    peers, at the loosest one that turns out to be."""
    import fastme

    def fit(X: Any, y: np.ndarray, tol: float) -> Any:
        return fastme.MaxEnt(C=C, fit_intercept=False, tol=tol, n_jobs=THREADS).fit(X, y)

    fit(*problem.warm_up(), WITHIN)
    for tol in (WITHIN,) if optimum is None else (10 * WITHIN, 5 * WITHIN, 2 * WITHIN, WITHIN):
        first, model = timed(fit, problem.X, problem.y, tol)
        objective = problem.objective(model.coef_)
        if optimum is None or objective <= optimum * (1 + WITHIN):
            break
    best = repeats.best(partial(seconds, fit, problem.X, problem.y, tol), first)
    return Solved(best, objective, f"tol={tol:g}")


def lbfgs(problem: Problem, repeats: Repeats) -> Solved:
    """One traced fit gives both the optimum and the moment when L-BFGS first came near it."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    def fit(iterations: int) -> Any:
        model = LogisticRegression(C=C, fit_intercept=False, tol=0, max_iter=iterations)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            return model.fit(problem.X, problem.y)

    LogisticRegression().fit(*problem.warm_up())
    trace = _Trace(scale=C * len(problem.y))
    with mock.patch("scipy.optimize.minimize", trace.minimize):
        optimum = problem.objective(fit(10_000).coef_)
    if not (trace.converged and math.isclose(trace.steps[-1][1], optimum, rel_tol=1e-6)):
        raise RuntimeError("scikit-learn's L-BFGS did not reach the optimum of this objective")
    count, first = next(
        (count, elapsed)
        for count, (elapsed, value) in enumerate(trace.steps, 1)
        if value <= optimum * (1 + WITHIN)
    )
    return Solved(repeats.best(partial(seconds, fit, count), first), optimum, f"{count} iterations")


class _Trace:
    """Stands in for SciPy's `minimize`, noting (seconds, objective) after each iteration.

    The objective is 1-strongly convex, so ‖gradient‖²/2 bounds its distance from the optimum;
    the run stops once that bound is tight. scikit-learn divides the objective by `scale`.
    """

    def __init__(self, scale: float) -> None:
        self.steps: list[tuple[float, float]] = []
        self.converged = False
        self._scale = scale
        self._minimize = scipy.optimize.minimize
        self._start = time.perf_counter()

    def minimize(self, function: Any, *args: Any, **settings: Any) -> Any:
        def evaluate(*point: Any) -> tuple[float, np.ndarray]:
            self._latest = function(*point)
            return self._latest

        return self._minimize(evaluate, *args, **settings | {"callback": self._note})

    def _note(self, intermediate_result: Any) -> None:
        now = time.perf_counter()
        value, gradient = self._latest
        self.steps.append((now - self._start, value * self._scale))
        self.converged = self._scale * np.vdot(gradient, gradient) / 2 <= OPTIMUM_WITHIN * value
        self._start += time.perf_counter() - now  # the tracing is not the solver's time
        if self.converged:
            raise StopIteration


def liblinear(problem: Problem, repeats: Repeats) -> Solved:
    """The faster solver at the loosest tolerance that is good enough; conversion is untimed."""
    from liblinear import liblinearutil
    from scipy.sparse import csr_matrix

    converted = liblinearutil.problem(problem.y, csr_matrix(problem.X))

    def fit(options: str) -> Any:
        return liblinearutil.train(converted, f"{options} -c {C} -q")

    def objective(model: Any) -> float:
        labels = model.get_labels()
        positives = labels[:1] if len(labels) == 2 else labels
        weights = np.ctypeslib.as_array(model.w, (model.nr_feature, len(positives)))
        return problem.one_vs_rest(weights.T, positives)

    optimum = objective(fit("-s 7 -e 0.01"))
    fastest, setting = math.inf, ""
    for solver, tolerances in LIBLINEAR_SOLVERS.items():
        for tolerance in tolerances:
            options = f"{solver} -e {tolerance}"
            elapsed, model = timed(fit, options)
            if objective(model) <= optimum * (1 + WITHIN):
                best = repeats.best(partial(seconds, fit, options), elapsed)
                fastest, setting = min((fastest, setting), (best, options))
                break
            if elapsed > fastest:  # a tighter tolerance would only be slower
                break
    return Solved(fastest, optimum, setting)
