"""Lets `multiprocessing` work without /dev/shm, which all of a user's processes share."""

from __future__ import annotations

import sys
from importlib import import_module


def install() -> None:
    try:
        native = import_module("_multiprocessing")
        original = native.SemLock
    except (ImportError, AttributeError):
        return
    pages: list[object] = []

    def create(kind: int, value: int, most: int, name: str, unlink: bool) -> object:
        try:
            return original(kind, value, most, name, unlink)
        except PermissionError:
            import ctypes
            import mmap

            # An unnamed semaphore in a shared page reaches forked workers.
            page = ctypes.c_char.from_buffer(mmap.mmap(-1, mmap.PAGESIZE))
            pages.append(page)
            ctypes.CDLL(None).sem_init(ctypes.byref(page), 1, value)
            return original._rebuild(ctypes.addressof(page), kind, most, None)

    vars(create).update(SEM_VALUE_MAX=original.SEM_VALUE_MAX, _rebuild=original._rebuild)
    vars(native)["SemLock"] = create
    if sys.version_info >= (3, 14):
        # The default is now a fork server, which needs a socket.
        context = import_module("multiprocessing.context")
        context._default_context._default_context = context._concrete_contexts["fork"]
