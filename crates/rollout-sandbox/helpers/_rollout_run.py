"""Runs code as the main module. As a program: `_rollout_run.py FILE [ARGUMENT ...]`."""

from __future__ import annotations

import builtins
import os
import sys
from collections.abc import Callable, Mapping
from importlib.machinery import BuiltinImporter, SourceFileLoader
from types import CodeType, ModuleType

from _rollout_pin import compile_pinned

# Replacing the main module must not free the one that is running.
LAUNCHER = sys.modules["__main__"]
# In place of an exit status: the interpreter would end itself with SIGINT.
INTERRUPTED = -2


def given_globals() -> dict[str, str]:
    names = os.environ.get("ROLLOUT_GLOBALS", "").split()
    return {name: os.environ[name] for name in names if name in os.environ}


def run(argv: list[str], values: dict[str, str]) -> int:
    """Runs the file `argv[0]`, and gives the exit status."""
    path = os.path.abspath(argv[0])
    loader = SourceFileLoader("__main__", path)
    sys.argv = argv
    sys.path[0] = os.path.dirname(os.path.realpath(path))
    names = {**values, "__file__": path, "__cached__": None, "__loader__": loader}
    status = execute(lambda: compile_pinned(loader.get_data(path), path, values), names)
    return 130 if status == INTERRUPTED else status


def run_text(argv: list[str], source: str | bytes) -> int:
    """Runs the text of `python -c`, or the bytes that `python` read from its input."""
    sys.argv = argv
    sys.path[0] = ""
    names: dict[str, object] = {"__loader__": BuiltinImporter}
    if isinstance(source, bytes):
        names.update(__file__="<stdin>", __cached__=None)
        return execute(lambda: compile(source, "<stdin>", "exec", dont_inherit=True), names)
    return execute(lambda: compile_argument(source), names)


def compile_argument(source: str) -> CodeType:
    source += "\n"
    if sys.version_info >= (3, 14):
        source = __import__("textwrap").dedent(source)
    code = compile(source, "<string>", "exec", dont_inherit=True)
    if sys.version_info >= (3, 13):
        # Tracebacks then quote the lines. What identifies the code changed within 3.13.
        linecache = __import__("linecache")
        key = code if hasattr(linecache, "_interactive_cache") else "<string>"
        linecache._register_code(key, source, "<string>")
    return code


def execute(compiled: Callable[[], CodeType], names: Mapping[str, object]) -> int:
    """Gives the exit status, having printed whatever the interpreter would."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(names, __builtins__=builtins, __annotations__={})
    try:
        exec(compiled(), vars(main))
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
        return INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1
    return 0


if __name__ == "__main__":
    sys.exit(run(sys.argv[1:], given_globals()))
