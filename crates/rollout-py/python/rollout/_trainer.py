"""What passes between a batch and SkillOpt's trainer, if that runs in this process."""

from __future__ import annotations

import functools
import logging
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_INSTALLING = (
    "git clone --branch v0.2.0 https://github.com/microsoft/SkillOpt && pip install -e SkillOpt"
)
# Every kind of training step reads these.
_PROMPTS = ("analyst_error", "analyst_success", "merge_failure", "merge_success", "merge_final")


def missing_prompts() -> str | None:
    """Why a SkillOpt that has been imported cannot train, if that is so."""
    prompts = sys.modules.get("skillopt.prompts")
    if prompts is None or prompts.__file__ is None:
        return None
    folder = Path(prompts.__file__).parent
    if all((folder / f"{name}.md").is_file() for name in _PROMPTS):
        return None
    return (
        f"SkillOpt's prompt files are not in {folder}, so its training would stop after the "
        f"first batch. Its published package lacks them; install its source: {_INSTALLING}"
    )


def inherited(options: Mapping[str, Any]) -> dict[str, Any]:
    """The trainer's settings for its target model that `options` leave open."""
    if "skillopt.engine.trainer" in sys.modules and (problem := missing_prompts()):
        warn_once(problem)
    backend = _backend()
    effort = backend and backend.get_reasoning_effort()
    if not effort or "reasoning_effort" in options:
        return {}
    if callable(options["model"]):
        warn_once(f"SkillOpt's reasoning effort `{effort}` cannot be passed to a callable model")
        return {}
    return {"reasoning_effort": effort}


def is_counting() -> bool:
    """Whether there is a count of tokens to add to."""
    return _backend() is not None


def count_tokens(calls: int, input_tokens: int, output_tokens: int) -> None:
    """Adds to the trainer's totals, under the name that it gives its target's calls."""
    # It counts one call for each record.
    for _ in range(calls):
        _backend().tracker.record("rollout", input_tokens, output_tokens)
        input_tokens = output_tokens = 0


@functools.cache
def warn_once(message: str) -> None:
    logging.getLogger("rollout.skillopt").warning("%s", message)


def _backend() -> Any:
    """The module that holds the effort and the totals, whichever backend is chosen."""
    return sys.modules.get("skillopt.model.azure_openai")
