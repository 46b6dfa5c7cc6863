"""Joining exports, so that people who faced different tasks are never pooled unasked."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from analysis.data.dataset import CELL, Cell, Dataset
from analysis.data.exports import Export
from app.design import Study
from app.errors import DecklabError
from app.words import listing

# Statistics compare conditions by their factors, which would otherwise join the versions again.
FACTOR = "task_version"

Key = tuple[str, str]
Tasks = dict[Key, dict[int, Cell]]  # each condition's tasks, numbered from the oldest


def join_exports(exports: Sequence[Export], pool_versions: bool) -> Dataset:
    people = pd.concat([export.participants for export in exports], ignore_index=True)
    trials = pd.concat([export.trials for export in exports], ignore_index=True)
    versions = {hash: study for export in exports for hash, study in export.versions.items()}
    _refuse_doubles(people)
    identity = pd.MultiIndex.from_frame(people[["study", "participant"]])
    person = identity.get_indexer(pd.MultiIndex.from_frame(trials[["study", "participant"]]))
    simulated = people.get("source", pd.Series("", people.index)) == "simulated"
    if not simulated.all():
        people.loc[simulated & people["study"].isin(people["study"][~simulated]), "study"] += (
            " (simulated)"
        )
    used = people.groupby("study", sort=False)["version"].agg(set)
    # Each study's versions, oldest first.
    runs = {name: [versions[v] for v in versions if v in own] for name, own in used.items()}
    studies = {name: run[-1] for name, run in runs.items()}
    tasks = _tasks(people[people["included"]], runs)
    edited = {key: cells for key, cells in tasks.items() if len(cells) > 1}
    history = [note for export in exports for note in export.absent]
    history += _edits(edited, people, pool_versions)
    if pool_versions:
        cells = [_pooled(list(cells.values())) for cells in tasks.values()]
    else:
        cells = list(_kept_apart(tasks))
        names = {
            (*key, _task_of(c)): _numbered(c, n) for key in edited for n, c in tasks[key].items()
        }
        own = zip(people["study"], people["condition"], people["task"], strict=True)
        people["condition"] = [names.get(key, key[1]) for key in own]
    for name in CELL:
        trials[name] = people[name].array[person]
    notes = [*(note for export in exports for note in export.notes), *history]
    notes += ["--pool-versions analyses them together."] * (bool(edited) and not pool_versions)
    data = Dataset.of(trials, people, cells, studies or {s.name: s for s in versions.values()})
    return replace(data, simulated=bool(simulated.any()), notes=(*notes,), history=(*history,))


def _tasks(people: pd.DataFrame, runs: Mapping[str, Sequence[Study]]) -> Tasks:
    """The tasks that people faced. A version has its number even where nobody was given it."""
    faced = set(zip(people["study"], people["condition"], people["task"], strict=True))
    tasks: Tasks = {}
    for name, run in runs.items():
        for condition in dict.fromkeys(c.name for study in reversed(run) for c in study.conditions):
            designs = {c.task.hash: c for s in run for c in s.conditions if c.name == condition}
            tasks[name, condition] = {
                number: Cell.of(name, design)
                for number, (task, design) in enumerate(designs.items(), 1)
                if (name, condition, task) in faced
            }
    return {key: cells for key, cells in tasks.items() if cells}


def _pooled(cells: Sequence[Cell]) -> Cell:
    if len({(frozenset(cell.options), cell.description_only) for cell in cells}) > 1:
        raise DecklabError(
            f"The versions of condition {cells[0].condition} in {cells[0].study} offer different "
            "choices, so they cannot be pooled. Leave out --pool-versions."
        )
    return max(reversed(cells), key=lambda cell: cell.design.task.trials if cell.design else 0)


def _kept_apart(tasks: Tasks) -> Iterator[Cell]:
    designs = [cell.design for cells in tasks.values() for cell in cells.values() if cell.design]
    by_factors = len(designs) > len(tasks) and any(d.factors != designs[0].factors for d in designs)
    for cells in tasks.values():
        for number, cell in cells.items():
            assert cell.design
            name = _numbered(cell, number) if len(cells) > 1 else cell.condition
            factors = cell.design.factors | ({FACTOR: str(number)} if by_factors else {})
            yield Cell.of(cell.study, replace(cell.design, name=name, factors=factors))


def _numbered(cell: Cell, number: int) -> str:
    return f"{cell.condition} (version {number})"


def as_assigned(condition: str) -> str:
    """The condition that a version belongs to. No name in a study file has a space."""
    return condition.partition(" ")[0]


def _task_of(cell: Cell) -> str:
    assert cell.design
    return cell.design.task.hash


def _edits(edited: Tasks, people: pd.DataFrame, pooled: bool) -> Iterator[str]:
    sizes = people[people["included"]].groupby([*CELL, "task"]).size()
    how = "pooled, and described as the latest and longest one" if pooled else "kept apart"
    for study in dict.fromkeys(study for study, _ in edited):
        own = {key: cells for key, cells in edited.items() if key[0] == study}
        had: Counter[int] = Counter()
        for key, cells in own.items():
            had.update({number: sizes[*key, _task_of(cell)] for number, cell in cells.items()})
        turns = ", and then ".join(
            f"{had[number]:,} had version {number}" for number in sorted(had)
        )
        yield (
            f"The task of {study} was changed during data collection, in "
            f"{listing(name for _, name in own)}: {turns}. Versions were not assigned at random. "
            f"They are {how}."
        )


def _refuse_doubles(people: pd.DataFrame) -> None:
    doubles = people[people.duplicated(["study", "participant"])]
    if len(doubles):
        study, participant = doubles.iloc[0][["study", "participant"]]
        raise DecklabError(
            f'Participant "{participant}" of {study} is in two of the sources, and would count '
            "twice. Give only the newest export of each study."
        )
