"""SkillOpt's own trainer, by the recipe in the docs, against a scripted target and optimiser."""

from __future__ import annotations

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import pytest
from support import DOUBLE, TRIPLE, add_task

DOCS = (Path(__file__).parents[4] / "docs/skillopt.md").read_text()
LESSON = "Twice means times two."
PATCH = {"edits": [{"op": "append", "content": LESSON}]}
PROMPTS = "analyst_error analyst_success merge_failure merge_success merge_final ranking"


def block(language: str, holding: str) -> str:
    blocks = re.findall(rf"```{language}\n(.*?)```", DOCS, re.DOTALL)
    return next(text for text in blocks if holding in text)


class Models(ThreadingHTTPServer):
    """The target is right once its skill holds the lesson, which the optimiser proposes."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests: list[dict[str, Any]] = []


class Handler(BaseHTTPRequestHandler):
    server: Models

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        if request["model"] == "TARGET":
            text = DOUBLE if LESSON in json.dumps(request["messages"]) else TRIPLE
        else:
            text = json.dumps({"patch": PATCH, **PATCH})
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice], "usage": usage}).encode())


@pytest.fixture
def models() -> Iterator[Models]:
    with Models() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def train(folder: Path, models: Models) -> subprocess.CompletedProcess[str]:
    """Runs the documented files, on four training tasks of which one has corrupt gold."""
    for split, ids in {"train": "abcd", "val": "ef", "test": "gh"}.items():
        items = [add_task(folder / "verified", task) for task in ids]
        (folder / "split" / split).mkdir(parents=True)
        (folder / "split" / split / "items.json").write_text(json.dumps(items))
    (folder / "verified/spreadsheet/b/1_b_answer.xlsx").write_text("not a workbook")
    (folder / "train.py").write_text(block("python", "install("))
    (folder / "train.yaml").write_text(block("yaml", "env:"))
    url = f"http://127.0.0.1:{models.server_port}/v1"
    environment = {
        **os.environ,
        "ROLLOUT_MODEL": "openai/TARGET",
        "ROLLOUT_BASE_URL": url,
        "AZURE_OPENAI_ENDPOINT": url,
        "AZURE_OPENAI_API_KEY": "none",
    }
    command = [sys.executable, "train.py", "--config", "train.yaml"]
    command += ["--cfg-options", "train.batch_size=2", "train.num_epochs=1"]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=900
    )


def test_the_trainer_takes_two_steps(tmp_path: Path, models: Models) -> None:
    # The source cannot be fetched here. So this is the published code, with prompt files that
    # stand in for the real ones, which a scripted optimiser would not read either.
    spec = importlib.util.find_spec("skillopt")
    assert spec and spec.origin
    shutil.copytree(Path(spec.origin).parent, tmp_path / "skillopt")
    for name in PROMPTS.split():
        (tmp_path / f"skillopt/prompts/{name}.md").write_text(f"Act as {name}.")

    done = train(tmp_path, models)
    assert done.returncode == 0, done.stdout + done.stderr
    out = tmp_path / "runs/skill"
    steps = json.loads((out / "history.json").read_text())
    assert [step["rollout_hard"] for step in steps] == [0, 1]
    assert sum(step["rollout_n"] for step in steps) == 3
    assert "task b is left out: unreadable-gold" in done.stderr
    assert LESSON in (out / "best_skill.md").read_text()

    asked = [request for request in models.requests if request["model"] == "TARGET"]
    assert {request["reasoning_effort"] for request in asked} == {"medium"}
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["baseline_test_hard"], summary["test_hard"]) == (0, 1)
    tokens = summary["token_summary"]
    assert (tokens["rollout"]["calls"], tokens["rollout"]["prompt_tokens"]) == (
        len(asked),
        100 * len(asked),
    )
    assert tokens["_total"]["total_tokens"] == 110 * len(models.requests)


def test_the_published_package_is_refused_before_any_call(tmp_path: Path, models: Models) -> None:
    done = train(tmp_path, models)
    assert done.returncode != 0 and "git clone" in done.stderr
    assert models.requests == []
