"""Running, resuming and merging."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from . import _native
from ._benchmark import Benchmark
from ._errors import RunStoppedError
from ._jobs import Event, encode, wait
from ._model import Caller, take_callable
from ._options import (
    CUSTOM,
    OfficeQaRunOptions,
    SpreadsheetRunOptions,
    StrPath,
    option_names,
    to_call,
)
from ._plan import gather_for
from ._results import Progress, RunResult, Summary, to_summary
from ._threads import Workers
from ._tools import Toolbox, take_functions

if TYPE_CHECKING:
    from typing_extensions import Unpack


def run(
    benchmark: str | Benchmark, out: StrPath, *, data: StrPath | None = None, **options: Any
) -> RunResult:
    """Runs a benchmark, or resumes the run in `out`.

    `benchmark` is a `Benchmark`, or the name of a built-in one whose dataset is at `data`. `model`
    is `"PROVIDER/NAME"` or a callable. Each flag of `rollout run` is a keyword argument. For a
    built-in benchmark, `tools` lists further ones: names of built-in tools, and functions.
    """
    toolbox = take_functions(options) if isinstance(benchmark, str) else None
    given = gather_for(benchmark, "run", data, options)
    return _run(benchmark, data or "", out, given, toolbox=toolbox)


def run_spreadsheet(
    data: StrPath, out: StrPath, **options: Unpack[SpreadsheetRunOptions]
) -> RunResult:
    """Runs SpreadsheetBench from the dataset folder `data`, or resumes the run in `out`.

    `model` is `"PROVIDER/NAME"` or a callable. `SpreadsheetOptions` and `RunOptions` list the rest.
    """
    return run("spreadsheet", out, data=data, **options)


def run_officeqa(data: StrPath, out: StrPath, **options: Unpack[OfficeQaRunOptions]) -> RunResult:
    """Runs OfficeQA from the question file `data` over the corpus `docs`, or resumes it in `out`.

    `model` is `"PROVIDER/NAME"` or a callable. `OfficeQaOptions` and `RunOptions` list the rest.
    """
    return run("officeqa", out, data=data, **options)


def rescore(
    run: StrPath | RunResult,
    benchmark: Benchmark | None = None,
    *,
    out: StrPath | None = None,
    data: StrPath | None = None,
    **options: Any,
) -> RunResult:
    """Scores a run's outputs again, with no call to the agent.

    The scores go into the new folder `out`, or else replace the run's own. A run of a `Benchmark`
    needs `benchmark`, for its scorer and gold. For a built-in one, each flag of `rollout rescore`
    is a keyword argument, and `data` is needed only if the dataset has moved.
    """
    folder = os.fspath(run.folder if isinstance(run, RunResult) else run)
    if benchmark is None:
        # Only the run tells its benchmark, which then refuses the options of the others.
        known = {name for of in option_names().values() for name in of["rescore"]}
        for name in options.keys() - known:
            raise TypeError(f"unexpected keyword argument {name!r} for rescore")
        given = {name: value for name, value in options.items() if value is not None}
    elif not isinstance(benchmark, Benchmark):
        raise TypeError(f"benchmark must be a Benchmark, not {benchmark!r:.80}")
    else:
        given = gather_for(benchmark, "rescore", data, options)
    return _run(benchmark or "", data or "", folder if out is None else out, given, rescore=folder)


def merge(runs: Iterable[StrPath], out: StrPath) -> Summary:
    """Joins the shards of one experiment into the new run folder `out`."""
    if isinstance(runs, (str, Path)):
        raise TypeError("runs must be a list of folders")
    return to_summary(wait(_native.merge(list(runs), out)))


def read_summary(folder: StrPath) -> Summary:
    """The totals of a run folder as its journal stands, finished or not."""
    return to_summary(wait(_native.read_summary(folder)))


class _Helper(Protocol):
    """Serves a run's events. Its error is why the run stopped."""

    error: BaseException | None


def _run(
    benchmark: str | Benchmark,
    data: StrPath,
    out: StrPath,
    options: dict[str, Any],
    rescore: str | None = None,
    toolbox: Toolbox | None = None,
) -> RunResult:
    folder = Path(out).absolute()
    cluster, on_progress = options.pop("cluster", None), options.pop("on_progress", None)
    is_unnamed = callable(options.get("model")) and "model_name" not in options
    is_unnamed |= isinstance(benchmark, Benchmark) and benchmark._has_unnamed_judge
    model = take_callable(options)
    handlers: dict[str, Callable[[Event], None]] = {
        "progress": _Reporter(on_progress, is_unnamed).report
    }
    with ExitStack() as stack:
        workers = stack.enter_context(closing(Workers()))
        helpers: list[_Helper] = [workers]
        if isinstance(benchmark, Benchmark):
            call = {**to_call(benchmark.name, options), "definition": benchmark._definition}
            for topic, handler in benchmark._handlers().items():
                handlers[topic] = workers.serving(f"the benchmark's {topic} function", handler)
        else:
            call = to_call(benchmark, options)
        if toolbox is not None:
            call["functions"] = toolbox.schemas
            handlers["tool"] = workers.serving("a tool", toolbox.call)
        if cluster is not None:
            name = benchmark if isinstance(benchmark, str) else CUSTOM
            driver = stack.enter_context(closing(cluster._driver(name, options, model)))
            helpers.append(driver)
            handlers.update(driver.handlers)
        elif model is not None:
            caller = Caller(model, options.get("max_output_tokens"))
            if caller.is_async:
                handlers["model"] = workers.awaiting("the model", caller.acall)
            else:
                handlers["model"] = workers.serving("the model", caller.call)
        call.update(cluster=cluster is not None, rescore=rescore)
        job = _native.start_run(encode(call), data, folder)
        try:
            ending, summary = wait(job, handlers)
            return RunResult(folder, to_summary(summary), cast(Any, ending))
        except RunStoppedError:
            errors = [helper.error for helper in helpers if helper.error is not None]
            if not errors:
                raise
        raise errors[0]


class _Reporter:
    def __init__(self, on_progress: Callable[[Progress], object] | None, unnamed: bool) -> None:
        self._on_progress = on_progress
        self._warns_of_resume = unnamed

    def report(self, event: Event) -> None:
        progress = Progress(*json.loads(event.body))
        if self._warns_of_resume and progress.done:
            logging.getLogger("rollout").warning(
                "keeping %d results from a callable of the same name. If it may have changed "
                "since, use a new folder; give model_name to have that checked",
                progress.done,
            )
        self._warns_of_resume = False
        if self._on_progress is not None:
            self._on_progress(progress)
