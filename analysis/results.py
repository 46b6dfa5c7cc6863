"""What a command found: printed as a summary, and written as CSV files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from app.design.export_format import File, as_text, write_folder


@dataclass(frozen=True)
class Results:
    tables: Mapping[str, pd.DataFrame]  # by file name
    summary: pd.DataFrame  # small enough to print
    notes: Sequence[str]
    figures: Iterable[File] = ()

    def write(self, out: Path) -> None:
        files = ((name, [as_csv(table)]) for name, table in self.tables.items())
        write_folder([*files, *self.figures], out, overwrite=True)

    def describe(self) -> str:
        table = self.summary.to_string(index=False, float_format="{:.3f}".format, na_rep="")
        return "\n".join([table, "", *self.notes])


def as_csv(table: pd.DataFrame) -> bytes:
    """As in an export, no name that came from a user's file can become a formula."""
    texts = table.select_dtypes(exclude=["number", "bool"])
    safe = texts.map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
    text: str = table.assign(**safe).to_csv(index=False)
    return text.encode("utf-8-sig")
