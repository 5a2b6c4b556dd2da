"""The `rollout` command that the wheel installs."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import rollout
from support import Office, Serve, office_replies, until

COMMAND = [sys.executable, "-m", "rollout"]


def call(*arguments: str | Path, command: list[str] = COMMAND) -> subprocess.CompletedProcess[str]:
    return subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)


def run_flags(office: Office, url: str, out: Path) -> list[str]:
    data = ["--data", str(office.questions), "--docs", str(office.docs), "--out", str(out)]
    return ["run", "officeqa", *data, "--model", "openai/scripted", "--base-url", url]


def test_the_wheel_installs_the_command() -> None:
    script = Path(sysconfig.get_path("scripts"), "rollout")
    assert call("--version", command=[str(script)]).stdout == f"rollout {rollout.__version__}\n"


def test_statuses_streams_and_logs_are_the_commands(
    office: Office, serve: Serve, out: Path
) -> None:
    wrong = call("show")
    assert wrong.returncode == 2 and "Usage: rollout show" in wrong.stderr
    missing = call("show", out)
    assert missing.returncode == 1 and missing.stderr.startswith(f"error: {out}")

    flags = run_flags(office, serve(office_replies()).url, out)
    assert call(*flags, "--max-run-tokens", "1", "--concurrency", "1").returncode == 3
    whole = call(*flags)
    assert whole.returncode == 0 and "5 of 6 passed" in whole.stdout
    assert call("report", out).stdout == f"{rollout.report(out)}\n"
    assert "leaves 5 earlier episodes out" in call(*flags, "--limit", "1").stderr


def test_a_path_need_not_be_utf8_nor_a_stream_be_open(
    office: Office, serve: Serve, tmp_path: Path
) -> None:
    out = tmp_path / os.fsdecode(b"caf\xe9")
    flags = run_flags(office, serve(office_replies()).url, out)
    closed = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", *COMMAND]
    assert call(*flags, command=closed).returncode == 0
    assert json.loads(call("report", out, "--json").stdout)["passed"] == 5


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_stops_in_good_order(
    office: Office, serve: Serve, out: Path, number: int
) -> None:
    flags = run_flags(office, serve(office_replies(), "--latency", "60").url, out)
    with subprocess.Popen([*COMMAND, *flags], stderr=subprocess.PIPE, text=True) as process:
        try:
            until((out / "run.json").exists)
            process.send_signal(number)
            _, errors = process.communicate(timeout=30)
        finally:
            process.kill()
    assert process.returncode == 130
    assert "The same command goes on" in errors and "Traceback" not in errors
