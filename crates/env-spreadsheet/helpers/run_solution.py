"""Tries solution.py on input.xlsx, with INPUT_PATH and OUTPUT_PATH defined as in grading."""

import subprocess
import sys
from pathlib import Path

folder = Path(__file__).resolve().parent
output = folder / "output.xlsx"
output.unlink(missing_ok=True)
status = subprocess.run(["python", "solution.py"], cwd=folder, check=False).returncode
if status != 0:
    sys.exit(f"solution.py failed with status {status}.")
if not output.is_file():
    sys.exit("solution.py ran, but saved nothing at OUTPUT_PATH.")
print("solution.py ran, and saved output.xlsx.")
