"""Choosing tasks, dry runs and splits."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pytest
import rollout
from support import Office

TASKS = [{"id": n, "prompt": f"Say {n}.", "gold": str(n), "family": n // 2} for n in range(10)]


def exact(answer: str, gold: str) -> bool:
    return answer == gold


def test_tasks_are_chosen_by_keyword(tmp_path: Path) -> None:
    bench = rollout.Benchmark("echo", TASKS, exact)

    def ids(name: str, **options: Any) -> list[str]:
        result = rollout.run(bench, tmp_path / name, model=lambda messages, tools: "3", **options)
        return [row["id"] for row in result.rows()]

    assert ids("one", id=3) == ["3"]
    assert ids("some", id=["4", 3], ids=[1, 2], exclude=[2]) == ["1", "3", "4"]
    assert ids("failed", failed_in=tmp_path / "some") == ["1", "4"]
    assert set(ids("few", shuffle=1, limit=3)) < set(ids("more", shuffle=1, limit=6))


def test_a_dry_run_asks_neither_the_model_nor_the_judge(
    office: Office, out: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    calls: list[object] = []

    def lookup(word: str) -> str:
        """Looks a word up."""
        return word

    def model(messages: object, tools: object) -> str:
        calls.append(messages)
        return ""

    found = rollout.dry_run(
        "officeqa", out, data=office.questions, docs=office.docs, model=model, tools=[lookup]
    )
    assert (found.task, found.episodes, found.opening_cost_usd) == ("q0", 6, None)
    assert "Item 0" in found.user and found.tools[-1]["name"] == "lookup"

    judged = rollout.Benchmark("echo", TASKS, rollout.Judge("openai/m", rubric="Be fair."))
    found = rollout.dry_run(judged, id=7, samples=3)
    assert (found.user.strip(), found.episodes, found.broken) == ("Say 7.", 3, {})
    assert found.opening_tokens > 0 and not calls and not out.exists()


def test_a_split_keeps_families_whole(out: Path) -> None:
    lists = rollout.split(rollout.Benchmark("echo", TASKS, exact), out, ratio=(2, 3), seed=4)
    assert {name: len(ids) for name, ids in lists.items()} == {"train": 4, "test": 6}
    assert len({int(task) // 2 for task in lists["train"]}) == 2
    assert (out / "test.txt").read_text().split() == lists["test"]
