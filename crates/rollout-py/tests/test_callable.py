"""A Python callable as the model."""

from __future__ import annotations

import json
import threading
import traceback
from array import array
from pathlib import Path
from typing import Any

import pytest
import rollout
from openai.types.chat import ChatCompletion
from rollout import Message
from support import CRASH, DOUBLE, Office, item_of, researcher


def run(office: Office, out: Path, model: rollout.ModelCallable, **more: Any) -> rollout.RunResult:
    return rollout.run_officeqa(office.questions, out, docs=office.docs, model=model, **more)


def test_it_uses_tools(office: Office, out: Path) -> None:
    assert [(row["hard"], row["n_turns"]) for row in run(office, out, researcher).rows()] == [
        (1, 2)
    ] * 6


@pytest.mark.parametrize(
    "model",
    [
        lambda chat, functions: researcher(chat, functions),
        lambda messages, functions: researcher(messages, functions),
        lambda tools, messages: researcher(messages, tools),
        lambda tools, chat: researcher(chat, tools),
        lambda chat=None, heat=0, tools=None: researcher(chat, tools),
        lambda heat=0, messages=None, **more: researcher(messages, **more),
        lambda messages, tools, /: researcher(messages, tools),
        lambda *, messages, tools: researcher(messages, tools),
        lambda chat, seed, tools: researcher(chat, tools),
        lambda chat, **more: researcher(chat, **more),
        lambda messages, *more: researcher(messages, *more),
        lambda **more: researcher(**more),
        lambda *given, **more: researcher(*given, **more),
    ],
)
def test_any_natural_signature_gets_messages_and_tools(
    office: Office, out: Path, model: rollout.ModelCallable
) -> None:
    assert run(office, out, model, limit=1, max_output_tokens=90).summary.hard == 1


def test_open_keywords_get_each_samples_seed(office: Office, out: Path) -> None:
    def model(messages: list[Message], **more: Any) -> str:
        return f"<answer>{more['seed']}</answer>"

    rows = run(office, out, model, limit=1, samples=2, seed=99).rows()
    assert [row["hard"] for row in rows] == [0, 1]


def test_replies_with_no_text_draw_a_warning(
    office: Office, out: Path, caplog: pytest.LogCaptureFixture
) -> None:
    result = run(office, out, lambda messages: "<think>100</think>", samples=4)
    [warning] = result.summary.warnings
    assert "reasoning parser" in warning and caplog.messages.count(warning) == 1


def test_it_sees_its_scripts_error(sheets: Path, out: Path) -> None:
    def model(messages: list[Message]) -> str:
        return DOUBLE if "no such sheet" in messages[-1]["content"] else CRASH

    assert rollout.run_spreadsheet(sheets, out, model=model, mode="multi").summary.hard == 1


def test_calls_overlap_up_to_the_concurrency(office: Office, out: Path) -> None:
    everyone = threading.Barrier(6, timeout=60)

    def model(messages: list[Message]) -> str:
        everyone.wait()
        return f"<answer>{100 + item_of(messages)}</answer>"

    assert run(office, out, model, concurrency=6).summary.hard == 1


def test_its_exception_reaches_the_caller_and_is_never_scored(office: Office, out: Path) -> None:
    failure, asked, broken = MemoryError("the key sk-123 ran out"), [], True

    def fragile(messages: list[Message], tools: list[Message]) -> rollout.Reply:
        if broken and item_of(messages) == 2 and len(messages) > 2:
            raise failure
        asked.append((item_of(messages), len(messages)))
        return researcher(messages, tools)

    with pytest.raises(MemoryError) as raised:
        run(office, out, fragile, concurrency=1)
    assert raised.value is failure
    assert traceback.extract_tb(raised.tb)[-1].name == "fragile"
    summary = rollout.read_summary(out)
    assert (summary.scored, summary.hard, summary.unscored) == (2, 1, 4)
    assert "sk-123" not in (out / "journal.jsonl").read_text()

    broken = False
    assert run(office, out, fragile).summary.passed == 6
    assert len(asked) == len(set(asked)) == 12


