"""One step of TRL's GRPO on the CPU, rewarded by what the model's scripts do to a workbook.

Needs `rollout`, `trl`, `openpyxl` and `pandas`, and downloads a model of 270 MB.
"""

import json
import tempfile
from pathlib import Path

import openpyxl
import rollout
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

# So small a model needs a solution to imitate. Give a capable one `env.reset(task).messages`.
WORKED_EXAMPLE = [
    {"role": "user", "content": "Put 3 in A1 and 4 in B1."},
    {
        "role": "assistant",
        "content": """```python
import openpyxl
book = openpyxl.load_workbook(INPUT_PATH)
book.active["A1"] = 3
book.active["B1"] = 4
book.save(OUTPUT_PATH)
```""",
    },
]


def make_dataset(root: Path) -> Path:
    """One task, in SpreadsheetBench's layout."""
    folder = root / "spreadsheet" / "fill"
    folder.mkdir(parents=True)
    book = openpyxl.Workbook()
    book.save(folder / "1_fill_input.xlsx")
    book.worksheets[0].append([7, 8])
    book.save(folder / "1_fill_answer.xlsx")
    # GRPO learns from differences within a group, and the model only sometimes gets this right.
    instruction = "Put 7 in A1 and the next number in B1."
    task = {"id": "fill", "instruction": instruction, "answer_position": "A1:B1"}
    (root / "dataset.json").write_text(json.dumps([task]))
    return root


def train(folder: Path) -> GRPOTrainer:
    with rollout.SpreadsheetEnv(make_dataset(folder), reward="dense", script_timeout=10) as env:
        rows = [
            {
                "prompt": [*WORKED_EXAMPLE, {"role": "user", "content": task.description}],
                "task_id": task.id,
            }
            for task in env.tasks
        ]
        config = GRPOConfig(
            output_dir=str(folder / "checkpoints"),
            max_steps=1,
            num_generations=8,
            per_device_train_batch_size=8,
            max_completion_length=64,
            use_cpu=True,
            bf16=False,
            activation_checkpointing=False,
            logging_steps=1,
            save_strategy="no",
            report_to="none",
        )
        trainer = GRPOTrainer(
            MODEL, reward_funcs=env.rewards, args=config, train_dataset=Dataset.from_list(rows)
        )
        trainer.train()
    return trainer


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        step = train(Path(name)).state.log_history[0]
    print(f"mean reward {step['reward']:.2f}, gradient norm {step['grad_norm']:.2f}")
