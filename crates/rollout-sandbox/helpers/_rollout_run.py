"""Runs a file as the main module. As a program: `_rollout_run.py FILE [ARGUMENT ...]`."""

from __future__ import annotations

import builtins
import os
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

from _rollout_pin import compile_pinned

# Replacing the main module must not free the one that is running.
LAUNCHER = sys.modules["__main__"]


def run(argv: list[str], values: dict[str, str]) -> int:
    """Gives the exit status, having printed whatever the interpreter would."""
    path = os.path.abspath(argv[0])
    main = sys.modules["__main__"] = ModuleType("__main__")
    loader = SourceFileLoader("__main__", path)
    vars(main).update(values, __file__=path, __cached__=None, __loader__=loader)
    vars(main).update(__builtins__=builtins, __annotations__={})
    sys.argv = argv
    sys.path[0] = os.path.dirname(os.path.realpath(path))
    try:
        exec(compile_pinned(loader.get_data(path), path, values), vars(main))
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return (request.code or 0) & 0xFF
        print(request.code, file=sys.stderr)
        return 1
    except BaseException as error:
        trace = error.__traceback__
        while trace and trace.tb_frame.f_globals is not vars(main):
            trace = trace.tb_next
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        # Or the script's frames would be in a cycle, whose files can close before they flush.
        del trace
        return 130 if isinstance(error, KeyboardInterrupt) else 1
    return 0


if __name__ == "__main__":
    names = os.environ.get("ROLLOUT_GLOBALS", "").split()
    sys.exit(run(sys.argv[1:], {name: os.environ[name] for name in names if name in os.environ}))
