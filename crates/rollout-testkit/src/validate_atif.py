"""Prints how many trajectories lie below a folder, or fails with Harbor's complaints."""

import importlib
import sys
from pathlib import Path


def main() -> None:
    harbor = importlib.import_module("harbor.utils.trajectory_validator")
    paths = sorted(Path(sys.argv[1]).rglob("*.json"))
    for path in paths:
        validator = harbor.TrajectoryValidator()
        if not validator.validate(path):
            sys.exit(f"{path}: {validator.get_errors()}")
    print(len(paths))


if __name__ == "__main__":
    main()
