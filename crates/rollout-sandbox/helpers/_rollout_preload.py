"""Loads what scripts commonly use, so that no script pays for it."""

from __future__ import annotations

import contextlib
import ctypes
import datetime
import io
import os
import tempfile
import warnings
from importlib import import_module

MODULES = """
    calendar collections copy csv decimal difflib fractions glob itertools json linecache math
    numpy.random pathlib random re shutil statistics string traceback typing unicodedata
    _strptime encodings.cp437 encodings.utf_8_sig openpyxl.formatting.rule openpyxl.styles
    openpyxl.utils.dataframe openpyxl.worksheet.datavalidation pandas.io.formats.excel
    pandas.io.formats.string
"""
MADV_COLLAPSE = 25
HUGE_PAGE = 2 << 20


def preload() -> None:
    import_module("openpyxl")
    import_module("pandas")
    for name in MODULES.split():
        with contextlib.suppress(ImportError):
            import_module(name)
    with warnings.catch_warnings(), contextlib.suppress(Exception):
        warnings.simplefilter("ignore")
        rehearse()
    tempfile.tempdir = None


def rehearse() -> None:
    """Real work finds the lazy imports and fills the caches, whatever the versions."""
    openpyxl, pandas = import_module("openpyxl"), import_module("pandas")
    rows = [["a", number, 1.5, datetime.datetime(2000, 1, 1)] for number in range(20)]
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "book.xlsx")
        pandas.DataFrame(rows, columns=list("abcd")).to_excel(path, engine="openpyxl")
        book = openpyxl.load_workbook(path)
        book.active["A1"].font = openpyxl.styles.Font(bold=True)
        book.save(path)
        frame = pandas.read_excel(path)
    print(frame, frame.dtypes, frame.groupby("a")["b"].sum(), file=io.StringIO())


def use_huge_pages() -> None:
    """Forks and exits then handle one entry for 2 MB of the heap. Linux before 6.1 declines."""
    madvise = ctypes.CDLL(None).madvise
    madvise.argtypes = [ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int]
    with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as maps:
        for span, access, _, _, _, *name in map(bytes.split, maps.readlines()):
            if access == b"rw-p" and name in ([], [b"[heap]"]):
                start, end = (int(address, 16) for address in span.split(b"-"))
                for page in range(start + -start % HUGE_PAGE, end - HUGE_PAGE + 1, HUGE_PAGE):
                    madvise(page, HUGE_PAGE, MADV_COLLAPSE)
