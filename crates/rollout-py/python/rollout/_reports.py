"""What runs mean: reports, comparisons, tables and exports; and audits of datasets."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Iterable
from typing import Any, Literal, TypeVar, Union

from . import _native
from ._figures import Comparison, Exported, Finding, Report, Table, build
from ._jobs import encode, wait
from ._options import StrPath, to_call
from ._plan import gather_for
from ._results import RunResult

T = TypeVar("T")
Run = Union[StrPath, RunResult]


def report(run: Run, *, html: StrPath | None = None, xlsx: StrPath | None = None) -> Report:
    """A run's scores with their intervals, finished or not. It can write a page and a workbook."""
    return _read(Report, _native.report(_folder(run), html, xlsx))


def compare(a: Run, b: Run, *, html: StrPath | None = None) -> Comparison:
    """Compares `b` with the baseline `a`, task by task. It can write a page of the changes."""
    return _read(Comparison, _native.compare(_folder(a), _folder(b), html))


def table(
    runs: Iterable[Run],
    *,
    format: Literal["text", "md", "csv", "latex", "json"] = "text",
    baseline: Run | None = None,
    html: StrPath | None = None,
) -> Table:
    """A row for each run, with its paired difference from any `baseline`.

    The result prints in `format`. `html` also writes a page with a plot of score against cost.
    """
    if isinstance(runs, (str, os.PathLike, RunResult)):
        raise TypeError("runs must be a list of folders")
    base = None if baseline is None else _folder(baseline)
    made = _read(Table, _native.table([_folder(run) for run in runs], format, base, html))
    if format == "csv":
        for note in made.notes:
            logging.getLogger("rollout").warning("%r", note)
    return made


def export(
    run: Run,
    out: StrPath,
    *,
    format: Literal["sft", "hf", "rl", "atif"],
    passing_only: bool = False,
    reward: Literal["hard", "soft", "dense"] | None = None,
) -> Exported:
    """Writes a run's conversations as training data: to the file `out`, or for `atif` a folder.

    `reward` is what an episode earns in `rl`; by default `hard`.
    """
    counts, text = wait(_native.export(_folder(run), format, out, passing_only, reward))
    left_out = json.loads(counts)
    return Exported(text, left_out.pop("written"), {why: n for why, n in left_out.items() if n})


def audit(benchmark: str, data: StrPath, **options: Any) -> list[Finding]:
    """Finds the broken and the irregular tasks of a built-in benchmark's dataset, with no model.

    Each flag of `rollout audit` is a keyword argument.
    """
    call = to_call(benchmark, gather_for(benchmark, "audit", data, options))
    return [Finding(*found) for found in json.loads(wait(_native.audit(encode(call), data)))]


def _folder(run: Run) -> StrPath:
    return run.folder if isinstance(run, RunResult) else run


def _read(kind: type[T], job: _native.Job[tuple[bytes, str]]) -> T:
    values, text = wait(job)
    return build(kind, {**json.loads(values), "text": text})
