"""Installs Decklab as its users do, and works with it from outside the checkout."""

import csv
import os
import subprocess
import sys
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from app.settings import Settings
from tests.support import Person, Server, environment

ROOT = Path(__file__).parent.parent


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


def wheel(folder):
    pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    (built,) = folder.glob("*.whl")
    with zipfile.ZipFile(built) as archive:
        assert {name.split("/")[0].split("-")[0] for name in archive.namelist()} == {
            "app",
            "analysis",
            "decklab",
        }
    return built


def git_address(_folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


def needed_by(distribution, extras, found):
    """The libraries that pip would bring along, and no others."""
    for needed in map(Requirement, distribution.requires or ()):
        cases = ({"extra": extra} for extra in ("", *extras))
        is_new = (key := (needed.name, *needed.extras)) not in found
        if is_new and (not needed.marker or any(map(needed.marker.evaluate, cases))):
            found[key] = metadata.distribution(needed.name)
            needed_by(found[key], needed.extras, found)
    return found.values()


def borrow_libraries(packages, *extras):
    """Only those that Decklab declares, so that any that it forgot goes missing."""
    (decklab,) = metadata.distributions(name="decklab", path=[str(packages)])
    for library in needed_by(decklab, extras, {}):
        for name in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(library.locate_file(name))


@pytest.mark.parametrize("package", [wheel, git_address])
def test_an_installed_decklab_serves_exports_and_fits(package, tmp_path):
    home = tmp_path / "venv"
    venv.create(home)
    pip("--python", home / "bin/python", "install", "--no-deps", package(tmp_path))
    (packages,) = home.glob("lib/*/site-packages")
    borrow_libraries(packages)
    settings = Settings(data=tmp_path / "data")

    def run(program, *arguments):
        env = os.environ | environment(settings)
        return subprocess.check_output(
            [home / "bin" / program, *arguments], cwd=tmp_path, env=env, text=True
        )

    assert run("python", "-c", "import app; print(app.__file__)").startswith(str(packages))
    with Server(settings, "igt-fixed", program=home / "bin/decklab", cwd=tmp_path) as server:
        person = Person(server.http, "igt-fixed")
        style = person.page().split('<link rel="stylesheet" href="')[1].split('"')[0]
        assert server.http.get(style).status_code == 200
        person.play(lambda trial: trial % 3)
    run("decklab", "export", "igt-fixed", "--out", "export")
    borrow_libraries(packages, "analysis")
    run("decklab", "report", "export", "--no-models", "--out", "report")
    run("decklab", "fit", "export", "--model", "pvl", "--out", "fit")
    with (tmp_path / "fit/fits.csv").open(encoding="utf-8-sig") as file:
        (fit,) = csv.DictReader(file)
    assert fit["n_trials"] == "100" and -139 < float(fit["log_likelihood"]) < 0
