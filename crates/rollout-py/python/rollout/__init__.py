"""Runs an LLM agent over a benchmark, with scores that can be trusted.

>>> import rollout
>>> rollout.score_answer("2,602", "2602").passed
True

`run` runs and resumes a built-in benchmark, or a `Benchmark` of your own. `run_spreadsheet` and
`run_officeqa` are the same with typed arguments. `score_workbook` and `score_answer` are reward
functions. `SpreadsheetEnv`, `Spreadsheet2Env` and `OfficeQaEnv` give episodes to drive by hand.
`report`, `compare`, `table`, `export`, `audit` and `rescore` are the commands of those names.
Logs go to the loggers below `rollout`.
"""

from ._benchmark import Benchmark, Judge
from ._episodes import Episode, OfficeQaEnv, Spreadsheet2Env, SpreadsheetEnv, Step, Task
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
from ._figures import (
    Comparison,
    Difference,
    Estimate,
    Exported,
    Finding,
    Interval,
    PassAtK,
    Report,
    Scores,
    Side,
    Table,
    TableRow,
)
from ._model import Message, ModelCallable, Reply
from ._native import VERSION as _VERSION
from ._options import OfficeQaOptions, RunOptions, Spreadsheet2Options, SpreadsheetOptions
from ._plan import DryRun, dry_run, split
from ._reports import audit, compare, export, report, table
from ._results import Progress, Row, RunResult, Score, Summary, Totals, Usage
from ._run import merge, read_summary, rescore, run, run_officeqa, run_spreadsheet
from ._score import extract_answer, score_answer, score_workbook

__version__ = _VERSION

__all__ = [
    "Benchmark",
    "Comparison",
    "ContextOverflowError",
    "DamagedJournalError",
    "Difference",
    "DifferentRunError",
    "DryRun",
    "Episode",
    "Estimate",
    "Exported",
    "FaultError",
    "Finding",
    "FolderLockedError",
    "InputError",
    "Interval",
    "Judge",
    "Message",
    "ModelCallable",
    "OfficeQaEnv",
    "OfficeQaOptions",
    "PassAtK",
    "Progress",
    "Reply",
    "Report",
    "RolloutError",
    "Row",
    "RunOptions",
    "RunResult",
    "RunStoppedError",
    "Score",
    "Scores",
    "Side",
    "Spreadsheet2Env",
    "Spreadsheet2Options",
    "SpreadsheetEnv",
    "SpreadsheetOptions",
    "Step",
    "Summary",
    "Table",
    "TableRow",
    "Task",
    "Totals",
    "TrainingProhibitedError",
    "TransientError",
    "UnscoredError",
    "Usage",
    "UsageError",
    "audit",
    "compare",
    "dry_run",
    "export",
    "extract_answer",
    "merge",
    "read_summary",
    "report",
    "rescore",
    "run",
    "run_officeqa",
    "run_spreadsheet",
    "score_answer",
    "score_workbook",
    "split",
    "table",
]
