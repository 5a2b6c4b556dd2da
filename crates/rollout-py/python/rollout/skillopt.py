"""The batch functions of SkillOpt 0.2.0, run by Rollout.

They take SkillOpt's arguments, return its rows and write its `predictions/`. They score by the
`skillopt` protocol. Each also takes:

- `model`, `base_url` and `profile`. If neither a model nor a profile is given, they come from
  `ROLLOUT_MODEL`, `ROLLOUT_BASE_URL` and `ROLLOUT_PROFILE`.
- `allow_unscored`, to return rows with no `hard` in place of raising `UnscoredError`.
- `skip_broken`, to give no row for a task that can never be scored, such as one with corrupt gold.
- any other keyword argument of `run_spreadsheet` or `run_officeqa`, which has the last word.
"""

from __future__ import annotations

import functools
import importlib
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ._batch import refuse_banned, run_items
from ._errors import UsageError
from ._model import ModelCallable
from ._options import StrPath
from ._results import Row
from ._run import run_officeqa, run_spreadsheet
from ._trainer import missing_prompts

__all__ = ["install", "run_batch", "run_spreadsheet_batch", "run_spreadsheet_batch_codegen"]


def install(*, skip_broken: bool = True, **options: Any) -> None:
    """Has SkillOpt's trainer run its batches here, each with these keyword arguments.

    Raises `UsageError` if SkillOpt lacks its prompt files, before anything is paid for.
    """
    importlib.import_module("skillopt.prompts")
    if problem := missing_prompts():
        raise UsageError(problem)
    functions: list[tuple[str, Callable[..., list[Row]]]] = [
        ("officeqa", run_batch),
        ("spreadsheetbench", run_spreadsheet_batch),
        ("spreadsheetbench", run_spreadsheet_batch_codegen),
    ]
    for env, function in functions:
        adapter = importlib.import_module(f"skillopt.envs.{env}.adapter")
        bound = functools.partial(function, skip_broken=skip_broken, **options)
        setattr(adapter, function.__name__, bound)


def run_spreadsheet_batch(
    items: Sequence[Mapping[str, Any]],
    data_root: StrPath,
    out_root: StrPath,
    skill_content: str,
    max_turns: int = 30,
    max_completion_tokens: int = 16384,
    max_api_workers: int = 64,
    task_timeout: float = 600,
    diagnostic_mode: bool = False,
    diagnostic_instruction: str = "",
    diagnostic_trace_context_by_id: Mapping[str, str] | None = None,
    *,
    model: str | ModelCallable | None = None,
    base_url: str | None = None,
    profile: str | None = None,
    allow_unscored: bool = False,
    skip_broken: bool = False,
    **options: Any,
) -> list[Row]:
    """Runs SpreadsheetBench items with an agent that has a shell."""
    return run_spreadsheet_batch_codegen(
        items,
        data_root,
        out_root,
        skill_content,
        mode="react",
        max_turns=max_turns,
        max_completion_tokens=max_completion_tokens,
        max_api_workers=max_api_workers,
        task_timeout=task_timeout,
        diagnostic_mode=diagnostic_mode,
        diagnostic_instruction=diagnostic_instruction,
        diagnostic_trace_context_by_id=diagnostic_trace_context_by_id,
        model=model,
        base_url=base_url,
        profile=profile,
        allow_unscored=allow_unscored,
        skip_broken=skip_broken,
        **options,
    )


def run_spreadsheet_batch_codegen(
    items: Sequence[Mapping[str, Any]],
    data_root: StrPath,
    out_root: StrPath,
    skill_content: str,
    mode: str = "single",
    max_turns: int = 5,
    max_completion_tokens: int = 16384,
    max_api_workers: int = 32,
    task_timeout: float = 0,
    use_eval_feedback: bool = False,
    diagnostic_mode: bool = False,
    diagnostic_instruction: str = "",
    diagnostic_trace_context_by_id: Mapping[str, str] | None = None,
    *,
    model: str | ModelCallable | None = None,
    base_url: str | None = None,
    profile: str | None = None,
    allow_unscored: bool = False,
    skip_broken: bool = False,
    **options: Any,
) -> list[Row]:
    """Runs SpreadsheetBench items with an agent that replies with a script."""
    items = list(items)
    folders = [
        Path(data_root, item.get("spreadsheet_path") or f"spreadsheet/{item.get('id')}").absolute()
        for item in items
    ]
    refuse_banned([Path(data_root), *folders])
    placed = [{**item, "spreadsheet_path": str(folder)} for item, folder in zip(items, folders)]
    translated = {
        **_common(model, base_url, profile, options),
        "skill_text": skill_content,
        "mode": mode,
        "max_turns": None if mode == "single" else max_turns,
        "max_output_tokens": max_completion_tokens,
        "concurrency": max_api_workers,
        "task_timeout": max(task_timeout, 0),
        "gold_feedback": bool(use_eval_feedback) and mode == "multi",
        "diagnostic": diagnostic_instruction if diagnostic_mode else None,
        "trace_context": diagnostic_trace_context_by_id,
        **options,
    }
    return run_items(
        run_spreadsheet, placed, Path(out_root), translated, allow_unscored, skip_broken
    )


