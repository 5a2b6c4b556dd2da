"""`tools=` for the built-in benchmarks."""

from __future__ import annotations

from pathlib import Path

import pytest
import rollout
from rollout import Message
from support import DOUBLE, Office, call, editor_replies, own_workbooks


def test_functions_and_built_in_tools_join_a_benchmarks_own(office: Office, out: Path) -> None:
    asked: list[str] = []
    outages = [RuntimeError("the engine fell over")]

    def lookup(item: str) -> str:
        """Finds an item's code."""
        asked.append(item)
        return "code 7"

    def model(messages: list[Message], tools: list[Message]) -> rollout.Reply:
        names = [tool["function"]["name"] for tool in tools]
        assert names == ["glob", "read", "grep", "python", "lookup"]
        results = [message["content"] for message in messages if message["role"] == "tool"]
        if not results:
            calls = [call("lookup", item="Item 0"), call("python", code="print(60 + 40)")]
            return {"content": None, "tool_calls": [each["tool_calls"][0] for each in calls]}
        if outages:
            raise outages.pop()
        assert results == ["code 7", "100"]
        return f"<answer>{results[1]}</answer>"

    options: rollout.OfficeQaOptions = {"docs": office.docs, "limit": 1}
    with pytest.raises(RuntimeError, match="fell over"):
        rollout.run(
            "officeqa", out, data=office.questions, model=model, tools=["python", lookup], **options
        )
    with pytest.raises(rollout.DifferentRunError, match="tool_lookup"):
        rollout.run("officeqa", out, data=office.questions, model=model, tools="python", **options)
    result = rollout.run_officeqa(
        office.questions, out, model=model, tools=[lookup, "python"], docs=office.docs, limit=1
    )
    assert (result.summary.hard, asked) == (1, ["Item 0"])
    assert "code 7" in (out / "predictions/q0/conversation.json").read_text()


def test_a_mode_of_one_reply_gets_turns_for_its_calls(sheets: Path, out: Path) -> None:
    async def hint() -> str:
        """Gives a hint."""
        raise KeyError("none left")

    def model(messages: list[Message]) -> rollout.Reply:
        if messages[-1]["role"] != "tool":
            return call("hint")
        assert "none left" in messages[-1]["content"]
        return DOUBLE

    result = rollout.run_spreadsheet(sheets, out, model=model, tools=[hint], limit=1)
    assert [(row["hard"], row["n_turns"]) for row in result.rows()] == [(1, 2)]


def test_the_second_spreadsheet_benchmark_takes_them_too(tmp_path: Path, out: Path) -> None:
    def hint() -> str:
        """Gives a hint."""
        return "Look at B1."

    def model(messages: list[Message]) -> rollout.Reply:
        results = [message["content"] for message in messages if message["role"] == "tool"]
        assert len(results) < 3 or (results[0] == hint() and "B1: 14 from =A1*2" in results[2])
        return [call("hint"), *editor_replies()][len(results)]

    data = own_workbooks(tmp_path)
    result = rollout.run("spreadsheet2", out, data=data, model=model, tools=["view", hint])
    assert [(row["hard"], row["modification_accuracy"]) for row in result.rows()] == [(1, 1)]


@pytest.mark.parametrize(
    ("tools", "message"),
    [(["python"], "unknown variant `python`"), (["view"], "mode react"), ([7], "not a function")],
)
def test_tools_that_cannot_work_are_refused(
    sheets: Path, out: Path, tools: list[object], message: str
) -> None:
    with pytest.raises(rollout.UsageError, match=message):
        rollout.run("spreadsheet", out, data=sheets, model=lambda messages: DOUBLE, tools=tools)
