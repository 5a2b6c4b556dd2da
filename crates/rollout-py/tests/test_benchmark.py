"""Benchmarks that are written in Python."""

from __future__ import annotations

import asyncio
import enum
import functools
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Optional

import pandas
import pydantic
import pytest
import rollout
from rollout import Message, _options
from support import Office, Serve, call, office_replies, until

CAPITALS = {"France": "Paris", "Japan": "Tokyo", "Kenya": "Nairobi"}
TASKS = [
    {
        "id": land,
        "prompt": f"What is the capital of {land}?",
        "gold": f"{city}",
        "note": "n-" + land,
    }
    for land, city in CAPITALS.items()
]


def lookup(country: str) -> str:
    """Facts about a country."""
    return f"Its capital is {CAPITALS[country]}."


def land_of(messages: list[Message]) -> str:
    return next(land for land in CAPITALS if land in json.dumps(messages))


def looker(messages: list[Message]) -> rollout.Reply:
    if messages[-1]["role"] == "tool":
        return messages[-1]["content"]
    return call("lookup", country=land_of(messages))


def contains(answer: str, gold: str) -> bool:
    return gold in answer


def column(result: rollout.RunResult, key: str) -> list[Any]:
    return [row.get(key) for row in result.rows()]


def test_it_runs_over_http_and_is_not_paid_for_twice(out: Path, serve: Serve) -> None:
    replies = [call("lookup", country="France"), "Paris, it says."]
    server = serve([{"id": "all", "match": "capital", "replies": replies}])
    tasks = ({**task, "category": "east" if n else "west"} for n, task in enumerate(TASKS))
    bench = rollout.Benchmark("capitals", tasks, contains, tools=[lookup], system="Be brief.")
    for _ in range(2):
        result = rollout.run(bench, out, model="openai/scripted", base_url=server.url)
    assert (column(result, "hard"), server.served()) == ([1, 0, 0], {"all": 6})
    assert (result.summary.benchmark, result.summary.categories["west"].hard) == ("capitals", 1)
    row = next(result.rows())
    shown = [row[key] for key in ("note", "predicted_answer", "ground_truth")]
    assert shown == ["n-France", "Paris, it says.", "Paris"]
    assert row["target_system_prompt"] == "Be brief."
    assert "Its capital is Paris." in (out / "predictions/France/conversation.json").read_text()


def test_a_built_in_benchmark_runs_by_name(office: Office, out: Path, serve: Serve) -> None:
    model = {"model": "openai/scripted", "base_url": serve(office_replies()).url}
    result = rollout.run("officeqa", out, data=office.questions, docs=office.docs, **model)
    assert result.summary.passed == 5
    with pytest.raises(rollout.UsageError, match="no benchmark `office`; the built-in ones"):
        rollout.run("office", out, data=office.questions, **model)
    with pytest.raises(rollout.UsageError, match=r"^data: "):
        rollout.run("officeqa", out, **model)


@pytest.mark.parametrize(
    ("benchmark", "operation", "typed"),
    [
        ("spreadsheet", "run", _options.SpreadsheetRunOptions),
        ("spreadsheet", "episodes", rollout.SpreadsheetOptions),
        ("spreadsheet2", "episodes", rollout.Spreadsheet2Options),
        ("officeqa", "run", _options.OfficeQaRunOptions),
        ("officeqa", "episodes", rollout.OfficeQaOptions),
    ],
)
def test_the_typed_arguments_are_the_registrys(benchmark: str, operation: str, typed: type) -> None:
    names = set(typed.__annotations__) - set(_options.RUN_EXTRAS)
    assert names == set(_options.option_names()[benchmark][operation])


def test_a_family_is_recorded_with_its_task(out: Path) -> None:
    def run(*families: object) -> rollout.RunResult:
        tasks = [{**task, "family": family} for task, family in zip(TASKS, families)]
        bench = rollout.Benchmark("capitals", tasks, contains)
        return rollout.run(bench, out, model=lambda messages, tools: "Paris")

    assert [row.get("family") for row in run(7, 7.0, float("nan")).rows()] == ["7", "7", None]
    assert run("7", "7", "").summary.scored == 3
    with pytest.raises(rollout.DifferentRunError, match="task France"):
        run("other", "7", None)


def test_the_agent_sees_only_prompts_tools_and_the_skill(out: Path) -> None:
    seen = []

    def model(messages: list[Message], tools: list[Message]) -> rollout.Reply:
        seen.append(json.dumps([messages, tools]))
        return looker(messages)

    tasks = [
        {**task, "id": f"MARK-{n}", "gold": "MARK", "note": "MARK"} for n, task in enumerate(TASKS)
    ]
    bench = rollout.Benchmark("capitals", tasks, contains, tools=[lookup], system="{{ 1 + 1 }}")
    rollout.run(bench, out, model=model, skill_text="Look it up.")
    assert len(seen) == 6
    assert not any("MARK" in request for request in seen)
    assert all("Look it up." in request and "{{ 1 + 1 }}" in request for request in seen)


