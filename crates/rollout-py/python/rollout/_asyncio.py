"""Awaiting work in the extension module, with one thread for all of it."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import itertools
import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from . import _native
from ._errors import RolloutError
from ._jobs import GRACE_SECONDS, forward_logs

T = TypeVar("T")


async def await_job(job: _native.Job[T]) -> T:
    """Gives the job's value. Cancelling the caller cancels the job, and drops what it has made."""
    done = _watcher().watch(job)
    try:
        await asyncio.shield(done)
    except BaseException as error:
        job.cancel()
        # A coroutine that is being closed may not wait.
        if isinstance(error, asyncio.CancelledError):
            await asyncio.wait([done], timeout=GRACE_SECONDS)
        with contextlib.suppress(RolloutError):
            job.result()
        raise
    finally:
        forward_logs()
    return job.result()


class _Watcher:
    """Tells the event loop of each job that it is done. It runs none of the user's code."""

    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._callbacks: dict[int, Callable[[], object]] = {}
        self._pending = threading.Semaphore(0)
        self.thread = threading.Thread(target=self._run, name="rollout-jobs", daemon=True)

    def watch(self, job: _native.Job[Any]) -> asyncio.Future[None]:
        loop, number = asyncio.get_running_loop(), next(self._numbers)
        done: asyncio.Future[None] = loop.create_future()
        self._callbacks[number] = functools.partial(
            loop.call_soon_threadsafe, done.set_result, None
        )
        job.watch(number)
        self._pending.release()
        return done

    def _run(self) -> None:
        # While idle it waits in Python, so that the interpreter exits with no thread in our code.
        while self._pending.acquire():
            while (number := _native.next_finished()) is None:
                pass
            # The loop may have closed meanwhile.
            with contextlib.suppress(RuntimeError):
                self._callbacks.pop(number)()


_watchers: dict[int, _Watcher] = {}


def _watcher() -> _Watcher:
    """One for each process, since a fork copies no thread."""
    process = os.getpid()
    if process not in _watchers:
        watcher = _Watcher()
        if _watchers.setdefault(process, watcher) is watcher:
            watcher.thread.start()
    return _watchers[process]
