import numpy as np
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from scipy.special import log_softmax

from fastme.arrays import stride_of
from fastme.features.counts import first_columns
from fastme.features.terms import Terms
from fastme.features.weighting import Weighting
from fastme.models.default.model import SCORES, DefaultModel
from fastme.solvers.weights import DenseWeights
from fastme.text.tokenizer import Tokenizer
from tests.kernels import inputs
from tests.reference import predict as twin


def random_model(rng, training, options, n_classes):
    vocabularies = [
        Terms.find(inputs.scanned(training, own["edges"]), inputs.INLINE, **own) for own in options
    ]
    firsts, stride = first_columns(vocabularies), stride_of(n_classes)
    return DefaultModel(
        tokenizer=Tokenizer(),
        classes=np.arange(n_classes),
        vocabularies=vocabularies,
        weighting=Weighting(rng.uniform(1, 5, firsts[-1]).astype(np.float32), firsts, True, 2.0),
        weights=DenseWeights(
            rng.normal(0, 3, (firsts[-1], stride)).astype(np.float32),
            rng.normal(size=stride).astype(np.float32),
            min(n_classes, stride),
        ),
        fallback=rng.integers(-1, 2, min(n_classes, stride)).astype(np.float32),  # with ties
    )


def scores_of(model, texts):
    return model._answers(texts, SCORES, 0, 1).values


models = st.builds(
    random_model,
    inputs.seeds,
    st.lists(inputs.sentences, min_size=1, max_size=5),
    st.lists(inputs.term_options, min_size=1, max_size=2),
    inputs.class_numbers,
)


@given(models, st.lists(inputs.sentences | inputs.texts, max_size=4), st.sampled_from([1, 3, 500]))
def test_every_kind_of_answer(simd, model, texts, k):
    texts = ["", "a reader red ready", *texts]
    rows = list(zip(texts, [None, *texts[:0:-1]], strict=True))
    expected, known = zip(*(twin.scores(model, row) for row in rows), strict=True)
    given_rows = texts if model.n_fields == 1 else rows
    scores = scores_of(model, given_rows)
    assert_allclose(scores, expected, atol=1e-4)
    assert np.array_equal(scores_of(model, iter(given_rows)), scores)  # not the short-list path

    log_p = log_softmax(scores, axis=1)
    assert_allclose(model.predict_log_proba(given_rows), log_p, atol=1e-9)
    assert_allclose(model.predict_proba(given_rows), np.exp(log_p))
    top, probabilities, found = model.rank(given_rows, k)
    assert top.tolist() == [twin.rank(row, k) for row in scores]
    assert_allclose(probabilities, np.exp(np.take_along_axis(log_p, top, axis=1)))
    assert tuple(found) == known
    assert model.predict(given_rows).tolist() == top[:, 0].tolist()


def test_a_long_text_between_short_ones(simd):
    long = " ".join(f"w{i * i % 4001}" for i in range(6000))
    options = {"order": 2, "gram_range": (3, 4), "edges": True}
    model = random_model(np.random.default_rng(0), [long[:9000]], [options], 5)
    texts = ["w1 w4", long + " " + "w1" * 3000, "w4"]
    assert_allclose(scores_of(model, texts), [twin.scores(model, [t])[0] for t in texts], atol=1e-3)
