"""Runs the grep tool of SkillOpt over a corpus, and prints its wall and processor seconds."""

import importlib
import json
import sys
import time
from pathlib import Path


def main(pattern: str, corpus: Path) -> None:
    run_tool = importlib.import_module("skillopt.envs.officeqa.tool_runtime").run_tool
    files = sorted(corpus.iterdir())
    wall, cpu = time.perf_counter(), time.process_time()
    for file in files:
        arguments = {"pattern": pattern, "path": str(file)}
        _, seen = run_tool("grep", arguments, allowed_roots=[str(corpus)], allowed_files=[])
        if seen != "[no matches]":
            sys.exit(f"{file}: {seen}")
    print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu]))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve())
