"""`archive`."""

from pathlib import Path

import click

from app.cli.options import opened, out_option, source_option, with_progress


@click.command()
@click.argument("study")
@out_option
@click.option("--overwrite", is_flag=True, help="Replace an earlier archive in that folder.")
@source_option
def archive(study: str, out: Path, overwrite: bool, source: str) -> None:
    """Write a de-identified copy of a study, for OSF."""
    from app.design.export_format import write_folder
    from app.services.sharing.archive import archive_files, check_folder
    from app.store.tables import Source

    check_folder(out)
    with opened(study) as (lab, name):
        write_folder(with_progress(archive_files(lab, name, Source(source))), out, overwrite)
    click.echo(f"Wrote the archive to {out}.")
    click.echo("Answers such as age are in it. Check that they single nobody out before you share.")
