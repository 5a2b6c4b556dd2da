"""Prints the seconds that a run's scripts take by themselves, in a warm interpreter on each core.

There is no fork, confinement, model or scoring, and the clock starts after the imports.
"""

import contextlib
import gc
import io
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import openpyxl  # noqa: F401
import pandas  # noqa: F401


def run(job: tuple[str, str]) -> None:
    source, folder = job
    os.chdir(folder)
    scope = {
        "__name__": "__main__",
        "INPUT_PATH": f"{folder}/input.xlsx",
        "OUTPUT_PATH": f"{folder}/output.xlsx",
    }
    sink = io.StringIO()
    with contextlib.redirect_stdout(sink), contextlib.redirect_stderr(sink):
        with contextlib.suppress(BaseException):
            exec(compile(source, "solution.py", "exec"), scope)


def main(data: Path, run_folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        jobs = []
        for code in sorted(run_folder.glob("predictions/*/code.py")):
            folder = Path(scratch, code.parent.name)
            folder.mkdir()
            workbook = next((data / "spreadsheet" / code.parent.name).glob("*init*.xlsx"))
            shutil.copyfile(workbook, folder / "input.xlsx")
            jobs.append((code.read_text(), str(folder)))
        gc.freeze()
        with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
            started = time.perf_counter()
            pool.map(run, jobs, chunksize=1)
            print(time.perf_counter() - started)


main(Path(sys.argv[1]), Path(sys.argv[2]))
