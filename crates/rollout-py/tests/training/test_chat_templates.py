"""The `hf` export, through every tool-calling chat template that TRL ships."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import datasets
import openpyxl
import pytest
import tokenizers
import trl
from transformers import PreTrainedTokenizerFast
from trl.chat_template_utils import supports_tool_calling

Json = dict[str, Any]
ROLLOUT = os.environ.get("ROLLOUT_COMMAND") or str(Path(sys.executable).with_name("rollout"))
MAX_TURNS = 4
# Every argument holds a marker, so that a template which drops one is found out.
MARKER = re.compile(r"marker_[a-z]+")
NESTED = {"pattern": "marker_nested", "more": {"list": [1, 2.5, None, True, "marker_deep"]}}


def says(content: str | None, *calls: tuple[str, object], **more: str) -> Json:
    def call(number: int, name: str, arguments: object) -> Json:
        text = arguments if isinstance(arguments, str) else json.dumps(arguments, indent=1)
        return {"id": f"call-{number}", "function": {"name": name, "arguments": text}}

    tool_calls = [call(number, *each) for number, each in enumerate(calls)]
    return {"content": content, "tool_calls": tool_calls, **more}


def glob(word: str) -> tuple[str, object]:
    return "glob", {"pattern": f"marker_{word}"}


ANSWER = says("<answer>1</answer>")
# The model's replies, by the mode and the task.
EPISODES: dict[str, dict[str, list[Json]]] = {
    "tools": {
        "one": [says(None, glob("one")), ANSWER],
        "several": [says("All at once.", glob("a"), ("grep", NESTED), glob("b")), ANSWER],
        "unparsed": [says(None, ("grep", '{"marker_cut'), ("glob", '["marker_list"]')), ANSWER],
        "bare": [says(None, ("glob", "{}"), ("unknown", {"x": "marker_unknown"})), ANSWER],
        "thinks": [
            says("Looking.", glob("thought"), reasoning_content="Where is it?"),
            says("<answer>1</answer>", reasoning_content="There."),
        ],
        "endless": [says(None, glob("first"), glob("second"))] * MAX_TURNS,
        "silent": [says(None, glob("silent")), *[says("")] * MAX_TURNS],
    },
    "no-tools": {"plain": [ANSWER], "nudged": [says("Hmm."), ANSWER]},
    "search": {"stray": [says('<search_queries>["x"]</search_queries>', glob("stray")), ANSWER]},
    "react": {
        "sheet": [
            says(None, ("write_file", {"path": "a.py", "content": "x = 'é'\nmarker_file = \"1\""})),
            says(None, ("bash", {"cmd": "echo marker_shell"})),
            says("Done."),
        ]
    },
}
REPLIES = {task: replies for tasks in EPISODES.values() for task, replies in tasks.items()}


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        turn = sum(message["role"] == "assistant" for message in messages)
        message = REPLIES[task_of(messages)][turn]
        usage = {"prompt_tokens": 9, "completion_tokens": 9}
        self.answer({"choices": [{"message": message}], "usage": usage})

    def do_GET(self) -> None:
        self.answer({"results": [{"title": "Prices", "url": "http://x.test", "content": "1"}]})

    def answer(self, body: Json) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def task_of(messages: list[Json]) -> str:
    return str(re.findall(r"#(\w+)#", messages[1]["content"])[0])


@pytest.fixture(scope="module")
def url() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def write_data(folder: Path, mode: str) -> list[str]:
    """Gives the arguments that name the benchmark and its data."""
    if mode == "react":
        (folder / "spreadsheet/sheet").mkdir(parents=True)
        for name in ("input", "answer"):
            openpyxl.Workbook().save(folder / f"spreadsheet/sheet/1_sheet_{name}.xlsx")
        task = {"id": "sheet", "instruction": "#sheet#", "answer_position": "A1"}
        task["instruction_type"] = "Cell-Level Manipulation"
        (folder / "dataset.json").write_text(json.dumps([task]))
        return ["spreadsheet", "--data", ".", "--python", sys.executable]
    (folder / "docs").mkdir()
    (folder / "docs/prices.txt").write_text("1\n")
    rows = "".join(f"{task},#{task}#,1,prices.txt\n" for task in EPISODES[mode])
    (folder / "questions.csv").write_text("uid,question,answer,source_files\n" + rows)
    return ["officeqa", "--data", "questions.csv", "--docs", "docs"]


@pytest.fixture(scope="module")
def exports(url: str, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A folder with `hf.jsonl` and `sft.jsonl`, each of all episodes."""
    joint = tmp_path_factory.mktemp("exports")
    for mode in EPISODES:
        folder = tmp_path_factory.mktemp(mode)
        run = ["run", *write_data(folder, mode), "--mode", mode, "--max-turns", str(MAX_TURNS)]
        run += ["--model", "openai/scripted", "--base-url", url, "--out", "run"]
        run += ["--search-service", "searxng", "--search-url", url] if mode == "search" else []
        subprocess.run([ROLLOUT, *run], cwd=folder, check=True, timeout=600)
        for name in ("hf", "sft"):
            export = [ROLLOUT, "export", "run", "--format", name, "--out", name]
            subprocess.run(export, cwd=folder, check=True, timeout=600)
            with (joint / f"{name}.jsonl").open("ab") as file:
                file.write((folder / name).read_bytes())
    return joint


