"""The context graph, and word ranking, on a corpus that lies in batches."""

import json

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import fastme
from fastme.arrays import Rows, offsets_of
from fastme.cli import main
from fastme.execution.threads import Workers
from fastme.models.crmr import contexts
from fastme.selection.links import Links
from tests import scaling
from tests.reference import selection as reference
from tests.scaling import ListFeed, arrays_of

TEXTS, LABELS = scaling.corpus(1200)
FEW, MORE, MOST = (TEXTS[:100], LABELS[:100]), TEXTS[100:], 1500
documents = st.lists(st.lists(st.integers(0, 11), max_size=7), min_size=1, max_size=14)


@pytest.fixture(autouse=True)
def lowered(monkeypatch):
    scaling.lower_limits(monkeypatch)


def write(path, texts, labels=None):
    rows = ({"body": text, "label": labels and labels[i]} for i, text in enumerate(texts))
    path.write_text("\n".join(map(json.dumps, rows) if labels else texts) + "\n")
    return path


def positions(texts):
    firsts = [{term: text.index(term) for term in text} for text in texts]
    offsets = offsets_of(list(map(len, firsts)))
    columns = np.array([term for own in firsts for term in own], np.int32)
    values = np.array([at for own in firsts for at in own.values()], np.float32)
    return Rows(offsets[:-1], offsets[1:], columns, values, 12)


@settings(max_examples=30)
@given(documents, st.lists(st.integers(0, 13), max_size=9), st.sampled_from([0, 0.3]))
def test_links_are_counted_in_rows_beyond_the_sample(simd, sample, repeats, gamma):
    """Repeated rows change the counts, but neither the degrees nor which links there are."""
    more, workers = [sample[i % len(sample)] for i in repeats], Workers(1)
    links = Links.propose(positions(sample), 12, workers, gamma)
    tally = links.no_tally()
    for part in sample, more[:3], more[3:]:
        links.count(positions(part), tally, workers)
    graph = links.graph(tally, 3, workers)
    for term, wanted in enumerate(reference.graph(sample + more, 12, 3, gamma)):
        assert dict(graph.neighbors(term)) == pytest.approx(wanted, 1e-5)


@pytest.mark.parametrize("most", [MOST, "auto"])
@pytest.mark.parametrize(
    "kind, options",
    [(fastme.TextClassifier, {}), (fastme.CRMRVectorizer, {"gamma": 0.1, "select_on": "expanded"})],
)
def test_the_model_is_the_same_however_the_rows_arrive(kind, options, most, tmp_path):
    def fit(X, y, unlabeled, **run):
        return arrays_of(kind(max_vocabulary=most, **options, **run).fit(X, y, unlabeled=unlabeled))

    expected = fit(*FEW, MORE, n_jobs=1)
    assert fit(ListFeed(*FEW), None, ListFeed(MORE, LABELS, 500, 77), memory=1) == expected
    assert fit(*FEW, fastme.Files(write(tmp_path / "more.txt", MORE)), n_jobs=3) == expected


def test_every_labelled_row_of_a_large_corpus_counts_unless_its_weight_is_zero(monkeypatch):
    found, find = [], contexts._of_batches
    monkeypatch.setattr(contexts, "_of_batches", lambda *a: found.append(find(*a)) or found[-1])
    weights, feed = np.arange(len(TEXTS)) % 3, ListFeed(TEXTS, LABELS)
    plain = feed.targets
    feed.targets = lambda marks: type(plain(marks))(plain(marks).labels, weights)
    model = fastme.TextClassifier(max_vocabulary=MOST).fit(feed, unlabeled=["hinttopic0 a"] * 7)
    holding = sum("hinttopic0" in text for text, w in zip(TEXTS, weights, strict=True) if w)
    assert found[0].df[found[0].vocabularies[0].names().index("hinttopic0")] == holding + 7
    assert model.neighbors("hinttopic0") and model.score(*scaling.corpus(300, seed=1)) > 0.7


def test_a_large_corpus_is_transformed_as_it_is_fitted():
    vectorizer = fastme.CRMRVectorizer(50, max_vocabulary=MOST)
    matrix = vectorizer.fit_transform(ListFeed(TEXTS, LABELS))
    assert matrix.nnz and not (matrix != vectorizer.transform(TEXTS)).nnz


def test_a_cluster_gives_the_same_model(cluster):
    fits = (
        fastme.TextClassifier(max_vocabulary=MOST, scheduler=where).fit(
            ListFeed(*FEW), unlabeled=ListFeed(MORE[:500], LABELS)
        )
        for where in (cluster, None)
    )
    assert arrays_of(next(fits)) == arrays_of(next(fits))


def test_a_checkpoint_resumes_the_count_for_its_own_unlabelled_text(tmp_path, monkeypatch):
    calls, count, folder = [], contexts._count_links, tmp_path / "run"

    def counted(*args):
        calls.append(1)
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        return count(*args)

    def fit(unlabeled, **run):
        model = fastme.CRMRVectorizer(max_vocabulary=MOST, n_jobs=1, **run)
        return arrays_of(model.fit(*FEW, unlabeled=unlabeled))

    monkeypatch.setattr(contexts, "_count_links", counted)
    feed, stop_at = ListFeed(MORE, LABELS, 500, 77), 0
    expected, stop_at = fit(feed), 2 * len(calls)
    with pytest.raises(KeyboardInterrupt):
        fit(feed, checkpoint=folder)
    for other in None, MORE[1:], ListFeed(MORE[1:], LABELS):
        with pytest.raises(ValueError, match="other input"):
            fit(other, checkpoint=folder)
    assert fit(feed, checkpoint=folder) == expected and len(calls) == stop_at + 1 > 5


def test_the_command_line_takes_large_unlabelled_files(tmp_path):
    few, model = write(tmp_path / "few.jsonl", *FEW), tmp_path / "model.fastme"
    more = write(tmp_path / "more.jsonl", MORE, LABELS)
    command = f"train {few} --text body --unlabeled {more} --max-vocabulary {MOST} -o {model}"
    assert not main(command.split())
    expected = fastme.TextClassifier(max_vocabulary=MOST).fit(*FEW, unlabeled=MORE)
    assert arrays_of(fastme.load(model)) == arrays_of(expected)


def test_select_scores_every_row_of_a_large_corpus_but_refuses_mmr(tmp_path, capsys):
    data = write(tmp_path / "data.jsonl", TEXTS, LABELS)
    command, printed = f"select {data} --text body -k 4".split(), []
    for more in [], ["--max-vocabulary", str(MOST)]:
        assert not main(command + more)
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1] and "hinttopic0" in printed[0]
    assert main([*command, *more, "--criterion", "mmr"]) == 2
    assert "raise --max-vocabulary" in capsys.readouterr().err
