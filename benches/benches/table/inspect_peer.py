"""Has Inspect ask a server the questions of a CSV file, score the answers and write its log."""

import os
import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import FieldSpec, csv_dataset
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, system_message

questions, base_url, out = sys.argv[1:]
os.environ.update(LOCAL_BASE_URL=base_url, LOCAL_API_KEY="none")
task = Task(
    dataset=csv_dataset(questions, FieldSpec(id="uid", input="question", target="answer")),
    solver=[system_message("Put the answer in <answer> tags."), generate()],
    scorer=includes(),
)
[log] = eval(
    task, model="openai-api/local/scripted", log_dir=out, display="none", max_connections=8
)
if log.results is None or log.results.scores[0].metrics["accuracy"].value != 1:
    sys.exit(f"the evaluation went wrong: {log.error and log.error.message}")