class Unit(enum.Enum):
    KM = "km"
    MILE = "mile"


def distance(
    cities: list[str],
    unit: Unit,
    /,
    route: Literal["air", "road"] = "air",
    *,
    stops: Annotated[Optional[int], "At most this many"] = None,  # noqa: UP045
    key: str = "",
) -> dict[str, object]:
    """How far it is.

    Args:
        cities: The cities on the way,
            in order.
        unit (Unit): What to measure in.
    """
    return {"cities": cities, "unit": unit.name, "route": route, "stops": stops, "key": key}


def observe(
    out: Path, tools: list[Any], *calls: tuple[str, str]
) -> tuple[list[str], list[Message]]:
    """What the model is told of these calls, and the tools that it is shown."""
    seen: list[Any] = []

    def model(messages: list[Message], tools: list[Message]) -> rollout.Reply:
        seen[:] = [[each["content"] for each in messages if each["role"] == "tool"], tools]
        made = [
            {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": text}}
            for n, (name, text) in enumerate(calls)
        ]
        return "Paris" if seen[0] else {"content": None, "tool_calls": made}

    bench = rollout.Benchmark("b", TASKS[:1], contains, tools=tools)
    assert rollout.run(bench, out, model=model).summary.passed == 1
    return seen[0], seen[1]


def test_schemas_come_from_annotations_and_docstrings(out: Path) -> None:
    arguments = '{"cities": ["Oslo"], "unit": "km", "stops": 2.0}'
    tool = functools.partial(distance, key="bound")
    results, tools = observe(out, [tool], ("distance", arguments))
    expected = {"cities": ["Oslo"], "unit": "KM", "route": "air", "stops": 2, "key": "bound"}
    assert json.loads(results[0]) == expected
    assert tools[0]["function"] == {
        "name": "distance",
        "description": "How far it is.",
        "parameters": {
            "type": "object",
            "required": ["cities", "unit"],
            "properties": {
                "cities": {
                    "type": "array",
                    "items": {"type": "string"},
                    "description": "The cities on the way, in order.",
                },
                "unit": {
                    "type": "string",
                    "enum": ["km", "mile"],
                    "description": "What to measure in.",
                },
                "route": {"type": "string", "enum": ["air", "road"]},
                "stops": {
                    "anyOf": [{"type": "integer"}, {"type": "null"}],
                    "description": "At most this many",
                },
            },
        },
    }


def test_mistakes_and_exceptions_are_observations(
    out: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("ATLAS_API_KEY", "sk-not-for-the-journal")

    async def atlas(size: int) -> str:
        await asyncio.sleep(0)
        if not size:
            raise PermissionError("sk-not-for-the-journal was refused")
        return "x" * size

    cases = [
        ("lookup", '{"country": "Mu"}', "KeyError: 'Mu'"),
        ("lookup", '{"country": 7}', "`country`: expected the type string, not 7"),
        ("lookup", "{}", "`country` is missing"),
        ("lookup", '{"country": "Japan", "x": 1}', "`x` is not one of its arguments"),
        ("lookup", "[" * 100_000, "Error"),
        ("other", "{}", "the tools are: lookup, atlas"),
        ("atlas", '{"size": 0}', "PermissionError: [ATLAS_API_KEY] was refused"),
        ("atlas", '{"size": 50007}', "x\n[7 more characters are left out]"),
    ]
    results, _ = observe(out, [lookup, atlas], *((name, text) for name, text, _ in cases))
    for result, (_, _, words) in zip(results, cases):
        assert words in result
    assert len(results) == len(cases)


def test_an_outage_in_a_tool_is_no_observation(out: Path) -> None:
    calls: Counter[str] = Counter()

    def lookup(country: str) -> str:
        calls[country] += 1
        if calls[country] == 1:
            raise rollout.TransientError("the atlas is down")
        return CAPITALS[country]

    bench = rollout.Benchmark("capitals", TASKS[:1], contains, tools=[lookup])
    result = rollout.run(bench, out, model=looker)
    assert (column(result, "hard"), column(result, "n_turns"), calls["France"]) == ([1], [2], 2)


def test_each_kind_of_score_is_read(out: Path) -> None:
    verdicts = [
        (True, 1, 1),
        (0.25, 0, 0.25),
        (1, 1, 1),
        (rollout.Score(0, 0.5, "close", metrics={"f1": 0.5}, details={"why": "x"}), 0, 0.5),
        (None, None, None),
        ("yes", None, None),
        (1.5, None, None),
        (float("nan"), None, None),
    ]

    async def score(answer: str, gold: set[int], task: dict[str, Any]) -> object:
        assert gold == {1, 2}
        return verdicts[task["id"]][0]

    tasks = [{"id": n, "prompt": "?", "gold": {1, 2}} for n in range(len(verdicts))]
    result = rollout.run(rollout.Benchmark("b", tasks, score), out, model=lambda _: "a")
    assert [(row.get("hard"), row.get("soft")) for row in result.rows()] == [
        v[1:] for v in verdicts
    ]
    assert (column(result, "why")[3], result.summary.metrics) == ("x", {"f1": 0.5})
    assert result.summary.unscored_causes == {"scorer-failed": 4}


@pytest.mark.parametrize(
    "score",
    [
        lambda gold, answer: gold in answer,
        lambda gold, reply: gold in reply,
        lambda *, answer, gold: gold in answer,
    ],
)
def test_a_scorer_gets_its_arguments_by_name(out: Path, score: Any) -> None:
    gold = ["Paris, Texas", "Par", None]
    tasks = pandas.DataFrame({"id": [1, 2, 3], "prompt": "?", "gold": gold}).convert_dtypes()
    for name, given in [("table", tasks), ("rows", [dict(row) for _, row in tasks.iterrows()])]:
        result = rollout.run(
            rollout.Benchmark("b", given, score), out / name, model=lambda _: "Paris"
        )
        assert column(result, "hard") == [0, 1, None]


class Point(pydantic.BaseModel):
    x: int


class Segment(pydantic.BaseModel):
    ends: list[Point]


def test_models_and_arrays_cross_as_json(out: Path) -> None:
    def measure(segment: Segment) -> object:
        return iter([segment.ends[0], pandas.Series([end.x for end in segment.ends]).to_numpy()])

    results, tools = observe(out, [measure], ("measure", '{"segment": {"ends": [{"x": 1}]}}'))
    assert json.loads(results[0]) == [{"x": 1}, [1]]
    ends = tools[0]["function"]["parameters"]["properties"]["segment"]["properties"]["ends"]
    assert ends["items"]["properties"]["x"]["type"] == "integer"


def test_a_resume_warns_that_an_unnamed_judge_may_have_changed(
    out: Path, caplog: pytest.LogCaptureFixture
) -> None:
    bench = rollout.Benchmark(
        "b", TASKS, rollout.Judge(lambda _: "VERDICT: correct", rubric="Any.")
    )
    for is_resume in (False, True):
        rollout.run(bench, out, model=lambda _: "Paris", model_name="m")
        assert ("a callable of the same name" in caplog.text) == is_resume


def test_a_mended_or_changed_scorer_needs_no_new_reply(out: Path) -> None:
    asked = []

    def model(messages: list[Message]) -> str:
        asked.append(1)
        return CAPITALS[land_of(messages)].upper()

    def run(score: Any, **more: Any) -> rollout.RunResult:
        return rollout.run(rollout.Benchmark("b", TASKS, score, **more), out, model=model)

    broken = run(lambda answer, gold: 1 / 0)
    assert column(broken, "status") == ["unscored"] * 3
    assert column(broken, "fail_reason")[0].startswith("scorer-failed: ZeroDivisionError")
    assert column(run(contains), "hard") == [0, 0, 0]
    loose = rollout.Benchmark("b", TASKS, lambda answer, gold: gold.upper() == answer, version=2)
    assert column(rollout.rescore(out, loose, out=out.with_name("loose")), "hard") == [1, 1, 1]
    assert (rollout.read_summary(out).passed, len(asked)) == (0, 3)
    changes = {"system": "Shout.", "tools": [lookup], "version": 2}
    for named, value in changes.items():
        with pytest.raises(rollout.DifferentRunError, match=named.replace("tools", "tool_lookup")):
            run(contains, **{named: value})
    assert column(rollout.rescore(out, loose), "hard") == [1, 1, 1]
    assert (rollout.run(loose, out, model=model).summary.passed, len(asked)) == (3, 3)


def test_no_answer_is_a_wrong_one_and_missing_gold_is_not(out: Path) -> None:
    def model(messages: list[Message]) -> rollout.Reply:
        assert land_of(messages) != "Kenya"
        return "" if land_of(messages) == "Japan" else call("lookup", country="France")

    tasks = [*TASKS[:2], {**TASKS[2], "gold": " "}]
    bench = rollout.Benchmark("b", tasks, lambda answer, gold: float(answer), tools=[lookup])
    result = rollout.run(bench, out, model=model, max_turns=2)
    reasons = [reason.split(":")[0] for reason in column(result, "fail_reason")]
    assert (column(result, "hard"), reasons) == (
        [0, 0, None],
        ["turn-limit", "no-answer", "no-gold"],
    )


@pytest.mark.parametrize(
    ("name", "text", "gold"),
    [
        ("t.csv", "\ufeffMy tasks\r\n\r\nID;Prompt;GOLD;Source\r\n7;Two and two?;4;book\r\n", "4"),
        ("t.jsonl", '{"id": 7, "prompt": "Two and two?", "gold": [4], "Source": "book"}\n\n', [4]),
    ],
)
def test_tasks_may_be_a_file(tmp_path: Path, out: Path, name: str, text: str, gold: object) -> None:
    (tmp_path / name).write_bytes(text.encode())
    bench = rollout.Benchmark("sums", tmp_path / name, lambda _, given: given == gold)
    (row,) = rollout.run(bench, out, model=lambda _: "4").rows()
    assert [row[key] for key in ("id", "task_description", "hard", "Source")] == [
        "7",
        "Two and two?",
        1,
        "book",
    ]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"name": "officeqa"}, "^name: "),
        ({"tasks": []}, "no tasks"),
        ({"tasks": [TASKS[0], TASKS[0]]}, "number 2: the id `France` is repeated"),
        ({"tasks": [{"id": "a", "prompt": "?", "answer": 1}]}, "number 1: it has no `gold`"),
        ({"tasks": [{"id": "a", "prompt": None, "gold": 1}]}, "`prompt` must be text"),
        ({"tasks": [{"id": "a", "prompt": "?", "gold": object()}]}, "cannot be written"),
        ({"tasks": [{**task, "gold": ""} for task in TASKS]}, "gold of every task is blank"),
        ({"score": lambda answer: True}, "^score: "),
        ({"tools": [lambda: 1]}, "plain name"),
        ({"tools": [lookup, lookup]}, "two are named lookup"),
        ({"tools": [column]}, "column, argument result: JSON cannot express"),
    ],
)
def test_a_bad_definition_is_refused_at_once(change: dict[str, Any], words: str) -> None:
    with pytest.raises(rollout.UsageError, match=words):
        rollout.Benchmark(**{"name": "b", "tasks": TASKS, "score": contains, **change})