@pytest.mark.parametrize(
    "reply",
    [
        None,
        104,
        ["<answer>1</answer>"],
        {"text": "1"},
        {"content": 1},
        {"content": ["1"]},
        {"content": 0},
        {"content": None, "error": "overloaded"},
        {"content": [{"type": "tool_use", "id": "1", "name": "grep", "input": {}}]},
        {"choices": []},
        {"choices": ["1"]},
        {"choices": [{"message": {"content": ""}, "error": {"code": 502}}]},
        {"choices": [{"message": {"content": ""}}], "error": {"code": 502}},
        {"tool_calls": [{"function": "grep"}]},
        {"choices": [{"text": "1"}]},
        {"tool_calls": [{"name": "grep"}]},
        {"content": "1", "extra": object()},
    ],
)
def test_what_is_no_reply_is_never_scored(office: Office, out: Path, reply: Any) -> None:
    with pytest.raises(TypeError):
        run(office, out, lambda _: reply)
    assert rollout.read_summary(out).scored == 0


def test_an_sdk_completion_brings_its_usage_and_ending(office: Office, out: Path) -> None:
    message = {"role": "assistant", "content": "Let me think \ud83d"}
    completion = ChatCompletion.construct(
        choices=[{"index": 0, "finish_reason": "length", "message": message}],
        usage={"prompt_tokens": 30, "completion_tokens": 4, "total_tokens": 34},
    )
    (row,) = run(office, out, lambda _: completion, mode="no-tools", limit=1).rows()
    assert (row["stop"], row["usage"]["input_tokens"]) == ("output_limit", 30)


def test_it_can_ask_for_a_retry_or_report_a_full_context(office: Office, out: Path) -> None:
    outages = [rollout.TransientError("busy", retry_after=0.01)] * 2

    def model(messages: list[Message]) -> str:
        if item_of(messages) == 1:
            raise rollout.ContextOverflowError
        if outages:
            raise outages.pop()
        return "<answer>100</answer>"

    rows = run(office, out, model, limit=2).rows()
    assert [(row["hard"], row["stop"]) for row in rows] == [(1, "done"), (0, "context_full")]


def test_it_gets_the_seed_and_the_limit_that_it_names(office: Office, out: Path) -> None:
    def model(messages: list[Message], *, seed: int, max_output_tokens: int) -> str:
        return f"<answer>{seed + max_output_tokens}</answer>"

    result = run(office, out, model, limit=1, samples=2, seed=9, max_output_tokens=90)
    assert [row["hard"] for row in result.rows()] == [0, 1]


def test_its_name_is_the_runs_identity(
    office: Office, out: Path, caplog: pytest.LogCaptureFixture
) -> None:
    run(office, out / "plain", researcher)
    with pytest.raises(rollout.DifferentRunError, match="python/researcher"):
        run(office, out / "plain", lambda _: "")
    run(office, out / "named", researcher, model_name="step-1")
    assert run(office, out / "named", lambda _: "", model_name="step-1").summary.hard == 1
    with pytest.raises(rollout.DifferentRunError, match="step-2"):
        run(office, out / "named", researcher, model_name="step-2")
    assert "same name" not in caplog.text
    run(office, out / "plain", researcher)
    assert "same name" in caplog.text


@pytest.mark.parametrize("as_completion", [False, True])
def test_its_token_ids_are_kept(office: Office, out: Path, as_completion: bool) -> None:
    def model(messages: list[Message]) -> rollout.Reply:
        message = {"content": "<answer>100</answer>"}
        if not as_completion:
            ids = {"prompt_token_ids": (1, 2), "token_ids": array("q", [3])}
            return {**message, **ids, "logprobs": array("d", [-0.1])}
        choice = {
            "message": message,
            "token_ids": [3],
            "logprobs": {"content": [{"logprob": -0.1}]},
        }
        return {"choices": [choice], "prompt_token_ids": [1, 2]}

    assert run(office, out, model, limit=1, token_ids=True).summary.hard == 1
    kept = {"prompt_ids": [1, 2], "ids": [3], "logprobs": [-0.1]}
    assert json.dumps(kept, separators=(",", ":")) in (out / "journal.jsonl").read_text()


def test_a_reply_without_token_ids_stops_the_run_and_is_kept(office: Office, out: Path) -> None:
    replies = ["<answer>100</answer>"]

    def model(messages: list[Message]) -> str:
        return replies.pop()

    with pytest.raises(rollout.RunStoppedError, match="token ids were asked for"):
        run(office, out, model, limit=1, token_ids=True)
    assert run(office, out, model, limit=1).summary.hard == 1
