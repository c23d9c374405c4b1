"""Each text classifier, set up as its own documentation recommends."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench import corpora
from bench.peers import THREADS
from bench.peers.sets import Dataset
from bench.timing import timed


class Contender(ABC):
    """Only `fit` and `predict` are timed."""

    name: str
    refits = True  # whether a second fit in one process is sound

    def prepare(self, dataset: Dataset) -> None:  # noqa: B027
        """Write any input files; runs once, outside the measuring process."""

    def warm_up(self, dataset: Dataset) -> None:
        """Import the library and run its first-call code."""
        self.fit(dataset, corpora.generate(60, classes=3, vocabulary=200))

    def training_input(self, dataset: Dataset) -> Any:
        return dataset.raw("train")

    def test_input(self, dataset: Dataset) -> list[str]:
        return dataset.raw("test").texts

    @abstractmethod
    def fit(self, dataset: Dataset, train: Any) -> Any: ...

    def predict(self, model: Any, texts: list[str]) -> Any:
        return model.predict(texts)

    def labels(self, dataset: Dataset, model: Any) -> list[str]:
        """The predicted label of every test row."""
        return list(self.predict(model, self.test_input(dataset)))


@dataclass(frozen=True)
class Fastme(Contender):
    name: str = "fastme"
    threads: int = THREADS

    def fit(self, dataset: Dataset, train: corpora.Split) -> Any:
        import fastme

        return fastme.TextClassifier(n_jobs=self.threads).fit(*train)


def count_vectorizer(dataset: Dataset, ngrams: int = 2, **settings: Any) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    analyzer = "char" if dataset.unspaced else "word"
    return CountVectorizer(analyzer=analyzer, ngram_range=(1, ngrams), **settings)


@dataclass(frozen=True)
class ScikitLearn(Contender):
    """Tf-idf and `LinearSVC`. `TfidfVectorizer` runs as its two steps, to time the counting too."""

    name: str
    ngrams: int

    def fit(self, dataset: Dataset, train: corpora.Split) -> Any:
        from sklearn.feature_extraction.text import TfidfTransformer
        from sklearn.pipeline import make_pipeline
        from sklearn.svm import LinearSVC

        counter = count_vectorizer(dataset, self.ngrams, dtype=float)
        counting_seconds, counts = timed(counter.fit_transform, train.texts)
        weighting = TfidfTransformer(sublinear_tf=True).fit(counts)
        svm = LinearSVC().fit(weighting.transform(counts, copy=False), train.labels)
        model = make_pipeline(counter, weighting, svm)
        model.counting_seconds = counting_seconds
        return model


class FileDriven(Contender):
    """A native program that reads shuffled, tokenized lines from a file."""

    @abstractmethod
    def path(self, dataset: Dataset) -> Path: ...

    @abstractmethod
    def line(self, text: str, label: int) -> str: ...

    def prepare(self, dataset: Dataset) -> None:
        if not self.path(dataset).exists():
            self.write(dataset, "train", self.path(dataset))

    def write(self, dataset: Dataset, split: str, path: Path) -> None:
        number = {label: index for index, label in enumerate(dataset.classes)}
        with path.open("w", encoding="utf-8") as file:
            for text, label in zip(*dataset.tokenized(split), strict=True):
                print(self.line(text, number.get(label, 0)), file=file)

    def training_input(self, dataset: Dataset) -> str:
        return str(self.path(dataset))


@dataclass(frozen=True)
class FastText(FileDriven):
    """`predict` always gets a list: for one sentence too that is its fastest public call."""

    name: str
    dim: int
    epoch: int
    lr: float
    loss: str = "softmax"
    refits = False  # a second fit in one process ends in NaN

    def path(self, dataset: Dataset) -> Path:
        return dataset.folder / "train.fasttext"

    def line(self, text: str, label: int) -> str:
        return f"__label__{label} {text}"

    def warm_up(self, dataset: Dataset) -> None:
        import fasttext  # noqa: F401

    def test_input(self, dataset: Dataset) -> list[str]:
        return dataset.tokenized("test").texts

    def fit(self, dataset: Dataset, train: str) -> Any:
        import fasttext

        settings = {"dim": self.dim, "epoch": self.epoch, "lr": self.lr, "loss": self.loss}
        return fasttext.train_supervised(train, wordNgrams=2, thread=THREADS, verbose=0, **settings)

    def labels(self, dataset: Dataset, model: Any) -> list[str]:
        best, _ = self.predict(model, self.test_input(dataset))
        return [dataset.classes[int(row[0].removeprefix("__label__"))] for row in best]


@dataclass(frozen=True)
class VowpalWabbit(FileDriven):
    """One pass by the native driver, which parses on one thread and learns on another."""

    name: str
    binary: bool = False
    reduction: str = "--oaa"
    bits: int = 24

    def path(self, dataset: Dataset) -> Path:
        return dataset.folder / ("train.binary.vw" if self.binary else "train.vw")

    def line(self, text: str, label: int) -> str:
        # ":" and "|" are syntax; tokenized text is lower case, so these stand-ins are unused.
        features = text.replace(":", "C").replace("|", "P")
        return f"{2 * label - 1 if self.binary else label + 1} | {features}"

    def warm_up(self, dataset: Dataset) -> None:
        self._run().finish()

    def options(self, dataset: Dataset) -> list[object]:
        binary = ["--binary", "--loss_function", "logistic"]
        loss = binary if self.binary else [self.reduction, len(dataset.classes)]
        return ["--ngram", 2, "-b", self.bits, *loss]

    def fit(self, dataset: Dataset, train: str) -> Any:
        return self._run("-d", train, *self.options(dataset))

    def labels(self, dataset: Dataset, model: Any) -> list[str]:
        saved, test, output = (dataset.folder / f"{name}.vw" for name in ("model", "test", "out"))
        model.save(str(saved))
        self.write(dataset, "test", test)
        self._run("-t", "-i", saved, "-d", test, "-p", output).finish()
        answers = map(int, output.read_text().split())
        return [dataset.classes[answer > 0 if self.binary else answer - 1] for answer in answers]

    @staticmethod
    def _run(*arguments: object) -> Any:
        from vowpalwabbit import Workspace

        return Workspace(arg_list=["--quiet", *map(str, arguments)])


FASTME = Fastme()
SKLEARN = ScikitLearn("scikit-learn", ngrams=2)
SKLEARN_UNIGRAMS = ScikitLearn("scikit-learn unigrams", ngrams=1)
FASTTEXT_QUICK = FastText("fastText quick", dim=10, epoch=5, lr=0.25)
FASTTEXT_LONG = FastText("fastText long", dim=16, epoch=25, lr=1.0)
FASTTEXT_WIDE = FastText("fastText wide", dim=50, epoch=50, lr=1.0)
VW = VowpalWabbit("VW")
VW_BINARY = VowpalWabbit("VW binary", binary=True)
FASTTEXT_TREE = FastText("fastText hierarchical", dim=10, epoch=5, lr=0.25, loss="hs")
VW_TREE = VowpalWabbit("VW log_multi", reduction="--log_multi")
MANY_CLASSES = 1000


def quickest(dataset: Dataset, bits: int = 18) -> tuple[FastText, VowpalWabbit]:
    """The native peers, each at the fastest of its settings for this many classes.

    18 bits is VW's default. A larger table has fewer collisions, and takes longer to fill.
    """
    fasttext, vw = FASTTEXT_QUICK, VW_BINARY if len(dataset.classes) == 2 else VW
    if len(dataset.classes) >= MANY_CLASSES:
        fasttext, vw = FASTTEXT_TREE, VW_TREE
    return fasttext, vw if bits == vw.bits else replace(
        vw, name=f"{vw.name}, {bits} bits", bits=bits
    )
