"""What reports, comparisons, tables, exports and audits give back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, TypeVar

from ._results import Usage

T = TypeVar("T")


class Interval(NamedTuple):
    """A range of values, with both ends included."""

    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% interval. `bounds` hold if every unscored episode fails, or passes."""

    mean: float
    interval: Interval
    bounds: Interval


@dataclass(frozen=True)
class PassAtK:
    """The chance that one of `k` samples passes, over the `tasks` that have as many scored."""

    k: int
    tasks: int
    mean: float
    interval: Interval


@dataclass(frozen=True)
class Scores:
    """The scores of some tasks. `hard` and `soft` are `None` if no episode is scored."""

    tasks: int
    families: int | None
    planned: int
    scored: int
    unscored: int
    passed: int
    hard: Estimate | None
    soft: Estimate | None
    pass_at_k: list[PassAtK]


@dataclass(frozen=True)
class _Printable:
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class _RunScores(Scores):
    samples: int
    categories: Mapping[str, Scores]
    metrics: Mapping[str, float]
    cost_usd: float | None
    marks: list[str]
    training_prohibited: bool


@dataclass(frozen=True)
class Report(_RunScores, _Printable):
    """A run's statistics. It prints as `rollout report` does. `run` is what `run.json` holds."""

    run: Mapping[str, Any] = field(repr=False)
    first_attempt_hard: float | None
    failure_reasons: Mapping[str, int]
    unscored_causes: Mapping[str, int]
    near_misses: Mapping[str, int]
    usage: Usage
    judge_usage: Usage | None
    warnings: list[str]


@dataclass(frozen=True)
class Side:
    """One run of a `Comparison`. Its means cover the paired tasks."""

    folder: str
    label: str | None
    hard: float
    soft: float
    marks: list[str]
    training_prohibited: bool


@dataclass(frozen=True)
class Comparison(_Printable):
    """Run `b` against the baseline `a`, paired by task. It prints as `rollout compare` does."""

    a: Side
    b: Side
    paired: int
    families: int | None
    only_a: int
    only_b: int
    neither: int
    difference: float
    interval: Interval
    p_value: float
    gained: list[str]
    lost: list[str]
    categories: Mapping[str, Mapping[str, float]]
    settings: Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Difference:
    """A run's `hard` minus the baseline's, over the `paired` tasks that both scored."""

    paired: int
    mean: float
    interval: Interval
    p_value: float


@dataclass(frozen=True)
class TableRow(_RunScores):
    """One run of a `Table`. Its `name` is its label, or else its folder."""

    name: str
    label: str | None
    folder: str
    model: str | None
    mode: str | None
    skill: str | None
    started_at: str | None
    ended_at: str | None
    cost_per_episode_usd: float | None
    tokens_per_episode: float | None
    is_baseline: bool
    difference: Difference | None


@dataclass(frozen=True)
class Table(_Printable):
    """A row for each run. It prints in the format that was asked for."""

    benchmark: str
    rows: list[TableRow]
    notes: list[str]


@dataclass(frozen=True)
class Exported(_Printable):
    """How many episodes an export wrote, and how many it left out for each cause."""

    written: int
    left_out: Mapping[str, int]


class Finding(NamedTuple):
    """Something wrong or unusual in the task `id`. Damage is more than an irregularity."""

    id: str
    kind: str
    detail: str
    is_damage: bool


# How to read each field whose annotation names one of these types.
_READERS: dict[str, Callable[[Any], object]] = {
    "Difference": lambda it: build(Difference, it),
    "Estimate": lambda it: build(Estimate, it),
    "Interval": Interval._make,
    "Side": lambda it: build(Side, it),
    "Usage": lambda it: build(Usage, it),
    "list[PassAtK]": lambda items: [build(PassAtK, it) for it in items],
    "list[TableRow]": lambda items: [build(TableRow, it) for it in items],
    "Mapping[str, Scores]": lambda named: {name: build(Scores, it) for name, it in named.items()},
}


def build(kind: type[T], values: Mapping[str, Any]) -> T:
    """One of the classes here, from its JSON form. That leaves out some fields that are `None`."""

    def read(annotation: object, value: object) -> object:
        reader = _READERS.get(str(annotation).removesuffix(" | None"))
        return value if reader is None or value is None else reader(value)

    dataclass_type: Any = kind
    return kind(**{it.name: read(it.type, values.get(it.name)) for it in fields(dataclass_type)})
