"""The default classifier."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from fastme.estimators.base import TextClassifierBase, keep_parameters
from fastme.feed import Targets
from fastme.models import crmr, default
from fastme.text.tokenizer import Split

if TYPE_CHECKING:
    from fastme.tuning.result import Tuning


class TextClassifier(TextClassifierBase):
    """Raw text to calibrated class probabilities, with nothing to tune.

    Parameters
    ----------
    C : "auto" or float
        Inverse regularisation. "auto" follows the size and noise of the data.
    class_weight : None, "balanced" or dict
        Multiplies the sample weights. Only the ratios of weights matter.
    max_features : None or int
        The most terms (words, bigrams and character n-grams) that the model keeps.
    criterion : "mmr", "ig", "chi2", "ece", "mi" or "df"
        How `max_features` chooses them: by marginal relevance, or as `term_scores` ranks them.
    max_vocabulary : "auto" or int
        The most terms that training considers: the most useful. See docs/scale.md.
    max_size : None, int or str
        The largest that the saved file may be, in bytes or as "2MB". See docs/small-models.md.
    expand : "auto", True or False
        Whether to learn from which words occur together. "auto" does so if `fit` is given
        unlabelled text, and False ignores such text. Held-out rows decide the amount, `expansion_`.
    generative : bool
        With several fields, whether trigram language models may join the blend if held-out rows
        show that they help. They make the model larger and slower.
    word_ngrams : int
        The most words in a term. `fastme.tune` searches this and the next six; see docs/tuning.md.
    char_ngrams : "auto", None or (int, int)
        The lengths of character n-grams. "auto" is (4, 4), or None on a large corpus.
    min_df : int
        How often a word or character n-gram must occur. Words are always kept.
    lead : "auto", True or False
        Whether a text's opening counts for more. "auto" tries that on long multi-label texts.
    ngram_weight, char_weight : float
        The weights of word and of character n-grams, a word's being 1. "auto" is 1, or 0.6 where
        labels are fitted one by one.
    chi2_power : float
        A term is weighted by (1 + χ²) to this power, from 0 to 1.
    threshold : None or float
        `predict` gives None where the best probability is lower, or no term is known.
    tokenizer : None, "pretokenized" or callable
        None is the built-in Unicode scanner. A callable maps a text to its tokens and is not saved.
    n_jobs : None or int
        Threads; by default every core this process may use. The model does not depend on it.
    memory, checkpoint, scheduler
        A budget such as "2GB", a folder to resume from, and a Dask scheduler's address, Client or
        "local". The model depends on none of them. See docs/scale.md.
    warm_start : bool
        Whether `fit` goes on from the fitted or loaded model, keeping its terms and classes.
        See docs/warm-start.md.
    random_state : int, None or generator
        Seeds the order in which the solver visits the rows.
    verbose : bool
        Draws a progress bar on standard error.
    """

    _package = default
    tuning_: "Tuning"  # set by `fastme.tune`

    def __init__(
        self,
        C: float | str = "auto",
        *,
        class_weight: str | Mapping[Any, float] | None = None,
        max_features: int | None = None,
        criterion: str = "mmr",
        max_vocabulary: int | str = "auto",
        max_size: int | str | None = None,
        expand: bool | str = "auto",
        generative: bool = True,
        word_ngrams: int = 2,
        char_ngrams: tuple[int, int] | str | None = "auto",
        min_df: int = 2,
        lead: bool | str = "auto",
        ngram_weight: float | str = "auto",
        char_weight: float = 0.5,
        chi2_power: float = 0.2,
        threshold: float | None = None,
        tokenizer: Split = None,
        n_jobs: int | None = None,
        memory: int | str | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        scheduler: Any = None,
        warm_start: bool = False,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        keep_parameters(self, locals())

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        unlabeled: Any = None,
        *,
        soft_labels: Any = None,
        groups: Any = None,
    ) -> "TextClassifier":
        """X is a list, iterator, array or column of texts; tuples or a frame hold fields.

        X may also be `fastme.Files`, which hold their own labels.
        `unlabeled` is more texts like X, to learn which words occur together.
        `soft_labels`, in place of y, maps each class to its probability in every row.
        `groups` names each row's document, thread or customer, whose rows are held out together.
        """
        self._train(X, Targets(y, sample_weight, soft_labels, groups), unlabeled=unlabeled)
        return self

    @property
    def expansion_(self) -> float:
        """The weight that the context model was given; 0 if it did not help or was not tried."""
        return self._fitted().notes.get("blend", {}).get("context", 0.0)

    def neighbors(self, word: str, n: int | None = None) -> list[tuple[str, float]]:
        """(neighbour, p(neighbour | word)), strongest first, for a model fitted with expansion."""
        return crmr.neighbors(self._fitted(), word, n)
