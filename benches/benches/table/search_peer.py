"""Runs the grep tool of SkillOpt over a corpus, and prints its seconds."""

import importlib
import sys
import time
from pathlib import Path


def main(pattern: str, corpus: Path) -> None:
    run_tool = importlib.import_module("skillopt.envs.officeqa.tool_runtime").run_tool
    files = sorted(corpus.iterdir())
    started = time.perf_counter()
    for file in files:
        arguments = {"pattern": pattern, "path": str(file)}
        _, seen = run_tool("grep", arguments, allowed_roots=[str(corpus)], allowed_files=[])
        if seen != "[no matches]":
            sys.exit(f"{file}: {seen}")
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve())
