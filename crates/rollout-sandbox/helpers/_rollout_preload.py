"""Loads what scripts commonly use, so that no script pays for it."""

from __future__ import annotations

import contextlib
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
