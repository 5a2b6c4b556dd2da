"""A Python callable as the model."""

from __future__ import annotations

import contextvars
import functools
import inspect
import json
import queue
import threading
from collections.abc import Callable, Mapping
from typing import Any, Protocol, Union

from ._errors import ContextOverflowError, TransientError
from ._jobs import Event

Message = dict[str, Any]
"""A message in OpenAI's chat form."""


class _Dumpable(Protocol):
    def model_dump(self) -> Mapping[str, Any]: ...


Reply = Union[str, Mapping[str, Any], _Dumpable]
"""Text, an assistant message, or a whole chat completion, which also has the usage."""

ModelCallable = Callable[..., Reply]
"""`model(messages, tools)`. It also gets `seed` and `max_output_tokens` if it names them."""


def as_completion(reply: object) -> Mapping[str, Any]:
    """Refuses what is no reply, since it would otherwise be scored as an empty one."""
    given = reply
    if isinstance(reply, str):
        reply = {"content": reply}
    elif hasattr(reply, "model_dump"):
        reply = reply.model_dump()
    if isinstance(reply, Mapping):
        if reply.get("choices"):
            _check(reply["choices"][0].get("message"), given)
            return dict(reply)
        message = {key: reply[key] for key in reply if key not in ("usage", "finish_reason")}
        _check(message, given)
        choice = {"message": message, "finish_reason": reply.get("finish_reason")}
        return {"choices": [choice], "usage": reply.get("usage")}
    if inspect.iscoroutine(reply):
        reply.close()
        raise TypeError("the model must not be async: wrap it in asyncio.run_coroutine_threadsafe")
    raise _no_reply(given)


def _check(message: object, given: object) -> None:
    if not isinstance(message, Mapping) or not {"content", "tool_calls"} & message.keys():
        raise _no_reply(given)
    content, calls = message.get("content") or "", message.get("tool_calls") or []
    parts = [] if isinstance(content, str) else content
    if not all(isinstance(items, (list, tuple)) for items in (parts, calls)):
        raise _no_reply(given)
    if not all(isinstance(part, Mapping) for part in parts):
        raise _no_reply(given)
    if not all(isinstance(call, Mapping) and "function" in call for call in calls):
        raise TypeError('a tool call is {"id": ..., "function": {"name": ..., "arguments": ...}}')


def _no_reply(given: object) -> TypeError:
    return TypeError(f"a reply is text, a chat message or a chat completion, not {given!r:.80}")


def name_of(model: Callable[..., object]) -> str:
    """Without its module, which differs between a script that is run and one that is imported."""
    while isinstance(model, functools.partial):
        model = model.func
    return str(getattr(model, "__qualname__", type(model).__qualname__))


class Caller:
    """Answers `model` events. `error` is the first exception that stopped a call."""

    def __init__(self, model: ModelCallable, max_output_tokens: int | None) -> None:
        self.error: BaseException | None = None
        self._model = model
        self._max_output_tokens = max_output_tokens
        self._takes_tools, self._keywords = _inspect(model)
        self._events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._threads = 0

    def call(self, event: Event) -> None:
        """Answers on this thread, and lets the model's exception through."""
        request = json.loads(event.body)
        request["max_output_tokens"] = self._max_output_tokens
        arguments = [request["messages"], request["tools"]][: 1 + self._takes_tools]
        keywords = {name: request[name] for name in self._keywords if request.get(name) is not None}
        try:
            event.answer(as_completion(self._model(*arguments, **keywords)))
        except TransientError as error:
            event.refuse("retry_later", str(error) or "the model is unavailable", error.retry_after)
        except ContextOverflowError as error:
            event.refuse("overflow", str(error))

    def submit(self, event: Event) -> None:
        """Answers on a daemon thread. An executor's would make Ctrl-C wait for the model."""
        self._events.put(event)
        if not self._idle.acquire(blocking=False):
            self._threads += 1
            run = contextvars.copy_context().run
            threading.Thread(target=run, args=[self._work], name="rollout", daemon=True).start()

    def close(self) -> None:
        for _ in range(self._threads):
            self._events.put(None)

    def _work(self) -> None:
        while event := self._events.get():
            try:
                self.call(event)
            except BaseException as error:
                if self.error is None:
                    self.error = error
                # The journal gets no more than the type, since the text could hold a key.
                event.refuse("internal", f"the model raised {type(error).__name__}")
            self._idle.release()


def _inspect(model: ModelCallable) -> tuple[bool, list[str]]:
    """Whether the tools are its second argument, and what it takes by name."""
    try:
        parameters = inspect.signature(model).parameters
    except ValueError:
        return True, []
    keywords = [name for name in ("tools", "seed", "max_output_tokens") if name in parameters]
    others = [parameters[name] for name in list(parameters)[1:] if name not in keywords]
    positional = any(
        other.kind == other.VAR_POSITIONAL
        or (other.kind <= other.POSITIONAL_OR_KEYWORD and other.default is other.empty)
        for other in others
    )
    if "tools" in keywords and parameters["tools"].kind == inspect.Parameter.POSITIONAL_ONLY:
        return True, keywords[1:]
    return positional and "tools" not in keywords, keywords