def test_a_judges_outage_leaves_episodes_unscored(out: Path) -> None:
    asked, is_down = [], [True]

    def model(messages: list[Message]) -> str:
        asked.append(1)
        return "It is Paris."

    def judge(messages: list[Message]) -> str:
        if is_down[0]:
            raise ConnectionError("no route")
        return "VERDICT: " + ("correct" if land_of(messages) == "France" else "incorrect")

    bench = rollout.Benchmark("b", TASKS, rollout.Judge(judge, rubric="The same city."))
    result = rollout.run(bench, out, model=model)
    assert (result.summary.scored, result.summary.unscored_causes) == (0, {"judge-failed": 3})
    is_down[0] = False
    assert (column(rollout.run(bench, out, model=model), "hard"), len(asked)) == ([1, 0, 0], 3)


EXAMPLE = Path(__file__).parents[3] / "examples/python/benchmark.py"


@pytest.mark.parametrize("judged", [False, True])
def test_the_example_survives_sigkill(out: Path, serve: Serve, judged: bool) -> None:
    def replies(land: str, city: str) -> dict[str, object]:
        return {"id": land, "match": land, "replies": [call("lookup", country=land), f"{city}."]}

    agent = serve([replies(land, city) for land, city in CAPITALS.items()], "--latency", "0.4")
    verdicts = [{"id": land, "match": land, "replies": ["VERDICT: correct"]} for land in CAPITALS]
    judge = serve(verdicts, "--latency", "0.4")
    command = [sys.executable, EXAMPLE, out, "--model", "openai/agent", "--base-url", agent.url]
    command += ["--judge", "openai/judge", "--judge-base-url", judge.url] if judged else []
    command += ["--concurrency", "1"]
    journal = out / "journal.jsonl"
    with subprocess.Popen(command) as process:
        try:
            until(lambda: journal.exists() and '"scored"' in journal.read_text())
        finally:
            process.kill()
    lines = journal.read_text().splitlines(keepends=True)
    assert rollout.read_summary(out).scored < 3
    # As if the kill had come between the judge's reply and the score.
    journal.write_text(
        "".join(lines[: next(n for n, line in enumerate(lines) if '"scored"' in line)])
    )

    ran = subprocess.run(command, check=True, capture_output=True, text=True)
    assert "3 of 3" in ran.stdout
    assert agent.served()["France"] == 2
    assert judge.served().get("France", 0) == judged
