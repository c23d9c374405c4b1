"""A model depends on its rows and settings alone: not on memory, threads, cuts or interruptions."""

import errno
import os
import resource
from functools import partial

import numpy as np
import pytest

import fastme
from fastme.data.token_batches import sample_rows
from fastme.execution import budget, matrix
from fastme.execution.job import Job
from fastme.feed import Targets
from fastme.models import default
from fastme.solvers import _dual, dual
from tests import scaling
from tests.scaling import VOCABULARY, ListFeed, arrays_of

TEXTS, LABELS = scaling.corpus()
TEST = scaling.corpus(1000, seed=1)
SETS = [[label, "odd"] if i % 2 else [label] for i, label in enumerate(LABELS)]
TASKS = {
    "classes": (TEXTS, LABELS),
    "two classes": (TEXTS, [label < "topic2" for label in LABELS]),
    "label sets": ([text + " odd" * (i % 2) for i, text in enumerate(TEXTS)], SETS),
    "fields": ([(text[:60], text[60:]) for text in TEXTS], LABELS),
}


pytestmark = pytest.mark.usefixtures("lowered")


def fit(*data, max_vocabulary=VOCABULARY, **settings):
    return fastme.TextClassifier(max_vocabulary=max_vocabulary, **settings).fit(*data)


@pytest.mark.parametrize("most", [VOCABULARY, 30_000, "auto"])
@pytest.mark.parametrize("task", TASKS)
def test_the_model_is_the_same_however_the_rows_arrive(task, most, tmp_path, monkeypatch):
    monkeypatch.setattr(matrix, "RUNS_A_SHARD", 3)
    data = TASKS[task]
    expected = arrays_of(fit(*data, max_vocabulary=most, n_jobs=1))
    assert arrays_of(fit(*data, max_vocabulary=most, n_jobs=3, memory=1)) == expected
    for cuts, memory in ((4000, 4000), None), ((900, 77), 1):
        assert (
            arrays_of(fit(ListFeed(*data, *cuts), max_vocabulary=most, memory=memory)) == expected
        )
    assert not os.listdir(tmp_path / "spill")


def test_shards_learn_as_well_as_the_whole_even_when_sorted_by_label():
    whole = fit(TEXTS, LABELS, max_vocabulary="auto").score(*TEST)
    for data in (TEXTS, LABELS), scaling.corpus(by_label=True):
        assert fit(*data).score(*TEST) > whole - 0.02 > 0.7


def test_more_blocks_for_very_many_shards_learn_as_well(monkeypatch):
    two, copies, average = fit(TEXTS, LABELS).score(*TEST), set(), _dual.average
    monkeypatch.setattr(dual, "SHARDS_A_BLOCK", 2)
    monkeypatch.setattr(_dual, "average", lambda own, s: copies.add(len(own)) or average(own, s))
    assert fit(TEXTS, LABELS).score(*TEST) > two - 0.02 and min(copies) > 2


def test_the_vocabulary_keeps_the_terms_of_the_most_rows(monkeypatch):
    monkeypatch.setattr(budget, "LEAST_SCALE", 1 << 18)
    texts = ["aa bb", "aa bb", "aa cc", "dd aa", "dd ee"]
    (terms,) = fit(texts, [0, 0, 1, 1, 1], max_vocabulary=3).model_.vocabularies
    assert terms.names() == ["", "aa", "<s> aa", "chars:<aa>"]
    assert len(fit(TEXTS, LABELS, max_vocabulary=500).model_.vocabularies[0]) == 501


def test_the_sample_shares_its_tokens_among_the_classes():
    labels = np.repeat([0, 1, 2], [100, 10_000, 100_000])
    found = np.bincount(labels[sample_rows(labels, np.full(len(labels), 10), 41_000)])
    assert found[0] == 100 and found[1:] == pytest.approx([2000, 2000], rel=0.1)


@pytest.mark.parametrize("seed", [0, 1, 42])
def test_the_sample_is_unrelated_to_labels_that_were_drawn_at_random(seed):
    labels = (np.random.default_rng(seed).random(20_000, "f4") < 0.5).astype(np.int32)
    found = np.bincount(labels[sample_rows(labels, np.full(len(labels), 10), 20_000)])
    assert found == pytest.approx([1000, 1000], rel=0.1)


def test_enormous_texts_neither_swell_the_sample_nor_starve_it():
    labels = np.arange(400) % 40
    assert np.full(400, 900)[sample_rows(labels, np.full(400, 900), 1000)].sum() == 900
    assert len(set(labels[sample_rows(labels, np.full(400, 20), 1000)])) > 35
    assert sample_rows(labels[:3], np.array([5000, 0, 2000]), 1000).tolist() == [2]
    lengths = np.r_[[10**6] * 40, [2] * 360]
    assert sample_rows(labels, lengths, 1000).tolist() == list(range(40, 400))


