"""The web application, and all that stands between a request and the class."""

import contextlib
import hmac
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response, abort, g, jsonify, redirect, render_template, request, url_for
from werkzeug.exceptions import HTTPException

from grader.classroom.record import Record
from grader.classroom.sheets import number
from grader.classroom.store import RECORD
from grader.errors import InputError
from grader.marking import group_pages, instructor, item_pages, work_pages
from grader.marking.site import Site, Visit
from grader.reports.html import with_code

LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_DAYS_SIGNED_IN = 30
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def create_app(site: Site, address: str) -> Flask:
    """No host is answered but this machine's own, and that of the `address` that markers open."""
    app = Flask(__name__)
    app.config.update(MAX_CONTENT_LENGTH=1 << 20, MAX_FORM_PARTS=5000, ADDRESS=address.rstrip("/"))
    app.jinja_env.filters.update(number=number, with_code=with_code)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    for screens in item_pages, work_pages, group_pages, instructor:
        app.register_blueprint(screens.pages)
    hosts = {urlsplit(f"//{host}").hostname for host in (*LOOPBACK, urlsplit(address).netloc) if host}
    cookie = f"marker-{site.markers.sign('cookie')[:8]}"  # two classes on one host have two

    @app.before_request
    def admit() -> Any:
        if urlsplit(f"//{request.host}").hostname not in hosts:
            abort(400, "This server does not answer to that host name.")
        g.opened = contextlib.ExitStack()
        record = g.opened.enter_context(Record.open(site.store.folder / RECORD))
        site.catch_up(record)
        as_of, is_entering = site.standing.as_of, request.endpoint == "enter"
        token = (request.view_args or {})["token"] if is_entering else request.cookies.get(cookie, "")
        if not (marker := site.markers.with_token(token)):
            abort(
                403,
                "Open the link that your instructor gave you. If it has stopped working, ask for a new one.",
            )
        is_own_form = hmac.compare_digest(
            request.headers.get("X-Form", "").encode(), marker.form_token.encode()
        )
        if request.method not in ("GET", "HEAD") and not is_own_form:
            abort(403, "This change did not come from the marking page. Load the page again.")
        if instructor.pages.name in request.blueprints and not marker.is_instructor:
            abort(403, "Only an instructor can open this.")
        record.who = marker.name
        if not is_entering and request.endpoint != "static":
            shows_names = request.cookies.get("names") == "shown"
            g.visit = Visit(site, record, site.desk(record), marker, as_of, shows_names)

    @app.get("/enter/<token>")
    def enter(token: str) -> Any:
        """The secret moves to a cookie, so that no page's address gives it away."""
        response, is_secure = redirect(url_for("items.start")), address.startswith("https:")
        age = _DAYS_SIGNED_IN * 24 * 3600
        response.set_cookie(cookie, token, age, secure=is_secure, httponly=True, samesite="Lax")
        return response

    @app.after_request
    def protect(response: Response) -> Response:
        if request.endpoint == "static" and response.status_code < 400:
            response.headers["Cache-Control"] = "private, max-age=600"
        for name, value in (_HEADERS | {"Cache-Control": "no-store"}).items():
            response.headers.setdefault(name, value)
        return response

    @app.teardown_request
    def close(_: object) -> None:
        if "opened" in g:
            g.opened.close()

    @app.errorhandler(InputError)
    @app.errorhandler(HTTPException)
    def refuse(error: Exception) -> Any:
        text, status = (
            (error.description, error.code) if isinstance(error, HTTPException) else (str(error), 422)
        )
        if request.method == "POST":
            return jsonify(error=text), status
        if "visit" in g:
            return render_template("refusal.html", text=text), status
        return Response(f"{text}\n", status, mimetype="text/plain")

    return app
