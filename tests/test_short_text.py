"""TextClassifier with unlabelled text and with max_features, and their commands."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import fastme
from bench.corpora import generate
from bench.zhang import sets
from fastme import TextClassifier
from fastme.cli import main
from fastme.features.term_sets import term_names
from fastme.models.default.blend import class_scores, fit_blend
from fastme.models.default.parts import PARTS, part_module

TOY = ["red apple", "ripe pear", "fast car", "old truck"], ["fruit", "fruit", "vehicle", "vehicle"]


def topics(n_rows, n_classes, seed):
    """Four words of one of the topics, which have 300 words each."""
    random = np.random.default_rng(seed)
    labels = np.arange(n_rows) % n_classes
    words = random.integers(0, 300, (n_rows, 4)) * n_classes + labels[:, None]
    return [" ".join(chr(0x561 + w // 38) + chr(0x561 + w % 38) for w in r) for r in words], labels


def names(classifier):
    return [name for name in term_names(classifier.model_.vocabularies, None) if name]


@pytest.mark.parametrize("n_classes", [2, 4])
def test_unlabelled_text_teaches_words_that_no_labelled_row_holds(n_classes):
    few, test = topics(10 * n_classes, n_classes, 0), topics(400, n_classes, 1)
    helped = TextClassifier().fit(*few, unlabeled=topics(3000, n_classes, 2)[0])
    assert TextClassifier().fit(*few).score(*test) < 0.8 < 0.98 < helped.score(*test)
    assert helped.expansion_ > 0


def test_contexts_that_mislead_get_no_weight():
    random = np.random.default_rng(0)
    helpful, labels = random.normal(size=(400, 2)), random.integers(0, 2, 400).astype(np.int32)
    helpful[np.arange(400), labels] += 1
    scores = {name: class_scores(random.normal(size=(400, 2)), 2) for name in PARTS[:2]}
    others = {name: part_module(name).Part.prior for name in PARTS}, 2, labels, np.ones(400)
    assert fit_blend(scores | {"context": class_scores(helpful, 2)}, *others)["context"] > 0.5
    misled = fit_blend(scores | {"context": class_scores(-helpful, 2)}, *others)
    assert misled == fit_blend(scores, *others)


def test_expand_decides_whether_there_is_a_graph():
    plain = TextClassifier().fit(*TOY)
    ignored = TextClassifier(expand=False).fit(*TOY, unlabeled=["apple pie"])
    assert (plain.predict_proba(TOY[0]) == ignored.predict_proba(TOY[0])).all()
    assert plain.expansion_ == 0
    with pytest.raises(ValueError, match="no context graph"):
        plain.neighbors("red")
    assert TextClassifier(expand=True).fit(*TOY).neighbors("RED") == [("apple", 1)]


@pytest.mark.parametrize("most", [None, 3])
@pytest.mark.parametrize("more", [[], [""], ["lonely"], [f"w{i}" for i in range(600)]], ids=len)
def test_unlabelled_text_with_nothing_to_offer(more, most):
    classifier = TextClassifier(max_features=most).fit(*TOY, unlabeled=more)
    np.testing.assert_allclose(classifier.predict_proba(["", "zebra"]), 0.5)
    assert most or classifier.predict(TOY[0]).tolist() == TOY[1]


def test_fields_and_unspaced_scripts():
    rows = [("我喜欢足球", "football"), ("股票上涨了", "shares")]
    classifier = TextClassifier().fit(rows, [0, 1], unlabeled=[("足球比赛", None)])
    assert "field0__足 球" in dict(classifier.neighbors("field0__比 赛"))
    assert classifier.predict(rows).tolist() == [0, 1]


@pytest.mark.parametrize(("n_rows", "most"), [(60, None), (60, 500), (2400, None), (2400, 200)])
def test_files_are_the_same_at_any_thread_count(tmp_path, n_rows, most):
    data, more, files = topics(n_rows, 3, 0), topics(1500, 3, 1)[0], set()
    for threads in (1, 2, 7):
        classifier = TextClassifier(max_features=most, n_jobs=threads).fit(*data, unlabeled=more)
        classifier.save(tmp_path / "model")
        files.add((tmp_path / "model").read_bytes())
    assert len(files) == 1
    word = names(classifier)[0]
    for other in (fastme.load(tmp_path / "model"), pickle.loads(pickle.dumps(classifier))):
        assert (other.predict_proba(more) == classifier.predict_proba(more)).all()
        assert other.neighbors(word) == classifier.neighbors(word) != []
        assert other.max_features == most


@pytest.mark.parametrize("criterion", ["mmr", "ig", "chi2", "ece", "mi", "df"])
def test_max_features_shrinks_the_model(tmp_path, criterion):
    data = generate(2500, classes=3, vocabulary=3000)
    small = TextClassifier(max_features=150, criterion=criterion).fit(*data)
    assert len(names(small)) == 150
    small.save(tmp_path / "small")
    assert (tmp_path / "small").stat().st_size < 12_000 + 2500  # a byte a row, to recognise them
    if criterion != "mi":  # which prefers the rarest terms
        assert small.score(*generate(300, classes=3, vocabulary=3000, seed=1)) > 0.8


def test_a_bigram_brings_its_words():
    texts = ["not good", "good not", "very bad", "bad very"] * 10
    classifier = TextClassifier(max_features=10).fit(texts, [0, 1] * 20)
    assert len(names(classifier)) == 10
    assert classifier.predict(texts[:4]).tolist() == [0, 1, 0, 1]


def test_selection_does_not_make_noise_look_learnable():
    texts, _ = generate(400, vocabulary=5000)
    labels = np.random.default_rng(5).integers(0, 2, 400)
    classifier = TextClassifier(max_features=100, criterion="chi2").fit(texts, labels)
    assert classifier.predict_proba(generate(200, vocabulary=5000, seed=1).texts).max() < 0.75


@pytest.mark.parametrize(
    ("settings", "more", "message"),
    [
        ({"max_features": 0}, None, "max_features must be"),
        ({"criterion": "gini"}, None, "criterion must be"),
        ({"expand": "yes"}, None, "expand must be"),
        ({}, "one text", "unlabeled: expected a list"),
        ({}, ["a", None], "unlabeled: row 1"),
        ({}, [("a", "b")], "unlabeled: .* have 2"),
    ],
)
def test_bad_input_is_named(settings, more, message):
    with pytest.raises((ValueError, TypeError), match=message):
        TextClassifier(**settings).fit(*TOY, unlabeled=more)


def test_few_labels_on_real_snippets(data_dir):
    train, test = sets.read("searchsnippets", data_dir)
    few, rest = sets.few_labels(train, 20, 0)
    alone = TextClassifier().fit(*few).score(*test)
    assert TextClassifier().fit(*few, unlabeled=rest).score(*test) > alone + 0.06


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("few.csv").write_text("text,label\na b,x\na b,x\na b c,x\nc d,y\nd e,y\nc e,y\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("more.txt", "a, f\n\ng h\n"),
        ("more", "a f\n"),
        ("more.csv", "id,text\n1,a f\n"),
        ("more.jsonl", '{"text": "a f"}\n{"text": null}\n'),
    ],
)
def test_train_reads_unlabelled_files(folder, name, content):
    Path(name).write_text(content)
    assert main(f"train few.csv --unlabeled {name} -o m.fastme".split()) == 0
    assert "a" in dict(fastme.load("m.fastme").neighbors("f"))
    assert main(f"train few.csv --unlabeled {name} -o {name}".split()) == 2
    assert Path(name).read_text() == content


def test_train_keeps_fewer_terms(folder):
    assert (
        main(
            [
                "train",
                "few.csv",
                "--max-features",
                "2",
                "--criterion",
                "ig",
                "--expand",
                "-o",
                "m.fastme",
            ]
        )
        == 0
    )
    assert names(fastme.load("m.fastme")) == ["a", "b"]
    assert main(["train", "few.csv", "--criterion", "ig", "-o", "m.fastme"]) == 2


def test_select_prints_ranked_terms(folder, capsys):
    assert main(["select", "few.csv", "-k", "2"]) == 0
    assert capsys.readouterr().out == "term\tscore\trows\na\t6\t3\nb\t6\t3\n"
    assert main(["select", "few.csv", "--criterion", "mmr", "--json"]) == 0
    rows = map(json.loads, capsys.readouterr().out.splitlines())
    assert [row["term"] for row in rows] == list("adebc")
    assert main(["select", "few.csv", "--criterion", "df", "--mmr-lambda", "0.5"]) == 2
    assert main(["select", "few.csv", "--min-df", "9"]) == 2
