"""Waiting for work in the extension module, and serving its events meanwhile."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from . import _native

T = TypeVar("T")

# How long a cancelled job may take to write down what it has.
GRACE_SECONDS = 1.2


class Event(NamedTuple):
    """Something that a job tells or asks. Any thread may answer it."""

    job: _native.Job[Any]
    number: int
    subject: str
    body: bytes

    def answer(self, value: object) -> None:
        self.job.answer(self.number, encode({"Ok": value}))

    def refuse(self, kind: str, message: str, retry_after: float | None = None) -> None:
        refusal = {"kind": kind, "message": message, "retry_after": retry_after}
        self.job.answer(self.number, encode({"Err": refusal}))


Handlers = Mapping[str, Callable[[Event], None]]


def encode(value: object) -> bytes:
    """JSON, in which half a surrogate pair from a tokenizer becomes a question mark."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="replace")


def wait(job: _native.Job[T], handlers: Handlers | None = None) -> T:
    """Gives the job's value. Any exception meanwhile, such as Ctrl-C, cancels the job."""
    done = False
    try:
        while not done:
            event = job.next_event()
            done = event is not None and event[0] == "done"
            forward_logs()
            if event and handlers and event[0] in handlers:
                handlers[event[0]](Event(job, *event[1:]))
    finally:
        if not done:
            _cancel(job)
    return job.result()


def _cancel(job: _native.Job[T]) -> None:
    job.cancel()
    deadline = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < deadline:
        event = job.next_event()
        if event and event[0] == "done":
            break
    forward_logs()


def forward_logs() -> None:
    for level, source, message in _native.take_logs():
        logging.getLogger("rollout." + source.removeprefix("rollout_")).log(level, "%s", message)
