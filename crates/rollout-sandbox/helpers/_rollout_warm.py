"""The warm interpreter: forks one confined child for each request on standard input."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import gc
import io
import itertools
import json
import os
import resource
import select
import signal
import socket
import struct
import sys
import threading
import zipfile
from collections.abc import Callable
from typing import Any

import _rollout_namespaces
import _rollout_shell
import _rollout_worker
from _rollout_heap import copy_huge_pages, prepare_for_forks
from _rollout_preload import preload
from _rollout_run import INTERRUPTED, run

PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
SECCOMP_SET_MODE_FILTER = 1

libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.argtypes = [ctypes.c_long] * 4
libc.prctl.argtypes = [ctypes.c_int] + [ctypes.c_ulong] * 4


class Confinement:
    def __init__(self, setup: dict[str, Any]) -> None:
        self.setup = setup
        code = b"".join(struct.pack("HBBI", *instruction) for instruction in setup["filter"])
        self.code = ctypes.create_string_buffer(code)
        header = struct.pack("HP", len(setup["filter"]), ctypes.addressof(self.code))
        self.program = ctypes.create_string_buffer(header)

    def enter(self, ruleset: list[int]) -> list[int]:
        """Gives the filter's listener, if it has one. An unconfined child may have no filter."""
        libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        if ruleset and libc.syscall(self.setup["landlock_call"], ruleset[0], 0, 0) < 0:
            raise OSError(ctypes.get_errno(), "Landlock refused")
        for flags in self.setup["seccomp_flags"]:
            arguments = (SECCOMP_SET_MODE_FILTER, flags, ctypes.addressof(self.program))
            listener = libc.syscall(self.setup["seccomp_call"], *arguments)
            if listener >= 0:
                return [listener] if flags else []
        if self.setup["confined"]:
            raise OSError(ctypes.get_errno(), "seccomp refused")
        return []


def serve(control: socket.socket) -> list[int]:
    """Returns only in a forked child, with the descriptors of its request."""
    waiting: dict[int, int] = {}
    woken, wake = os.pipe2(os.O_NONBLOCK)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    while True:
        ready = select.select([control.fileno(), woken], [], [])[0]
        if woken in ready:
            os.read(woken, 4096)
            report_exits(waiting)
        if control.fileno() in ready:
            message, fds, _, _ = socket.recv_fds(control, 1, 5)
            if not message:
                os._exit(0)
            try:
                pid = os.fork()
            except OSError:
                # The supervisor hears nothing from a child, and so knows that none ran.
                send_status(fds[0], 0)
            else:
                if pid == 0:
                    signal.set_wakeup_fd(-1)
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    for fd in (control.detach(), woken, wake, *waiting.values()):
                        os.close(fd)
                    return fds
                waiting[pid] = fds[0]
            for fd in fds[1:]:
                os.close(fd)


def report_exits(waiting: dict[int, int]) -> None:
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] in waiting:
                send_status(waiting.pop(ended[0]), ended[1])


def send_status(fd: int, status: int) -> None:
    with contextlib.suppress(OSError):
        os.write(fd, struct.pack("<i", status))
    os.close(fd)


def prepare(fds: list[int], confinement: Confinement) -> dict[str, Any]:
    """Any failure here comes before the supervisor's go-ahead, so is never the script's."""
    job_fd, supervisor_fd, stdout, stderr, *ruleset = fds
    os.setsid()
    os.dup2(stdout, 1)
    os.dup2(stderr, 2)
    job: dict[str, Any] = json.loads(b"".join(iter(lambda: os.read(job_fd, 65536), b"")))
    if job["namespaces"]:
        _rollout_namespaces.enter(job["namespaces"], fds)
    os.chdir(job["folder"])
    for kind, value in job["rlimits"]:
        resource.setrlimit(kind, (value, value))

    listener = confinement.enter(ruleset)
    supervisor = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, supervisor_fd)
    rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", fd)) for fd in listener]
    supervisor.sendmsg([struct.pack("i", os.getpid())], rights)
    if not supervisor.recv(1):
        os._exit(1)
    supervisor.detach()
    for fd in (*fds, *listener):
        os.close(fd)
    return job


