"""What the tests share."""

from __future__ import annotations

import json
import os
import re
import shutil
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import openpyxl
import rollout
from rollout import Message

DOUBLE_SCRIPT = """import openpyxl
book = openpyxl.load_workbook(INPUT_PATH)
book.active["B1"] = book.active["A1"].value * 2
book.save(OUTPUT_PATH)
"""
DOUBLE = f"```python\n{DOUBLE_SCRIPT}```"
TRIPLE = DOUBLE.replace("* 2", "* 3")
CRASH = "```python\nraise KeyError('no such sheet')\n```"


class Office(NamedTuple):
    questions: Path
    docs: Path
    items: list[dict[str, Any]]


class Server(NamedTuple):
    url: str

    def served(self) -> dict[str, int]:
        """How many replies each row has given."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.url + "/stats") as reply:
            return dict(json.load(reply)["served"])


Serve = Callable[..., Server]


def real_data() -> Path:
    return Path(os.environ["ROLLOUT_TEST_DATA"]).resolve()


def replay_verdicts() -> dict[str, int]:
    """Under SkillOpt's protocol, as its own evaluator gave them."""
    lines = (real_data() / "spreadsheet/replay-verdicts.jsonl").read_text().splitlines()
    return {row["id"]: row["skillopt"] for row in map(json.loads, lines)}


def resume_first_release(folder: Path, serve: Serve, **options: Any) -> None:
    """Finishes a `react` run that the first release began. Its second task has not started."""
    shutil.copytree(Path(__file__).parents[2] / "rollout-cli/tests/formats/1", folder)
    out = folder / "unfinished/react"
    began = (out / "predictions/s0/target_system_prompt.txt").read_text()
    url = serve([{"id": "all", "match": "", "replies": ["Done.", "Done."]}]).url
    result = rollout.run_spreadsheet(
        folder / "data", out, mode="react", model="openai/scripted", base_url=url, **options
    )
    assert result.complete
    assert [row["target_system_prompt"] for row in result.rows()] == [began, began]


def save_row(path: Path, *values: object) -> Path:
    book = openpyxl.Workbook()
    book.worksheets[0].append(values)
    book.save(path)
    return path


def own_workbooks(folder: Path) -> Path:
    """A table of one task, which `editor_replies` solve."""
    save_row(folder / "broken.xlsx", 7, 1)
    save_row(folder / "mended.xlsx", 7, 14)
    table = folder / "tasks.csv"
    table.write_text("id,instruction,input,gold\nt,Double A1.,broken.xlsx,mended.xlsx\n")
    return table


def editor_replies() -> list[Message]:
    code = "import openpyxl; b = openpyxl.load_workbook('input.xlsx'); b.active['B1'] = '=A1*2'"
    edit = call("bash", cmd=f"python -c \"{code}; b.save('output.xlsx')\"")
    return [edit, call("view", path="output.xlsx", range="B1"), call("submit")]


def add_task(root: Path, task: str) -> dict[str, str]:
    folder = root / "spreadsheet" / task
    folder.mkdir(parents=True)
    for case in (1, 2):
        save_row(folder / f"{case}_{task}_input.xlsx", case * 7)
        save_row(folder / f"{case}_{task}_answer.xlsx", case * 7, case * 14)
    return {
        "id": task,
        "instruction": f"Put twice A1 in B1 (task {task}).",
        "instruction_type": "Cell-Level Manipulation",
        "answer_position": "B1",
    }


def call(name: str, **arguments: str) -> Message:
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": name, "type": "function", "function": function}]}


def item_of(messages: list[Message]) -> int:
    return int(re.findall(r"How much was Item (\d)", messages[1]["content"])[0])


def researcher(messages: list[Message], tools: list[Message]) -> rollout.Reply:
    """Finds its answer with the `grep` tool."""
    assert "grep" in [tool["function"]["name"] for tool in tools]
    if messages[-1]["role"] != "tool":
        return call("grep", pattern=f"Item {item_of(messages)}", path="1950.txt")
    return f"<answer>{messages[-1]['content'].split('|')[2].strip()}</answer>"


def office_replies() -> list[dict[str, object]]:
    """Right for every question but `q5`."""
    return [
        {
            "id": f"q{n}",
            "match": f"How much was Item {n}?",
            "replies": [
                call("grep", pattern=f"Item {n}", path="1950.txt"),
                f"<answer>{100 + n % 5}</answer>",
            ],
        }
        for n in range(6)
    ]


def until(condition: Callable[[], object], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
