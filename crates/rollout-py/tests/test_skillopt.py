"""The adapter, beside SkillOpt itself."""

from __future__ import annotations

import importlib
import inspect
import json
import subprocess
import sys
import zlib
from pathlib import Path
from typing import Any

import pytest
import rollout
from rollout import Message, Row
from rollout.skillopt import run_batch, run_spreadsheet_batch, run_spreadsheet_batch_codegen
from support import (
    DOUBLE,
    DOUBLE_SCRIPT,
    TRIPLE,
    Office,
    Serve,
    add_task,
    call,
    office_replies,
    real_data,
    replay_verdicts,
    researcher,
)


def peer(module: str) -> Any:
    return importlib.import_module(f"skillopt.{module}")


def trajectories(rows: list[Row], out: Path) -> str:
    return str(peer("gradient.reflect").fmt_minibatch_trajectories(rows, str(out / "predictions")))


def items_of(root: Path) -> list[dict[str, Any]]:
    return list(json.loads((root / "dataset.json").read_text()))


@pytest.mark.parametrize(
    ("env", "ours"),
    [
        ("spreadsheetbench", run_spreadsheet_batch),
        ("spreadsheetbench", run_spreadsheet_batch_codegen),
        ("officeqa", run_batch),
    ],
)
def test_the_arguments_and_defaults_are_skillopts(env: str, ours: Any) -> None:
    def shape(function: Any) -> list[tuple[str, object, object]]:
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    theirs = shape(getattr(peer(f"envs.{env}.rollout"), ours.__name__))
    assert shape(ours)[: len(theirs)] == theirs


def test_the_replay_set_gets_skillopts_verdicts_and_keys(out: Path, serve: Serve) -> None:
    data, verdicts = real_data() / "spreadsheet", replay_verdicts()
    url = serve(data / "replay-replies.jsonl").url
    items = [item for item in items_of(data / "verified") if str(item["id"]) in verdicts]
    rows = run_spreadsheet_batch_codegen(
        items, data / "verified", out, "", model="openai/replay", base_url=url
    )
    assert [row["id"] for row in rows] == [str(item["id"]) for item in items]
    assert {row["id"]: row["hard"] for row in rows} == verdicts
    text = trajectories(rows, out)
    assert text.count("### Trajectory ") == text.count("[POST-EXECUTION VERIFICATION]") == len(rows)

    ids, peer_out = out.with_name("ids.txt"), out.with_name("peer")
    ids.write_text("17-35 22-47")
    tool = real_data().parent / "tools/peer-skillopt"
    subprocess.run([sys.executable, tool, data / "verified", ids, url, peer_out], check=True)
    lines = (peer_out / "results.jsonl").read_text().splitlines()
    assert len(lines) == 2
    for theirs in map(json.loads, lines):
        (ours,) = (row for row in rows if row["id"] == theirs["id"])
        assert {key: type(ours.get(key)) for key in theirs} == {k: type(theirs[k]) for k in theirs}
        for key in ("hard", "soft", "ok", "n_cases", "n_pass", "task_type", "task_description"):
            assert ours[key] == theirs[key]


