"""A model's settings, each declared once.

Validation, the command line's options, what a model file records and what tuning tries all derive
from the declarations. Nothing here imports NumPy, so that `fastme --help` answers at once.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from fastme import checks
from fastme.checks import Check, OneOf, either, within
from fastme.pickles import stable

if TYPE_CHECKING:
    from fastme.models.base import Model
    from fastme.text.tokenizer import Split

MOST_VOCABULARY = 200_000_000  # its sample must stay under 2³¹ tokens
NUMBERS = OneOf(("mask", "keep", "drop"))
NUMBERS_HELP = "what becomes of words with a digit; mask gives them one placeholder"


class SearchPoint(NamedTuple):
    """What the values that tuning tries may depend on."""

    start: Any  # the settings that the search began with, with "auto" resolved
    best: Any  # the best settings so far
    n_rows: int
    n_tokens: int
    one_label: bool  # whether each row has one hard label
    metric: str


@dataclass(frozen=True)
class Setting:
    default: Any
    check: Check
    help: str = ""  # without it, the setting has no option of its own, and must have no `search`
    flag: str = ""  # by default the setting's name, with dashes
    metavar: str = "N"
    switches: Mapping[str, Any] = field(default_factory=dict)  # flags that stand for a value
    search: Sequence[Any] | Callable[[SearchPoint], Sequence[Any]] = ()
    changes_counts: bool = False  # whether the term counts must be made again for a new value

    def values(self, at: SearchPoint) -> Sequence[Any]:
        """Those that tuning tries."""
        return self.search(at) if callable(self.search) else self.search


def setting(default: Any, check: Check, help: str = "", **more: Any) -> Any:
    """Declares a field of a settings class. The arguments are `Setting`'s."""
    return field(default=default, metadata={"setting": Setting(default, check, help, **more)})


@stable
@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """An instance always holds checked, plain values."""

    tokenizer: "Split" = setting(None, lambda name, value: value)  # Tokenizer checks it

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            vars(self)[name] = declared.check(name, vars(self)[name])

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A setting that is newer than the pickle has its default."""
        vars(self).update(self.defaults() | state)

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {name: own.default for name, own in cls.declared().items()}

    @classmethod
    @cache
    def declared(cls) -> dict[str, Setting]:
        return {own.name: own.metadata["setting"] for own in fields(cls)}

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        """From those of the values that are its settings."""
        return cls(**{name: values[name] for name in cls.declared() if name in values})

    @classmethod
    def of_model(cls, model: "Model") -> Self:
        """Those that would fit this model again; undoes `describe`."""
        values = {**model.settings, "tokenizer": model.tokenizer.split}
        values["threshold"] = getattr(model, "threshold", None)
        if isinstance(weights := values.get("class_weight"), list):
            values["class_weight"] = dict(
                zip(vars(model)["classes"].tolist(), weights, strict=True)
            )
        return cls.among(values)

    def describe(self, classes: Sequence[Any] = ()) -> dict[str, Any]:
        """For a model file, whose header holds the tokenizer and the threshold apart. JSON keys
        are strings, so a dict of class weights becomes a list in the order of the classes."""
        saved = {k: v for k, v in vars(self).items() if k not in ("tokenizer", "threshold")}
        if isinstance(weights := saved.get("class_weight"), Mapping):
            saved["class_weight"] = [float(weights.get(name, 1)) for name in classes]
        return saved

    def changed_from(self, other: Self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value != vars(other)[name]}

    def counts_key(self) -> tuple[Any, ...]:
        """Equal for settings that give the same term counts."""
        return tuple(vars(self)[k] for k, own in self.declared().items() if own.changes_counts)


@dataclass(frozen=True, kw_only=True)
class TrainerSettings(ModelSettings):
    """Of a model that trains on a corpus of any size."""

    max_vocabulary: int | str = setting(
        "auto",
        either("auto", otherwise=within(checks.whole, 1, MOST_VOCABULARY)),
        "the most terms that training considers",
    )


@dataclass(frozen=True, kw_only=True)
class ClassifierSettings(TrainerSettings):
    threshold: float | None = setting(None, either(None, otherwise=checks.fraction))
