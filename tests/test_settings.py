"""What derives from the declarations of settings and of blend parts."""

import argparse
import inspect
import pickle
import re
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import fastme
from fastme import checks, cli
from fastme.cli import model_options
from fastme.example import TRAIN
from fastme.models import ngram
from fastme.models.default import parts, train
from fastme.models.default.blend import Prior, class_scores
from fastme.models.default.holdout import BlendPart
from fastme.models.registry import MODELS
from fastme.models.settings import Setting
from tests.saved_models.make import LABELS, TEXTS

NOT_SETTINGS = {"n_jobs", "memory", "checkpoint", "scheduler", "warm_start", "verbose"}


@pytest.mark.parametrize("entry", MODELS, ids=lambda entry: entry.kind)
def test_an_estimator_has_its_models_settings_and_describes_them(entry):
    estimator = getattr(fastme, entry.estimator)
    parameters = inspect.signature(estimator).parameters
    defaults = {name: own.default for name, own in parameters.items() if name not in NOT_SETTINGS}
    declared = entry.package.Settings.declared()
    assert defaults == {name: setting.default for name, setting in declared.items()}
    assert all(name in estimator.__doc__ for name in declared)


@pytest.mark.parametrize("entry", MODELS, ids=lambda entry: entry.kind)
def test_a_file_records_every_setting(entry, tmp_path):
    fitted = getattr(fastme, entry.estimator)().fit(TEXTS, LABELS)
    fitted.save(tmp_path / "model")
    loaded = fastme.load(tmp_path / "model")
    assert {*loaded.model_.settings, "tokenizer", "threshold"} >= {
        *entry.package.Settings.declared()
    }
    assert loaded.get_params() == fitted.get_params()


@pytest.mark.parametrize("entry", MODELS, ids=lambda entry: entry.kind)
def test_a_tuned_setting_has_an_option_for_the_printed_command(entry):
    assert all(own.help for own in entry.package.Settings.declared().values() if own.search)


def test_help_may_hold_a_percent_sign():
    parser = argparse.ArgumentParser()
    model_options._add_option(parser, "--share", "share", Setting(5, checks.whole, "in % of rows"))
    assert "in % of rows (default: 5)" in parser.format_help()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--char-ngrams 3", "'3': must be 'auto', 'none' or shortest-longest with"),
        ("--class-weight x", "'x': must be 'none', 'balanced' (see"),
        ("--max-features none --criterion ig", "--criterion needs --max-features"),
    ],
)
def test_a_bad_option_is_refused_in_the_command_lines_words(options, message, tmp_path, capsys):
    assert cli.main(["train", str(TRAIN), "-o", str(tmp_path / "model"), *options.split()]) == 2
    assert message in capsys.readouterr().err


def test_pickled_settings_gain_those_declared_later():
    old = ngram.Settings(order=3)
    del vars(old)["unit"]
    assert vars(pickle.loads(pickle.dumps(old))) == vars(ngram.Settings(order=3))


def test_a_listed_blend_keeps_its_names_when_parts_are_added(monkeypatch):
    monkeypatch.setattr(parts, "PARTS", ("maxent", "new", *parts.PARTS[1:]))
    loaded = fastme.load(Path(__file__).parent / "saved_models/format1/linear.fastme")
    assert list(loaded.model_.notes["blend"])[:3] == ["maxent", "naive_bayes", "prior"]


@pytest.mark.parametrize(
    "labels",
    [LABELS, [label == LABELS[0] for label in LABELS], [[label] for label in LABELS]],
    ids=["classes", "two", "sets"],
)
def test_the_part_that_the_architecture_page_shows_works(labels, monkeypatch):
    page = (Path(__file__).parents[1] / "docs/architecture.md").read_text("utf-8")
    usual = fastme.TextClassifier().fit(TEXTS, labels).predict_proba(TEXTS)
    names = dict(vars(prior := parts.part_module("prior")))
    exec(textwrap.dedent(re.search(r"^ +class Part.*?(?=```)", page, re.S | re.M)[0]), names)
    monkeypatch.setattr(prior, "Part", names["Part"])
    shown = fastme.TextClassifier().fit(TEXTS, labels).predict_proba(TEXTS)
    np.testing.assert_allclose(shown, usual, atol=1e-6)


def test_any_number_of_parts_join_the_blend(monkeypatch):
    """A sixth part knows the held rows' labels, and leaves a mark in the bias."""

    class Oracle(BlendPart):
        name, prior = "oracle", Prior(0, 1)

        def held_out_scores(self, fold):
            truth = np.eye(fold.n_classes, dtype=np.float32)[self.data.labels[fold.scored]]
            return class_scores(truth, fold.n_classes)

        def finish(self, weight, fold):
            fold.weights.bias[0] += 100 * weight

    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(list("abcdefgh"), 5)) for _ in range(300)]
    monkeypatch.setitem(sys.modules, f"{parts.__name__}.oracle", SimpleNamespace(Part=Oracle))
    for module in parts, train:
        monkeypatch.setattr(module, "PARTS", (*module.PARTS, "oracle"))
    fitted = fastme.TextClassifier().fit(texts, random.integers(3, size=300))
    assert fitted.model_.notes["blend"]["oracle"] > 2
    assert not fitted.predict(texts).any()
