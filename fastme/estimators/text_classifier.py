"""The default classifier."""

from typing import Any

from fastme.estimators.base import TextClassifierBase
from fastme.models import default
from fastme.progress import training_bar
from fastme.text.tokenizer import Split


class TextClassifier(TextClassifierBase):
    """Raw text to calibrated class probabilities, with nothing to tune.

    Parameters
    ----------
    C : "auto" or float
        Inverse regularisation. "auto" follows the size and noise of the data.
    class_weight : None, "balanced" or dict
        Multiplies the sample weights. Only the ratios of weights matter.
    threshold : None or float
        `predict` gives None where the best probability is lower, or no term is known.
    tokenizer : None, "pretokenized" or callable
        None is the built-in Unicode scanner. A callable maps a text to its tokens and is not saved.
    n_jobs : None or int
        Threads; by default every core this process may use. The model does not depend on it.
    random_state : int, None or generator
        Seeds the order of the rows and the holdout.
    verbose : bool
        Draws a progress bar on standard error.
    """

    def __init__(
        self,
        C: float | str = "auto",
        *,
        class_weight: Any = None,
        threshold: float | None = None,
        tokenizer: Split = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.C = C
        self.class_weight = class_weight
        self.threshold = threshold
        self.tokenizer = tokenizer
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "TextClassifier":
        """X is a list, iterator, array or column of texts; tuples or a frame hold fields."""
        settings = self.get_params(deep=False)
        threads, verbose = settings.pop("n_jobs"), settings.pop("verbose")
        with training_bar(bool(verbose)) as progress:
            self.model_ = default.train(
                X,
                y,
                default.Settings(**settings),
                sample_weight=sample_weight,
                threads=threads,
                progress=progress,
            )
        return self
