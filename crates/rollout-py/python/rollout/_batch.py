"""A batch of SkillOpt's items as a run folder."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from . import _native, _trainer
from ._errors import (
    DifferentRunError,
    FolderLockedError,
    InputError,
    TrainingProhibitedError,
    UnscoredError,
    UsageError,
)
from ._jobs import wait
from ._results import Row, RunResult, read_rows
from ._run import read_summary

# Where runs, releases and their outputs record the ban.
_BAN_FILES = ("run.json", "summary.json", "run-config.json", "manifest.json")
_JOURNAL = "journal.jsonl"


def run_items(
    run: Callable[..., RunResult],
    items: Sequence[Mapping[str, Any]],
    out: Path,
    options: Mapping[str, Any],
    allow_unscored: bool,
    skip_broken: bool,
) -> list[Row]:
    """Gives one row for each item, in their order, but for broken ones that are skipped."""
    refuse_banned([out])
    if (out / _JOURNAL).exists():
        # A run that was killed at once has a journal with nothing in it.
        with contextlib.suppress(InputError):
            if read_summary(out).training_prohibited:
                raise _banned(out / _JOURNAL)
    if not items:
        return []
    if options["model"] is None and options["profile"] is None:
        raise UsageError("give model= or profile=, or set ROLLOUT_MODEL or ROLLOUT_PROFILE")
    ids = [str(item.get("id", "")).strip() for item in items]
    distinct: dict[str, Mapping[str, Any]] = {}
    for number, (task, item) in enumerate(zip(ids, items), 1):
        if not task:
            raise UsageError(f"items: number {number} has no id")
        if distinct.setdefault(task, item) != item:
            raise UsageError(f"items: two different ones have the id {task!r}")
    try:
        with _counting_tokens(out):
            result = _run_as_target(run, _save(list(distinct.values()), out), out, options)
        by_id = {row["id"]: row for row in result.rows()}
        rows = [dict(by_id[task]) for task in ids]
        _link_escaped(out / "predictions", by_id)
        if skip_broken and not result.complete:
            rows = _without_broken(rows, out)
        if not allow_unscored and any("hard" not in row for row in rows):
            raise _unscored(rows)
        return rows
    except (DifferentRunError, FolderLockedError):
        # The results are another run's.
        raise
    except BaseException:
        _withdraw_partial_results(out)
        raise


def _run_as_target(
    run: Callable[..., RunResult], data: Path, out: Path, options: Mapping[str, Any]
) -> RunResult:
    inherited = _trainer.inherited(options)
    try:
        return run(data, out, **options, **inherited)
    except DifferentRunError as error:
        # The first release passed no effort on, and its batches must still resume.
        if not inherited or any("reasoning_effort" not in line for line in error.differences):
            raise
        with contextlib.suppress(DifferentRunError):
            result = run(data, out, **options)
            _trainer.warn_once(f"{out} goes on as it began, without SkillOpt's reasoning effort")
            return result
        raise


class _Episode(NamedTuple):
    id: str
    replies: int
    input_tokens: int
    output_tokens: int
    is_broken: bool


def _episodes(out: Path) -> list[_Episode]:
    """None before a run has begun."""
    try:
        return [_Episode(*episode) for episode in wait(_native.read_episodes(out))]
    except InputError:
        return []


@contextlib.contextmanager
def _counting_tokens(out: Path) -> Iterator[None]:
    """Tells SkillOpt what is spent meanwhile, without what a resumed batch had spent before."""

    def spent() -> list[int]:
        episodes = _episodes(out) if _trainer.is_counting() else []
        names = ("replies", "input_tokens", "output_tokens")
        return [sum(getattr(episode, name) for episode in episodes) for name in names]

    before = spent()
    yield
    _trainer.count_tokens(*(now - then for now, then in zip(spent(), before)))


def _without_broken(rows: list[Row], out: Path) -> list[Row]:
    broken = {episode.id for episode in _episodes(out) if episode.is_broken}
    kept = [row for row in rows if row["id"] not in broken]
    # A batch with nothing else points to a mistake, such as a wrong `data_root`.
    if not kept and len(broken) > 1:
        return rows
    for row in rows:
        if row["id"] in broken:
            _trainer.warn_once(f"task {row['id']} is left out: {row['fail_reason']}")
    # SkillOpt resumes from this file, and would count those rows as wrong.
    _replace(out / "results.jsonl", "".join(json.dumps(row) + "\n" for row in kept).encode())
    return kept


def refuse_banned(paths: Iterable[Path]) -> None:
    """Refuses a path in or below a folder that must be kept out of training."""
    folders = {above for path in paths for above in (path.resolve(), *path.resolve().parents)}
    for file in (folder / name for folder in sorted(folders) for name in _BAN_FILES):
        try:
            record = json.loads(file.read_bytes())
        except (OSError, ValueError):
            continue
        if isinstance(record, dict) and record.get("training_prohibited") is True:
            raise _banned(file)


def _banned(file: Path) -> TrainingProhibitedError:
    return TrainingProhibitedError(f"{file} prohibits training, so SkillOpt may not learn from it")


def _save(items: list[Mapping[str, Any]], out: Path) -> Path:
    """The items are the run's dataset. Agents cannot read `out`, and `rollout rescore` finds them
    there. The digest in the name keeps a call that is refused from replacing another's."""
    text = json.dumps([dict(item) for item in items], indent=1, default=str).encode()
    path = out / f"items-{hashlib.sha256(text).hexdigest():.12}.json"
    out.mkdir(parents=True, exist_ok=True)
    return _replace(path, text)


def _replace(path: Path, text: bytes) -> Path:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(text)
        return draft.replace(path)


def _link_escaped(predictions: Path, ids: Iterable[str]) -> None:
    """SkillOpt looks for a folder named by the bare id, and passes over a missing one."""
    wanted = {task for task in ids if os.path.basename(task) == task}
    for folder in predictions.glob("*%*"):
        if unquote(folder.name) in wanted:
            with contextlib.suppress(OSError, ValueError):
                (predictions / unquote(folder.name)).symlink_to(folder.name)


def _unscored(rows: list[Row]) -> UnscoredError:
    unscored = [row for row in rows if "hard" not in row]
    causes = "".join(f"\n  {row['id']}: {row['fail_reason']}" for row in unscored[:5])
    error = UnscoredError(
        f"{len(unscored)} of {len(rows)} episodes have no score, which SkillOpt would count as "
        f"wrong. Call again to retry them, or pass allow_unscored=True. skip_broken=True leaves "
        f"out tasks that can never be scored, unless all are such.{causes}"
    )
    error.rows = rows
    return error


def _withdraw_partial_results(out: Path) -> None:
    """SkillOpt takes any `results.jsonl` for a finished batch. A resume writes ours again."""
    with contextlib.suppress(OSError, ValueError):
        if (out / _JOURNAL).exists() and any("hard" not in row for row in read_rows(out)):
            (out / "results.jsonl").unlink()
