from html.parser import HTMLParser

import numpy as np
import pytest

import fastme
from bench.corpora import generate
from tests.looked_up import measure

ODD = '"><script>alert(1)</script><img src=x>'


class Page(HTMLParser):
    def __init__(self, result, path, **options):
        super().__init__()
        result.save_report(path, **options)
        self.tags, self.attributes, self.text, self.marked = [], set(), "", []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data
        if self.tags and self.tags[-1] == "mark":
            self.marked.append(data)
            self.tags.append("")


@pytest.mark.parametrize("multilabel", [False, True])
def test_text_and_labels_stay_text(tmp_path, multilabel):
    texts, labels = generate(200, 7, 10, 100)
    texts = [f"{ODD} \ud800\0 {text}" for text in texts + texts[:9]]
    labels = [[ODD + label] if multilabel else ODD + label for label in labels + labels[-9:]]
    result = fastme.TextClassifier().cross_validate(texts, labels, 2, out_of_scope=["ba", ""])
    page = Page(result, tmp_path / "page.html", title=ODD)
    assert not {"script", "img", "link"} & set(page.tags)
    assert "src" not in page.attributes
    assert page.tags[0] == "html"
    assert f"{ODD}topic0" in page.text
    assert "\0" not in page.text
    result.save_review(tmp_path / "rows.xlsx")


@pytest.mark.parametrize("tokenizer", [None, str.split, "pretokenized"])
def test_the_words_behind_a_mistake_are_marked(tmp_path, tokenizer):
    texts = ["red apple", "ripe apple", "fast car", "old car", "zz " * 500 + "apple " + "q " * 500]
    if tokenizer == "pretokenized":
        texts = [text.split() for text in texts]
    clf = fastme.NgramClassifier(1, tokenizer=tokenizer).fit(texts[:4], list("aabb"))
    page = Page(clf.evaluate(texts[4:], ["b"]), tmp_path / "page.html")
    assert page.marked == ["for", "against", "apple"]


def test_a_model_that_answers_nothing_still_gets_a_page(tmp_path):
    clf = fastme.TextClassifier(threshold=0.5).fit(["red apple", "old car"], ["a", "b"])
    page = Page(clf.evaluate(["", "zzz"], ["a", "c"]), tmp_path / "page.html")
    assert "next to none" in page.text


def test_the_page_stays_small_at_2000_classes(tmp_path):
    random = np.random.default_rng(0)
    result = measure(np.arange(2000), random.dirichlet(np.ones(2000), 2000))
    assert "Of 2,000 classes" in Page(result, tmp_path / "page.html").text
    assert (tmp_path / "page.html").stat().st_size < 150_000