class HasFinaliser(dict[type, bool]):
    """Asks each type once, so that a million objects are sorted without running Python code."""

    def __missing__(self, kind: type) -> bool:
        self[kind] = hasattr(kind, "__del__") and kind not in (io.BytesIO, io.StringIO)
        return self[kind]


def needs_teardown(objects: list[object]) -> bool:
    """Whether the script left an object whose finaliser could still write something."""
    chosen = map(HasFinaliser().__getitem__, map(type, objects))
    return any(map(is_pending, itertools.compress(objects, chosen)))


def is_pending(found: Any) -> bool:
    try:
        if isinstance(found, zipfile.ZipFile):
            # With `keep_vba`, openpyxl leaves one open in memory.
            return found.mode != "r" and type(found.fp) not in (type(None), io.BytesIO)
        if isinstance(found, io.IOBase):
            return not found.closed and found.writable()
        if type(found).__name__ == "generator":
            # Libraries leave many suspended; a file that one holds is found by itself.
            return bool(found.gi_frame and found.gi_frame.f_globals["__name__"] == "__main__")
    except Exception:
        pass
    return True


def finish(status: int) -> None:
    """Ends as the interpreter would, but takes it apart only if that could make a difference."""
    vars(threading)["_shutdown"]()
    atexit._run_exitfuncs()
    with contextlib.suppress(Exception):
        # Held until the exit, because letting go would visit every object again.
        objects = gc.get_objects()
        if not needs_teardown(objects):
            for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
                if stream and not stream.closed:
                    stream.flush()
            libc.fflush(None)
            if status != INTERRUPTED:
                os._exit(status)
    objects = []
    if status == INTERRUPTED:
        # The interpreter then ends itself with SIGINT. The traceback has been printed.
        sys.excepthook = lambda *_: None
        raise KeyboardInterrupt
    sys.exit(status)


def start(job: dict[str, Any]) -> Callable[[], int]:
    """Gives the code to run. For a shell command, only the workers of its `python`s return."""
    if "shell" in job:
        os.dup2(1, 2)
        os.environ["PATH"] = job["environment"]["PATH"]
        # In namespaces the command has a /proc, through which it must not reach the server.
        libc.prctl(_rollout_namespaces.PR_SET_DUMPABLE, not job["namespaces"], 0, 0, 0)
        request = _rollout_shell.serve(job["shell"], job["environment"])
        libc.prctl(_rollout_namespaces.PR_SET_DUMPABLE, 1, 0, 0, 0)
        return _rollout_worker.accept(request).run
    os.environ.update(job["globals"], HOME=job["folder"], TMPDIR=job["folder"])
    os.environ["ROLLOUT_GLOBALS"] = " ".join(job["globals"])
    return lambda: run([job["script"]], job["globals"])


def main() -> None:
    gc.disable()
    control = socket.socket(fileno=os.dup(0))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    with control.makefile("rb") as lines:
        setup = json.loads(lines.readline())
    confinement = Confinement(setup)
    preload(with_pandas=setup["pandas"])
    # Orphans come here to be collected, since a container's first process may never do it.
    libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    sys.stdout.flush()
    prepare_for_forks()
    control.sendall(b"!")

    fds = serve(control)
    # With pandas loaded, a script leaves too much of the heap alone for this to pay.
    if not setup["pandas"]:
        copy_huge_pages()
    code = start(prepare(fds, confinement))
    # The random module reseeds itself after a fork. Without a number, NumPy takes a millisecond.
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed(int.from_bytes(os.urandom(4), "little"))
    # A workbook is very many small objects, nearly all of which stay alive.
    gc.set_threshold(1_600_000, 4, 20)
    gc.enable()
    finish(code())


main()
