"""Trainers' own clients against `rollout serve`. `.ci/training` runs this with only loopback."""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import openpyxl
import pytest

COMMAND = os.environ.get("ROLLOUT_COMMAND", str(Path(sys.executable).with_name("rollout")))
MARKER = "zq-marker-8128"
TOKEN = "s3cret"
TASKS = ["right", "wrong", "broken"]

# A reply's text, or a tool's name and arguments.
Reply = str | tuple[str, dict[str, Any]]


@pytest.fixture(autouse=True, scope="module")
def only_loopback() -> None:
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "these clients must run in a network namespace with only loopback"


def script(task: str, source: str = "INPUT_PATH", target: str = "OUTPUT_PATH") -> str:
    return (
        f"import openpyxl\nbook = openpyxl.load_workbook({source})\n"
        f"book.active['B1'] = {14 if task == 'right' else 15}\nbook.save({target})\n"
    )


def replies(mode: str, task: str) -> list[Reply]:
    code, edit = script(task), script(task, "'input.xlsx'", "'output.xlsx'")
    plays: dict[str, list[Reply]] = {
        "single": [f"```python\n{code}```"],
        "multi": ["```python\nraise ValueError('not yet')\n```", f"```python\n{code}```"],
        "react": [
            ("write_file", {"path": "solution.py", "content": code}),
            ("bash", {"cmd": "python solution.py"}),
            "Done.",
        ],
        "spreadsheet2": [("view", {}), ("bash", {"cmd": f'python -c "{edit}"'}), ("submit", {})],
        "officeqa": [("read", {"path": "1950.txt"}), "<answer>101</answer>"],
    }
    return plays[mode]


def write_data(root: Path, mode: str) -> list[str]:
    """The wrong task's gold holds the marker, and so does the path of every gold file."""
    data = root / MARKER
    data.mkdir()
    if mode == "officeqa":
        (root / "docs").mkdir()
        (root / "docs/1950.txt").write_text("| Item | 101 |\n")
        answers = {"right": "101", "wrong": MARKER, "broken": ""}
        rows = "".join(f"{task},Task-{task}?,{answers[task]},1950.txt\n" for task in TASKS)
        (data / "q.csv").write_text(f"uid,question,answer,source_files\n{rows}")
        return ["officeqa", "--data", str(data / "q.csv"), "--docs", str(root / "docs")]
    for task in TASKS:
        (data / task).mkdir()
        for name, row in [("initial", [7]), ("golden", [7, 14 if task == "right" else MARKER])]:
            book = openpyxl.Workbook()
            book.worksheets[0].append(row)
            book.save(data / task / f"{name}.xlsx")
    (data / "broken/golden.xlsx").write_text(MARKER)
    items = [
        {"id": task, "instruction": f"Task-{task}.", "answer_position": "A1:B1"} for task in TASKS
    ]
    for item in items:
        if mode == "spreadsheet2":
            item.update(input=f"{item['id']}/initial.xlsx", gold=f"{item['id']}/golden.xlsx")
        else:
            item.update(spreadsheet_path=item["id"])
    table = data / ("own.json" if mode == "spreadsheet2" else "dataset.json")
    table.write_text(json.dumps(items))
    kind = [mode] if mode == "spreadsheet2" else ["spreadsheet", "--mode", mode]
    return [*kind, "--data", str(table), "--python", sys.executable]


