"""Running, resuming and merging."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from . import _native
from ._errors import RunStoppedError, UsageError
from ._jobs import Event, wait
from ._model import Caller, ModelCallable, name_of
from ._options import OfficeQaRunOptions, SpreadsheetRunOptions, StrPath, gather, serialize
from ._results import Progress, RunResult, Summary, to_summary

if TYPE_CHECKING:
    from typing_extensions import Unpack

_API_OPTIONS = ("base_url", "temperature", "reasoning_effort", "stall_timeout")


def run_spreadsheet(
    data: StrPath, out: StrPath, **options: Unpack[SpreadsheetRunOptions]
) -> RunResult:
    """Runs SpreadsheetBench from the dataset folder `data`, or resumes the run in `out`.

    `model` is `"PROVIDER/NAME"` or a callable. `SpreadsheetOptions` and `RunOptions` list the rest.
    """
    return _run(data, out, gather("spreadsheet", options, SpreadsheetRunOptions))


def run_officeqa(data: StrPath, out: StrPath, **options: Unpack[OfficeQaRunOptions]) -> RunResult:
    """Runs OfficeQA from the question file `data` over the corpus `docs`, or resumes it in `out`.

    `model` is `"PROVIDER/NAME"` or a callable. `OfficeQaOptions` and `RunOptions` list the rest.
    """
    return _run(data, out, gather("officeqa", options, OfficeQaRunOptions))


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


def _run(data: StrPath, out: StrPath, options: dict[str, Any]) -> RunResult:
    folder = Path(out).absolute()
    cluster, on_progress = options.pop("cluster", None), options.pop("on_progress", None)
    is_named = "model_name" in options
    model = _take_callable(options)
    handlers = {"progress": _Reporter(on_progress, model is not None and not is_named).report}
    helper: _Helper | None = None
    with ExitStack() as stack:
        if cluster is not None:
            helper = driver = stack.enter_context(closing(cluster._driver(options, model)))
            handlers.update(driver.handlers)
        elif model is not None:
            caller = Caller(model, options.get("max_output_tokens"))
            helper = stack.enter_context(closing(caller))
            handlers["model"] = caller.submit
        places = {"data": data, "out": folder, "cluster": cluster is not None}
        try:
            ending, summary = wait(_native.start_run(serialize({**options, **places})), handlers)
            return RunResult(folder, to_summary(summary), cast(Any, ending))
        except RunStoppedError:
            if helper is None or helper.error is None:
                raise
        raise helper.error


def _take_callable(options: dict[str, Any]) -> ModelCallable | None:
    """Leaves a name in the callable's place."""
    if not callable(options.get("model")):
        if "model_name" in options:
            raise UsageError("model_name: it names a callable, and the model is none")
        return None
    for name in _API_OPTIONS:
        if name in options:
            raise UsageError(f"{name}: it is for a model API, and the model is a callable")
    model: ModelCallable = options.pop("model")
    options.setdefault("model_name", name_of(model))
    return model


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
