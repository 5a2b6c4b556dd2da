"""Living in another's process: signals, threads and forks."""

from __future__ import annotations

import multiprocessing
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import rollout
from support import DOUBLE, Office, Serve, office_replies, researcher, until

STUCK_CALLABLE = """
import sys, time, rollout, support
def model(messages, tools):
    if support.item_of(messages) > 2:
        time.sleep(600)
    return support.researcher(messages, tools)
rollout.run_officeqa(*sys.argv[1:3], docs=sys.argv[3], model=model, model_name="m")
"""
STUCK_SCRIPTS = """
import sys, rollout
rollout.run_spreadsheet(*sys.argv[1:3], model="openai/m", base_url=sys.argv[3])
"""


def interrupt(program: str, out: Path, scored: int, *arguments: object) -> None:
    """Sends Ctrl-C once that many episodes are scored."""

    def is_far_enough() -> bool:
        assert process.poll() is None
        return (out / "run.json").exists() and rollout.read_summary(out).scored == scored

    # A shell's background jobs inherit an ignored SIGINT.
    program = f"import signal; signal.signal(2, signal.default_int_handler){program}"
    command = [sys.executable, "-c", program, *map(str, arguments)]
    here = Path(__file__).parent
    with subprocess.Popen(command, cwd=here, stderr=subprocess.PIPE, text=True) as process:
        try:
            until(is_far_enough)
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=2)
        finally:
            process.kill()
    assert errors.endswith("KeyboardInterrupt\n")


def test_ctrl_c_does_not_wait_for_a_callable(office: Office, out: Path) -> None:
    interrupt(STUCK_CALLABLE, out, 3, office.questions, out, office.docs)
    done: list[int] = []
    result = rollout.run_officeqa(
        office.questions,
        out,
        docs=office.docs,
        model=researcher,
        model_name="m",
        on_progress=lambda progress: done.append(progress.done),
    )
    assert (done[0], result.summary.passed) == (3, 6)


def test_ctrl_c_keeps_the_replies_of_running_scripts(sheets: Path, out: Path, serve: Serve) -> None:
    slow = DOUBLE.replace("import openpyxl", "import openpyxl, time; time.sleep(3)")
    server = serve(
        [
            {"id": "a", "match": "(task a)", "replies": ["```python\n```"]},
            {"id": "others", "match": "", "replies": [slow]},
        ]
    )
    interrupt(STUCK_SCRIPTS, out, 1, sheets, out, server.url)
    result = rollout.run_spreadsheet(sheets, out, model="openai/m", base_url=server.url)
    assert (result.summary.passed, server.served()) == (2, {"a": 1, "others": 2})


def test_other_threads_run_meanwhile(office: Office, out: Path, serve: Serve) -> None:
    server = serve(office_replies(), "--latency", "1")

    def run() -> None:
        rollout.run_officeqa(
            office.questions, out, docs=office.docs, model="openai/m", base_url=server.url
        )

    thread = threading.Thread(target=run)
    thread.start()
    until(server.served)
    with pytest.raises(rollout.FolderLockedError):
        run()
    ticks = 0
    while thread.is_alive():
        time.sleep(0.001)
        ticks += 1
    # A GIL that was let go only between waits for events would allow 20.
    assert ticks > 50
    assert rollout.read_summary(out).passed == 5


def solve(env: rollout.SpreadsheetEnv, task: str) -> float:
    return env.reset(task).step(DOUBLE).reward + float(rollout.score_answer("1", "1"))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_works_and_leaves_its_parent_whole(sheets: Path) -> None:
    env = rollout.SpreadsheetEnv(sheets)
    episode = env.reset("a")

    def child() -> None:
        with pytest.raises(RuntimeError, match="fork"):
            episode.step(DOUBLE)
        assert solve(env, "b") == 2
        env.close()
        vars(episode).clear()

    context = multiprocessing.get_context("fork")
    process = context.Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0
    with context.Pool(1) as pool:
        assert pool.apply_async(solve, (env, "c")).get(120) == 2
    assert episode.step(DOUBLE).reward == 1
