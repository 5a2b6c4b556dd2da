"""A real two-node cluster. Only `test_ray.py` may start these, since it cuts off the network."""

from __future__ import annotations

import base64
import dataclasses
import json
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest
import ray
import ray.actor
import ray.cluster_utils
import rollout
import rollout.ray
from rollout import Message
from support import (
    DOUBLE,
    DOUBLE_SCRIPT,
    Office,
    Serve,
    call,
    editor_replies,
    office_replies,
    own_workbooks,
    real_data,
    replay_verdicts,
    resume_first_release,
    until,
)

NODE = {"num_cpus": 1, "object_store_memory": 100 << 20}
CLUSTER = rollout.ray.Cluster()


@pytest.fixture(scope="module")
def nodes() -> Iterator[Any]:
    """The head and one more node."""
    assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "there is a way out"
    assert (Path.home() / "ray_bootstrap_config.yaml").exists()
    head = {**NODE, "include_dashboard": False}
    cluster: Any = ray.cluster_utils.Cluster(initialize_head=True, head_node_args=head)
    try:
        cluster.add_node(**NODE)
        ray.init(address=cluster.address)
        yield cluster
    finally:
        ray.shutdown()
        cluster.shutdown()


def test_nodes_use_the_prompts_that_a_run_began_with(nodes: Any, out: Path, serve: Serve) -> None:
    resume_first_release(out, serve, cluster=CLUSTER)


def test_no_gold_reaches_a_node(
    nodes: Any, sheets: Path, out: Path, serve: Serve, monkeypatch: pytest.MonkeyPatch
) -> None:
    sent: list[Any] = []
    remote: Any = ray.actor.ActorMethod.remote

    def spy(method: Any, *arguments: Any) -> Any:
        sent.extend(arguments)
        return remote(method, *arguments)

    monkeypatch.setattr(ray.actor.ActorMethod, "remote", spy)
    config, skill = out.with_name("rollout.toml"), out.with_name("skill.md")
    url = serve([{"id": "all", "match": "", "replies": [DOUBLE]}]).url
    config.write_text(f'[profiles.p]\nmodel = "openai/m"\nbase_url = "{url}"')
    skill.write_text("Mind the gap.")
    options: dict[str, Any] = {"profile": "p", "config": config, "skill": skill}
    there = rollout.run_spreadsheet(sheets, out, cluster=CLUSTER, **options)
    here = rollout.run_spreadsheet(sheets, out.with_name("here"), **options)
    assert here.summary.hard == 1
    assert list(there.rows()) == list(here.rows())
    assert (out / "predictions/a/2_pred.xlsx").exists()
    assert rollout.run_spreadsheet(sheets, out, **options).summary == here.summary

    orders = [json.loads(order) for order in sent if isinstance(order, bytes)]
    files = [
        file for order in orders if "start" in order for file in order["start"]["task"]["files"]
    ]
    inputs = [path.read_bytes() for path in sheets.rglob("*_input.xlsx")]
    assert sorted(map(base64.b64decode, files)) == sorted(inputs)
    everything = pickle.dumps(sent)
    golds = [base64.b64encode(path.read_bytes()) for path in sheets.rglob("*_answer.xlsx")]
    assert not any(part in everything for part in [*golds, b"_answer", os.fsencode(out.parent)])
    with pytest.raises(rollout.UsageError, match="no gold"):
        rollout.run_spreadsheet(
            sheets, out, cluster=CLUSTER, mode="multi", gold_feedback=True, **options
        )


def test_a_skill_folder_reaches_the_nodes(
    nodes: Any, sheets: Path, out: Path, serve: Serve
) -> None:
    skill = out.with_name("doubling")
    (skill / "scripts").mkdir(parents=True)
    (skill / "SKILL.md").write_text("Run scripts/double.py.")
    (skill / "scripts/double.py").write_text(DOUBLE_SCRIPT)
    reply = "```python\nexec(open('.agents/skills/doubling/scripts/double.py').read())\n```"
    url = serve([{"id": "all", "match": "", "replies": [reply]}]).url
    result = rollout.run_spreadsheet(
        sheets, out, cluster=CLUSTER, model="openai/m", base_url=url, skill=skill
    )
    assert result.summary.hard == 1


def test_a_workbook_is_edited_on_a_node(nodes: Any, out: Path, serve: Serve) -> None:
    url = serve([{"id": "all", "match": "", "replies": editor_replies()}]).url
    data = own_workbooks(out.parent)
    result = rollout.run(
        "spreadsheet2", out, data=data, cluster=CLUSTER, model="openai/m", base_url=url
    )
    assert result.summary.hard == 1
    assert "B1: 14 from =A1*2" in (out / "predictions/t/conversation.json").read_text()


def test_officeqa_runs(nodes: Any, office: Office, out: Path, serve: Serve) -> None:
    url = serve(office_replies(), "--flaky", "0.2").url
    result = rollout.run_officeqa(
        office.questions, out, docs=office.docs, model="openai/m", base_url=url, cluster=CLUSTER
    )
    assert [row["hard"] for row in result.rows()] == [1, 1, 1, 1, 1, 0]


def test_a_callables_exception_comes_back(nodes: Any, office: Office, out: Path) -> None:
    def broken(messages: list[Message]) -> str:
        raise ZeroDivisionError(f"in process {os.getpid()}.")

    with pytest.raises(ZeroDivisionError, match="in broken") as raised:
        rollout.run_officeqa(office.questions, out, docs=office.docs, model=broken, cluster=CLUSTER)
    assert f"in process {os.getpid()}." not in str(raised.value)
    assert rollout.read_summary(out).scored == 0