def test_rows_of_weight_zero_leave_no_trace():
    weights = np.arange(len(TEXTS)) % 3
    kept = np.flatnonzero(weights)
    expected = arrays_of(fit([TEXTS[i] for i in kept], [LABELS[i] for i in kept], weights[kept]))
    feed = ListFeed(TEXTS, [label if i % 3 else None for i, label in enumerate(LABELS)])
    plain = feed.targets
    feed.targets = lambda marks: type(plain(marks))(plain(marks).labels, weights)
    assert arrays_of(fit(feed)) == expected


def test_a_budget_decides_what_spills(caplog):
    for memory, spills in (None, False), (1, True):
        with Job(memory=memory) as job:
            default.train_model(
                TEXTS, Targets(LABELS), default.Settings(max_vocabulary=VOCABULARY), job
            )
        assert (job.store.spilled > 0) == spills == ("max_vocabulary" in caplog.text)


def test_a_job_that_passes_its_budget_unforeseen_says_so(caplog, monkeypatch):
    for before, after in (3e9, 3.5e9), (1e8, 1.5e9):
        monkeypatch.setattr(budget, "peak_bytes", partial(next, iter([before, after])))
        with Job(memory=10**9):
            pass
        assert ("about 1,500 MB" in caplog.text) == bool(caplog.text) == (before < 1e9)


def test_many_classes_are_foreseen_to_pass_the_budget(caplog, monkeypatch):
    monkeypatch.setattr("fastme.models.default.train.MOST_CELLS", 0)
    monkeypatch.setattr(budget, "peak_bytes", lambda: 0)
    for n_classes in 2, 100:
        fit(TEXTS[:300], np.arange(300) % n_classes, memory=budget.PROCESS + 2_000_000)
        assert ("over the budget" in caplog.text) == (n_classes == 100)


class Stop(Exception):
    pass


def counting_sweeps(monkeypatch, stop_at=None):
    calls = []

    def counted(kernel, *args):
        calls.append(1)
        if len(calls) == stop_at:
            raise Stop
        return kernel(*args)

    for name in "sweep", "sweep_labels":
        monkeypatch.setattr(_dual, name, partial(counted, getattr(_dual, name)))
    return calls


def interrupted(data, folder, stop_at, **settings):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Stop):
        counting_sweeps(patch, stop_at)
        fit(*data, checkpoint=folder, **settings)