def as_message(reply: Reply) -> dict[str, Any]:
    if isinstance(reply, str):
        return {"role": "assistant", "content": reply}
    function = {"name": reply[0], "arguments": json.dumps(reply[1])}
    call = {"id": "call", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def as_call(reply: Reply) -> tuple[str, dict[str, Any]]:
    return ("submit", {"answer": reply}) if isinstance(reply, str) else reply


def run(mode: str, flags: list[str], out: Path) -> dict[str, Any]:
    """The rows of an ordinary run with the same replies."""

    class Model(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            turn = sum(message["role"] == "assistant" for message in json.loads(body)["messages"])
            reply = replies(mode, "right" if "Task-right" in body else "wrong")[turn]
            choice = {"message": as_message(reply), "finish_reason": "stop"}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        agent = ["--model", "openai/m", "--base-url", f"http://127.0.0.1:{model.server_port}/v1"]
        status = subprocess.run([COMMAND, "run", *flags, *agent, "--out", out]).returncode
        model.shutdown()
    assert status == 3
    rows = map(json.loads, (out / "results.jsonl").read_text().splitlines())
    return {row["id"]: row for row in rows}


class Tap:
    """Stands between the clients and the server, and keeps every byte that the server sends."""

    def __init__(self, port: int) -> None:
        self.heard: list[bytearray] = []
        # The next response that holds these bytes is lost, with its connection.
        self.cut_at: bytes | None = None
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, args=[port], daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self, port: int) -> None:
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", port))
                self.heard.append(bytearray())
                for ends in [(client, server, None), (server, client, self.heard[-1])]:
                    threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, source: socket.socket, sink: socket.socket, log: bytearray | None) -> None:
        with source, suppress(OSError):
            while data := source.recv(65536):
                if log is not None:
                    log += data
                    if self.cut_at and self.cut_at in data:
                        self.cut_at = None
                        break
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def serving(flags: list[str]) -> Iterator[Tap]:
    command = [COMMAND, "serve", *flags, "--port", "0"]
    variables = {**os.environ, "ROLLOUT_SERVE_TOKEN": TOKEN}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            port = int(server.stdout.readline().rpartition(":")[2])
            with closing(Tap(port)) as tap, pytest.MonkeyPatch.context() as patch:
                patch.setenv("OPENREWARD_API_URL", tap.url)
                patch.setenv("OPENREWARD_SESSION_URL", tap.url)
                patch.setenv("OPENREWARD_DISABLE_UPDATE_CHECK", "1")
                yield tap
        finally:
            server.terminate()


@dataclass
class Served:
    mode: str
    name: str
    tap: Tap
    rows: dict[str, Any]

    def check(self, task: str, reward: float | None, metadata: dict[str, Any]) -> None:
        row = self.rows[task]
        assert reward == row["hard"] == (task == "right")
        assert (metadata["soft"], metadata["metrics"]) == (row["soft"], row.get("metrics", {}))
        heard = b"\n".join(self.tap.heard).decode(errors="replace")
        assert f"Task-{task}" in heard
        for secret in [MARKER, "fail_reason", "eval-mismatch", "unreadable-gold"]:
            assert secret not in heard


@pytest.fixture(scope="module", params=["single", "multi", "react", "spreadsheet2", "officeqa"])
def served(request: Any, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Served]:
    root = tmp_path_factory.mktemp(request.param)
    flags = write_data(root, request.param)
    rows = run(request.param, flags, root / "run")
    # So a server that passed on what a run records would be caught.
    assert MARKER in rows["wrong"]["fail_reason"] and rows["broken"]["status"] == "unscored"
    with serving(flags) as tap:
        yield Served(request.param, flags[0], tap, rows)


def test_openreward(served: Served) -> None:
    from aiohttp import ClientResponseError
    from openreward import OpenReward

    with OpenReward(api_key=TOKEN) as client:
        env = client.environments.get(served.name, variant=served.name)
        assert env.list_splits() == ["train"]
        *sound, broken = env.list_tasks("train")
        with pytest.raises(ClientResponseError, match="gives no reward"), env.session(broken):
            pass
        for task in sound:
            name = task.task_spec["id"]
            with env.session(task) as session:
                prompts = [
                    served.rows[name][f"target_{role}_prompt"] for role in ("system", "user")
                ]
                assert [block.text for block in session.get_prompt()] == prompts
                assert [it["content"] for it in session.get_messages("openai")] == prompts
                assert session.list_tools() == env.list_tools()
                *earlier, last = [
                    session.call_tool(*as_call(it)) for it in replies(served.mode, name)
                ]
            assert last.finished and not any(it.finished or it.reward is not None for it in earlier)
            served.check(name, last.reward, last.metadata)


def test_trl(served: Served) -> None:
    from aiohttp import ClientResponseError
    from transformers.utils import get_json_schema
    from trl.experimental.openreward import OpenRewardSpec

    spec = OpenRewardSpec(served.tap.url, api_key=TOKEN)
    *sound, broken = spec.train_dataset
    env = spec.environment_factory()
    with pytest.raises(ClientResponseError, match="gives no reward"):
        env.reset(**broken)
    assert spec.reward_funcs([env]) == [None]
    for row in sound:
        assert served.rows[row["id"]]["target_user_prompt"] in env.reset(**row)
        for name, arguments in map(as_call, replies(served.mode, row["id"])):
            tool = getattr(env, name)
            assert set(arguments) <= set(
                get_json_schema(tool)["function"]["parameters"]["properties"]
            )
            assert "not valid" not in tool(**arguments)
        served.check(row["id"], *spec.reward_funcs([env]), env.metadata[-1])
    env._close()


