"""Decklab's own exports and archives, also after a spreadsheet has saved them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.data.cells import each
from analysis.data.columns import Reading
from analysis.data.dataset import PERSON
from analysis.data.long import read_shown
from analysis.data.sheets import TABLES, File, Sheet, read_bytes, read_sheets
from analysis.data.stack import Rows, Stack, in_order, is_trial_number
from app.design import Study, codebook, parse_study
from app.design.loading import decode
from app.errors import DecklabError

UNFINISHED = {
    "active": "had not finished",
    "expired": "did not finish",
    "screened_out": "screened out",
}
ABSENT = {
    "withdrawn": "withdrew",
    "erased": "erased on request",
    "preview": "previews",
    "simulated": "simulated",
    "live": "real participants",
    "no_consent": "declined to consent",
    "wrong_device": "turned away for their device",
    "full": "turned away as the study was full",
}
AGAIN = "Use a fresh export, and to leave someone out set `included` to FALSE in participants.csv."


@dataclass(frozen=True)
class Export:
    trials: pd.DataFrame
    participants: pd.DataFrame
    versions: dict[str, Study]
    title: str
    absent: list[str]


def table_in(folder: File, name: str) -> File | None:
    """A table of an export, as trials.csv or trials.xlsx, or of an archive, in data/."""
    pattern = re.compile(rf"(.*-)?{name}_data|{name}", re.IGNORECASE)
    found = [
        file
        for place in (folder, folder / "data")
        if place.is_dir()
        for file in place.iterdir()
        if file.suffix.lower() in TABLES and pattern.fullmatch(file.stem)
    ]
    return min(found, key=lambda file: TABLES.index(file.suffix.lower()), default=None)


def is_export(folder: File) -> bool:
    marks = ("manifest.json", "studies", "dataset_description.json")
    has_tables = any(table_in(folder, name) for name in ("trials", "participants"))
    return has_tables and any((folder / mark).exists() for mark in marks)


def read_export(folder: File, reading: Reading, title: str) -> Export:
    versions = _versions(folder)
    roster = _sheet(folder, "participants", reading)
    people = _participants(roster, versions)
    trials = _trials(_sheet(folder, "trials", reading), people, versions)
    found = people["participant"].map(trials["participant"].value_counts()).fillna(0)
    roster.refuse(
        (people["included"] & ((found != people["trials"]) | (found == 0))).to_numpy(),
        roster.column("trials"),
        f"this person's trials should number {{value}}, but the table of trials disagrees. A "
        f"spreadsheet may have cut it short. {AGAIN}",
    )
    return Export(trials, people, versions, title, list(_not_exported(folder)))


def _sheet(folder: File, name: str, reading: Reading) -> Sheet:
    if (file := table_in(folder, name)) is None:
        raise DecklabError(f"{folder} has no {name}.csv. Put it back, or export the study again.")
    sheet = read_sheets(file, Reading())[0]
    return replace(sheet, decimal=reading.decimal or ("," if sheet.separator == ";" else "."))


def _versions(folder: File) -> dict[str, Study]:
    places = (place for place in (folder / "studies", folder / "materials") if place.is_dir())
    files = (file for place in places for file in place.iterdir() if file.suffix == ".toml")
    return {
        file.stem: parse_study(decode(read_bytes(file), str(file)), str(file))
        for file in files
        if not file.name.startswith(".")
    }


def _participants(sheet: Sheet, versions: dict[str, Study]) -> pd.DataFrame:
    for name in (*PERSON, "included", "trials", "version"):
        sheet.column(name)
    declared = codebook.participant_columns(list(versions.values()))
    found = {column: sheet.find(column.name) for column in declared}
    people = pd.DataFrame(
        {c.name: _values(sheet, at, c) for c, at in found.items() if at is not None}
    )
    at = sheet.column("participant")
    sheet.refuse(
        people["participant"].duplicated().to_numpy(), at, "{value} is there twice. Keep one row."
    )
    sheet.refuse(
        ~people["version"].isin(versions).to_numpy(),
        sheet.column("version"),
        "the folder studies/ has no file for {value}. Put it back, or export the study again.",
    )
    tasks = {(v, c.name): c.task.hash for v, study in versions.items() for c in study.conditions}
    people["task"] = [
        tasks.get(key) for key in zip(people["version"], people["condition"], strict=True)
    ]
    sheet.refuse(
        people["task"].isna().to_numpy(),
        sheet.column("condition"),
        f"the study has no condition {{value}}; a spreadsheet may have rewritten it. {AGAIN}",
    )
    return people.assign(exclusion_reason=_reasons(people))


def _values(sheet: Sheet, at: int, column: codebook.Column) -> np.ndarray:
    if column.kind == "boolean":
        return sheet.flags(at)
    if column.kind in ("integer", "number"):
        return sheet.optional_numbers(at)
    # The export puts an apostrophe before text that a spreadsheet would run as a formula.
    return each(lambda text: re.sub(r"^'(?=\s*[=+@-])", "", text) or None, sheet.labels(at))


def _reasons(people: pd.DataFrame) -> pd.Series:
    """An archive has no free text, so there the status stands in for the reason."""
    nothing = pd.Series(None, people.index, object)
    by_status = people.get("status", nothing).map(UNFINISHED).astype(object)
    given = people.get("exclusion_reason", nothing).astype(object).replace(UNFINISHED)
    return given.fillna(by_status).fillna("excluded").mask(people["included"], "").astype(str)


def _trials(sheet: Sheet, people: pd.DataFrame, versions: dict[str, Study]) -> pd.DataFrame:
    roles = {name: sheet.column(name) for name in ("participant", "trial", "option", "points")}
    person = pd.Index(people["participant"]).get_indexer(sheet.labels(roles["participant"]))
    sheet.refuse(
        person < 0, roles["participant"], f"{{value}} is not among the participants. {AGAIN}"
    )
    included = people["included"].to_numpy(bool)[person]
    sheet, person = sheet.take(included), person[included]
    values = {name: people[name].to_numpy(object)[person] for name in PERSON}
    values |= {name: sheet.numbers(roles[name]) for name in ("trial", "points")}
    sheet.refuse(~is_trial_number(values["trial"]), roles["trial"], f"found {{value}}. {AGAIN}")
    sheet.refuse(np.isnan(values["points"]), roles["points"], f"found {{value}}. {AGAIN}")
    values["option"] = sheet.labels(roles["option"])
    offered = _offered(people, versions, person, values["option"])
    sheet.refuse(~offered, roles["option"], f"this person had no option {{value}}. {AGAIN}")
    for name in ("position", "total_points", "rt_ms"):
        if (at := sheet.find(name)) is not None:
            values[name] = sheet.optional_numbers(at)
    values |= read_shown(sheet) | {
        "row": np.arange(len(person)),
        "made": np.ones(len(person), bool),
    }
    return in_order(Stack([Rows(sheet, roles, values)]))[0].drop(columns=["row", "made", "part"])


def _offered(
    people: pd.DataFrame, versions: dict[str, Study], person: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    codes, names = pd.factorize(chosen)
    offered = np.zeros((len(people), len(names)), bool)
    for (version, condition), rows in people.groupby(["version", "condition"]).indices.items():
        options = versions[version].condition(condition).task.options
        offered[rows] = np.isin(names, [option.name for option in options])
    return np.asarray(offered[person, codes])


def _not_exported(folder: File) -> Iterator[str]:
    if not (file := folder / "manifest.json").is_file():
        return
    try:
        manifest = json.loads(read_bytes(file))
        absent = {**manifest.get("left_out", {}), **manifest.get("turned_away", {})}
        counts = [f"{ABSENT.get(why, why)}: {n:,}" for why, n in absent.items() if n]
    except (ValueError, TypeError, AttributeError):
        raise DecklabError(f"{file} is damaged. Export the study again.") from None
    if counts:
        yield f"Some people are not in the data ({'; '.join(counts)})."