def run_batch(
    items: Sequence[Mapping[str, Any]],
    out_root: StrPath,
    skill_content: str,
    *,
    workers: int = 8,
    max_tool_turns: int = 12,
    max_completion_tokens: int = 16384,
    search_mode: str = "offline",
    max_queries_per_turn: int = 4,
    search_api_url: str = "",
    search_auth_env: str = "OFFICEQA_CUSTOM_SEARCH_AUTH",
    search_provider: str = "duckduckgo",
    search_max_num_results: int = 4,
    search_timeout_seconds: float = 20,
    use_local_tools: bool = True,
    data_dirs: Sequence[StrPath] | StrPath | None = None,
    diagnostic_mode: bool = False,
    diagnostic_instruction: str = "",
    model: str | ModelCallable | None = None,
    base_url: str | None = None,
    profile: str | None = None,
    allow_unscored: bool = False,
    skip_broken: bool = False,
    **options: Any,
) -> list[Row]:
    """Runs OfficeQA items. The prompts hold the cited pages if the corpus has them parsed."""
    mode = (search_mode or "offline").strip().lower()
    docs = _corpus_roots(data_dirs)
    refuse_banned(docs)
    translated = {
        **_common(model, base_url, profile, options),
        "skill_text": skill_content,
        "docs": docs,
        "oracle_pages": "auto",
        "mode": "no-tools" if mode == "offline" and not use_local_tools else mode,
        "max_turns": max_tool_turns,
        "max_output_tokens": max_completion_tokens,
        "concurrency": workers,
        "max_queries": max_queries_per_turn,
        "search_url": search_api_url or None,
        "search_auth_env": search_auth_env,
        "search_provider": search_provider,
        "search_results": search_max_num_results,
        "search_timeout": search_timeout_seconds,
        "diagnostic": diagnostic_instruction if diagnostic_mode else None,
        **options,
    }
    return run_items(
        run_officeqa, list(items), Path(out_root), translated, allow_unscored, skip_broken
    )


def _common(
    model: str | ModelCallable | None,
    base_url: str | None,
    profile: str | None,
    options: Mapping[str, Any],
) -> dict[str, Any]:
    for name in ("samples", "id", "ids", "failed_in", "exclude", "shuffle", "limit", "shard"):
        if name in options:
            raise UsageError(f"{name}: a batch has exactly one row for each item")
    if model is None and profile is None:
        model = os.environ.get("ROLLOUT_MODEL") or None
        profile = os.environ.get("ROLLOUT_PROFILE") or None
        base_url = base_url or os.environ.get("ROLLOUT_BASE_URL") or None
    return {"model": model, "base_url": base_url, "profile": profile, "protocol": "skillopt"}


def _corpus_roots(data_dirs: Sequence[StrPath] | StrPath | None) -> list[Path]:
    """SkillOpt's configurations list places where the corpus may be, so some need not exist."""

    def split(listed: StrPath) -> list[str]:
        return [
            part.strip() for part in os.fspath(listed).replace(",", os.pathsep).split(os.pathsep)
        ]

    given = split(data_dirs) if isinstance(data_dirs, (str, os.PathLike)) else data_dirs or []
    names = [*given, *split(os.environ.get("OFFICEQA_DOCS_DIR", ""))]
    roots = list(dict.fromkeys(Path(name).expanduser().resolve() for name in names if name))
    return [root for root in roots if root.is_dir()] or roots
