"""Reports, comparisons, tables, exports, audits and rescoring."""

from __future__ import annotations

import json
import pickle
from pathlib import Path
from typing import Any

import openpyxl
import pytest
import rollout
from support import Office, item_of, save_row


def answer(office: Office, out: Path, right: int, **options: Any) -> rollout.RunResult:
    """A run that gets the first `right` questions right, and is off by one on the others."""

    def model(messages: list[rollout.Message]) -> str:
        item = item_of(messages)
        return f"<answer>{100 + item + (item >= right)}</answer>"

    return rollout.run_officeqa(office.questions, out, docs=office.docs, model=model, **options)


def test_a_report_has_typed_figures_and_writes_its_files(office: Office, tmp_path: Path) -> None:
    run = answer(office, tmp_path / "run", 3, label="first", samples=2)
    report = rollout.report(run, html=tmp_path / "a.html", xlsx=tmp_path / "a.xlsx")
    assert report.hard and report.hard.interval.low < report.hard.mean == 0.5
    assert [(it.k, it.mean) for it in report.pass_at_k] == [(1, 0.5), (2, 0.5)]
    assert (report.categories["easy"].passed, report.run["label"]) == (6, "first")
    assert (report.usage.unreported_replies, report.judge_usage) == (12, None)
    assert "6 passed, 6 failed" in str(report)
    assert pickle.loads(pickle.dumps(report)) == report == rollout.report(run.folder)
    assert "How much was Item 5?" in (tmp_path / "a.html").read_text()
    assert "Episodes" in openpyxl.load_workbook(tmp_path / "a.xlsx").sheetnames
    with pytest.raises(rollout.UsageError, match="the same file"):
        rollout.report(run, html=tmp_path / "same", xlsx=tmp_path / "same")
    with pytest.raises(rollout.InputError, match="not a run folder"):
        rollout.report(office.docs)


def test_runs_are_compared_and_tabulated(office: Office, tmp_path: Path) -> None:
    a = answer(office, tmp_path / "a", 1, samples=2)
    b = answer(office, tmp_path / "b", 4, samples=2, label="50% better")
    comparison = rollout.compare(a, b, html=tmp_path / "changes.html")
    assert (comparison.difference, comparison.p_value) == (0.5, 0.25)
    assert (comparison.gained, comparison.b.label) == (["q1", "q2", "q3"], "50% better")
    assert "Item 3" in (tmp_path / "changes.html").read_text()

    table = rollout.table(iter([b]), baseline=a, format="latex", html=tmp_path / "table.html")
    assert [row.is_baseline for row in table.rows] == [True, False]
    assert table.rows[1].difference == rollout.Difference(6, 0.5, comparison.interval, 0.25)
    assert "50\\% better & " in str(table)
    assert "50% better" in (tmp_path / "table.html").read_text()
    with pytest.raises(rollout.UsageError, match="format"):
        rollout.table([a], format="xml")  # type: ignore[arg-type]
    with pytest.raises(TypeError, match="a list"):
        rollout.table(str(a.folder))


def test_a_built_in_benchmark_is_scored_again(office: Office, tmp_path: Path) -> None:
    run = answer(office, tmp_path / "run", 1, label="strict")
    loose = rollout.rescore(run.folder, out=tmp_path / "loose", tolerance=0.05, label="loose")
    assert (loose.summary.passed, rollout.read_summary(run.folder).passed) == (6, 1)
    assert rollout.report(loose).run["label"] == "loose"
    with pytest.raises(rollout.UsageError, match="their protocols differ"):
        rollout.table([run, loose])
    with pytest.raises(TypeError, match="tolerence"):
        rollout.rescore(run.folder, tolerence=0.05)

    moved = office.questions.rename(tmp_path / "moved.json")
    with pytest.raises(rollout.UsageError, match="data: the dataset is not at"):
        rollout.rescore(run.folder)
    assert rollout.rescore(run, data=moved, tolerance=0.05).summary.passed == 6


def test_a_benchmark_in_python_is_reported_and_asks_for_its_scorer(out: Path) -> None:
    tasks = [{"id": "a", "prompt": "2 + 2?", "gold": "4"}]
    bench = rollout.Benchmark("sums", tasks, lambda answer, gold: answer == gold)
    run = rollout.run(bench, out, model=lambda messages: "4", label="first")
    with pytest.raises(rollout.UsageError, match=r"rescore\(run, benchmark\)"):
        rollout.rescore(out)
    rollout.rescore(out, bench, label="second")
    assert [(row.name, row.passed) for row in rollout.table([run]).rows] == [("second", 1)]


def test_exports_count_what_they_leave_out_and_keep_a_ban(office: Office, out: Path) -> None:
    run, file = answer(office, out, 2), out.with_name("train.jsonl")
    exported = rollout.export(run, file, format="sft", passing_only=True)
    assert (exported.written, exported.left_out) == (2, {"not_passing": 4})
    last = [json.loads(line)["messages"][-1]["content"] for line in file.read_text().splitlines()]
    assert last == ["<answer>100</answer>", "<answer>101</answer>"]
    assert rollout.export(run, file, format="hf").written == 6
    with pytest.raises(rollout.UsageError, match="only the format rl"):
        rollout.export(run, file, format="hf", reward="soft")
    (out / "run.json").write_text('{"training_prohibited": true}')
    with pytest.raises(rollout.TrainingProhibitedError):
        rollout.export(run, file, format="sft")


def test_an_audit_finds_a_task_that_its_input_solves(sheets: Path) -> None:
    assert rollout.audit("spreadsheet", sheets) == []
    for case in (1, 2):
        save_row(sheets / f"spreadsheet/b/{case}_b_input.xlsx", case * 7, case * 14)
    found = rollout.audit("spreadsheet", data=sheets, protocol="corrected")
    assert {(finding.id, finding.kind) for finding in found} == {("b", "input_passes")}
    assert rollout.audit("spreadsheet", sheets, ids=["a"]) == []
    with pytest.raises(TypeError, match="model"):
        rollout.audit("spreadsheet", sheets, model="openai/any")
