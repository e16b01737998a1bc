"""The files for the course platform: writing them, and handing them out."""

from typing import Any

from flask import Blueprint, jsonify, render_template, send_file

from grader.classroom.store import CHANGES, GRADES
from grader.errors import InputError
from grader.marking.site import visit

pages = Blueprint("downloads", __name__)


@pages.get("/downloads")
def downloads() -> Any:
    here = visit()
    log = here.site.run_log.read_text("utf-8", "replace")[-3000:] if here.site.run_log.exists() else ""
    return render_template("downloads.html", files=_downloads(), log=log, book=here.desk.book(here.record)[0])


@pages.post("/downloads")
def write_downloads() -> Any:
    visit().site.start_a_run(visit().desk)
    return jsonify({})


@pages.get("/downloads/<name>")
def download(name: str) -> Any:
    if name not in _downloads():
        raise InputError("That file is not up to date. Write the files again.")
    return send_file(visit().desk.store.folder / name, as_attachment=True)


def _downloads() -> list[str]:
    """Return the files to offer: none while they lack a decision, so that no old grade is uploaded."""
    here = visit()
    names = (*here.desk.last_run["files"], GRADES, CHANGES) if here.is_published else ()
    return [name for name in names if (here.desk.store.folder / name).exists()]
