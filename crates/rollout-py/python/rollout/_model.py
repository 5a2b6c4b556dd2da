"""A Python callable as the model."""

from __future__ import annotations

import contextlib
import functools
import inspect
import json
import math
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Any, Protocol, Union

from ._errors import ContextOverflowError, TransientError, UsageError
from ._jobs import Event
from ._threads import resolve

Message = dict[str, Any]
"""A message in OpenAI's chat form."""


class _Dumpable(Protocol):
    def model_dump(self) -> Mapping[str, Any]: ...


Reply = Union[str, Mapping[str, Any], _Dumpable]
"""Text, an assistant message, or a whole chat completion, which also has the usage."""

ModelCallable = Callable[..., Union[Reply, Awaitable[Reply]]]
"""`model(messages, tools)`, which may be `async`. It also gets `seed` and `max_output_tokens` if
it names them."""

_API_OPTIONS = ("base_url", "temperature", "reasoning_effort", "stall_timeout")
_ARGUMENTS = ("messages", "tools", "seed", "max_output_tokens")
_TOKEN_KEYS = ("prompt_token_ids", "token_ids", "logprobs")
_BESIDE_MESSAGE = ("usage", "finish_reason", *_TOKEN_KEYS)
# A part of the content with none of these, such as Anthropic's tool call, would be dropped.
_PART_KEYS = {"text", "thinking", "refusal", "data"}


def as_completion(reply: object) -> Mapping[str, Any]:
    """Refuses what is no reply, since it would otherwise be scored as an empty one."""
    given = reply
    if isinstance(reply, str):
        reply = {"content": reply}
    elif hasattr(reply, "model_dump"):
        reply = reply.model_dump()
    if isinstance(reply, Mapping):
        if choices := reply.get("choices"):
            if not isinstance(choices, (list, tuple)) or not isinstance(choices[0], Mapping):
                raise _no_reply(given)
            _refuse_error(reply)
            _refuse_error(choices[0])
            _check(choices[0].get("message"), given)
            return dict(reply)
        message = {key: reply[key] for key in reply if key not in _BESIDE_MESSAGE}
        _check(message, given)
        choice = {"message": message, "finish_reason": reply.get("finish_reason")}
        choice.update(_tokens(reply))
        return {"choices": [choice], "usage": reply.get("usage")}
    if inspect.iscoroutine(reply):
        reply.close()
        raise TypeError("the reply is a coroutine: await it first")
    raise _no_reply(given)


def _tokens(reply: Mapping[str, Any]) -> dict[str, Any]:
    """A message's ids and log-probabilities, which may be arrays or tensors, as a choice's."""
    given = {key: reply[key] for key in _TOKEN_KEYS if key in reply}
    tokens = {key: x.tolist() if hasattr(x, "tolist") else x for key, x in given.items()}
    if isinstance(logprobs := tokens.get("logprobs"), (list, tuple)):
        finite = (x if isinstance(x, (int, float)) and math.isfinite(x) else None for x in logprobs)
        tokens["logprobs"] = {"content": [{"logprob": logprob} for logprob in finite]}
    return tokens


def _check(message: object, given: object) -> None:
    if not isinstance(message, Mapping) or not {"content", "tool_calls"} & message.keys():
        raise _no_reply(given)
    _refuse_error(message)
    content, calls = message.get("content"), message.get("tool_calls") or []
    parts = [] if content is None or isinstance(content, str) else content
    if not all(isinstance(items, (list, tuple)) for items in (parts, calls)):
        raise _no_reply(given)
    if not all(isinstance(part, Mapping) and _PART_KEYS & part.keys() for part in parts):
        raise _no_reply(given)
    functions = (isinstance(call, Mapping) and call.get("function") for call in calls)
    if not all(isinstance(function, Mapping) for function in functions):
        raise TypeError('a tool call is {"id": ..., "function": {"name": ..., "arguments": ...}}')


def _refuse_error(record: Mapping[str, Any]) -> None:
    if error := record.get("error"):
        raise TypeError(f"the reply holds the error {error!r:.200}: raise TransientError to retry")


def _no_reply(given: object) -> TypeError:
    return TypeError(f"a reply is text, a chat message or a chat completion, not {given!r:.80}")


def name_of(model: Callable[..., object]) -> str:
    """Without its module, which differs between a script that is run and one that is imported."""
    while isinstance(model, functools.partial):
        model = model.func
    return str(getattr(model, "__qualname__", type(model).__qualname__))


def take_callable(options: dict[str, Any]) -> ModelCallable | None:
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


class Caller:
    """Answers a model's events."""

    def __init__(self, model: ModelCallable, max_output_tokens: int | None) -> None:
        self._model = model
        self._max_output_tokens = max_output_tokens
        self._positional, self._keywords = _inspect(model)
        self.is_async = any(map(inspect.iscoroutinefunction, (model, type(model).__call__)))

    def call(self, event: Event) -> None:
        """Answers on this thread, and lets the model's exception through."""
        with _refusing(event):
            event.answer(as_completion(resolve(self._ask(event))))

    async def acall(self, event: Event) -> None:
        """As `call`, for a model that `is_async`."""
        with _refusing(event):
            event.answer(as_completion(await self._ask(event)))

    def _ask(self, event: Event) -> Any:
        request = json.loads(event.body)
        request["max_output_tokens"] = self._max_output_tokens
        arguments = [request.get(name) for name in self._positional]
        keywords = {
            name: request.get(name)
            for name, required in self._keywords.items()
            if required or request.get(name) is not None
        }
        return self._model(*arguments, **keywords)


@contextlib.contextmanager
def _refusing(event: Event) -> Iterator[None]:
    """Passes on the exceptions by which a model says why it has no reply."""
    try:
        yield
    except TransientError as error:
        event.refuse("retry_later", str(error) or "the model is unavailable", error.retry_after)
    except ContextOverflowError as error:
        event.refuse("overflow", str(error))


def _inspect(model: ModelCallable) -> tuple[list[str], dict[str, bool]]:
    """What it takes by position, and what by name, with whether that must be given."""
    try:
        parameters = list(inspect.signature(model).parameters.values())
    except ValueError:
        return ["messages", "tools"], {}
    named = {p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    unplaced = [name for name in ("messages", "tools") if name not in named]
    positional: list[str] = []
    keywords: dict[str, bool] = {}
    for parameter in parameters:
        name, kind = parameter.name, parameter.kind
        required = parameter.default is parameter.empty
        if kind == parameter.VAR_POSITIONAL:
            # What precedes it can only be given by position.
            positional += [*keywords, *unplaced]
            keywords, unplaced = {}, []
        elif kind == parameter.VAR_KEYWORD:
            # No output limit, since the APIs that these get passed to each have their own name.
            keywords.update(dict.fromkeys(unplaced, True))
            if not any(other.kind == other.VAR_POSITIONAL for other in parameters):
                keywords.setdefault("seed", False)
        elif name in _ARGUMENTS:
            if kind == parameter.POSITIONAL_ONLY:
                positional.append(name)
            else:
                keywords[name] = required
        elif kind != parameter.KEYWORD_ONLY and unplaced and (required or "messages" in unplaced):
            positional += [*keywords, unplaced.pop(0)]
            keywords = {}
    return positional, keywords
