"""`publish`, `preview`, `pause`, `resume` and `close`."""

import click

from app.cli.options import opened, url_option, yes_option


@click.command()
@click.argument("study")
@yes_option
def publish(study: str, yes: bool) -> None:
    """Make a study file the version that newcomers get.

    A running server uses it at once. People in progress finish on the version that they began.
    """
    from app.services import drafts, studies
    from app.services.lab import open_lab

    with open_lab(create=False) as lab:  # new data would be data that no server reads
        design = studies.resolve(study)
        if (warning := drafts.restart_warning(lab, design)) and not yes:
            click.confirm(f"{warning} Publish?", abort=True)
        stored = studies.publish(lab, design)
    click.echo(f"Published version {design.hash}. {studies.describe_state(stored)}")


@click.command()
@click.argument("study")
@click.option("--condition", metavar="NAME", help="Only this condition.")
@url_option
def preview(study: str, condition: str | None, url: str | None) -> None:
    """Print links for trying each condition without counting.

    STUDY may be an edited file of a stored study, which is not published by this.
    """
    from app.services import address, drafts, studies
    from app.services.lab import open_lab
    from app.store.tables import Source

    with open_lab(create=False) as lab:
        design = studies.resolve_stored(lab, study)
        base = (url or address.of_server(lab)).rstrip("/")
        for name in [condition] if condition else [each.name for each in design.conditions]:
            click.echo(f"{name}  {base}{drafts.ticket_path(lab, design, Source.PREVIEW, name)}")


@click.command()
@click.argument("study")
def pause(study: str) -> None:
    """Turn newcomers away for now, and pause the advert."""
    _set_state(study, "paused")


@click.command()
@click.argument("study")
def resume(study: str) -> None:
    """Open a paused or closed study again."""
    _set_state(study, "open")


@click.command()
@click.argument("study")
def close(study: str) -> None:
    """End a study's collection, and pause the advert."""
    _set_state(study, "closed")


def _set_state(study: str, state: str) -> None:
    from app.services.recruiting.adverts import set_study_state
    from app.store.tables import State

    with opened(study) as (lab, name):
        click.echo(set_study_state(lab, name, State(state)))