def test_a_node_keeps_the_time_limit(nodes: Any, sheets: Path, out: Path) -> None:
    def model(messages: list[Message]) -> str:
        endless = "```python\nimport time\ntime.sleep(100)\n```"
        return endless if "(task a)" in messages[1]["content"] else DOUBLE

    result = rollout.run_spreadsheet(sheets, out, model=model, task_timeout=8, cluster=CLUSTER)
    assert [(row["hard"], row["stop"]) for row in result.rows()] == [
        (0, "time_limit"),
        (1, "done"),
        (1, "done"),
    ]


def test_only_a_node_whose_server_still_loads_waits(
    nodes: Any, office: Office, out: Path, serve: Serve, monkeypatch: pytest.MonkeyPatch
) -> None:
    remote: Any = ray.actor.ActorMethod.remote
    url = serve(office_replies(), "--latency", "0.5").url
    options: dict[str, Any] = {"docs": office.docs, "model": "openai/m", "cluster": CLUSTER}
    with socket.socket() as loading:
        loading.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{loading.getsockname()[1]}/v1"
        # Both nodes are on this machine, so the first is told of a port that accepts nothing yet.
        urls = [closed]

        def redirect(method: Any, *arguments: Any) -> Any:
            if urls and arguments and isinstance(arguments[0], rollout.ray._Setup):
                own = {**arguments[0].options, "base_url": urls.pop()}
                arguments = (dataclasses.replace(arguments[0], options=own),)
            return remote(method, *arguments)

        monkeypatch.setattr(ray.actor.ActorMethod, "remote", redirect)
        result = rollout.run_officeqa(office.questions, out, base_url=url, concurrency=1, **options)
        assert [row["hard"] for row in result.rows()] == [1, 1, 1, 1, 1, 0]
        assert not urls
        with pytest.raises(rollout.RunStoppedError, match="is the server running"):
            rollout.run_officeqa(office.questions, out.with_name("no"), base_url=closed, **options)


def test_an_episodes_folder_is_rebuilt_on_another_node(
    nodes: Any, sheets: Path, out: Path, serve: Serve
) -> None:
    write = call("write_file", path="solution.py", content=DOUBLE_SCRIPT)
    server = serve([{"id": "a", "match": "", "replies": [write, "Done."]}], "--latency", "4")
    doomed = nodes.add_node(**NODE, resources={"relay": 1})
    options: dict[str, Any] = {"model": "openai/m", "base_url": server.url, "mode": "react"}
    options.update(limit=1, max_attempts=8, cluster=rollout.ray.Cluster("relay"))
    with ThreadPoolExecutor() as threads:
        run = threads.submit(rollout.run_spreadsheet, sheets, out, **options)
        until(lambda: server.served() and "Wrote " in (out / "journal.jsonl").read_text())
        nodes.remove_node(doomed, allow_graceful=False)
        successor = nodes.add_node(**NODE, resources={"relay": 1})
        (row,) = run.result().rows()
    nodes.remove_node(successor)
    assert (row["hard"], row["n_turns"]) == (1, 2)
    assert row["attempts"] > 1
    assert server.served()["a"] <= 3


def test_the_replay_set_outlives_a_node_and_the_driver(nodes: Any, out: Path, serve: Serve) -> None:
    data, verdicts, in_flight = real_data() / "spreadsheet", replay_verdicts(), 8
    server = serve(data / "replay-replies.jsonl", "--latency", "0.2")
    command = [
        *(sys.executable, Path(__file__).parents[3] / "examples/python/cluster.py"),
        *(data / "verified", out, "--ids", data / "replay-ids.txt", "--protocol", "skillopt"),
        *("--model", "openai/replay", "--base-url", server.url, "--address", nodes.address),
        *("--concurrency", in_flight),
    ]

    def settle(count: int) -> dict[str, int]:
        """Waits for so many scores, and gives the requests of tasks whose reply is journalled."""
        until(lambda: driver.poll() is not None or len(server.served()) > count + in_flight, 300)
        assert driver.poll() is None
        replied, served = journalled_replies(out), server.served()
        assert len(replied) >= count
        return {task: served[task] for task in replied}

    (spare,) = nodes.worker_nodes
    log = out.with_name("driver.log")
    with (
        open(log, "w") as errors,
        subprocess.Popen(list(map(str, command)), stderr=errors) as driver,
    ):
        try:
            before_node = settle(40)
            nodes.remove_node(spare, allow_graceful=False)
            before_driver = settle(100)
        finally:
            driver.kill()
    assert "running on 2 nodes" in log.read_text()
    assert "was lost" in log.read_text()
    subprocess.run(list(map(str, command)), check=True)

    rows = [json.loads(line) for line in (out / "results.jsonl").read_text().splitlines()]
    assert sorted((row["id"], row["hard"]) for row in rows) == sorted(verdicts.items())
    assert sorted(journalled_replies(out)) == sorted(verdicts)
    served = server.served()
    assert before_node.items() <= served.items()
    assert before_driver.items() <= served.items()
    assert sum(served.values()) - len(verdicts) <= 2 * in_flight


def journalled_replies(out: Path) -> list[str]:
    whole_lines = (out / "journal.jsonl").read_bytes().split(b"\n")[:-1]
    records = (json.loads(line)["record"].get("episode") for line in whole_lines)
    return [record["task"] for record in records if record and "turn" in record["event"]]
