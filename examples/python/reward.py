"""Reward functions for a trainer that has its own rollouts. Needs `rollout` and `openpyxl`."""

import tempfile
from pathlib import Path

import openpyxl
import rollout


def answer_reward(completion: str, gold: str) -> float:
    """1 if the completion's `<answer>` is within 1% of the gold."""
    answer = rollout.extract_answer(completion)
    return float(rollout.score_answer(answer, gold, tolerance=0.01))


def workbook_reward(prediction: Path, gold: Path) -> float:
    """1 if the total is right. Broken gold raises, so it never punishes the model."""
    return float(rollout.score_workbook(prediction, gold, "B1"))


def save_total(path: Path, total: int) -> Path:
    book = openpyxl.Workbook()
    book.worksheets[0].append(["Total", total])
    book.save(path)
    return path


if __name__ == "__main__":
    for completion in ("<answer>$2,610</answer>", "<answer>26</answer>", "2602, I think"):
        print(answer_reward(completion, "2602"), completion)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        gold = save_total(folder / "gold.xlsx", 42)
        right, wrong = save_total(folder / "right.xlsx", 42), save_total(folder / "wrong.xlsx", 41)
        for prediction in (right, wrong, folder / "missing.xlsx"):
            print(workbook_reward(prediction, gold), prediction.name)
