"""A small table of trials, and ways to save it."""

import csv
import io

import pytest
from openpyxl import Workbook

from app.errors import DecklabError

HEADER = ["participant", "trial", "option", "points"]
ROWS = [
    ["007", 1, "A", 100],
    ["007", 2, "B", -1150],
    ["007", 3, "C", 12.5],
    ["891e3", 1, "D", 50],
    ["891e3", 2, "A", 0],
    ["Zoë", 1, "B", 100],
    ["Zoë", 2, "D", -200],
]


def text(rows, separator=",", **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, lineterminator="\n", **dialect).writerows(rows)
    return buffer.getvalue()


CLEAN = text([HEADER, *ROWS])


def workbook(path, **tabs):
    book = Workbook()
    book.remove(book.active)
    for name, rows in tabs.items():
        tab = book.create_sheet(name)
        for row in rows:
            tab.append(row)
    book.save(path)
    return path


def rows_of(data):
    return data.trials[HEADER].to_numpy().tolist()


def refusal(call, *arguments, **options):
    with pytest.raises(DecklabError) as caught:
        call(*arguments, **options)
    return str(caught.value)
