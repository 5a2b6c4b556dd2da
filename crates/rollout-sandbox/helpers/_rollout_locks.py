"""Lets `multiprocessing` work within the process limit and without /dev/shm, which is shared."""

from __future__ import annotations

import errno
import os
import sys
from importlib import import_module

MAX_CORES = 16


def cap_cores(name: str) -> None:
    """A pool starts one worker for each core, which on a large machine is too many."""
    count = getattr(os, name, None)
    if count:
        setattr(os, name, lambda: min(count() or 1, MAX_CORES))


def install() -> None:
    cap_cores("cpu_count")
    cap_cores("process_cpu_count")
    try:
        native = import_module("_multiprocessing")
        original = native.SemLock
        # `Value` and `Array` then keep their memory in the temporary folder.
        import_module("multiprocessing.heap").Arena._dir_candidates = []
    except (ImportError, AttributeError):
        return
    pages: list[object] = []

    def create(kind: int, value: int, most: int, name: str, unlink: bool) -> object:
        try:
            return original(kind, value, most, name, unlink)
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOENT):
                raise
            import ctypes
            import mmap

            # An unnamed semaphore in a shared page reaches forked workers.
            page = ctypes.c_char.from_buffer(mmap.mmap(-1, mmap.PAGESIZE))
            pages.append(page)
            ctypes.CDLL(None).sem_init(ctypes.byref(page), 1, value)
            return original._rebuild(ctypes.addressof(page), kind, most, None)

    vars(create).update(SEM_VALUE_MAX=original.SEM_VALUE_MAX, _rebuild=original._rebuild)
    vars(native)["SemLock"] = create
    if sys.version_info >= (3, 14) and sys.platform == "linux":
        # The default is now a fork server, which needs a socket.
        context = import_module("multiprocessing.context")
        context._default_context._default_context = context._concrete_contexts["fork"]
