"""Keyword arguments. They follow the command's flags, and `None` means the default.

The registry declares them. The classes here only give their types to editors and type checkers.
"""

from __future__ import annotations

import functools
import json
import operator
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Union

from . import _native
from ._errors import UsageError

if TYPE_CHECKING:
    from ._model import ModelCallable
    from ._results import Progress
    from .ray import Cluster

StrPath = Union[str, "os.PathLike[str]"]


class _EnvOptions(TypedDict, total=False):
    skill: StrPath | None
    skill_text: str | None
    prompts: StrPath | None
    diagnostic: str | None
    trace_context: StrPath | Mapping[str, str] | None
    id: str | int | Iterable[str | int] | None
    ids: StrPath | Iterable[str | int] | None
    failed_in: StrPath | None
    exclude: StrPath | Iterable[str | int] | None
    shuffle: int | None
    limit: int | None
    shard: str | None
    max_turns: int | None
    sandbox: Literal["auto", "none"] | None


class _SpreadsheetOptions(_EnvOptions, total=False):
    mode: Literal["single", "multi", "react"] | None
    protocol: Literal["corrected", "official", "skillopt"] | None
    recalc: Literal["auto", "off"] | None
    engine: Literal["builtin", "libreoffice"] | None
    gold_feedback: bool | None
    python: StrPath | None
    script_timeout: float | None


class SpreadsheetOptions(_SpreadsheetOptions, total=False):
    """What shapes SpreadsheetBench's episodes and scores."""

    tools: Iterable[Literal["view"]] | None
    reward: Literal["hard", "soft", "dense"] | None


class Spreadsheet2Options(_EnvOptions, total=False):
    """What shapes the episodes and scores of SpreadsheetBench 2."""

    protocol: Literal["corrected", "official"] | None
    recalc: Literal["auto", "off"] | None
    python: StrPath | None
    tools: Iterable[Literal["view"]] | None
    reward: Literal["hard", "soft", "dense"] | None


class _OfficeQaOptions(_EnvOptions, total=False):
    docs: StrPath | Iterable[StrPath] | None
    mode: Literal["tools", "no-tools", "search", "web"] | None
    python: StrPath | None
    oracle_pages: bool | Literal["auto"] | None
    whole_corpus: bool | None
    protocol: Literal["official", "skillopt"] | None
    tolerance: float | None
    search_service: Literal["custom", "searxng"] | None
    search_url: str | None
    search_provider: str | None
    search_auth_env: str | None
    search_results: int | None
    search_timeout: float | None
    max_queries: int | None


class OfficeQaOptions(_OfficeQaOptions, total=False):
    """What shapes OfficeQA's episodes and scores."""

    tools: Iterable[Literal["python"]] | None
    reward: Literal["hard", "soft"] | None


class ModelOptions(TypedDict, total=False):
    """Where a model is, and how it is sampled."""

    model_name: str | None
    base_url: str | None
    profile: str | None
    config: StrPath | None
    temperature: float | None
    reasoning_effort: str | None
    max_output_tokens: int | None
    stall_timeout: float | None


class RunOptions(ModelOptions, total=False):
    """Who answers, and the limits of a run."""

    model: str | ModelCallable | None
    token_ids: bool | None
    agent: Literal["chat", "codex", "claude"] | None
    agent_program: StrPath | None
    agent_timeout: float | None
    label: str | None
    samples: int | None
    seed: int | None
    concurrency: int | None
    task_timeout: float | None
    max_attempts: int | None
    max_run_tokens: int | None
    max_cost: float | None
    on_progress: Callable[[Progress], object] | None
    cluster: Cluster | None


class SpreadsheetRunOptions(_SpreadsheetOptions, RunOptions, total=False):
    """The keyword arguments of `run_spreadsheet`."""

    tools: Iterable[Literal["view"] | Callable[..., object]] | None


class OfficeQaRunOptions(_OfficeQaOptions, RunOptions, total=False):
    """The keyword arguments of `run_officeqa`."""

    tools: Iterable[Literal["python"] | Callable[..., object]] | None


# The keyword arguments of a run that the package serves itself. All others are the registry's.
RUN_EXTRAS = ("model_name", "on_progress", "cluster")


# The registry's name for any benchmark that is written in Python.
CUSTOM = ""


@functools.cache
def option_names() -> dict[str, dict[str, list[str]]]:
    """The registry's options, by benchmark and by operation."""
    return dict(json.loads(_native.option_names()))


def gather(benchmark: str, operation: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Checks the names against the registry, and leaves out those that are `None`."""
    if benchmark not in option_names():
        known = ", ".join(filter(None, option_names()))
        raise UsageError(f"there is no benchmark `{benchmark}`; the built-in ones are {known}")
    allowed = [*option_names()[benchmark][operation]]
    allowed += RUN_EXTRAS if operation == "run" else ()
    for name in options:
        if name not in allowed:
            raise TypeError(f"unexpected keyword argument {name!r} for {benchmark or 'a run'}")
    given: dict[str, Any] = {
        name: _settled(value) for name, value in options.items() if value is not None
    }
    if "id" in given and not isinstance(given["id"], list):
        given["id"] = [given["id"]]
    for name in ("id", "ids", "exclude"):
        if isinstance(given.get(name), list):
            given[name] = [str(task) for task in given[name]]
    return given


def to_call(benchmark: str, options: Mapping[str, object]) -> dict[str, object]:
    """A call for the extension module, in JSON's types, with this process's interpreter."""
    plain = {name: _checked(name, value) for name, value in options.items()}
    own = {"model_name": plain.pop("model_name", None), "host_python": _host_python()}
    return {**own, "benchmark": benchmark, "options": plain}


def _checked(name: str, value: object) -> object:
    try:
        text = json.dumps(value, default=_plain, ensure_ascii=False, allow_nan=False)
        return json.loads(text.encode())
    except (TypeError, ValueError) as error:
        raise UsageError(f"{name}: {error}") from None


def _settled(value: object) -> object:
    """Reads any collection into a list, since a generator can be read only once."""
    if isinstance(value, (str, bytes, os.PathLike, Mapping)) or callable(value):
        return value
    is_scalar = getattr(value, "ndim", None) == 0
    return list(value) if isinstance(value, Iterable) and not is_scalar else value


def _plain(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    # NumPy's numbers.
    if hasattr(value, "__index__"):
        return operator.index(value)
    if hasattr(value, "__float__"):
        return float(value)
    raise TypeError(f"it cannot be a {type(value).__name__}")


def _host_python() -> str | None:
    """A program that embeds Python names itself here, and must not be started again."""
    is_python = os.path.basename(sys.executable or "").startswith("python")
    return sys.executable if is_python and not getattr(sys, "frozen", False) else None
