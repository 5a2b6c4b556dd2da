"""What comes before a run: a dry run, and a split."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _native
from ._benchmark import Benchmark
from ._errors import UsageError
from ._jobs import encode, wait
from ._model import take_callable
from ._options import CUSTOM, StrPath, gather, to_call
from ._tools import take_functions


@dataclass(frozen=True)
class DryRun:
    """What a run would do. `system`, `user` and `tools` are those of the first `task`.

    The tokens and their cost are an estimate for the opening prompts that are still to be sent.
    The cost is `None` without a profile's prices. `broken` has the tasks that cannot be started.
    """

    task: str
    system: str
    user: str
    tools: list[dict[str, Any]]
    categories: Mapping[str, int]
    samples: int
    episodes: int
    scored: int
    max_turns: int
    opening_tokens: int
    opening_cost_usd: float | None
    broken: Mapping[str, str]


def dry_run(
    benchmark: str | Benchmark,
    out: StrPath | None = None,
    *,
    data: StrPath | None = None,
    **options: Any,
) -> DryRun:
    """Tells what `run` would do with the same arguments, with no request and no folder.

    It needs no key, no model and no `out`. A run that `out` holds is checked and counted in.
    """
    toolbox = take_functions(options) if isinstance(benchmark, str) else None
    given = gather_for(benchmark, "run", data, options)
    for name in ("cluster", "on_progress"):
        given.pop(name, None)
    take_callable(given)
    call = _to_call(benchmark, given)
    if toolbox is not None:
        call["functions"] = toolbox.schemas
    found = json.loads(wait(_native.dry_run(encode(call), data or "", out)))
    found.update({"tools": [], **found["opening"], "broken": dict(found["broken"])})
    return DryRun(**{name: found[name] for name in DryRun.__annotations__})


def split(
    benchmark: str | Benchmark,
    out: StrPath,
    *,
    data: StrPath | None = None,
    ratio: str | Sequence[float] | None = None,
    seed: int | None = None,
    **options: Any,
) -> dict[str, list[str]]:
    """Writes the id lists `train.txt`, `val.txt` and `test.txt` into `out`, and gives their ids.

    They are balanced by category, and keep families whole. `ratio` is 2:1:7 by default.
    """
    if ratio is not None and not isinstance(ratio, str):
        ratio = ":".join(map(str, ratio))
    given = gather_for(benchmark, "split", data, {**options, "ratio": ratio, "seed": seed})
    parts = json.loads(wait(_native.split(encode(_to_call(benchmark, given)), data or "", out)))
    return {part["name"]: part["ids"] for part in parts}


def gather_for(
    benchmark: str | Benchmark, operation: str, data: StrPath | None, options: Mapping[str, Any]
) -> dict[str, Any]:
    """Like `gather`, and checks that `data` is given if and only if the benchmark needs it."""
    if isinstance(benchmark, Benchmark):
        if data is not None:
            raise UsageError("data: a Benchmark has its own tasks")
        return gather(CUSTOM, operation, options)
    if not isinstance(benchmark, str) or not benchmark:
        raise TypeError(f"benchmark must be a Benchmark or a name, not {benchmark!r:.80}")
    given = gather(benchmark, operation, options)
    if data is None:
        raise UsageError(f"data: {benchmark} needs the path of its dataset")
    return given


def _to_call(benchmark: str | Benchmark, options: Mapping[str, Any]) -> dict[str, object]:
    if isinstance(benchmark, Benchmark):
        return {**to_call(benchmark.name, options), "definition": benchmark._definition}
    return to_call(benchmark, options)
