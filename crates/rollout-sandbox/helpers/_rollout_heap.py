"""Arranges the warm interpreter's memory so that a fork copies, maps and frees few pages."""

from __future__ import annotations

import contextlib
import ctypes
import gc

M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
MADV_POPULATE_WRITE = 23
MADV_COLLAPSE = 25
HUGE_PAGE = 2 << 20

libc = ctypes.CDLL(None)
libc.madvise.argtypes = [ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int]
fillers: list[bytes] = []
huge_pages: list[int] = []


def prepare_for_forks() -> None:
    fill_gaps()
    # A child's collections then leave the shared pages alone.
    gc.freeze()
    use_huge_pages()
    # Freed buffers stay with a child for its next use. Not every C library has this function.
    with contextlib.suppress(AttributeError):
        libc.mallopt(M_TRIM_THRESHOLD, 32 << 20)
        libc.mallopt(M_MMAP_THRESHOLD, 16 << 20)


def fill_gaps() -> None:
    """A child's new objects then lie together, instead of each dirtying a page of the parent's."""
    header = b"".__sizeof__()
    for size in range(48, 513, 16):
        fillers.extend(bytes(size - header) for _ in range((64 << 10) // size))


def use_huge_pages() -> None:
    """Forks and exits then handle one entry for 2 MB of the heap. Linux before 6.1 declines."""
    with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as maps:
        for span, access, _, _, _, *name in map(bytes.split, maps.readlines()):
            if access == b"rw-p" and name in ([], [b"[heap]"]):
                start, end = (int(address, 16) for address in span.split(b"-"))
                for page in range(start + -start % HUGE_PAGE, end - HUGE_PAGE + 1, HUGE_PAGE):
                    if libc.madvise(page, HUGE_PAGE, MADV_COLLAPSE) == 0:
                        huge_pages.append(page)


def copy_huge_pages() -> None:
    """In a child that will write all over them, one copy each is quicker than a fault per 4 kB."""
    for page in huge_pages:
        # A write splits the shared page, and joining it again makes the child's own.
        libc.madvise(page, 1, MADV_POPULATE_WRITE)
        libc.madvise(page, HUGE_PAGE, MADV_COLLAPSE)
