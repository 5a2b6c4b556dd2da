"""Batches of rewards, and `async` episodes and models."""

from __future__ import annotations

import asyncio
import threading
from pathlib import Path
from typing import Any

import pytest
import rollout
from rollout import Message
from support import (
    CRASH,
    DOUBLE,
    DOUBLE_SCRIPT,
    TRIPLE,
    Office,
    call,
    item_of,
    own_workbooks,
    researcher,
    until,
)

# Right for the first of a task's two cases.
HALF = DOUBLE.replace('book.active["A1"].value * 2', "14")
ENDLESS = "```python\nopen('started', 'w').close()\nwhile True: pass\n```"


@pytest.fixture
def temporary(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """Where envs make their working folders."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return tmp_path / "tmp"


def test_a_batch_keeps_its_order_and_marks_faults(
    sheets: Path, caplog: pytest.LogCaptureFixture
) -> None:
    (sheets / "spreadsheet/c/2_c_answer.xlsx").write_text("not a workbook")
    ids, replies = list("abcaba"), [DOUBLE, HALF, DOUBLE, TRIPLE, CRASH, ""]
    with rollout.SpreadsheetEnv(sheets) as env:
        assert env.rewards(ids, replies) == [1, 0, None, 0, 0, 0]
        assert "c gets no reward: unreadable-gold" in caplog.text
        assert env.rewards(ids[:2], replies[:2], reward="dense") == [1, 0.25]
        assert env.rewards(env.tasks[:1], [HALF], reward="soft") == [0.5]
        assert env.rewards([], []) == []


def test_an_envs_reward_is_that_of_its_episodes_and_batches(sheets: Path, out: Path) -> None:
    with rollout.SpreadsheetEnv(sheets, reward="dense") as env:
        episode = env.reset("a")
        step = episode.step(HALF)
        assert [step.reward] == [episode.reward] == env.rewards(["a"], [HALF]) == [0.25]
    metrics = {"ran": 1, "cells_fixed": 0.5, "cells_kept": 1}
    result = rollout.run_spreadsheet(sheets, out, model=lambda _: HALF, limit=1)
    assert episode.finish().metrics == next(result.rows())["metrics"] == metrics
    assert result.summary.metrics == metrics


@pytest.mark.parametrize(
    ("row", "metrics"), [([7, 1], [1, 0, 1]), ([0, 14], [1, 1, 0]), (None, [0, 0, 0])]
)
def test_the_second_spreadsheet_benchmark_has_the_metrics(
    tmp_path: Path, out: Path, row: list[int] | None, metrics: list[int]
) -> None:
    code = f"import openpyxl; b = openpyxl.Workbook(); b.active.append(list({row}))"
    code += "; b.save('output.xlsx')"

    def model(messages: list[Message]) -> rollout.Reply:
        return call("submit") if len(messages) > 2 else call("bash", cmd=f'python -c "{code}"')

    data = own_workbooks(tmp_path)
    found = rollout.run("spreadsheet2", out, data=data, model=model, max_turns=2).summary.metrics
    assert [found[name] for name in ("ran", "cells_fixed", "cells_kept")] == metrics


def test_trls_arguments_are_taken(sheets: Path) -> None:
    write = {"role": "assistant", **call("write_file", path="solution.py", content=DOUBLE_SCRIPT)}
    result, done = {"role": "tool", "content": "ok"}, {"role": "assistant", "content": "Done."}
    completions = [[write, result, done], [done, write], "Done."]
    with rollout.SpreadsheetEnv(sheets, mode="react") as env:
        for column in ("task_ids", "task_id", "id"):
            columns: dict[str, Any] = {column: list("abc"), "reward": [0] * 3, "trainer_state": 1}
            assert env.rewards(prompts=[""] * 3, completions=completions, **columns) == [1, 0, 0]


def test_a_batch_that_makes_no_sense_is_refused(office: Office) -> None:
    env = rollout.OfficeQaEnv(office.questions, docs=office.docs)
    assert env.rewards(["q0", "q1"], ["<answer>100</answer> \ud83d"] * 2) == [1, 0]
    for ids, completions, error, words in [
        (["q0", "q9"], ["", ""], rollout.UsageError, "q9"),
        (["q0"], ["", ""], rollout.UsageError, "1 task ids for 2"),
        ("q0", ["", ""], TypeError, "list of task ids"),
        (None, [""], TypeError, "column `task_id`"),
        (["q0"], "x", TypeError, "must be a list"),
        (["q0"], [None], TypeError, "a reply is text"),
        (["q0"], [[{"role": "user", "content": ""}]], TypeError, "no message of the assistant"),
    ]:
        with pytest.raises(error, match=words):
            env.rewards(ids, completions)
    with pytest.raises(rollout.UsageError, match="reward.*sparse"):
        env.rewards([], [], reward="sparse")
    with pytest.raises(rollout.UsageError, match="officeqa has no dense reward"):
        rollout.OfficeQaEnv(office.questions, docs=office.docs, reward="dense")


def test_async_episodes_share_one_thread(office: Office) -> None:
    env = rollout.OfficeQaEnv(office.questions, docs=office.docs)
    before, threads = set(threading.enumerate()), set()

    async def play(task: rollout.Task) -> float:
        episode = await env.areset(task)
        while not episode.done:
            step = await episode.astep(researcher(episode.messages, episode.tools))
            threads.update(threading.enumerate())
        return step.reward

    async def play_all() -> list[float]:
        with pytest.raises(rollout.UsageError, match="q9"):
            await env.areset("q9")
        return await asyncio.gather(*map(play, env.tasks * 20))

    for _ in range(2):
        assert asyncio.run(play_all()) == [1] * 120
    assert len(threads - before) <= 1
    env.close()
    assert asyncio.run(play(env.tasks[0])) == 1


def test_endless_scripts_hold_up_no_others_and_cancel_cleanly(
    sheets: Path, temporary: Path
) -> None:
    def running() -> list[Path]:
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if temporary in (process / "cwd").readlink().parents:
                    found += (process / "cwd").glob("started")
            except OSError:
                continue
        return found

    async def main() -> None:
        stuck = [await env.areset("a") for _ in range(2)]
        steps = [asyncio.ensure_future(episode.astep(ENDLESS)) for episode in stuck]
        await asyncio.to_thread(until, lambda: len(running()) == 2)
        assert await asyncio.to_thread(env.rewards, ["b", "c"], [DOUBLE, TRIPLE]) == [1, 0]
        for step in steps:
            assert step.cancel()
        await asyncio.wait(steps)
        assert [(episode.stop, episode.reward) for episode in stuck] == [("cancelled", None)] * 2
        with pytest.raises(rollout.UsageError, match="over"):
            await stuck[0].astep(DOUBLE)
        until(lambda: not running() and not list(temporary.rglob("input.xlsx")))
        assert not list(temporary.glob("rollout-episode-*"))

    with rollout.SpreadsheetEnv(sheets, script_timeout=600) as env:
        asyncio.run(main())


def test_cancelling_at_any_moment_leaves_no_folder(sheets: Path, temporary: Path) -> None:
    async def play() -> None:
        episodes.append(episode := await env.areset("a"))
        await episode.astep(call("write_file", path="solution.py", content=DOUBLE_SCRIPT))
        await episode.astep("Done.")

    async def main() -> None:
        await play()
        for delay in range(40):
            task = asyncio.ensure_future(play())
            await asyncio.sleep(delay**2 / 10_000)
            task.cancel()
            await asyncio.wait([task])
            assert task.cancelled() or task.result() is None

    episodes: list[rollout.Episode] = []
    with rollout.SpreadsheetEnv(sheets, mode="react") as env:
        asyncio.run(main())
        until(lambda: not [*temporary.rglob("input.xlsx"), *temporary.glob("rollout-episode-*")])


def test_an_async_model_has_all_its_calls_in_flight_on_one_thread(
    office: Office, out: Path
) -> None:
    waiting, threads = set(), set()

    async def model(messages: list[Message], tools: list[Message]) -> rollout.Reply:
        threads.add(threading.current_thread())
        is_first = not waiting
        waiting.add(item_of(messages))
        if is_first:
            raise rollout.TransientError(retry_after=0)
        while len(waiting) < 6:
            await asyncio.sleep(0.01)
        return researcher(messages, tools)

    for folder, callable_ in enumerate([model, lambda *arguments: model(*arguments)]):
        result = rollout.run_officeqa(
            office.questions, out / str(folder), docs=office.docs, model=callable_, concurrency=6
        )
        assert result.summary.passed == 6
    assert len(threads) == 1


def test_an_async_models_exception_stops_the_run(office: Office, out: Path) -> None:
    class Broken:
        async def __call__(self, messages: list[Message]) -> str:
            raise KeyError("no engine")

    with pytest.raises(KeyError, match="no engine"):
        rollout.run_officeqa(office.questions, out, docs=office.docs, model=Broken())
    assert rollout.read_summary(out).scored == 0


def test_leaving_a_run_cancels_an_async_models_calls(office: Office, out: Path) -> None:
    started, cancelled = threading.Event(), threading.Event()

    async def model(messages: list[Message]) -> str:
        try:
            if item_of(messages) == 0:
                started.set()
                await asyncio.sleep(600)
        except asyncio.CancelledError:
            cancelled.set()
            raise
        while not started.is_set():
            await asyncio.sleep(0.01)
        return "<answer>1</answer>"

    def interrupt(progress: rollout.Progress) -> None:
        if progress.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rollout.run_officeqa(
            office.questions, out, docs=office.docs, model=model, on_progress=interrupt
        )
    until(cancelled.is_set)
