"""Python functions as an agent's tools."""

from __future__ import annotations

import functools
import inspect
import json
import re
import typing
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ._errors import TransientError, UsageError, describe
from ._jobs import Event
from ._schemas import Kind, kind_of, note_on, record, summary_of
from ._tasks import to_plain
from ._threads import resolve

MAX_RESULT_CHARACTERS = 50_000


class Tool:
    """A function, with the schema that the model is shown."""

    def __init__(self, function: Callable[..., object]) -> None:
        # The arguments that a partial has bound are the user's, and the model cannot change them.
        inner, bound = function, set[str]()
        while isinstance(inner, functools.partial):
            bound |= set(inner.keywords)
            inner = inner.func
        self.name: str = getattr(inner, "__name__", type(inner).__name__)
        if not callable(function) or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name):
            raise UsageError(f"tools: {function!r:.80} is not a function with a plain name")
        docstring = inspect.getdoc(inner) or ""
        parameters = [
            parameter
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            and parameter.name not in bound
        ]
        self._function = function
        self._positional = [each for each in parameters if each.kind == each.POSITIONAL_ONLY]
        self._arguments = record(
            {each.name: self._kind_of(each, inner, docstring) for each in parameters},
            [each.name for each in parameters if each.default is each.empty],
        )
        self.schema = {
            "name": self.name,
            "description": summary_of(docstring),
            "parameters": self._arguments.schema,
        }

    def call(self, text: str) -> str:
        """Calls it with the model's arguments, which are JSON."""
        try:
            arguments: Any = self._arguments.read(json.loads(text.strip() or "{}"))
        except ValueError as error:
            raise ValueError(f"the arguments of {self.name} are not valid: {error}") from None
        positional = [arguments.pop(each.name, each.default) for each in self._positional]
        result = resolve(self._function(*positional, **arguments))
        if isinstance(result, str):
            return result
        result = list(result) if isinstance(result, Iterator) else result
        try:
            return json.dumps(to_plain(result), ensure_ascii=False)
        except (TypeError, ValueError):
            return str(result)

    def _kind_of(self, parameter: inspect.Parameter, function: Any, docstring: str) -> Kind:
        try:
            schema, read = kind_of(_annotation(parameter, function))
        except (NameError, TypeError) as error:
            raise UsageError(f"tools: {self.name}, argument {parameter.name}: {error}") from None
        note = note_on(parameter.name, docstring)
        return Kind({"description": note, **schema} if note else schema, read)


def _annotation(parameter: inspect.Parameter, function: Any) -> object:
    """Only this one is evaluated, since the result's may name what only a type checker imports."""
    if parameter.annotation is parameter.empty:
        return parameter.empty

    def holder() -> None: ...

    holder.__annotations__ = {"value": parameter.annotation}
    function = inspect.unwrap(function if inspect.isroutine(function) else type(function).__call__)
    names = getattr(function, "__globals__", {})
    return typing.get_type_hints(holder, names, include_extras=True)["value"]


def take_functions(options: dict[str, Any]) -> Toolbox | None:
    """Takes the functions out of `tools`, and leaves the names of built-in tools there."""
    given = options.pop("tools", None)
    if given is None:
        return None
    tools: list[Any] = [given]
    if isinstance(given, Iterable) and not isinstance(given, str):
        tools = list(given)
    if names := [tool for tool in tools if isinstance(tool, str)]:
        options["tools"] = names
    functions = [tool for tool in tools if not isinstance(tool, str)]
    return Toolbox(functions) if functions else None


class Toolbox:
    """Answers `tool` events."""

    def __init__(self, functions: Iterable[Callable[..., object]]) -> None:
        self._tools: dict[str, Tool] = {}
        for tool in map(Tool, functions):
            if self._tools.setdefault(tool.name, tool) is not tool:
                raise UsageError(f"tools: two are named {tool.name}")
        self.schemas = [tool.schema for tool in self._tools.values()]

    def call(self, event: Event) -> None:
        """Whatever goes wrong is an observation, unless the tool says that it is an outage."""
        call = json.loads(event.body)
        try:
            text, is_error = self._tools[call["name"]].call(call["arguments"]), False
        except TransientError as error:
            return event.refuse("retry_later", f"a tool raised {describe(error)}")
        except Exception as error:
            text, is_error = describe(error), True
        if (beyond := len(text) - MAX_RESULT_CHARACTERS) > 0:
            text = f"{text[:MAX_RESULT_CHARACTERS]}\n[{beyond} more characters are left out]"
        event.answer({"text": text, "is_error": is_error})
