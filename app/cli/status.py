"""`status` and `log`."""

from typing import TYPE_CHECKING

import click

from app.cli.options import source_option
from app.cli.running import show_link

if TYPE_CHECKING:
    from app.services.lab import Lab
    from app.services.watching.monitor import Overview


@click.command()
@click.argument("study", required=False)
@source_option
def status(study: str | None, source: str) -> None:
    """Show how a study is going, or list the stored studies."""
    from app.services import studies
    from app.services.lab import open_lab
    from app.services.watching import monitor
    from app.store.tables import Source

    with open_lab(create=False) as lab:
        if study is None:
            _print_studies(lab)
            return
        view = monitor.overview(lab, studies.stored_name(study), Source(source))
        click.echo(studies.describe_state(view.stored))
        show_link(lab, view.stored)
        click.echo(f"\nIts {source} participants:")
        _print_conditions(view)
        _print_facts(lab, view)


def _print_studies(lab: "Lab") -> None:
    from app.cli.console import print_table
    from app.services.watching import monitor

    print_table(
        ["Study", "State", "Launched on", "Places finished"],
        [
            [stored.name, stored.state, stored.platform or "", f"{taken:,} of {study.places:,}"]
            for stored, study, taken in monitor.summaries(lab)
        ],
    )


def _print_conditions(view: "Overview") -> None:
    from app.cli.console import print_table
    from app.services.formats import percent
    from app.store.tables import Status

    shown = (Status.ACTIVE, Status.EXPIRED, Status.WITHDRAWN, Status.SCREENED_OUT)
    print_table(
        ["Condition", "Finished", "Active", "Idle", "Withdrew", "Failed", "Excluded", "Dropout"],
        [
            [
                funnel.name,
                f"{funnel.taken}/{funnel.places}" if funnel.places else funnel.included,
                *(funnel.by_status[status] for status in shown),
                funnel.excluded,
                percent(funnel.dropout),
            ]
            for funnel in (*view.conditions, view.total)
        ],
    )


def _print_facts(lab: "Lab", view: "Overview") -> None:
    from app.services.formats import ago, cents, duration

    pace, pay = view.pace, view.study.pay
    hourly, fixed = (cents(c, pay.currency) for c in (pace.hourly_cents, pace.fixed_hourly_cents))
    click.echo(f"Last save:          {ago(view.last_save, lab.now())}")
    click.echo(f"Median duration:    {duration(pace.duration_s)} (planned: {pay.minutes:g} min)")
    click.echo(f"Median hourly pay:  {hourly} ({fixed} without bonus)")
    click.echo(f"Money owed:         {cents(view.owed_cents, pay.currency)}")
    for error in view.errors:  # quoted, since a participant's browser wrote it
        click.echo(f"Browser error ({error.people}, such as {error.pseudonym}): {error.message!r}")
    if view.underpayment:
        click.echo(view.underpayment)


@click.command()
@click.argument("study", required=False)
def log(study: str | None) -> None:
    """Print who did what, newest first."""
    from app.services import audit, studies
    from app.services.formats import utc
    from app.services.lab import open_lab

    with open_lab(create=False) as lab:
        about = (
            {"study_id": studies.current(lab, studies.stored_name(study))[0].id} if study else {}
        )
        before = None
        while entries := audit.entries(lab, before=before, **about):
            for entry, name, pseudonym in entries:
                cells = (utc(entry.at), entry.actor, name, entry.action, pseudonym, entry.detail)
                click.echo("  ".join(filter(None, cells)))
                before = entry.id
