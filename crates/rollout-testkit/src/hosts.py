"""Runs a program with the kernel answering as another host's does.

    hosts.py HOST PROGRAM [ARGUMENT ...]
    hosts.py                                 # prints what this kernel offers

A seccomp filter gives the answers. It binds only the program and what that starts.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import platform
import signal
import struct
import sys

SECCOMP, UNSHARE, CLONE = {"x86_64": (317, 272, 56), "aarch64": (277, 97, 220)}[platform.machine()]
PIDFD_OPEN, CLONE3, CLOSE_RANGE, LANDLOCK = 434, 435, 436, 444
NEW_LISTENER, NEW_USER = 8, 0x1000_0000
NEW_MOUNT_PID_AND_NETWORK = 0x6002_0000
ALLOW, TRACE, FAIL = 0x7FFF_0000, 0x7FF0_0000, 0x5_0000

# A call, an argument, the bits of it that must be set, and the answer.
Rule = tuple[int, int, int, int]


def refuse(call: int, error: int, argument: int = 0, bits: int = 0) -> Rule:
    return (call, argument, bits, FAIL | error)


NO_NAMESPACES = [
    refuse(UNSHARE, errno.EPERM),
    refuse(CLONE, errno.EPERM, 0, NEW_USER),
    refuse(CLONE3, errno.ENOSYS),
]
HOSTS = {
    "rhel9": [(LANDLOCK, 0, 0, TRACE)],
    "wsl2": [],
    "container-with-listener": NO_NAMESPACES,
    "landlock-off": [refuse(LANDLOCK, errno.EOPNOTSUPP)],
    # gVisor answers alike, but for having `close_range`.
    "rhel8": [
        *(refuse(call, errno.ENOSYS) for call in (LANDLOCK, PIDFD_OPEN, CLONE3, CLOSE_RANGE)),
        refuse(SECCOMP, errno.EINVAL, 1, NEW_LISTENER),
    ],
    "old-container": [refuse(LANDLOCK, errno.ENOSYS), *NO_NAMESPACES],
    "no-namespaces-left": [refuse(LANDLOCK, errno.EOPNOTSUPP), refuse(UNSHARE, errno.ENOSPC)],
}

libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *args: int | bytes) -> int:
    given = (ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args)
    result: int = getattr(libc, function)(*given)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def install(rules: list[Rule], flags: int = 0) -> int:
    load, mask, equals, answer = 0x20, 0x54, 0x15, 0x06
    code = []
    for number, argument, bits, result in rules:
        code += [(load, 0, 0, 0), (equals, 0, 4, number), (load, 0, 0, 16 + 8 * argument)]
        code += [(mask, 0, 0, bits), (equals, 0, 1, bits), (answer, 0, 0, result)]
    code.append((answer, 0, 0, ALLOW))
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in code))
    call("prctl", 38, 1, 0, 0, 0)  # PR_SET_NO_NEW_PRIVS
    header = struct.pack("HP", len(code), ctypes.addressof(program))
    return call("syscall", SECCOMP, 1, flags, header)


def refuse_signal_scope(program: int) -> int:
    """Traces the program's threads to its end, and gives its status.

    A filter cannot read a ruleset. So a scope for signals gets an unknown bit set beside it, and
    the real kernel says EINVAL.
    """
    resume, set_options, threads_and_seccomp = 7, 0x4200, 0x88
    seccomp_event, all_threads = 7, 1 << 30
    os.waitpid(program, 0)
    call("ptrace", set_options, program, 0, threads_and_seccomp)
    thread, status = program, 0
    while True:
        if status >> 16 == seccomp_event:
            with open(f"/proc/{thread}/syscall") as current:
                address, size = (int(word, 16) for word in current.read().split()[1:3])
            with open(f"/proc/{thread}/mem", "r+b", buffering=0) as memory:
                if size >= 24 and os.pread(memory.fileno(), 1, address + 16)[0] & 2:
                    os.pwrite(memory.fileno(), b"\x80", address + 23)
        number = os.WSTOPSIG(status) if os.WIFSTOPPED(status) else 0
        is_ours = number in (signal.SIGTRAP, signal.SIGSTOP)
        with contextlib.suppress(ProcessLookupError):
            call("ptrace", resume, thread, 0, 0 if is_ours else number)
        thread, status = os.waitpid(-1, all_threads)
        if thread == program and not os.WIFSTOPPED(status):
            return os.waitstatus_to_exitcode(status)


def try_namespaces() -> None:
    user = os.geteuid()
    call("unshare", NEW_USER | NEW_MOUNT_PID_AND_NETWORK)
    with open("/proc/self/uid_map", "w") as ids:
        ids.write(f"{user} {user} 1")
    call("mount", b"tmpfs", b"/tmp", b"tmpfs", 0, 0)


def print_features() -> None:
    trials = {
        "seccomp": lambda: install([]),
        "listener": lambda: install([], NEW_LISTENER),
        "landlock": lambda: call("syscall", LANDLOCK, 0, 0, 1),
        "signal-scope": lambda: call("syscall", LANDLOCK, struct.pack("3Q", 0, 0, 2), 24, 0),
        "namespaces": try_namespaces,
    }
    for name, trial in trials.items():
        if os.fork() == 0:
            with contextlib.suppress(OSError):
                trial()
                print(name, flush=True)
            os._exit(0)
        os.wait()


def main(host: str, *command: str) -> None:
    if host == "rhel9":
        if program := os.fork():
            sys.exit(refuse_signal_scope(program))
        call("ptrace", 0, 0, 0, 0)  # PTRACE_TRACEME
    if host in ("wsl2", "container-with-listener"):
        # A real listener, which the program inherits and so keeps open.
        os.set_inheritable(install(HOSTS[host], NEW_LISTENER), True)
    else:
        install(HOSTS[host])
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvp(command[0], command)


if sys.argv[1:]:
    main(*sys.argv[1:])
else:
    print_features()
