"""Stands in for a `python` of the shell, while a fork of the warm interpreter does its work.

`_rollout_client.py PYTHON [ARGUMENT ...]` becomes that command if the fork declines. The shell
waits for this file at every call, so it runs without `site` and imports only built-in modules.
"""

import marshal
import posix
import resource
import sys

signal, socket = __import__("_signal"), __import__("_socket")
SERVER = int(posix.environ[b"ROLLOUT_WARM"])
SIGNALS = set(signal.valid_signals()) - {signal.SIGKILL, signal.SIGSTOP, signal.SIGCHLD}


def has_other_descriptors() -> bool:
    for fd in range(3, SERVER):
        try:
            if posix.get_inheritable(fd):
                return True
        except OSError:
            pass
    return False


def hand_over() -> None:
    """Returns only if nothing has run."""
    if has_other_descriptors() or blocked or not (sys.stdin and sys.stdout and sys.stderr):
        return
    mask = posix.umask(0)
    posix.umask(mask)
    request = {
        "arguments": sys.argv[1:],
        "environment": posix.environ,
        "umask": mask,
        "limits": [resource.getrlimit(kind) for kind in range(resource.RLIMIT_RTTIME + 1)],
        "ignored": {number for number in SIGNALS if signal.getsignal(number) == signal.SIG_IGN},
        "group": posix.getpgrp(),
        "cores": posix.sched_getaffinity(0),
    }
    (to_server, servers), (to_worker, workers) = socket.socketpair(), socket.socketpair()
    fds = (servers.fileno(), workers.fileno(), 0, 1, 2, posix.open(".", posix.O_PATH))
    rights = b"".join(fd.to_bytes(4, sys.byteorder) for fd in fds)
    requests = socket.socket(fileno=posix.dup(SERVER))
    requests.sendmsg([b"!"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, rights)])
    servers.close()
    workers.close()
    body = marshal.dumps(request)
    to_worker.sendall(len(body).to_bytes(4, sys.byteorder) + body)
    worker = int.from_bytes(to_worker.recv(4), sys.byteorder)
    if not worker:
        return

    try:
        # Whoever reads a pipe must see its end when the worker closes it.
        posix.closerange(0, 3)
        # The worker has joined this process's group, and must get the group's signals only once.
        posix.setpgid(0, posix.getsid(0))
        for number in SIGNALS:
            signal.signal(number, lambda number, _: forward(worker, number))
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        status = int.from_bytes(to_server.recv(4) or b"\0\1", sys.byteorder)
        if not posix.WIFSIGNALED(status):
            posix._exit(posix.WEXITSTATUS(status))
        # The server sends the signal that ended the worker. One that this process sent to itself
        # would count as the command's own doing.
        if posix.WTERMSIG(status) in SIGNALS:
            signal.signal(posix.WTERMSIG(status), signal.SIG_DFL)
        to_server.send(b"!")
        to_server.recv(1)
    finally:
        posix._exit(1)


def forward(worker: int, number: int) -> None:
    try:
        posix.kill(worker, number)
    except OSError:
        pass


# Signals wait until it is known which process they are for.
blocked = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
try:
    hand_over()
except OSError:
    pass
if callable(signal.getsignal(signal.SIGINT)):
    signal.signal(signal.SIGINT, signal.SIG_DFL)
signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
posix.execv(sys.argv[1], sys.argv[1:])
