"""The web application: thin views over the services."""

from wsgiref.types import WSGIApplication

from flask import Flask
from werkzeug.middleware.proxy_fix import ProxyFix

from app.resources import resource
from app.services.lab import Lab, open_lab
from app.services.playing.play import Dealer
from app.web import admin, errors, participant, protocol

MAX_REQUEST_BYTES = 2_000_000


def create_app(lab: Lab | None = None) -> Flask:
    lab = lab or open_lab()
    app = Flask("decklab", template_folder=resource("templates"), static_folder=resource("static"))
    app.config.update(
        SECRET_KEY=lab.secret,
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES,
        MAX_FORM_MEMORY_SIZE=MAX_REQUEST_BYTES,
    )
    app.extensions["lab"] = lab
    app.register_blueprint(protocol.routes)
    app.register_blueprint(participant.routes)
    admin.register(app)
    errors.register(app)
    wsgi: WSGIApplication = app.wsgi_app
    if proxies := lab.settings.proxies:
        wsgi = ProxyFix(wsgi, x_for=proxies, x_proto=proxies, x_host=proxies)
    app.wsgi_app = protocol.answering_trials(Dealer(lab), wsgi)  # type: ignore[method-assign, assignment]
    return app