def read_lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@pytest.fixture(scope="module")
def templates() -> dict[str, PreTrainedTokenizerFast]:
    """A tokenizer for each template that TRL itself holds fit for tools."""

    def tokenizer(path: Path) -> PreTrainedTokenizerFast:
        return PreTrainedTokenizerFast(
            tokenizer_object=tokenizers.Tokenizer(tokenizers.models.BPE()),
            bos_token="<s>",
            eos_token="</s>",
            chat_template=path.read_text(),
        )

    paths = sorted(Path(trl.__file__).with_name("chat_templates").glob("*.jinja"))
    every = {path.stem: tokenizer(path) for path in paths if "tool" in path.read_text()}
    # TRL's probe gives its call no id, and so fails on templates that demand one.
    demand_ids = {name for name, each in every.items() if "length 9" in each.chat_template}
    fit = {
        name: each
        for name, each in every.items()
        if name in demand_ids or supports_tool_calling(each)
    }
    assert {"qwen3", "llama3_1", "gptoss", "gemma4", "mistral_nemo", "deepseekv3"} <= fit.keys()
    return fit


def demands_text(tokenizer: PreTrainedTokenizerFast) -> bool:
    """Whether it fails on any arguments that are an object, as DeepSeek-V3's own do."""
    call = {"id": "123456789", "type": "function", "function": {"name": "f", "arguments": {}}}
    asking = {"role": "assistant", "content": "", "tool_calls": [call]}
    try:
        tokenizer.apply_chat_template([{"role": "user", "content": "?"}, asking], tokenize=False)
    except TypeError:
        return True
    return False


def problems(tokenizer: PreTrainedTokenizerFast, lines: list[Json]) -> Iterator[str]:
    for line in lines:
        messages, task = line["messages"], task_of(line["messages"])
        try:
            text = tokenizer.apply_chat_template(messages, tools=line["tools"], tokenize=False)
        except Exception as error:
            yield f"{task}: {error}"
            continue
        markers = MARKER.findall(json.dumps([messages]))
        if lost := {marker for marker in markers if text.count(marker) < markers.count(marker)}:
            yield f"{task}: it lost {sorted(lost)}"
        # Arguments that were encoded twice, or content that was null.
        if slip := re.search(r'\\"(pattern|path|cmd)\\"|(>|\n)None(<|\n)', text):
            yield f"{task}: it shows {slip[0]}"


def test_the_arguments_are_the_models(exports: Path) -> None:
    lines = read_lines(exports / "hf.jsonl")
    assert [task_of(line["messages"]) for line in lines] == list(REPLIES)
    for line, (task, replies) in zip(lines, REPLIES.items()):
        written = [call["function"] for reply in replies for call in reply["tool_calls"]]
        calls = [call for each in line["messages"] for call in each.get("tool_calls", [])]
        assert len(calls) == len(written)
        for call, function in zip(calls, written):
            text = function["arguments"]
            arguments = {"invalid_json": text} if task == "unparsed" else json.loads(text)
            assert json.dumps(call["function"]) == json.dumps({**function, "arguments": arguments})
        assert (line["tools"] is None) == (task in ("plain", "nudged", "stray"))


def test_every_template_renders_it(
    exports: Path, templates: dict[str, PreTrainedTokenizerFast]
) -> None:
    lines = read_lines(exports / "hf.jsonl")
    # No file can suit both kinds of template, so TRL trains with a mended copy of these.
    mended = {name for name, tokenizer in templates.items() if demands_text(tokenizer)}
    assert all(f"{name}_training" in templates.keys() - mended for name in mended)
    found = {name: list(problems(templates[name], lines)) for name in templates.keys() - mended}
    print(f"{len(found)} templates, and {len(mended)} more through their mended copies")
    assert not {name: each for name, each in sorted(found.items()) if each}


def test_the_sft_form_would_not_pass(
    exports: Path, templates: dict[str, PreTrainedTokenizerFast]
) -> None:
    lines = read_lines(exports / "sft.jsonl")
    for name in ("qwen3_coder", "llama3_1", "gptoss", "mistral_nemo"):
        assert list(problems(templates[name], lines)), name


def test_datasets_loads_it_unchanged(exports: Path, tmp_path: Path) -> None:
    loaded = datasets.Dataset.from_json(str(exports / "hf.jsonl"), cache_dir=str(tmp_path))
    assert list(loaded) == read_lines(exports / "hf.jsonl")
