"""`sync` and `approve`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from app.cli.options import (
    READABLE_FILE,
    agree,
    opened,
    read_start,
    waiting,
    yes_option,
)
from app.errors import DecklabError

if TYPE_CHECKING:
    from app.services.lab import Lab


@click.command()
@click.argument("study")
@click.option("--file", type=READABLE_FILE, help="The platform's CSV export, in place of its API.")
def sync(study: str, file: Path | None) -> None:
    """Compare the platform's submissions with the stored data.

    Returned, timed-out and rejected people are excluded, freeing places. Nobody's pay changes.
    """
    from app.cli.console import print_table
    from app.recruit.platform import MAX_EXPORT_BYTES
    from app.services.recruiting import sync as service

    with opened(study) as (lab, name):
        if file:
            content = read_start(file, MAX_EXPORT_BYTES)
            freed = service.import_export(lab, name, content, str(file))
        else:
            with waiting():
                freed = service.sync(lab, name)
        found = service.compare(lab, name)
    click.echo(f"Submissions: {found.submissions:,}\nNewly excluded, freeing places: {freed:,}")
    click.echo(f"Ready to approve: {len(found.to_approve):,}")
    for heading, advice, lines in found.groups:
        click.secho(f"{heading}: {len(lines):,}", bold=True)
        if lines:
            click.echo(click.wrap_text(advice))
            rows = ((line.external_id, line.there, line.here) for line in lines)
            print_table(["Id", "On the platform", "Here"], rows)


@click.command()
@click.argument("study")
@yes_option
def approve(study: str, yes: bool) -> None:
    """Approve the submissions whose data is all here, or grant missing course credit."""
    from app.recruit import LINK, PLATFORMS
    from app.services import studies

    with opened(study) as (lab, name):
        stored, _ = studies.current(lab, name)
        platform = PLATFORMS[stored.platform or LINK]
        if platform.credit:
            _grant_credit(lab, name, platform.label)
        elif stored.platform and not (platform.api or platform.read_export):
            raise DecklabError(f"Approve {platform.label}'s participants on its own site.")
        else:
            _approve(lab, name, yes)


def _approve(lab: "Lab", name: str, yes: bool) -> None:
    from app.services.recruiting import adverts
    from app.services.recruiting import sync as service
    from app.words import people

    remote = adverts.remote_of(lab, name)
    if remote or not service.compare(lab, name).submissions:
        with waiting():
            service.sync(lab, name)
    ready = service.compare(lab, name).to_approve
    if ready and (sent := service.recent_approval(lab, name)):
        click.echo(sent)
    if not ready:
        click.echo("No submission with complete data awaits approval.")
    elif not remote:
        label = service.exporting_platform(lab, name).label
        click.echo(f"Paste these ids into {label}'s bulk approval box:")
        click.echo("\n".join(submission.external_id for submission in ready))
    elif agree(f"Approve {people(len(ready))}? This releases their fixed pay for good.", yes):
        with waiting():
            service.approve(lab, name, ready)
        click.echo(f"Approval sent for {people(len(ready))}. It can take a few minutes to show.")


def _grant_credit(lab: "Lab", name: str, label: str) -> None:
    from app.services.recruiting.credit import grant_due
    from app.words import people

    with waiting():
        granted, failures = grant_due(lab, name)
    click.echo(f"Granted credit to {people(granted)}.")
    if failures:
        raise DecklabError("\n".join([f"Grant these by hand on {label}, or try again:", *failures]))
