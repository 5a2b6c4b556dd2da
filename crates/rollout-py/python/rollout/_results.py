"""What runs and scorers give back."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

Row = dict[str, Any]
"""A line of `results.jsonl`. Its keys depend on the benchmark; an unscored one has no `hard`."""


@dataclass(frozen=True)
class Score:
    """The verdict on one answer. It is true if it passed. Its `float`, which it equals, is `soft`.

    `fail_reason`, `details` and `report` may show gold, so keep them from the agent.
    """

    hard: int
    soft: float
    fail_reason: str = ""
    metrics: Mapping[str, float] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    report: str = ""

    @property
    def passed(self) -> bool:
        """Whether the answer is right."""
        return self.hard == 1

    def __bool__(self) -> bool:
        return self.passed

    def __float__(self) -> float:
        return self.soft

    def __eq__(self, other: object) -> bool:
        # Else `score == 1` would be false for a right answer.
        return vars(self) == vars(other) if isinstance(other, Score) else self.soft == other

    def __hash__(self) -> int:
        return hash(self.soft)


@dataclass(frozen=True)
class Totals:
    """Counts and means. `hard` and `soft` cover scored episodes; `*_all` count the rest as 0."""

    planned: int
    scored: int
    unscored: int
    passed: int
    hard: float | None
    soft: float | None
    hard_all: float
    soft_all: float


@dataclass(frozen=True)
class Usage:
    """Tokens. They leave out the `unreported_replies`."""

    input_tokens: int
    cached_input_tokens: int
    cache_write_tokens: int
    output_tokens: int
    reasoning_tokens: int
    unreported_replies: int


@dataclass(frozen=True)
class Summary(Totals):
    """A run's totals, as in its `summary.json`."""

    benchmark: str
    protocol: str
    metrics: Mapping[str, float]
    categories: Mapping[str, Totals]
    unscored_causes: Mapping[str, int]
    usage: Usage
    cost_usd: float | None
    marks: list[str]
    training_prohibited: bool
    warnings: list[str] = field(default_factory=list)
    near_misses: Mapping[str, int] = field(default_factory=dict)
    judge_usage: Usage | None = None


@dataclass(frozen=True)
class Progress:
    """Where a run stands, in episodes. `done` includes those of earlier calls."""

    planned: int
    done: int
    passed: int
    unscored: int


@dataclass(frozen=True)
class RunResult:
    """A run that has ended without an error."""

    folder: Path
    summary: Summary
    ending: Literal["complete", "token_cap", "cost_cap"]

    @property
    def complete(self) -> bool:
        """Whether every planned episode has a score. If not, the same call tries the rest."""
        return self.summary.unscored == 0

    def rows(self) -> Iterator[Row]:
        """Reads one row for each planned episode, in dataset order.

        Two rows are equal if they differ in nothing but `duration_seconds`.
        """
        return map(_TimedRow, read_rows(self.folder))


class _TimedRow(Row):
    """Programs compare the rows of two runs, and no two runs take the same time."""

    def __eq__(self, other: object) -> bool:
        untimed = {"duration_seconds": None}
        return isinstance(other, dict) and {**self, **untimed} == {**other, **untimed}

    def __ne__(self, other: object) -> bool:
        return not self == other


def read_rows(folder: Path) -> Iterator[Row]:
    with open(folder / "results.jsonl", "rb") as lines:
        yield from map(json.loads, lines)


def to_score(score: Mapping[str, Any]) -> Score:
    return Score(
        hard=int(score["hard"]),
        soft=score["soft"],
        fail_reason=score.get("fail_reason", ""),
        metrics=score.get("metrics", {}),
        details=score.get("columns", {}),
        report=score.get("verification", ""),
    )


def to_summary(text: bytes) -> Summary:
    def known(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
        return {each.name: values[each.name] for each in fields(kind)}

    summary = known(Summary, {"judge_usage": None, **json.loads(text)})
    for name in ("usage", "judge_usage"):
        summary[name] = summary[name] and Usage(**known(Usage, summary[name]))
    summary["categories"] = {
        name: Totals(**known(Totals, totals)) for name, totals in summary["categories"].items()
    }
    return Summary(**summary)
