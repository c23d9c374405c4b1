"""Every kind of text and label that the public interface takes, and what it refuses."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_matrix

import fastme
from tests.toy import LABELS, TEXTS, file_bytes, fit

MIXED = ["Red apple", "ripe poire mûre à point", "fast 车 🚗", "old truck"]
COLUMNS = {
    "tuple": tuple,
    "generator": lambda rows: (row for row in rows),
    "numpy": np.array,
    "numpy object": lambda rows: np.array(rows, object),
    "numpy column": lambda rows: np.array(rows)[:, None],
    "numpy scalars": lambda rows: list(np.array(rows)),
    "pandas shuffled index": lambda rows: pd.Series(rows, index=[2, 0, "nnz", 1]),
    "pandas object": lambda rows: pd.Series(rows, dtype=object),
    "pandas string": lambda rows: pd.Series(rows, dtype="string[pyarrow]"),
    "pandas category": lambda rows: pd.Series(rows, dtype="category"),
    "pandas arrow": lambda rows: pd.Series(rows, dtype=pd.ArrowDtype(pa.string())),
    "pandas index": pd.Index,
    "pandas frame": lambda rows: pd.DataFrame({"only": rows}),
    "polars": pl.Series,
    "polars object": lambda rows: pl.Series(rows, dtype=pl.Object),
    "polars object frame": lambda rows: pl.Series("only", rows, pl.Object).to_frame(),
    "polars category": lambda rows: pl.Series(rows, dtype=pl.Categorical),
    "polars frame": lambda rows: pl.DataFrame({"only": rows}),
    "arrow": pa.array,
    "arrow large": lambda rows: pa.array(rows, pa.large_string()),
    "arrow view": lambda rows: pa.array(rows, pa.string_view()),
    "arrow slice": lambda rows: pa.array([None, *rows, "after"])[1:-1],
    "arrow chunks": lambda rows: pa.chunked_array([rows[:1], [], rows[1:]], pa.string()),
    "arrow dictionary": lambda rows: pa.array(rows).dictionary_encode(),
}
ONLY_TEXTS = {
    "bytes": lambda rows: [row.encode() for row in rows],
    "arrow binary": lambda rows: pa.array(rows, pa.binary()),
    "arrow table": lambda rows: pa.table({"only": rows}),
}
FIELDS = {"title": TEXTS, "body": ["sweet", None, "loud red", "heavy"]}
PAIRS = list(zip(*FIELDS.values(), strict=True))
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch]


@pytest.mark.parametrize("kind", COLUMNS | ONLY_TEXTS)
def test_any_column_of_texts_acts_as_a_list(kind):
    convert, expected = (COLUMNS | ONLY_TEXTS)[kind], fit(MIXED)
    found = fit(convert(MIXED))
    found.model_.field_names = None  # a frame also leaves its column's name
    assert file_bytes(found) == file_bytes(expected)
    assert_array_equal(expected.predict_proba(convert(MIXED)), expected.predict_proba(MIXED))
    counts = [fastme.Vectorizer().fit_transform(x).toarray() for x in (convert(MIXED), MIXED)]
    assert_array_equal(*counts)


@pytest.mark.parametrize("kind", COLUMNS)
def test_any_column_of_labels_acts_as_a_list(kind):
    assert file_bytes(fit(labels=COLUMNS[kind](LABELS))) == file_bytes(fit())


@pytest.mark.parametrize(
    "names",
    [
        ("New York", "a|b"),
        ("007", "7"),
        ("NA", "nan"),
        ("é", "\0"),
        (7, -1),
        (2**70, 1),
        (True, False),
        (2.0, 1.0),
    ],
)
def test_labels_keep_their_values_and_types(names, tmp_path):
    labels = [names[0], names[0], names[1], names[1]]
    fit(labels=labels).save(tmp_path / "model")
    loaded = fastme.load(tmp_path / "model")
    assert repr(loaded.predict(TEXTS).tolist()) == repr(labels)
    assert repr([row[0][0] for row in loaded.top_k(TEXTS, 1)]) == repr(labels)


@pytest.mark.parametrize(
    ("labels", "error", "message"),
    [
        (["a"] * 4, ValueError, "one class"),
        (["a", "b"], ValueError, "4 texts but 2 labels"),
        (["a", "b", "", "a"], ValueError, "row 2.*unlabeled="),
        (["a", None, "b", "a"], ValueError, "row 1.*unlabeled="),
        (pa.array(["a", "b", "a", None]), ValueError, "row 3.*unlabeled="),
        ([0, 1, np.nan, 1], ValueError, "row 2.*unlabeled="),
        ([0, 1, 0.5, 1], ValueError, "row 2.*continuous"),
        (["a", 1, "a", 1], TypeError, "mix"),
        ("abab", TypeError, "one label a row"),
    ],
)
def test_bad_labels(labels, error, message):
    with pytest.raises(error, match=message):
        fit(labels=labels)


@pytest.mark.parametrize(
    ("texts", "error", "message"),
    [
        ("red apple", TypeError, r"\['red apple'\]"),
        (["a", "b", None, "c"], ValueError, "row 2"),
        (["a", np.nan, "b", "c"], ValueError, "row 1"),
        (pd.Series(["a", "b", "c", None]), ValueError, "row 3"),
        (pl.Series(["a", "b", "c", None]), ValueError, "row 3"),
        (["a", 7, "b", "c"], TypeError, "row 1.*int"),
        ([["a"], ["b"], ["c"], ["d"]], TypeError, "pretokenized"),
        ([("a", "b"), ("c",), ("a", "b"), ("a", "b")], ValueError, "row 1"),
        (set(TEXTS), TypeError, "set"),
        (np.array("red apple"), TypeError, "list"),
        (pl.LazyFrame({"text": TEXTS}), TypeError, "collect"),
        (csr_matrix(np.eye(4)), TypeError, "csr_matrix"),
        (None, TypeError, "NoneType"),
    ],
)
def test_bad_texts(texts, error, message):
    for call in (fit, fit().predict, fastme.Vectorizer().fit):
        with pytest.raises(error, match=message):
            call(texts)


@pytest.mark.parametrize("empty", [[], np.array([], str), pd.Series([], dtype=str), pa.array([])])
def test_no_rows(empty):
    with pytest.raises(ValueError, match="no rows"):
        fit(empty, [])
    assert fit().predict_proba(empty).shape == fit(PAIRS).predict_proba(empty).shape == (0, 2)
    assert fastme.Vectorizer(weighting="tfidf").fit(TEXTS).transform(empty).shape == (0, 8)


def test_each_field_has_its_own_vocabulary():
    model = fit(PAIRS)
    assert model.predict([("red", None), (None, "red")]).tolist() == ["fruit", "vehicle"]
    assert file_bytes(fit(np.array(PAIRS, object))) == file_bytes(model)
    with pytest.raises(ValueError, match="2 field"):
        model.predict(TEXTS)


@pytest.mark.parametrize("frame", FRAMES)
def test_a_frame_is_read_by_column_name(frame):
    model, expected = fit(frame(FIELDS)), fit(PAIRS).predict_proba(PAIRS)
    shuffled = frame({"id": [1, 2, 3, 4], "body": FIELDS["body"], "title": TEXTS})
    assert_array_equal(model.predict_proba(shuffled), expected)
    assert_array_equal(model.predict_proba(PAIRS), expected)
    with pytest.raises(ValueError, match="title"):
        model.predict(frame({"head": TEXTS, "body": TEXTS}))


@pytest.mark.parametrize("frame", FRAMES)
def test_a_column_may_be_named_like_an_attribute(frame):
    names = ["column_names", "iloc"]
    vectorizer = fastme.Vectorizer().fit(frame(dict.fromkeys(names, ["a"])))
    assert vectorizer.get_feature_names_out().tolist() == [f"{name}__a" for name in names]


def test_columns_that_share_a_name_stay_apart():
    frame = pd.DataFrame(PAIRS, columns=["text", "text"])
    model = fit(frame)
    assert_array_equal(model.predict_proba(frame), model.predict_proba(PAIRS))
    with pytest.raises(ValueError, match="reads the columns"):
        model.predict(frame.assign(other=TEXTS))


@pytest.mark.parametrize("convert", [list, np.array, pa.array, pl.Series, pd.Series])
def test_token_lists(convert):
    rows = [["Red", "a b"], ["ripe", "pear"], ["red", "car"], ["old", "truck"]]
    model = fit(convert(rows), tokenizer="pretokenized")
    assert model.predict([["Red"], ["red"], ["a b"]]).tolist() == ["fruit", "vehicle", "fruit"]
    for row in ("red car", {"red", "car"}, [7]):
        with pytest.raises(TypeError, match="row 0.*list of str"):
            model.predict([row])


def test_token_lists_in_fields():
    rows = [(title.split(), body and body.split()) for title, body in PAIRS]
    expected = fit(PAIRS).predict_proba(PAIRS)
    assert_array_equal(fit(rows, tokenizer="pretokenized").predict_proba(rows), expected)


def test_a_tokenizer_function_is_asked_for_at_load(tmp_path):
    model, path = fit(pa.array(TEXTS), tokenizer=str.split), tmp_path / "model"
    model.save(path)
    with pytest.raises(TypeError, match="tokenizer="):
        fastme.load(path)
    loaded = fastme.load(path, tokenizer=str.split)
    assert_array_equal(loaded.predict_proba(TEXTS), model.predict_proba(TEXTS))
    assert loaded.predict_proba(["RED"])[0] == pytest.approx([0.5, 0.5])
    with pytest.raises(TypeError, match="row 0.*list of str"):
        fit(tokenizer=str.lower)
