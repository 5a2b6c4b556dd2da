"""Runs an LLM agent over a benchmark, with scores that can be trusted.

>>> import rollout
>>> rollout.score_answer("2,602", "2602").passed
True

`run` runs and resumes a built-in benchmark, or a `Benchmark` of your own. `run_spreadsheet` and
`run_officeqa` are the same with typed arguments. `score_workbook` and `score_answer` are reward
functions. `SpreadsheetEnv` and `OfficeQaEnv` give episodes to drive by hand.
Logs go to the loggers below `rollout`.
"""

from ._benchmark import Benchmark, Judge
from ._episodes import Episode, OfficeQaEnv, SpreadsheetEnv, Step, Task
from ._errors import (
    ContextOverflowError,
    DamagedJournalError,
    DifferentRunError,
    FaultError,
    FolderLockedError,
    InputError,
    RolloutError,
    RunStoppedError,
    TrainingProhibitedError,
    TransientError,
    UnscoredError,
    UsageError,
)
from ._model import Message, ModelCallable, Reply
from ._native import VERSION as _VERSION
from ._options import OfficeQaOptions, RunOptions, SpreadsheetOptions
from ._plan import DryRun, dry_run, split
from ._results import Progress, Row, RunResult, Score, Summary, Totals, Usage
from ._run import merge, read_summary, rescore, run, run_officeqa, run_spreadsheet
from ._score import extract_answer, score_answer, score_workbook

__version__ = _VERSION

__all__ = [
    "Benchmark",
    "ContextOverflowError",
    "DamagedJournalError",
    "DifferentRunError",
    "DryRun",
    "Episode",
    "FaultError",
    "FolderLockedError",
    "InputError",
    "Judge",
    "Message",
    "ModelCallable",
    "OfficeQaEnv",
    "OfficeQaOptions",
    "Progress",
    "Reply",
    "RolloutError",
    "Row",
    "RunOptions",
    "RunResult",
    "RunStoppedError",
    "Score",
    "SpreadsheetEnv",
    "SpreadsheetOptions",
    "Step",
    "Summary",
    "Task",
    "Totals",
    "TrainingProhibitedError",
    "TransientError",
    "UnscoredError",
    "Usage",
    "UsageError",
    "dry_run",
    "extract_answer",
    "merge",
    "read_summary",
    "rescore",
    "run",
    "run_officeqa",
    "run_spreadsheet",
    "score_answer",
    "score_workbook",
    "split",
]
