"""Makes a fork of the warm interpreter behave as the `python` that the shell asked for."""

from __future__ import annotations

import builtins
import contextlib
import gc
import os
import resource
import signal
import struct
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import _rollout_run

# The interpreter, the C library or a loaded package read these variables when they started.
READ_AT_START = tuple(
    b"""PYTHON _PYTHON __PYVENV LANG LC_ LOCPATH TZ LD_ MALLOC GLIBC OMP_ OPENBLAS MKL_ NUMEXPR NPY_
    NUMPY PANDAS OPENPYXL ARROW SSL_ OPENSSL""".split()
)
# Every Python ignores these when it starts.
ALWAYS_IGNORED = {signal.SIGPIPE, signal.SIGXFSZ}
IGNORED = {n for n in signal.valid_signals() if signal.getsignal(n) == signal.SIG_IGN}


def read_at_start(environment: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
    return {name: environment[name] for name in environment if name.startswith(READ_AT_START)}


STARTED_WITH = read_at_start(os.environb)


@dataclass
class Request:
    """The state of a client, which `describe` in `client.c` writes."""

    umask: int
    group: int
    ignored_signals: set[int]
    cores: set[int]
    limits: list[tuple[int, int]]
    arguments: list[str]
    environment: dict[bytes, bytes]

    @staticmethod
    def read(client: int) -> Request:
        with open(client, "rb", closefd=False) as reader:
            fields = reader.read(int.from_bytes(reader.read(4), sys.byteorder)).split(b"\0")[:-1]
        numbers = [list(map(int, field.split())) for field in fields[:6]]
        [umask], [group], ignored, cores, limits, [count] = numbers
        arguments = list(map(os.fsdecode, fields[6 : 6 + count]))
        environment = dict(field.split(b"=", 1) for field in fields[6 + count :])
        pairs = list(zip(limits[::2], limits[1::2]))
        return Request(umask, group, set(ignored), set(cores), pairs, arguments, environment)


@dataclass
class Invocation:
    """A command line that a worker can run. Without `code` or `file`, the code is on the input."""

    argv: list[str]
    unbuffered: bool
    code: str | None = None
    file: str | None = None

    @staticmethod
    def parse(arguments: list[str]) -> Invocation | None:
        options = []
        while arguments[:1] in (["-u"], ["-B"]):
            options.append(arguments.pop(0))
        unbuffered = "-u" in options
        if arguments[:1] == ["-c"] and len(arguments) > 1:
            return Invocation(["-c", *arguments[2:]], unbuffered, code=arguments[1])
        if arguments[:1] == [_rollout_run.__file__] and len(arguments) > 1:
            return Invocation(arguments[1:], unbuffered, file=arguments[1])
        if arguments[:1] in ([], ["-"]):
            return Invocation(arguments or [""], unbuffered)
        return None

    def run(self) -> int:
        if self.file is not None:
            return _rollout_run.run(self.argv, _rollout_run.given_globals())
        if self.code is not None:
            return _rollout_run.run_text(self.argv, self.code)
        # Through the descriptor, so that `sys.stdin` counts as unread, as it does in a cold Python.
        with open(0, "rb", closefd=False) as source:
            return _rollout_run.run_text(self.argv, source.read())


def accept(fds: list[int]) -> Invocation:
    """Takes on the client's state. If that cannot be done, exits, and the client starts cold."""
    invocation = None
    with contextlib.suppress(Exception):
        invocation = take_over(*fds)
    os.write(fds[0], struct.pack("i", os.getpid() if invocation else 0))
    if not invocation:
        os._exit(0)
    for fd in fds:
        os.close(fd)
    # Or the new standard streams would pass for files left open, and cost a slow exit.
    gc.freeze()
    return invocation


def take_over(client: int, stdin: int, stdout: int, stderr: int, folder: int) -> Invocation | None:
    request = Request.read(client)
    invocation = Invocation.parse(request.arguments[1:])
    os.fchdir(folder)
    set_environment(request.environment)
    if not invocation or not has_our_settings(request) or has_other_modules(invocation):
        return None
    for number, fd in enumerate((stdin, stdout, stderr)):
        os.dup2(fd, number)
    if any(map(os.isatty, range(3))):
        return None
    if invocation.code is not None:
        # Python has words of its own for an argument that is not text.
        invocation.code.encode()
    os.setpgid(0, request.group)
    os.umask(request.umask)
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        reopen(stream, invocation.unbuffered)
    vars(builtins).update(_rollout_run.given_globals())
    if sys.version_info >= (3, 10):
        sys.orig_argv = request.arguments
    return invocation


def has_our_settings(request: Request) -> bool:
    """Whether a cold start would have met what this interpreter's start did."""
    # A job in the background ignores more signals, and there `$!` must be the real process.
    return (
        read_at_start(request.environment) == STARTED_WITH
        and all(resource.getrlimit(kind) == it for kind, it in enumerate(request.limits))
        and request.ignored_signals | ALWAYS_IGNORED == IGNORED
        and request.cores == os.sched_getaffinity(0)
    )


def has_other_modules(invocation: Invocation) -> bool:
    """Whether a cold Python would find a file of the agent's in place of a module loaded here."""
    folder = os.path.dirname(os.path.realpath(invocation.file)) if invocation.file else "."
    names = (name.removesuffix(".py").removesuffix(".pyc") for name in os.listdir(folder))
    has_user_packages = os.path.exists(os.path.expanduser("~/.local/lib"))
    return has_user_packages or any(name in sys.modules for name in names)


def set_environment(wanted: dict[bytes, bytes]) -> None:
    del wanted[b"ROLLOUT_WARM"]
    for name in set(os.environb) - set(wanted):
        del os.environb[name]
    os.environb.update(wanted.items() - os.environb.items())


def reopen(stream: Any, unbuffered: bool) -> None:
    """Has a standard stream forget its old file. The object stays, since modules may hold it."""
    number, name, mode = stream.fileno(), stream.name, stream.mode
    is_raw = unbuffered and mode == "w"
    binary: Any = open(number, mode + "b", buffering=0 if is_raw else -1, closefd=False)
    (binary if is_raw else binary.raw).name = name
    by_line = number == 2 and not unbuffered
    stream.__init__(binary, stream.encoding, stream.errors, "\n", by_line, unbuffered)