def test_openenv(served: Served) -> None:
    from openenv.core import GenericEnvClient

    headers = {"Authorization": f"Bearer {TOKEN}"}
    with GenericEnvClient(base_url=served.tap.url, headers=headers).sync() as env:
        with pytest.raises(RuntimeError, match="gives no reward"):
            env.reset(task_id="broken")
        for task, choice in [
            ("right", {"task_id": "right"}),
            ("wrong", {"split": "train", "index": 1}),
        ]:
            opening = env.reset(**choice).observation
            assert opening["messages"][1]["content"] == served.rows[task]["target_user_prompt"]
            assert bool(opening["tools"]) == (served.mode not in ("single", "multi"))
            *earlier, last = [env.step(as_message(it)) for it in replies(served.mode, task)]
            assert last.done and all(it.observation["messages"] and not it.done for it in earlier)
            assert env.state()["step_count"] == served.rows[task]["n_turns"]
            served.check(task, last.reward, last.metadata)


@pytest.fixture
def react(tmp_path: Path) -> Iterator[Tap]:
    with serving(write_data(tmp_path, "react")) as tap:
        yield tap


def test_a_fault_in_scoring_is_an_error(react: Tap, tmp_path: Path) -> None:
    from openenv.core import GenericEnvClient
    from openreward import OpenReward
    from openreward.api.errors import ToolFailed
    from trl.experimental.openreward import OpenRewardSpec

    write = ("write_file", {"path": "solution.py", "content": script("right")})
    trl = OpenRewardSpec(react.url, api_key=TOKEN).environment_factory()
    with (
        OpenReward(api_key=TOKEN) as client,
        client.environments.get("spreadsheet").session(split="train", index=0) as session,
        GenericEnvClient(base_url=react.url, headers={"X-API-Key": TOKEN}).sync() as env,
    ):
        session.call_tool(*write)
        env.reset(task_id="right")
        env.step(as_message(write))
        trl.reset(task_index=0)
        trl.write_file(**write[1])
        (tmp_path / MARKER / "right/initial.xlsx").unlink()

        with pytest.raises(ToolFailed, match="gives no reward"):
            session.call_terminal_tool("Done.")
        with pytest.raises(RuntimeError, match="gives no reward"):
            env.step({"content": "Done."})
        assert "gives no reward" in trl.submit(answer="Done.") and trl.reward is None
        trl._close()
    assert not any(MARKER.encode() in heard for heard in react.heard)


def test_a_call_runs_once_though_its_connection_breaks(react: Tap) -> None:
    from openreward import OpenReward

    count = {"cmd": "sleep 1; echo x >> log; echo lines=$(wc -l < log)"}
    with OpenReward(api_key=TOKEN) as client:
        with client.environments.get("spreadsheet").session(split="train", index=0) as session:
            # Before the client has the call's id, after that, and not at all.
            for lines, cut_at in enumerate([b"event: task_id", b"event: end", None], 1):
                react.cut_at = cut_at
                assert session.call_tool("bash", count).blocks[0].text == f"lines={lines}"
                assert react.cut_at is None
            # Longer than the client waits in silence.
            assert session.call_tool("bash", {"cmd": "sleep 32; echo up"}).blocks[0].text == "up"


def test_each_client_is_refused_without_the_token(react: Tap) -> None:
    from openenv.core import GenericEnvClient
    from openreward import OpenReward
    from openreward.api.environments.types import AuthenticationError

    with OpenReward(api_key="guess") as client, pytest.raises(AuthenticationError):
        client.environments.get("spreadsheet").list_splits()
    with pytest.raises(ConnectionError, match="401"), GenericEnvClient(base_url=react.url).sync():
        pass


def test_the_example() -> None:
    example = Path(__file__).parents[4] / "examples/python/client.py"
    variables = {**os.environ, "PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}"}
    printed = subprocess.check_output([sys.executable, example], env=variables, text=True)
    assert printed.splitlines() == ["q1 1.0 1.0", "q2 0.0 0.0"]
