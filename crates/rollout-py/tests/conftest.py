"""Small benchmarks built in code, and the replay server."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest
from support import Office, Serve, Server, add_task, real_data


@pytest.fixture
def sheets(tmp_path: Path) -> Path:
    """Three tasks of two cases each, all solved by `support.DOUBLE`."""
    root = tmp_path / "sheets"
    items = [add_task(root, task) for task in ("a", "b", "c")]
    (root / "dataset.json").write_text(json.dumps(items))
    return root


@pytest.fixture
def office(tmp_path: Path) -> Office:
    """Six questions, `q0` to `q5`. The answer to `qN` is 100 + N."""
    docs, questions = tmp_path / "corpus" / "transformed", tmp_path / "questions.json"
    docs.mkdir(parents=True)
    (docs / "1950.txt").write_text("".join(f"| Item {n} | {100 + n} |\n" for n in range(6)))
    items = [
        {
            "id": f"q{n}",
            "question": f"How much was Item {n}?",
            "ground_truth": str(100 + n),
            "task_type": "easy",
            "source_files": ["1950.txt"],
            "source_docs": ["bulletin?page=3"],
        }
        for n in range(6)
    ]
    questions.write_text(json.dumps(items))
    return Office(questions, docs.parent, items)


@pytest.fixture
def out(tmp_path: Path) -> Path:
    return tmp_path / "run"


@pytest.fixture
def serve(tmp_path: Path) -> Iterator[Serve]:
    with ExitStack() as stack:

        def start(replies: Path | list[dict[str, object]], *flags: str) -> Server:
            if isinstance(replies, list):
                lines = "".join(json.dumps(row) + "\n" for row in replies)
                replies = tmp_path / "replies.jsonl"
                replies.write_text(lines)
            command = [sys.executable, real_data().parent / "tools/replay-server", replies, *flags]
            process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            assert process.stdout
            return Server(process.stdout.readline().strip())

        yield start
