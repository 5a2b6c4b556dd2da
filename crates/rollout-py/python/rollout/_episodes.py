"""Episodes that a trainer drives itself."""

from __future__ import annotations

import asyncio
import json
import os
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from ._asyncio import await_job
from ._jobs import encode, wait
from ._model import Message, Reply, as_completion
from ._options import (
    OfficeQaOptions,
    Spreadsheet2Options,
    SpreadsheetOptions,
    StrPath,
    gather,
    to_call,
)
from ._results import Score, to_score
from ._rewards import Completion, to_batch

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Self = TypeVar("_Self", bound="_Env")


@dataclass(frozen=True)
class Task:
    """A problem for the agent. It holds no gold."""

    id: str
    description: str
    category: str


@dataclass(frozen=True)
class Step:
    """What came of a reply: messages for the model, or at the end the score."""

    observations: list[Message]
    score: Score | None
    _reward: float | None = field(default=None, repr=False, compare=False)

    @property
    def done(self) -> bool:
        """Whether the episode is over."""
        return self.score is not None

    @property
    def reward(self) -> float:
        """The episode's reward for its last step, else 0. By default a right answer earns 1."""
        return float(bool(self.score)) if self._reward is None else self._reward


class Episode:
    """One try at one task. Nothing is journalled, and no working time is counted.

    `messages` and `tools` are the model's next request. At the end, `stop` says why it came, such
    as `done` or `turn_limit`, `score` holds the verdict, and `reward` what it earns.
    """

    messages: list[Message]
    tools: list[dict[str, Any]]
    stop: str | None
    score: Score | None
    reward: float | None

    def __init__(self, native: _native.Episode, state: bytes) -> None:
        self._native = native
        self._update(state)

    @property
    def done(self) -> bool:
        """Whether it takes no more replies."""
        return self.stop is not None

    def step(self, reply: Reply) -> Step:
        """Acts on the model's reply, and scores the episode if that ends it.

        The model's mistakes come back as observations. `FaultError` is for what is not its doing.
        """
        known = self._length
        self._update(wait(self._native.step(encode(as_completion(reply)))))
        observations = self.messages[known + 1 :]
        return Step(observations, self.finish() if self.done else None, self.reward)

    async def astep(self, reply: Reply) -> Step:
        """As `step`. Cancelling it kills what it started, and ends the episode without a score."""
        known = self._length
        await self._advance(self._native.step(encode(as_completion(reply))))
        observations = self.messages[known + 1 :]
        return Step(observations, await self.afinish() if self.done else None, self.reward)

    def finish(self) -> Score:
        """Ends the episode where it stands, and scores it. After a fault it can be called again."""
        if self.score is None:
            self._update(wait(self._native.finish()))
        assert self.score is not None
        return self.score

    async def afinish(self) -> Score:
        """As `finish`. Cancelling it ends the episode without a score."""
        if self.score is None:
            await self._advance(self._native.finish())
        assert self.score is not None
        return self.score

    async def _advance(self, job: _native.Job[bytes]) -> None:
        try:
            self._update(await await_job(job))
        except asyncio.CancelledError:
            # Half a step may have changed the working folder, so the episode cannot go on.
            self.stop = "cancelled"
            await await_job(self._native.abandon())
            raise

    def _update(self, text: bytes) -> None:
        state = json.loads(text)
        self.messages, self.tools, self.stop = state["messages"], state["tools"], state["stop"]
        self.score = state["score"] and to_score(state["score"])
        self.reward = state["reward"]
        self._length = len(self.messages)


class _Env:
    """A copy in another process, forked or pickled, opens the benchmark anew."""

    def __init__(self, benchmark: str, data: StrPath, options: Mapping[str, Any]) -> None:
        self._name, self._data = benchmark, os.path.abspath(data)
        self._options = gather(benchmark, "episodes", options)
        self._opened: dict[int, _native.Episodes] = {}
        self._locks: dict[int, threading.Lock] = {}
        self.tasks = [Task(*task) for task in self._episodes().tasks()]

    def reset(self, task: Task | str, *, folder: StrPath | None = None) -> Episode:
        """Starts an episode. Many may be open at once, on any threads.

        Its script and workbooks are kept in `folder`, if one is given. A task that is broken
        raises `FaultError` here, before the model is asked anything.
        """
        return Episode(*wait(self._episodes().reset(_id_of(task), folder)))

    async def areset(self, task: Task | str, *, folder: StrPath | None = None) -> Episode:
        """As `reset`. Any number of episodes can wait at once, and none takes a thread."""
        episodes = self._opened.get(os.getpid()) or await asyncio.to_thread(self._episodes)
        return Episode(*await await_job(episodes.reset(_id_of(task), folder)))

    def rewards(
        self,
        task_ids: Iterable[Task | str | int] | None = None,
        completions: Iterable[Completion] | None = None,
        *,
        reward: str | None = None,
        **columns: Any,
    ) -> list[float | None]:
        """Scores each completion as an episode of its task, on all cores. A fault gives `None`.

        A completion is a reply, or a list of messages. `reward` replaces the env's own choice.
        This is a reward function for TRL, which passes the dataset's columns: the ids are then
        in `task_ids`, `task_id` or `id`.
        """
        if task_ids is None:
            task_ids = columns.get("task_id", columns.get("id"))
        if task_ids is None or isinstance(task_ids, str) or completions is None:
            raise TypeError(
                "rewards takes a list of task ids and a list of completions; "
                "for TRL, give the dataset a column `task_id`"
            )
        batch = encode(to_batch(list(map(_id_of, task_ids)), completions))
        # A list is the dataset's column of that name.
        return wait(self._episodes().rewards(batch, None if isinstance(reward, list) else reward))

    def close(self) -> None:
        """Lets helper processes end with the last open episode. `reset` would start them again."""
        self._opened.clear()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_opened": {}, "_locks": {}}

    def _episodes(self) -> _native.Episodes:
        process = os.getpid()
        with self._locks.setdefault(process, threading.Lock()):
            if process not in self._opened:
                call = encode(to_call(self._name, self._options))
                self._opened[process] = wait(_native.open_episodes(call, self._data))
            return self._opened[process]


def _id_of(task: Task | str | int) -> str:
    return task.id if isinstance(task, Task) else str(task)


class SpreadsheetEnv(_Env):
    """SpreadsheetBench from the dataset folder `data`, with one warm, confined Python."""

    def __init__(self, data: StrPath, **options: Unpack[SpreadsheetOptions]) -> None:
        super().__init__("spreadsheet", data, options)


class Spreadsheet2Env(_Env):
    """SpreadsheetBench 2 from the folder `data`, or the workbooks that the table `data` lists."""

    def __init__(self, data: StrPath, **options: Unpack[Spreadsheet2Options]) -> None:
        super().__init__("spreadsheet2", data, options)


class OfficeQaEnv(_Env):
    """OfficeQA from the question file `data`, over the corpus `docs`."""

    def __init__(self, data: StrPath, **options: Unpack[OfficeQaOptions]) -> None:
        super().__init__("officeqa", data, options)
