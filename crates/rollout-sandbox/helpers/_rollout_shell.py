"""Runs a shell command from a confined fork of the warm interpreter, and serves its `python`s.

The server starts the shell and lives as long as it does. Each `python` in the shell is a small
client, `client.c`, for which the server forks a worker. All of them are inside the
command's own confinement and limits. The server runs no code of the command's, and passes on only
the signals that really ended a worker or the shell.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import socket
import struct
import sys
from dataclasses import dataclass
from typing import NoReturn

# Above the descriptors that people name in a shell, and below the 255 that bash keeps for itself.
SERVER = 250


@dataclass
class Call:
    """One `python` of the shell."""

    client: socket.socket
    worker: int
    # The worker's wait status, once it has ended.
    status: int | None = None


def serve(command: list[str], environment: dict[str, str]) -> list[int]:
    """Returns only in a worker, with the descriptors of its request."""
    requests, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    shell = start(command, environment, theirs)
    calls: list[Call] = []
    while True:
        sources: list[int | socket.socket] = [woken, requests, *(call.client for call in calls)]
        ready = select.select(sources, [], [])[0]
        for call in [call for call in calls if call.client in ready]:
            calls.remove(call)
            end(call)
        if woken in ready:
            os.read(woken, 4096)
            reap(shell, calls)
        if requests in ready:
            fds = socket.recv_fds(requests, 1, 6)[1]
            # If this fails, the client hears nothing and starts a cold Python.
            with contextlib.suppress(OSError, IndexError):
                client = socket.socket(fileno=fds.pop(0))
                worker = os.fork()
                if worker == 0:
                    signal.set_wakeup_fd(-1)
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    for held in (requests, theirs, client, *(call.client for call in calls)):
                        held.close()
                    os.close(woken)
                    os.close(wake)
                    return fds
                calls.append(Call(client, worker))
            for fd in fds:
                os.close(fd)


def start(command: list[str], environment: dict[str, str], requests: socket.socket) -> int:
    """Starts the shell as the harness would: in its own group, and with an input that has ended."""
    nothing, writer = os.pipe()
    os.close(writer)
    actions = [(os.POSIX_SPAWN_DUP2, nothing, 0)]
    if os.sysconf("SC_OPEN_MAX") > SERVER:
        actions.append((os.POSIX_SPAWN_DUP2, requests.fileno(), SERVER))
        environment["ROLLOUT_WARM"] = str(SERVER)
    usual = (signal.SIGPIPE, signal.SIGXFSZ)
    try:
        return os.posix_spawnp(
            command[0], command, environment, file_actions=actions, setpgroup=0, setsigdef=usual
        )
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(126)
    finally:
        os.close(nothing)


def reap(shell: int, calls: list[Call]) -> None:
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        pid, status = ended
        if pid == shell:
            end_as(status)
        for call in calls:
            if call.worker == pid and call.status is None:
                call.status = status
                with contextlib.suppress(OSError):
                    call.client.send(struct.pack("i", status), socket.MSG_DONTWAIT)


def end(call: Call) -> None:
    """The client has gone, or it waits for the signal that ended its worker."""
    with call.client, contextlib.suppress(OSError):
        if call.status is None:
            os.kill(call.worker, signal.SIGKILL)
        elif os.WIFSIGNALED(call.status) and call.client.recv(1):
            client = call.client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)
            os.kill(client, os.WTERMSIG(call.status))


def end_as(status: int) -> NoReturn:
    if os.WIFSIGNALED(status):
        with contextlib.suppress(OSError):
            signal.signal(os.WTERMSIG(status), signal.SIG_DFL)
        os.kill(os.getpid(), os.WTERMSIG(status))
    os._exit(os.WEXITSTATUS(status))
