"""A trainer's batch of completions, in the forms that TRL gives them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Union

from ._errors import UsageError
from ._model import Message, Reply, as_completion

Completion = Union[Reply, Sequence[Message]]
"""A reply, or the messages that followed the prompt."""


def to_batch(
    ids: Sequence[str], completions: Iterable[Completion]
) -> list[tuple[str, list[Mapping[str, Any]]]]:
    """Pairs each id with the replies in its completion."""
    if isinstance(completions, (str, Mapping)):
        raise TypeError("completions must be a list, with one item for each task id")
    replies = list(map(_replies, completions))
    if len(ids) != len(replies):
        raise UsageError(f"there are {len(ids)} task ids for {len(replies)} completions")
    return list(zip(ids, replies))


def _replies(completion: object) -> list[Mapping[str, Any]]:
    """Tools' results are left out, since the episode makes its own."""
    if not isinstance(completion, (list, tuple)):
        return [as_completion(completion)]
    replies = [
        as_completion(message)
        for message in completion
        if not isinstance(message, Mapping) or message.get("role", "assistant") == "assistant"
    ]
    if not replies:
        raise TypeError(f"a completion has no message of the assistant: {completion!r:.80}")
    return replies
