"""Calling the user's functions off the thread that waits for a job."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import functools
import inspect
import os
import queue
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future

from ._jobs import Event


class Workers:
    """Serves events on daemon threads. An executor's threads would make Ctrl-C wait for them.

    `error` is the first exception that a handler let through. It stops the run.
    """

    def __init__(self) -> None:
        self.error: BaseException | None = None
        self._work: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._threads = 0
        self._tasks: set[Future[None]] = set()

    def serving(self, who: str, handler: Callable[[Event], None]) -> Callable[[Event], None]:
        """`handler`, made to run on a thread. `who` names it in the journal if it raises."""

        def serve(event: Event) -> None:
            with self._catching(who, event):
                handler(event)

        return lambda event: self._submit(functools.partial(serve, event))

    def awaiting(
        self, who: str, handler: Callable[[Event], Awaitable[None]]
    ) -> Callable[[Event], None]:
        """As `serving`, for a handler that runs on the shared event loop and takes no thread."""

        async def serve(event: Event) -> None:
            with self._catching(who, event):
                await handler(event)

        def start(event: Event) -> None:
            task = asyncio.run_coroutine_threadsafe(serve(event), _event_loop())
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

        return start

    def close(self) -> None:
        for _ in range(self._threads):
            self._work.put(None)
        for task in self._tasks.copy():
            task.cancel()

    @contextlib.contextmanager
    def _catching(self, who: str, event: Event) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if self.error is None:
                self.error = error
            # The journal gets no more than the type, since the text could hold a key.
            event.refuse("internal", f"{who} raised {type(error).__name__}")

    def _submit(self, work: Callable[[], None]) -> None:
        self._work.put(work)
        if not self._idle.acquire(blocking=False):
            self._threads += 1
            run = contextvars.copy_context().run
            threading.Thread(target=run, args=[self._loop], name="rollout", daemon=True).start()

    def _loop(self) -> None:
        while work := self._work.get():
            work()
            self._idle.release()


_loops: dict[int, asyncio.AbstractEventLoop] = {}


def resolve(value: object) -> object:
    """The value itself, or what it gives when it is awaited."""
    if not inspect.isawaitable(value):
        return value
    return asyncio.run_coroutine_threadsafe(_awaited(value), _event_loop()).result()


async def _awaited(value: Awaitable[object]) -> object:
    return await value


def _event_loop() -> asyncio.AbstractEventLoop:
    """One for each process, since a client that a function keeps is tied to its first loop."""
    process = os.getpid()
    if process not in _loops:
        loop = asyncio.new_event_loop()
        if _loops.setdefault(process, loop) is loop:
            threading.Thread(target=_run, args=[loop], name="rollout-async", daemon=True).start()
        else:
            loop.close()
    return _loops[process]


def _run(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # A function that raises one of these passes it to its caller, and must not end the loop.
        with contextlib.suppress(KeyboardInterrupt, SystemExit):
            loop.run_forever()