def test_officeqa_rows_are_skillopts(
    office: Office, out: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    page = {"content": "Words on page three", "bbox": [{"page_id": 3}]}
    (office.docs / "jsons").mkdir()
    (office.docs / "jsons/1950.json").write_text(json.dumps({"document": {"elements": [page]}}))
    dirs = f"{out}/not-here,{office.docs}"
    rows = run_batch(office.items, out, "Check the units.", data_dirs=dirs, model=researcher)
    text = trajectories(rows, out)
    assert all(part in text for part in ("Check the units.", "page three", "| Item 5 | 105 |"))

    module = peer("envs.officeqa.rollout")
    reply = type("Message", (), {"content": "<answer>100</answer>"})
    monkeypatch.setattr(module, "chat_target_messages", lambda **_: (reply, None))
    monkeypatch.setattr(module, "load_prompt", lambda *_, **__: "Answer.")
    (theirs,) = module.run_batch(office.items[:1], str(out / "peer"), "", data_dirs=dirs)
    assert {key: type(rows[0].get(key)) for key in theirs} == {k: type(theirs[k]) for k in theirs}
    for key in ("hard", "soft", "task_type", "ground_truth", "oracle_parsed_pages_included"):
        assert rows[0][key] == theirs[key]


def test_skillopts_own_adapter_runs_on_a_changed_import(
    sheets: Path, out: Path, serve: Serve, monkeypatch: pytest.MonkeyPatch
) -> None:
    replies = [call("write_file", path="solution.py", content=DOUBLE_SCRIPT), "Done."]
    monkeypatch.setenv("ROLLOUT_MODEL", "openai/replay")
    monkeypatch.setenv("ROLLOUT_BASE_URL", serve([{"id": "", "match": "", "replies": replies}]).url)
    module = peer("envs.spreadsheetbench.adapter")
    monkeypatch.setattr(module, "run_spreadsheet_batch", run_spreadsheet_batch)
    adapter = module.SpreadsheetBenchAdapter(data_root=str(sheets), mode="react")
    rows = adapter.rollout(
        items_of(sheets),
        "A skill.",
        str(out),
        diagnostic_mode=True,
        diagnostic_instruction="Name the cell.",
        diagnostic_trace_context_by_id={"b": "An earlier try."},
    )
    assert [(row["hard"], row["agent_ok"]) for row in rows] == [(1, True)] * 3
    assert ["An earlier try." in row["target_user_prompt"] for row in rows] == [False, True, False]
    assert all(part in trajectories(rows, out) for part in ("A skill.", "Name the cell."))


def test_odd_and_repeated_ids_keep_their_trajectories(sheets: Path, out: Path) -> None:
    def model(messages: list[Message]) -> str:
        return DOUBLE if len(messages) > 2 else TRIPLE

    item = add_task(sheets, "Büro 1")
    rows = run_spreadsheet_batch_codegen(
        [item, item], sheets, out, "", "multi", use_eval_feedback=True, model=model
    )
    assert [(row["hard"], row["n_turns"]) for row in rows] == [(1, 2)] * 2
    assert trajectories(rows, out).count("(id=Büro 1)") == 2
    assert run_spreadsheet_batch_codegen([], sheets, out / "empty", "", model=model) == []


def test_items_may_be_none_at_all_or_an_iterator(office: Office, sheets: Path, out: Path) -> None:
    assert run_batch([], out, "") == run_spreadsheet_batch([], sheets, out, "") == []
    with pytest.raises(rollout.UsageError, match="ROLLOUT_MODEL"):
        run_batch(office.items, out, "")
    items: Any = iter(items_of(sheets))
    rows = run_spreadsheet_batch_codegen(items, sheets, out, "", model=lambda _: DOUBLE)
    assert [row["hard"] for row in rows] == [1] * 3
    items = iter(office.items)
    assert len(run_batch(items, out / "qa", "", data_dirs=office.docs, model=researcher)) == 6


def test_a_refused_call_leaves_the_other_runs_results(office: Office, out: Path) -> None:
    given: dict[str, Any] = {"data_dirs": office.docs, "model": researcher, "workers": 1}
    run_batch(office.items, out, "One.", max_run_tokens=1, allow_unscored=True, **given)
    before = (out / "results.jsonl").read_text()
    assert '"unscored"' in before
    with pytest.raises(rollout.DifferentRunError, match="skill"):
        run_batch(office.items, out, "Two.", **given)
    assert (out / "results.jsonl").read_text() == before


def test_unscored_episodes_never_pass_for_wrong(office: Office, out: Path, serve: Serve) -> None:
    def run(url: str, **more: Any) -> list[Row]:
        given: dict[str, Any] = {"model": "openai/m", "base_url": url, "max_attempts": 1, **more}
        return run_batch(office.items, out, "", data_dirs=[office.docs], **given)

    down = serve(office_replies(), "--down", "q1").url
    with pytest.raises(rollout.UnscoredError, match="q1: llm-call-failed") as raised:
        run(down)
    assert [row.get("hard") for row in raised.value.rows] == [1, None, 1, 1, 1, 0]
    # SkillOpt's spreadsheet adapter would return this file's rows without calling us again.
    assert not (out / "results.jsonl").exists()
    assert run(down, allow_unscored=True)[1]["status"] == "unscored"
    mended = serve(office_replies())
    assert [row["hard"] for row in run(mended.url)] == [1, 1, 1, 1, 1, 0]
    assert mended.served() == {"q1": 2}


def test_a_banned_folder_is_refused(office: Office, sheets: Path, out: Path) -> None:
    def never(messages: list[Message]) -> str:
        raise AssertionError("the model was asked")

    run_batch(office.items, out, "", data_dirs=office.docs, model=researcher)
    info = json.loads((out / "run.json").read_text())
    (out / "run.json").write_text(json.dumps({**info, "training_prohibited": True}))
    before = sorted(out.rglob("*"))
    for folder in (out, out / "below"):
        with pytest.raises(rollout.TrainingProhibitedError, match="run.json"):
            run_batch(office.items, folder, "", data_dirs=office.docs, model=never)
    assert sorted(out.rglob("*")) == before

    (sheets / "manifest.json").write_text('{"training_prohibited": true}')
    for run in (run_spreadsheet_batch, run_spreadsheet_batch_codegen):
        with pytest.raises(rollout.TrainingProhibitedError, match="manifest.json"):
            run(items_of(sheets), sheets, out.with_name("other"), "", model=never)


def test_a_ban_that_only_the_journal_holds_survives_a_merge(office: Office, out: Path) -> None:
    shards = [out / "0", out / "1"]
    for n, shard in enumerate(shards):
        rollout.run_officeqa(
            office.questions, shard, docs=office.docs, model=researcher, shard=f"{n}/2"
        )
    ban_in_journal(shards[1] / "journal.jsonl")
    assert rollout.merge(shards, out / "merged").training_prohibited
    for folder in (shards[1], out / "merged"):
        with pytest.raises(rollout.TrainingProhibitedError):
            run_batch(office.items, folder, "", data_dirs=office.docs, model=researcher)


def ban_in_journal(journal: Path) -> None:
    first, rest = journal.read_bytes().split(b"\n", 1)
    ban = (b'"training_prohibited":false', b'"training_prohibited":true')
    covered = first.split(b",", 1)[1].replace(*ban)
    journal.write_bytes(b'{"crc":"%08x",%s\n%s' % (zlib.crc32(covered), covered, rest))


def test_a_broken_task_can_be_left_out_but_an_outage_cannot(sheets: Path, out: Path) -> None:
    def model(messages: list[Message]) -> str:
        if is_down and "task c" in messages[1]["content"]:
            raise rollout.TransientError(retry_after=0)
        return DOUBLE

    def run(root: Path, folder: Path, **more: Any) -> list[Row]:
        given: dict[str, Any] = {"model": model, "max_attempts": 1, **more}
        return run_spreadsheet_batch_codegen(items_of(sheets), root, folder, "", **given)

    (sheets / "spreadsheet/a/1_a_answer.xlsx").write_text("not a workbook")
    is_down = True
    with pytest.raises(rollout.UnscoredError, match="c: llm-call-failed"):
        run(sheets, out, skip_broken=True)
    assert not (out / "results.jsonl").exists()
    is_down = False
    with pytest.raises(rollout.UnscoredError, match="a: unreadable-gold"):
        run(sheets, out)
    rows = run(sheets, out, skip_broken=True)
    assert [(row["id"], row["hard"]) for row in rows] == [("b", 1), ("c", 1)]
    assert list(map(json.loads, (out / "results.jsonl").read_text().splitlines())) == rows
    with pytest.raises(rollout.UnscoredError, match="3 of 3"):
        run(sheets / "spreadsheet", out.with_name("misplaced"), skip_broken=True)


def test_skillopts_effort_is_taken_and_tokens_count_once(
    office: Office, out: Path, serve: Serve, monkeypatch: pytest.MonkeyPatch
) -> None:
    def run(folder: str, **more: Any) -> str:
        run_batch(office.items, out / folder, "", data_dirs=office.docs, **model, **more)
        return (out / folder / "run.json").read_text()

    model: dict[str, Any] = {"model": "openai/m", "base_url": serve(office_replies()).url}
    backend = peer("model.azure_openai")
    backend.reset_token_tracker()
    run("old")
    monkeypatch.setattr(backend, "REASONING_EFFORT", "xhigh")
    assert "xhigh" not in run("old")
    counted = backend.get_token_summary()["rollout"]
    usage = rollout.read_summary(out / "old").usage
    assert (counted["calls"], counted["prompt_tokens"]) == (12, usage.input_tokens)
    assert "xhigh" in run("new")
    assert "xhigh" not in run("own", reasoning_effort=None)
    monkeypatch.setattr(backend, "REASONING_EFFORT", "low")
    with pytest.raises(rollout.DifferentRunError, match="low"):
        run("new")
