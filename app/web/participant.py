"""The participant's addresses: a study's door, and a run."""

from typing import NoReturn
from urllib.parse import quote, urlencode

from flask import Blueprint, abort, make_response, redirect, request, send_from_directory, url_for
from flask.typing import ResponseReturnValue

from app.design.exits import Exit
from app.recruit import LINK, Arrival, BadArrival, read_arrival
from app.services.lab import new_code
from app.services.playing import enrol, runs
from app.services.playing.enrol import Door, Refusal, Visit
from app.services.recruiting import credit
from app.web import limits
from app.web import participant_pages as pages
from app.web.context import current_lab

NOBODY = Arrival(LINK, "")
YEAR_S = 365 * 24 * 3600

routes = Blueprint("participant", __name__)
routes.before_request(limits.check_form)
routes.after_request(pages.protect)


@routes.get("/s/<address>")
def door(address: str) -> ResponseReturnValue:
    visit = _visit(address)
    found = enrol.look(current_lab(), visit)
    if visit.arrival is NOBODY:
        # With an id in the address, Back and a reload lead to the same run.
        return _to_door({**request.args.to_dict(), "participant": new_code(16)})
    return _behind(found, looking=visit.arrival.preview)


@routes.post("/s/<address>")
def answer_door(address: str) -> ResponseReturnValue:
    lab, visit, form = current_lab(), _visit(address), request.form
    if visit.arrival is NOBODY or visit.arrival.preview:
        _refuse_link(address, "The link does not say who is taking part.")
    if form.get("consent") == "yes":
        found = enrol.enrol(lab, visit, consented_to=form.get("version"))
        return pages.left(found, Exit.FULL) if found.refusal is Refusal.FULL else _behind(found)
    way = Exit.NO_CONSENT if form.get("consent") == "no" else form.get("leave")
    if way == Exit.FULL and enrol.look(lab, visit).refusal is not Refusal.FULL:
        return _to_door(request.args.to_dict())
    if way not in (Exit.NO_CONSENT, Exit.WRONG_DEVICE, Exit.FULL):
        abort(400, "The form must say consent=yes or consent=no.")
    found = enrol.turn_away(lab, visit, Exit(way))
    return pages.left(found, Exit(way)) if found.is_open else _behind(found)


@routes.get("/p/<token>")
def step(token: str) -> ResponseReturnValue:
    run = runs.open_run(current_lab(), token)
    credit.credit_on_leaving(current_lab(), run)
    response = make_response(pages.step(run))
    response.headers["Decklab-Trials"] = run.person.trials  # tells a second tab that it is behind
    return response


@routes.post("/p/<token>/continue")
def go_on(token: str) -> ResponseReturnValue:
    run, errors = runs.submit(current_lab(), token, request.form)
    return (pages.questions(run, request.form, errors), 422) if errors else _to_run(token)


@routes.post("/p/<token>/withdraw")
def withdraw(token: str) -> ResponseReturnValue:
    runs.withdraw(current_lab(), token)
    return _to_run(token)


@routes.get("/assets/<version>/<name>")
def asset(version: str, name: str) -> ResponseReturnValue:
    """Kept by the browser, so that a crowd asks for each file once and not on every page."""
    return send_from_directory(pages.asset_folder(), name, max_age=YEAR_S)


def _visit(address: str) -> Visit:
    try:
        arrival = read_arrival(request.args) or NOBODY
        return Visit(address, arrival, request.args.get("ticket"), request.form.get("page"))
    except BadArrival as error:
        _refuse_link(address, str(error))


def _refuse_link(address: str, reason: str) -> NoReturn:
    study = enrol.look(current_lab(), Visit(address, NOBODY)).study
    abort(make_response(pages.bad_link(study, reason), 400))


def _behind(found: Door, looking: bool = False) -> ResponseReturnValue:
    if found.token:
        return _to_run(found.token)
    return pages.refusal(found, looking) if found.refusal else pages.consent(found, looking)


def _to_door(query: dict[str, str]) -> ResponseReturnValue:
    return redirect(f"{request.script_root}{quote(request.path)}?{urlencode(query)}", 303)


def _to_run(token: str) -> ResponseReturnValue:
    return redirect(url_for(".step", token=token), 303)
