"""Episodes driven by hand, and reward functions."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

import pytest
import rollout
from support import (
    CRASH,
    DOUBLE,
    DOUBLE_SCRIPT,
    TRIPLE,
    Office,
    call,
    editor_replies,
    own_workbooks,
    researcher,
    save_row,
)


def test_a_workbook_is_edited_step_by_step(tmp_path: Path) -> None:
    with rollout.Spreadsheet2Env(own_workbooks(tmp_path)) as env:
        episode = env.reset("t")
        steps = [episode.step(reply) for reply in editor_replies()]
    assert [(step.done, step.reward) for step in steps] == [(False, 0), (False, 0), (True, 1)]


def test_officeqa_by_reset_and_step(office: Office) -> None:
    with rollout.OfficeQaEnv(office.questions, docs=office.docs, max_turns=2) as env:
        assert env.tasks[4] == rollout.Task("q4", "How much was Item 4?", "easy")
        episode = env.reset(env.tasks[4])
        step = episode.step(researcher(episode.messages, episode.tools))
        seen = {"role": "tool", "tool_call_id": "grep", "content": "5: | Item 4 | 104 |"}
        assert (step.observations, step.done, step.reward) == ([seen], False, 0)
        step = episode.step(researcher(episode.messages, episode.tools))
        assert (step.done, step.reward, episode.stop) == (True, 1, "done")
        with pytest.raises(rollout.UsageError, match="over"):
            episode.step("again")

        episode = env.reset("q0")
        while not episode.done:
            episode.step(call("no_such_tool"))
        assert episode.finish().fail_reason.startswith("turn-limit")
        assert env.reset("q0").finish().fail_reason.startswith("no-answer")
        with pytest.raises(rollout.UsageError, match="q9"):
            env.reset("q9")


def test_spreadsheets_by_reset_and_step(sheets: Path, out: Path) -> None:
    (sheets / "spreadsheet/c/2_c_answer.xlsx").write_text("not a workbook")
    with rollout.SpreadsheetEnv(sheets, mode="multi", gold_feedback=True) as env:
        episode = env.reset("a", folder=out)
        assert "no such sheet" in episode.step(CRASH).observations[0]["content"]
        assert "B1" in episode.step(TRIPLE).observations[0]["content"]
        assert episode.step(DOUBLE).reward == 1
        assert (out / "2_pred.xlsx").exists()
        with pytest.raises(rollout.FaultError) as raised:
            env.reset("c")
        assert (raised.value.reason, raised.value.transient) == ("unreadable-gold", False)


def test_an_episodes_shell_cannot_read_gold(sheets: Path) -> None:
    episode = rollout.SpreadsheetEnv(sheets, mode="react").reset("a")
    step = episode.step(call("bash", command=f"cat {sheets}/spreadsheet/a/1_a_answer.xlsx"))
    assert "Permission denied" in step.observations[0]["content"]
    episode.step(call("write_file", path="solution.py", content=DOUBLE_SCRIPT))
    assert episode.step("Done.").reward == 1


def test_a_workbook_is_scored(tmp_path: Path) -> None:
    gold = save_row(tmp_path / "gold.xlsx", 1, 2)
    wrong = save_row(tmp_path / "wrong.xlsx", 1, 3)
    assert rollout.score_workbook(wrong, gold, "A1", sheet="Sheet").passed
    score = rollout.score_workbook(wrong, str(gold), "A1:B1")
    assert (bool(score), float(score), score.hard) == (False, 0, 0)
    assert "got 3, expected 2" in score.fail_reason
    assert not rollout.score_workbook(tmp_path / "none.xlsx", gold, "A1")
    with pytest.raises(rollout.FaultError, match="none.xlsx"):
        rollout.score_workbook(gold, tmp_path / "none.xlsx", "A1")


def test_formulas_are_calculated(tmp_path: Path) -> None:
    gold = save_row(tmp_path / "gold.xlsx", 1, 2)
    formula = save_row(tmp_path / "formula.xlsx", 1, "=A1*2")
    assert rollout.score_workbook(formula, gold, "B1")
    assert not rollout.score_workbook(formula, gold, "B1", recalc="off")
    chosen = rollout.score_workbook(formula, gold, "B1", protocol="official", engine="builtin")
    assert chosen.details["cases"][0]["engine"] == "builtin"
    unprefixed = save_row(tmp_path / "unprefixed.xlsx", 1, "=IFS(TRUE,A1*2)")
    assert rollout.score_workbook(unprefixed, gold, "B1").details["near_miss"] == "missing-prefix"


def test_an_answer_is_scored() -> None:
    assert rollout.extract_answer("<think><answer>1</answer></think><answer>2</answer>") == "2"
    assert rollout.extract_answer("2 \ud83d") is None
    assert not rollout.score_answer("101", "100")
    assert rollout.score_answer("101", "100", tolerance=0.05)
    assert 0 < float(rollout.score_answer("war bonds", "bonds", protocol="skillopt")) < 1
    with pytest.raises(rollout.FaultError):
        rollout.score_answer("1", " ")


def test_an_answer_may_be_a_number_or_missing() -> None:
    assert rollout.score_answer(2602, "2,602") and rollout.score_answer("2,602", 2602)
    assert rollout.score_answer(1e-05, "0.00001") and not rollout.score_answer(1e22, "1")
    assert rollout.score_answer("2602", 2602.0, protocol="skillopt")
    assert not rollout.score_answer(rollout.extract_answer("No tags."), "0")
    assert not rollout.score_answer(float("nan"), "0")
    with pytest.raises(TypeError, match="gold"):
        rollout.score_answer("nan", float("nan"))


def test_a_score_equals_its_number() -> None:
    right, wrong = rollout.score_answer("1", "1"), rollout.score_answer("2", "1")
    assert [right, wrong] == [1, 0]
    assert right != 0 and wrong != rollout.score_answer("3", "1")


def test_the_reward_example_runs() -> None:
    example = Path(__file__).parents[3] / "examples/python/reward.py"
    printed = subprocess.check_output([sys.executable, example], text=True)
    assert [line.split()[0] for line in printed.splitlines()] == ["1.0", "0.0", "0.0"] * 2
