"""Logging in, and what guards every admin page. None of it runs for a participant."""

import re
import secrets
from datetime import timedelta

from flask import (
    Blueprint,
    Flask,
    Request,
    Response,
    abort,
    g,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import generate_csrf, validate_csrf
from wtforms import ValidationError

from app.services import audit, login
from app.web.context import current_lab

PREFIX = "/admin"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

routes = Blueprint("access", __name__)


class AdminCookie(SecureCookieSessionInterface):
    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        return super().open_session(app, request) if request.path.startswith(PREFIX) else None

    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root + PREFIX

    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure or current_lab().settings.public_url.startswith("https://")


def guard(app: Flask, admin: Blueprint) -> None:
    app.session_interface = AdminCookie()
    app.config.update(
        SESSION_COOKIE_NAME="decklab_admin",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=timedelta(days=365),  # the login in it ends far sooner
        WTF_CSRF_TIME_LIMIT=None,  # a study file may be open for hours
    )
    app.add_template_global(generate_csrf, "csrf_token")
    admin.before_request(_admit)
    admin.after_request(_add_headers)
    admin.teardown_request(_forget_actor)


def _admit() -> ResponseReturnValue | None:
    audit.actor.set(audit.ADMIN_PAGE)
    if request.endpoint != "admin.access.log_in":
        if not login.is_logged_in(current_lab(), session.get("key", "")):
            wanted = request.script_root + request.path if request.method == "GET" else None
            return redirect(url_for("admin.access.log_in", next=wanted), 303)
        g.logged_in = True
    if request.method == "POST":
        try:
            validate_csrf(request.form.get("csrf_token"))
        except ValidationError:
            abort(400, "This form is out of date, so nothing was done. Go back and reload it.")
    return None


def _forget_actor(_error: BaseException | None) -> None:
    audit.actor.set(None)


def _add_headers(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


@routes.route("/login", methods=["GET", "POST"])
def log_in() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("admin/login.html")
    lab = current_lab()
    # A browser that has logged in before has a lane of its own, which no stranger can fill.
    lane = session.get("lane") or login.lane_of(lab, request.remote_addr or "")
    try:
        key = login.log_in(lab, request.form.get("password", ""), lane)
    except login.WrongPassword as error:
        return render_template("admin/login.html", error=error), 403
    except login.TooManyGuesses as error:
        return render_template("admin/login.html", error=error), 429, {"Retry-After": "60"}
    session.permanent = True
    session.update(key=key, lane=secrets.token_hex(8))
    return redirect(own_page(request.args.get("next", "")), 303)


@routes.post("/logout")
def log_out() -> ResponseReturnValue:
    login.log_out(current_lab(), session.pop("key"))
    return redirect(url_for(".log_in"), 303)


def own_page(path: str) -> str:
    """The path if it is an admin page's, and else the first page's."""
    home = url_for("admin.studies.index")
    return path if re.fullmatch(rf"{re.escape(home)}[\w/-]*", path, re.ASCII) else home