@pytest.mark.parametrize("memory", [None, 1])
@pytest.mark.parametrize("task", ["classes", "label sets"])
def test_a_stopped_run_resumes_to_the_same_model(task, memory, tmp_path, monkeypatch):
    feed, folder = ListFeed(*TASKS[task]), tmp_path / "checkpoint"
    calls = counting_sweeps(monkeypatch)
    expected, total = arrays_of(fit(feed)), len(calls)
    interrupted([feed], folder, total // 3, memory=memory)
    interrupted([feed], folder, total // 2, memory=memory)
    calls.clear()
    monkeypatch.setattr(scaling, "Batch", None)  # so reading again would fail
    assert arrays_of(fit(feed, checkpoint=folder, memory=memory)) == expected
    assert 0 < len(calls) < 0.7 * total and not folder.exists()


def test_a_checkpoint_serves_only_its_own_run(tmp_path):
    folder = tmp_path / "checkpoint"
    interrupted([TEXTS, LABELS], folder, 40)
    changed = [TEXTS[0].replace("a", "o"), *TEXTS[1:]]
    for data, settings in ((changed, LABELS), {}), ((TEXTS, LABELS), {"C": 2}):
        with pytest.raises(ValueError, match="other input, other settings"):
            fit(*data, checkpoint=folder, **settings)
    assert arrays_of(fit(TEXTS, LABELS, checkpoint=folder)) == arrays_of(fit(TEXTS, LABELS))
    with pytest.raises(ValueError, match="holds other files"):
        fit(TEXTS, LABELS, checkpoint=tmp_path)


def test_a_file_edited_with_its_size_and_mtime_kept_is_another_input(tmp_path):
    path, folder = tmp_path / "rows.csv", tmp_path / "checkpoint"
    path.write_text("text,label\n" + "red apple,a\nfast car,b\n" * 5)
    before = path.stat()
    interrupted([fastme.Files(path)], folder, 2)
    path.write_text("text,label\n" + "red apple,b\nfast car,a\n" * 5)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(ValueError, match="other input"):
        fit(fastme.Files(path), checkpoint=folder)


def test_a_checkpoint_tells_one_tokenizer_function_from_another(tmp_path):
    feed, folder = ListFeed(TEXTS[:1000], LABELS[:1000]), tmp_path / "checkpoint"
    words, stems = (lambda text: text.split()), (lambda text: [w[:3] for w in text.split()])
    interrupted([feed], folder, 2, tokenizer=words)
    with pytest.raises(ValueError, match="other input, other settings"):
        fit(feed, checkpoint=folder, tokenizer=stems)
    assert fit(feed, checkpoint=folder, tokenizer=words).score(*TEST) > 0.5


def test_a_refused_run_leaves_no_checkpoint_in_the_way(tmp_path):
    with pytest.raises(ValueError, match="class"):
        fit(ListFeed(TEXTS[:9], ["same"] * 9), checkpoint=tmp_path / "checkpoint")
    assert not (tmp_path / "checkpoint").exists()


def test_a_damaged_shard_is_named_and_made_again_once_deleted(tmp_path):
    feed, folder = ListFeed(TEXTS, LABELS), tmp_path / "checkpoint"
    interrupted([feed], folder, 40)
    shard = max(folder.glob("*.shard"), key=os.path.getsize)
    data = bytearray(shard.read_bytes())
    data[len(data) // 2] ^= 1
    shard.write_bytes(data)
    with pytest.raises(ValueError, match=f"{shard.name} is damaged"):
        fit(feed, checkpoint=folder)
    shard.unlink()
    assert arrays_of(fit(feed, checkpoint=folder)) == arrays_of(fit(feed))


def test_a_full_disk_names_the_file_and_leaves_nothing(tmp_path):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, before[1]))
    try:
        with pytest.raises(OSError, match=r"spill.*\.shard") as error:
            fit(TEXTS, LABELS, memory=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert error.value.errno == errno.EFBIG and not os.listdir(tmp_path / "spill")


def test_mapped_shards_hold_no_file_open():
    with Job(memory=1) as job:
        kept = [job.store.keep(np.full(9, i)) for i in range(50)]
        before, values = len(os.listdir("/dev/fd")), [own.get() for own in kept]
        assert len(os.listdir("/dev/fd")) == before
        values[7][:] = -1
        assert (values[8].tolist(), kept[7].get().tolist()) == ([8] * 9, [7] * 9)


def test_what_a_killed_job_left_is_removed_by_the_next(tmp_path):
    with Job(memory=1) as running:
        kept = running.store.keep(np.arange(9))
        abandoned = tmp_path / "spill" / "fastme-spill-old"
        abandoned.mkdir()
        (abandoned / "lock").touch()
        fit(TEXTS, LABELS, memory=1)
        assert not abandoned.exists() and kept.get().tolist() == list(range(9))


def test_the_usual_budget_follows_the_container(tmp_path, monkeypatch):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text("0::/pod/app\n")
    (tmp_path / "sys/fs/cgroup/pod/app").mkdir(parents=True)
    (tmp_path / "sys/fs/cgroup/pod/app/memory.max").write_text("max\n")
    (tmp_path / "sys/fs/cgroup/pod/memory.max").write_text("600000000\n")
    found = budget._limit_files(str(tmp_path))
    monkeypatch.setattr(budget, "_limit_files", lambda: found)
    assert budget.usual_memory.__wrapped__() == 300_000_000


@pytest.mark.parametrize("most", [VOCABULARY, "auto"])
def test_soft_labels_are_learnt_as_probabilities(most):
    shares = np.where(["hinttopic0" in text for text in TEXTS], 0.7, 0.2)
    classifier = fastme.TextClassifier(max_vocabulary=most)
    classifier.fit(TEXTS, soft_labels={"good": shares, "bad": 1 - shares})
    found = classifier.predict_proba(TEST[0])[:, classifier.classes_.tolist().index("good")]
    hinted = np.array(["hinttopic0" in text for text in TEST[0]])
    assert [found[hinted].mean(), found[~hinted].mean()] == pytest.approx([0.7, 0.2], abs=0.04)


def test_certain_soft_labels_are_plain_labels():
    columns = {name: [label == name for label in LABELS] for name in sorted(set(LABELS))[::-1]}
    soft = fastme.TextClassifier().fit(TEXTS, soft_labels=columns)
    assert arrays_of(soft) == arrays_of(fastme.TextClassifier().fit(TEXTS, LABELS))
    with pytest.raises(ValueError, match="row 1 .* sum to 1"):
        fastme.TextClassifier().fit(["a", "b"], soft_labels=[[0.5, 0.5], [0.5, 0.1]])
