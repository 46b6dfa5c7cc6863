"""Writes an export, as a stream of files, so that its size never matters."""

import csv
import hashlib
import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from app import __version__
from app.design.codebook import Column, Kind
from app.design.folders import prepare_folder
from app.design.study import Study
from app.errors import DecklabError

FORMAT = 1
ROWS_PER_CHUNK = 200

File = tuple[str, Iterable[bytes]]


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    rows: Iterable[Mapping[str, Any]]  # a column that a row lacks is left empty


def as_text(text: str) -> str:
    """A spreadsheet runs a cell that starts with one of these, unless an apostrophe leads."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


class CsvFile:
    """A table's bytes, which knows its row count once it has been read."""

    def __init__(self, table: Table, separator: str = ",") -> None:
        self.table, self.separator, self.rows = table, separator, 0

    def _writers(self) -> list[tuple[int, Callable[[Any], object]]]:
        by_kind: dict[Kind, Callable[[Any], object]] = {
            "text": lambda text: as_text(str(text)),
            "boolean": lambda flag: "TRUE" if flag else "FALSE",
            "time": lambda time: f"{time.isoformat('T', 'milliseconds')[:23]}Z",
        }
        if self.separator == ";":  # where Excel splits at semicolons, it reads decimal commas
            by_kind["number"] = lambda number: str(number).replace(".", ",")
        return [(i, by_kind[c.kind]) for i, c in enumerate(self.table.columns) if c.kind in by_kind]

    def __iter__(self) -> Iterator[bytes]:
        names, writers = [column.name for column in self.table.columns], self._writers()
        yield self._text([names]).encode("utf-8-sig")  # without the mark, Excel garbles accents
        rows = iter(self.table.rows)
        while chunk := [list(map(row.get, names)) for row in islice(rows, ROWS_PER_CHUNK)]:
            for index, write in writers:
                for cells in chunk:
                    if cells[index] is not None:
                        cells[index] = write(cells[index])
            self.rows += len(chunk)
            yield self._text(chunk).encode()

    def _text(self, rows: Iterable[Sequence[object]]) -> str:
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=self.separator).writerows(rows)
        return buffer.getvalue()


def codebook(tables: Mapping[str, Table]) -> Table:
    columns = [Column(name, "text", "") for name in ("file", "column", "type", "meaning")]
    rows = (
        {"file": file, "column": c.name, "type": c.kind, "meaning": c.meaning.replace("`", "")}
        for file, table in tables.items()
        for c in table.columns
    )
    return Table(columns, rows)


def export_files(
    tables: Mapping[str, Table],
    studies: Sequence[Study],
    facts: Mapping[str, object],
    separator: str = ",",
) -> Iterator[File]:
    """Each file's name and bytes. Read each to its end before asking for the next."""
    sheets = {**tables, "codebook.csv": codebook(tables)}
    csvs = {name: CsvFile(table, separator) for name, table in sheets.items()}
    sources = [(f"studies/{study.hash}.toml", [study.source.encode()]) for study in studies]
    sums: dict[str, str] = {}
    yield from summed([*csvs.items(), *sources], into=sums)
    rows = {name: {"rows": file.rows} for name, file in csvs.items()}
    listing = {name: {**rows.get(name, {}), "sha256": digest} for name, digest in sums.items()}
    yield manifest({**facts, "files": listing})


def summed(files: Iterable[File], into: dict[str, str]) -> Iterator[File]:
    """The same files. Each one's SHA-256 is noted once it has been read."""

    def passing(name: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
        digest = hashlib.sha256()
        for chunk in chunks:
            digest.update(chunk)
            yield chunk
        into[name] = digest.hexdigest()

    return ((name, passing(name, chunks)) for name, chunks in files)


def manifest(facts: Mapping[str, object]) -> File:
    return json_file("manifest.json", {"format": FORMAT, "software": __version__, **facts})


def json_file(name: str, content: object) -> File:
    return name, [json.dumps(content, indent=2, ensure_ascii=False, default=str).encode() + b"\n"]


def write_folder(files: Iterable[File], out: Path, overwrite: bool = False) -> None:
    """Files take their places only once all are written, so a failure leaves no partial table."""
    prepare_folder(out, overwrite)
    try:
        with TemporaryDirectory(prefix=".unfinished-", dir=out) as scratch:
            written = {name: _write(chunks, Path(scratch, name)) for name, chunks in files}
            for name, path in written.items():
                (out / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                path.replace(out / name)
    except OSError as error:
        raise DecklabError(f"Cannot write to {out}: {error.strerror}. Try another --out.") from None


def _write(chunks: Iterable[bytes], path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    with path.open("wb") as file:
        file.writelines(chunks)
    return path
