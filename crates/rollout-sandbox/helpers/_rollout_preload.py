"""Loads what scripts commonly use, so that no script pays for it."""

from __future__ import annotations

import contextlib
import datetime
import gc
import io
import os
import tempfile
import warnings
from collections.abc import Callable
from importlib import import_module

MODULES = """
    calendar collections copy csv decimal difflib fractions glob itertools json linecache math
    pathlib random re shutil statistics string traceback typing unicodedata _strptime
    encodings.cp437 encodings.utf_8_sig openpyxl.formatting.rule openpyxl.styles
    openpyxl.worksheet.datavalidation
"""
PANDAS_MODULES = """
    numpy.random openpyxl.utils.dataframe pandas.io.formats.excel pandas.io.formats.string
"""
ROWS = [["a", number, 1.5, datetime.datetime(2000, 1, 1)] for number in range(20)]


def preload(*, with_pandas: bool) -> None:
    load("openpyxl", MODULES, rehearse_openpyxl)
    if with_pandas:
        load("pandas", PANDAS_MODULES, rehearse_pandas)
    tempfile.tempdir = None


def load(library: str, extras: str, rehearse: Callable[[str], None]) -> None:
    """Real work finds the lazy imports and fills the caches, whatever the versions."""
    import_module(library)
    for name in extras.split():
        with contextlib.suppress(ImportError):
            import_module(name)
    # Imports leave little garbage, so only the rehearsal's objects are worth searching for it.
    gc.freeze()
    with warnings.catch_warnings(), contextlib.suppress(Exception):
        warnings.simplefilter("ignore")
        with tempfile.TemporaryDirectory() as folder:
            rehearse(os.path.join(folder, "book.xlsx"))
    gc.collect()


def rehearse_openpyxl(path: str) -> None:
    openpyxl = import_module("openpyxl")
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.save(path)
    book = openpyxl.load_workbook(path)
    book.active["A1"].font = openpyxl.styles.Font(bold=True)
    book.save(path)


def rehearse_pandas(path: str) -> None:
    pandas = import_module("pandas")
    pandas.DataFrame(ROWS, columns=list("abcd")).to_excel(path, engine="openpyxl")
    frame = pandas.read_excel(path)
    print(frame, frame.dtypes, frame.groupby("a")["b"].sum(), file=io.StringIO())
