"""Finding the participant, trial, choice and payoff among a sheet's columns."""

import shlex
from collections.abc import Collection

import numpy as np

from analysis.data.columns import NAMES, NO_COLUMN, Reading, plain
from analysis.data.sheets import Sheet
from app.errors import DecklabError

Roles = dict[str, int]


def holds_trials(sheet: Sheet, reading: Reading) -> bool:
    """Whether a sheet among others, which may be notes or questionnaires, has a choice column."""
    named = reading.columns.get("option")
    return sheet.find(named) is not None if named else bool(_candidates(sheet, "option", ()))


def find_roles(sheet: Sheet, reading: Reading) -> Roles:
    """The position of each role's column: as the user named it, or else by its usual names."""
    said = reading.columns
    roles = {role: sheet.column(name) for role, name in said.items() if name.lower() != NO_COLUMN}
    for role in _still_open(roles):
        # A "reward" is the gain where there is a loss beside it, and otherwise the net points.
        if role not in said and (role != "gain" or "loss" in roles):
            found = _candidates(
                sheet, role, roles.values(), weak=role != "points" or "gain" not in roles
            )
            if found:
                roles[role] = _only(sheet, role, found)
    return roles


def _still_open(roles: Roles) -> list[str]:
    """Naming the payoff one way leaves aside the columns that would give it the other way."""
    rivals = {"points": {"gain", "loss"}, "gain": {"points"}, "loss": {"points"}}
    order = dict.fromkeys(["loss", "gain", *NAMES])
    return [role for role in order if not rivals.get(role, set()) & roles.keys()]


def _candidates(sheet: Sheet, role: str, taken: Collection[int], weak: bool = True) -> list[int]:
    usual, unusual = (
        [at for at, name in enumerate(sheet.names) if plain(name) in tier and at not in taken]
        for tier in NAMES[role]
    )
    return usual or (unusual if weak else [])


def _only(sheet: Sheet, role: str, candidates: list[int]) -> int:
    first, *others = candidates
    for other in others:
        differ = sheet.labels(first) != sheet.labels(other)
        names = sheet.names[first], sheet.names[other]
        fix = " or ".join(f"--column {shlex.quote(f'{role}={name}')}" for name in names)
        sheet.refuse(
            differ,
            first,
            f'both this column and "{names[1]}" could hold the {role}, and they differ. '
            + ("Rename one of them." if names[0] == names[1] else f"Choose with {fix}."),
        )
    return first


def require_trials(sheet: Sheet, roles: Roles) -> Roles:
    """The roles without a lone gain or loss; refused unless they give a choice and its payoff."""
    if not {"gain", "loss"} <= roles.keys():
        lone = roles.keys() & {"gain", "loss"}
        roles = {role: at for role, at in roles.items() if role not in lone}
    if "option" not in roles:
        what, fix = "the choice", "--column option=NAME"
    elif not roles.keys() & {"points", "gain"}:
        what = "the payoff (net points, or both gain and loss)"
        fix = "--column points=NAME, or --column gain=NAME --column loss=NAME"
    else:
        return roles
    names = ", ".join(name[:40] for name in sheet.names[:40] if name)
    raise DecklabError(
        f"{sheet.where}: no column was recognised as {what}. Name it with {fix}. "
        f"The columns are: {names}."
    )


def lone_loss(sheet: Sheet, roles: Roles, points: np.ndarray) -> list[str]:
    """Beside a loss and no gain, a "payoff" may be either. Refused unless it is plainly net."""
    if "loss" not in roles or "gain" in roles:
        return []
    payoff, loss = (sheet.names[roles[role]] for role in ("points", "loss"))
    lost = abs(sheet.numbers(roles["loss"])) > 0
    if lost.any() and not (points[lost] < 0).any() and not plain(payoff).startswith("net"):
        gain, net = (f"--column {shlex.quote(f'{role}={payoff}')}" for role in ("gain", "points"))
        raise DecklabError(
            f'{sheet.where}: "{payoff}" could hold the points before or after the losses in '
            f'"{loss}". If before, add {gain}; if after, add {net}.'
        )
    return [f'The points are net, so "{loss}" is not taken off them again.']
