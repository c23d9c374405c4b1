"""Awkward texts, in training and in prediction."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastme
from tests.contract.subjects import ALL, CLASSIFIERS, VECTORIZERS, best, each, listed, outputs
from tests.toy import LABELS, TEXTS, file_bytes

UNKNOWN = ["", "   ", "zzz qqq"]
HINDI = "मुझे किताबें पसंद हैं"


@each(ALL)
@pytest.mark.parametrize("label", ["fruit", "other"])
def test_a_much_repeated_word_leaves_everything_finite(subject, label):
    model = subject.fit([*TEXTS, "apple " * 100_000], [*LABELS, label])
    assert all(np.isfinite(array).all() for array in model.model_.describe()[1].values())
    texts = [*TEXTS, "car " * 10_000, "apple " * 10_000]
    found = outputs(model, texts)
    assert np.isfinite(found).all() and found.min() >= 0
    if hasattr(model, "predict"):
        assert np.isfinite(model.predict_log_proba(texts)).all() and found.max() <= 1
        assert subject.sets or np.allclose(found.sum(axis=1), 1)


@each(CLASSIFIERS)
@pytest.mark.parametrize("priors", [[0.97, 0.03], [0.96, 0.03, 0.01]], ids=len)
def test_no_known_term_gives_the_priors_and_abstains(subject, priors):
    labels = np.repeat(range(len(priors)), np.rint(np.multiply(priors, 100)).astype(int)).tolist()
    texts = [f"{TEXTS[label]} {'x' * (1 + i % 7)}" for i, label in enumerate(labels)]
    model = subject.fit(texts, labels, threshold=1e-6)
    assert_allclose(model.predict_proba(UNKNOWN), [priors] * 3, rtol=1e-5)
    *unknown, known = listed(model.predict([*UNKNOWN, TEXTS[0]]))
    assert unknown == [[] if subject.sets else None] * 3
    assert 0 in known if subject.sets else known == 0


@each(VECTORIZERS)
def test_no_known_term_gives_an_empty_row(subject):
    assert subject.fit().transform([*UNKNOWN, "apple"]).getnnz(axis=1).nonzero()[0].tolist() == [3]


# These keep their papers' formulas, which ignore unknown words; their pages say so.
@each(CLASSIFIERS, but=["plain-bag", "wmem", "wmem-sets"])
def test_unknown_words_lower_the_confidence(subject):
    alone, among = subject.fit().predict_proba(["apple", "zz qq apple xx yy ww"])[:, 0]
    assert 0.5 < among < alone


@each(ALL)
def test_spellings_that_are_the_same(subject):
    model = subject.fit([*TEXTS, "café"], [*LABELS, "fruit"])
    for same in (
        ["red apple", "red\napple", "red\r\napple\n", "red\u2028apple\0", "RED APPLE"],
        ["red apple", "ｒｅｄ ａｐｐｌｅ"],
        ["caf\xe9", "cafe\u0301", "CAF\xc9", "caf\xe9".encode()],
    ):
        blank, *found = outputs(model, ["", *same])
        assert (found == found[0]).all() and (found[0] != blank).any()


@each(ALL)
def test_broken_text_is_replaced_and_the_model_saves(subject, tmp_path):
    subject.fit(["red \udc80", b"ripe \xff", *TEXTS[2:]]).save(tmp_path / "model")
    found = outputs(fastme.load(tmp_path / "model"), ["red \ufffd", "red \ud800", b"red \xff"])
    assert (found == found[0]).all()


@each(ALL, but=["char"])
def test_words_run_through_combining_marks(subject):
    model = subject.fit([HINDI, "fast car"], ["hi", "en"])
    blank, piece, *words = outputs(model, ["", "म", *HINDI.split()])
    assert (piece == blank).all() and all((word != blank).any() for word in words)


@each(CLASSIFIERS)
@pytest.mark.parametrize("labels", ["ab", "ba"])
def test_two_rows_are_enough(subject, labels):
    for texts, query in ((["我喜欢足球", "股票上涨了"], "足球比赛"), (["7 x", "9 y"], "7 x")):
        assert best(subject.fit(texts, list(labels)), [query]) == [labels[0]]


@each(VECTORIZERS)
def test_a_min_df_that_leaves_no_word_is_named(subject):
    assert subject.fit(["7 x", "9 y"], [0, 1]).transform(["7 x"]).nnz
    with pytest.raises(ValueError, match="min_df"):
        subject.fit(["7 x", "9 y"], [0, 1], min_df=2)


@each(ALL)
@pytest.mark.parametrize(
    ("texts", "error", "message"),
    [
        ("red apple", TypeError, r"\['red apple'\]"),
        (["a", "b", None, "c"], ValueError, "row 2"),
        (["a", np.nan, "b", "c"], ValueError, "row 1"),
    ],
    ids=["bare", "None", "NaN"],
)
def test_what_is_not_a_column_of_texts_is_refused(subject, texts, error, message):
    with pytest.raises(error, match=message):
        subject.fit(texts)
    with pytest.raises(error, match=message):
        outputs(subject.fit(), texts)


@each(ALL)
def test_a_generator_or_a_shuffled_series_acts_as_a_list(subject):
    model, series = subject.fit(), pd.Series(TEXTS, index=[7, 2, 9, 0])
    labels = pd.Series(subject.wrap(LABELS), index=[0, 9, 2, 7])
    for rows in ((iter(TEXTS), iter(subject.wrap(LABELS))), (series, labels)):
        assert file_bytes(subject.make().fit(*rows)) == file_bytes(model)
    for texts in (iter(TEXTS), series):
        assert_array_equal(outputs(model, texts), outputs(model, TEXTS))


@each(ALL)
def test_no_rows(subject):
    with pytest.raises(ValueError, match="no rows"):
        subject.fit([], [])
    model = subject.fit()
    assert outputs(model, []).shape == (0, outputs(model, TEXTS).shape[1])
