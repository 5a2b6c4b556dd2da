"""Moves a script into its namespaces. `namespaces.rs` explains the three processes."""

from __future__ import annotations

import ctypes
import os
import signal
import struct
from typing import Any, NoReturn

PR_SET_PDEATHSIG = 1
PR_SET_DUMPABLE = 4

libc = ctypes.CDLL(None, use_errno=True)


def enter(plan: dict[str, Any], fds: list[int]) -> None:
    """Returns only in the process that is to run the script, which alone keeps `fds`."""
    take(plan["steps"][: plan["inside"]])
    status, status_writer = os.pipe()
    usual = signal.pthread_sigmask(signal.SIG_SETMASK, signal.valid_signals())
    if os.fork():
        close(status_writer, *fds)
        end_as_the_script(status)
    close(status)
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if script := os.fork():
        close(*fds)
        collect_children(script, status_writer)
    close(status_writer)
    signal.pthread_sigmask(signal.SIG_SETMASK, usual)
    os.setsid()
    take(plan["steps"][plan["inside"] :])
    # The inherited one is on a writable mount, where root could change its mode.
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)


def take(steps: list[dict[str, Any]]) -> None:
    index = 0
    while index < len(steps):
        step = steps[index]
        try:
            make_call(step["call"], step["args"])
        except OSError as error:
            if error.errno not in step["tolerated"]:
                raise OSError(error.errno, f"cannot {step['what']}: {error.strerror}") from None
            index += step["dependents"]
        index += 1


def make_call(number: int | None, args: list[Any]) -> None:
    if number is None:
        fd = os.open(args[0][:-1], os.O_WRONLY)
        os.write(fd, args[1][:-1].encode())
        os.close(fd)
        return
    given = (a.encode("latin-1") if isinstance(a, str) else ctypes.c_long(a) for a in args)
    if libc.syscall(ctypes.c_long(number), *given) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def collect_children(script: int, pipe: int) -> NoReturn:
    while (ended := os.wait())[0] != script:
        pass
    os.write(pipe, struct.pack("i", ended[1]))
    os._exit(0)


def end_as_the_script(pipe: int) -> NoReturn:
    # If process 1 reports nothing, it was killed, and the script with it.
    report = os.read(pipe, 4)
    status = struct.unpack("i", report)[0] if report else signal.SIGKILL
    os.wait()
    if os.WIFSIGNALED(status):
        number = os.WTERMSIG(status)
        prctl(PR_SET_DUMPABLE, 0)
        libc.signal(number, None)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
        os.kill(os.getpid(), number)
    os._exit(os.WEXITSTATUS(status))


def prctl(option: int, value: int) -> None:
    libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def close(*fds: int) -> None:
    for fd in fds:
        os.close(fd)
