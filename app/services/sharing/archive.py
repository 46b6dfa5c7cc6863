"""A de-identified copy of a study for a public repository, laid out as Psych-DS asks."""

import codecs
import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tomlkit
from sqlalchemy import select

from app import __version__
from app.design import Study, parse_study
from app.design.codebook import REASON
from app.design.export_format import CsvFile, File, Table, codebook, json_file, manifest, summed
from app.design.recruitment import PRIVATE_KEYS
from app.errors import DecklabError
from app.recruit import PLATFORMS
from app.services import audit, studies
from app.services.lab import Lab
from app.services.recruiting.listing import exclusion_reasons
from app.services.sharing import export
from app.store.tables import Participant, Source, Status

README = """\
# {name}

Data from {source} participants in a decision experiment run with Decklab {software}.

- `data/` has one row for each participant, trial and browser event. Analyse the rows whose
  `included` is TRUE.
- `materials/` has the codebook, and each version of the study that people took.
- `manifest.json` counts the people who are not in the data.
- `CHECKSUMS.sha256` is checked by `sha256sum -c CHECKSUMS.sha256`.

The archive holds no platform ids, free text or clock times. Its participants are numbered in a
random order. `decklab fit` and `decklab report` read this folder as it is.
"""


def check_folder(out: Path) -> None:
    """An archive is shared whole, so it must not be written in among private files."""
    if (out / "participants.csv").exists():
        raise DecklabError(f"{out} holds an export, which is private. Name another with --out.")


def archive_files(lab: Lab, name: str, source: Source = Source.LIVE) -> Iterator[File]:
    stored, _ = studies.current(lab, name)
    with lab.db.write() as session:
        anyone = select(Participant.id).filter_by(study_id=stored.id, source=source)
        if not session.scalar(anyone.where(Participant.status != Status.WITHDRAWN).limit(1)):
            rehearse = " To rehearse with a pilot's, use the source `simulated`."
            raise DecklabError(
                f"{name} has no {source} participants, so there is nothing to archive."
                + rehearse * (source is Source.LIVE)
            )
        audit.record(lab, session, "Made an archive", source, study_id=stored.id)
    return _with_checksums(_files(lab, name, source, stored.codes.values()))


def _files(lab: Lab, name: str, source: Source, codes: Iterable[str]) -> Iterator[File]:
    # New names in a new order, so that neither can be matched with the payment records.
    names: dict[str, str] = defaultdict(lambda: f"s-{len(names) + 1:04}")
    with export.snapshot(lab, name, source, shuffled=True) as data:
        tables = {
            f"data/description-{file.removesuffix('.csv')}_data.csv": _shared(table, names)
            for file, table in data.tables.items()
        }
        for file, table in {**tables, "materials/codebook.csv": codebook(tables)}.items():
            yield file, (chunk.removeprefix(codecs.BOM_UTF8) for chunk in CsvFile(table))
    for study in data.versions:
        yield f"materials/{study.hash}.toml", [without_secrets(study, codes).encode()]
    yield manifest(data.facts)
    yield json_file("dataset_description.json", _description(name, source, tables))
    yield "README.md", [README.format(name=name, source=source, software=__version__).encode()]


def _shared(table: Table, names: Mapping[str, str]) -> Table:
    """An exclusion's reason stays only if Decklab wrote it, since a researcher's is free text."""
    standard = {*Status, *(why for name in PLATFORMS for why in exclusion_reasons(name).values())}

    def cleaned(row: Mapping[str, Any]) -> dict[str, Any]:
        cells = {**row, "participant": names[row["participant"]]}
        if (reason := row.get(REASON.name)) and reason not in standard:
            cells[REASON.name] = "excluded"
        return cells

    columns = [column for column in table.columns if column.shareable or column is REASON]
    return Table(columns, map(cleaned, table.rows))


def without_secrets(study: Study, generated: Iterable[str]) -> str:
    document = tomlkit.parse(study.source)
    for key in PRIVATE_KEYS:
        document.get("recruitment", {}).pop(key, None)
    source = tomlkit.dumps(document)
    for code in (*study.recruitment.secrets, *generated):
        # It may also stand in a text or a comment. A code such as 1000 may equal a payoff, though.
        edited = re.sub(rf"(?<![\w-]){re.escape(code)}(?![\w-])", "REMOVED", source)
        with contextlib.suppress(DecklabError):
            if edited != source and _design(parse_study(edited)) == _design(study):
                source = edited
    return source


def _design(study: Study) -> object:
    return study.name, [(c.name, c.factors, c.task, c.questions) for c in study.conditions]


def _description(name: str, source: Source, tables: Mapping[str, Table]) -> dict[str, Any]:
    columns = {column.name: column for table in tables.values() for column in table.columns}
    return {
        "@context": "https://schema.org/",
        "@type": "Dataset",
        "name": name,
        "description": f"Choices of {source} participants in a decision experiment, by trial.",
        "variableMeasured": [
            {"@type": "PropertyValue", "name": c.name, "description": c.meaning.replace("`", "")}
            for c in columns.values()
        ],
    }


def _with_checksums(files: Iterable[File]) -> Iterator[File]:
    sums: dict[str, str] = {}
    yield from summed(files, into=sums)
    yield "CHECKSUMS.sha256", [f"{digest}  {name}\n".encode() for name, digest in sums.items()]
