"""What a search found, in words."""

from dataclasses import dataclass, field
from typing import Any

from fastme.pickles import stable


@stable
@dataclass
class Tuning:
    metric: str
    changes: dict[str, Any] = field(default_factory=dict)  # to the settings given; often none
    verdict: str = "no setting was left to search"  # why there are no changes
    trials: list[tuple[dict[str, Any], float]] = field(default_factory=list)  # the default first
    gain: float = 0.0  # of the best trial, which is flattered by having been chosen
    needed: float = 0.0  # the gain that counts as beyond noise
    folds: int = 0  # none with validation rows
    held_rows: int = 0
    confirming_rows: int = 0  # further rows, on which only the default and the best were measured
    sampled_rows: int | None = None  # if the search used only some of the rows
    cut_short: bool = False
    seconds: float = 0.0
    call: str = ""  # Python that fits the same model

    def __str__(self) -> str:
        lines = []
        if len(self.trials) > 1:
            rows = f"{self.held_rows:,} {'held-out' if self.folds else 'validation'} rows"
            sample = f", from a sample of {self.sampled_rows:,}" if self.sampled_rows else ""
            end = "; time ran out before the rest" if self.cut_short else ""
            if self.confirming_rows:
                end = f", and the best with the default on {self.confirming_rows:,} more"
            lines.append(f"compared {len(self.trials)} settings on {rows}{sample}{end}")
            lines.append(f"{self.metric} of the default: {self.trials[0][1]:.4f}")
        if self.gain:
            lines[-1] += f"; the best gains {self.gain:.4f}, and noise could give {self.needed:.4f}"
        lines.append(
            f"chose {arguments(self.changes)}"
            if self.changes
            else f"kept the default: {self.verdict}"
        )
        return "\n".join([*lines, self.call] if self.call else lines)


def arguments(values: dict[str, Any]) -> str:
    """As Python keyword arguments; a function goes by its name."""
    return ", ".join(
        f"{name}={getattr(value, '__name__', None) or repr(value)}"
        for name, value in values.items()
    )
