"""Refuses forms that are too big to parse cheaply, or that did not arrive whole."""

from flask import abort, request

MAX_FORM_FIELDS = 1000


def check_form() -> None:
    """Werkzeug counts fields only in uploads, and parses what it has of a form cut short."""
    if request.mimetype != "application/x-www-form-urlencoded":
        return
    body = request.get_data()
    if len(body) == request.max_content_length or body.count(b"&") >= MAX_FORM_FIELDS:
        abort(413)
    if len(body) < (request.content_length or 0):
        abort(400, "The form did not arrive whole. Send it again.")
