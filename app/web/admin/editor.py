"""Making a study, and editing, previewing and publishing its file."""

import functools
import re
from collections.abc import Sequence

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from app.design import Study, load_study, parse_study, preset_names
from app.design.loading import MAX_BYTES, decode
from app.design.mistakes import Problem, StudyFileError
from app.design.starter import starter_source
from app.services import drafts, studies
from app.services.lab import NotFound
from app.store.tables import Source
from app.web.admin.pages import back, study_page
from app.web.context import current_lab

routes = Blueprint("editor", __name__)


@routes.get("/new")
def new(problems: Sequence[Problem] = (), text: str = "") -> str:
    return render_template("admin/new.html", presets=_presets(), problems=problems, text=text)


@functools.cache
def _presets() -> list[Study]:
    return [load_study(name) for name in preset_names()]


@routes.post("/new")
def create() -> ResponseReturnValue:
    form, text = request.form, ""
    try:
        if "preset" in form:
            study = parse_study(starter_source(form["preset"], form["name"].strip()))
        else:
            study = parse_study(text := _sent_text())
        drafts.create(current_lab(), study)
    except StudyFileError as error:
        return new(error.problems, text), 422
    flash(f"Created {study.name}. Edit it here, and preview it before you recruit.", "good")
    return redirect(url_for(".edit", name=study.name), 303)


def _sent_text() -> str:
    file = request.files.get("file")
    text = decode(file.read(), file.filename or "file") if file else request.form["text"]
    if len(text) > MAX_BYTES:
        abort(413, f"A study file may have {MAX_BYTES // 1000} kB. Go back and shorten it.")
    return re.sub("\r\n?", "\n", text).replace("\0", "\N{REPLACEMENT CHARACTER}")


@routes.get("/studies/<name>/file")
def edit(name: str) -> str:
    lab = current_lab()
    stored, _ = studies.current(lab, name)
    review = drafts.review(lab, name, stored.draft)
    return study_page("admin/editor.html", name, review=review, versions=drafts.versions(lab, name))


@routes.post("/studies/<name>/file")
def save(name: str) -> ResponseReturnValue:
    """The text is saved first, so that no refusal loses it."""
    lab, text = current_lab(), _sent_text()
    drafts.save(lab, name, text)
    review = drafts.review(lab, name, text)
    if review.study is None:
        flash("Saved as a draft, but it cannot be published until it is put right.", "bad")
    elif "publish" not in request.form:
        flash("Saved, and no mistakes found.", "good")
    elif review.warning and request.form["publish"] != review.study.hash:
        flash("Not published yet. Read the warning, then publish again if you mean it.", "warn")
    else:
        drafts.publish(lab, review.study)
        flash("Published. Newcomers get this version; people in progress keep theirs.", "good")
    return redirect(url_for(".edit", name=name), 303)


@routes.post("/studies/<name>/file/discard")
def discard(name: str) -> ResponseReturnValue:
    drafts.save(current_lab(), name, None)
    return back("Discarded the draft.")


@routes.get("/studies/<name>/file/<version>.toml")
def version_file(name: str, version: str) -> Response:
    found = [each for each in drafts.versions(current_lab(), name) if each.hash == version]
    if not found:
        raise NotFound(f"{name} has no such version.")
    response = Response(found[0].source, content_type="application/toml; charset=utf-8")
    response.headers.set("Content-Disposition", "attachment", filename=f"{name}-{version}.toml")
    return response


@routes.get("/studies/<name>/preview")
def preview(name: str) -> ResponseReturnValue:
    lab, condition = current_lab(), request.args.get("condition") or None
    stored, study = studies.current(lab, name)
    if "draft" in request.args and stored.draft is not None:
        study = drafts.read_edit(name, stored.draft)
    return redirect(request.script_root + drafts.ticket_path(lab, study, Source.PREVIEW, condition))
