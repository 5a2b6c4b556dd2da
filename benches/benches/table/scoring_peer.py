"""Scores workbook pairs with SkillOpt's evaluator, and prints the CPU time that took.

Standard input holds a JSON list of `[workbook, answer position]`. Imports are not timed.
"""

import importlib
import json
import sys
import time
import warnings


def main() -> None:
    warnings.simplefilter("ignore")
    evaluator = importlib.import_module("skillopt.envs.spreadsheetbench.evaluator")
    pairs: list[list[str]] = json.load(sys.stdin)
    passed: list[bool] = []
    start = time.process_time()
    for workbook, position in pairs:
        try:
            passed.append(evaluator.evaluate(workbook, workbook, "", position)["ok"])
        except (ValueError, KeyError, AttributeError, IndexError):
            passed.append(False)
    json.dump({"seconds": time.process_time() - start, "passed": passed}, sys.stdout)


if __name__ == "__main__":
    main()
