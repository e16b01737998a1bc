"""Showing a submission's files."""

import contextlib
import posixpath
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from flask import Blueprint, Response, abort, render_template, request, url_for

from grader.classroom.tasks import Graded
from grader.errors import InputError
from grader.marking import focus
from grader.marking.desk import Desk, Work
from grader.marking.pdfs import Pdfs
from grader.marking.site import visit
from grader.marking.viewing import Viewer, picture_type
from grader.result import CheckResult, Exhibit, printable

pages = Blueprint("work", __name__)

_HIDDEN = "▒▒▒"
_PAGES_DRAWN_AHEAD = 2


@pages.get("/work/<alias>")
def pane(alias: str) -> Any:
    """The part of a page that holds the work, for another of its files."""
    work = visit().work(alias)
    found = shown(work, request.args.get("item", ""), request.args.get("file", type=int))
    return render_template("pane.html", work=work, **found)


@pages.get("/work/<alias>/<int:file>/<int:page>")
def picture(alias: str, file: int, page: int) -> Any:
    """A page of a PDF; or with the page 0, a file that is a picture."""
    _, content = _file(alias, file)
    content = visit().site.pdfs.picture(content, page) if page else content
    response = Response(content, mimetype=picture_type(content) or abort(404))
    response.headers["Cache-Control"] = "private, max-age=3600"  # its address has the submission's version
    return response


@pages.get("/work/<alias>/<int:file>")
def download(alias: str, file: int) -> Any:
    name, content = _file(alias, file)
    ending = re.sub(r"[^\w.]", "", posixpath.splitext(name)[1], flags=re.ASCII)[:12]
    disposition = {"Content-Disposition": f"attachment; filename={alias}-{file}{ending}"}
    return Response(content, mimetype="application/octet-stream", headers=disposition)


def shown(work: Work, item: str, file: int | None = None, anonymous: bool | None = None) -> dict[str, Any]:
    """What pane.html needs. Without a file's number, it shows the one that the item asks about."""
    here = visit()
    checks, exhibits = _measured(here.desk, work)
    check = next((check for check in checks if check.id == item), None)
    masked = _masking(work) if anonymous or (anonymous is None and not here.shows_names) else str
    message = masked(check.message) if check else ""
    try:
        files = here.desk.files(work.upload.key)
    except InputError as error:
        return {"item": item, "message": message, "problem": masked(printable(str(error)))}
    names = sorted(files)

    def address(name: str, page: int) -> str:
        return url_for(
            "work.picture", alias=work.alias, file=names.index(name), page=page, v=work.upload.version
        )

    name = focus.file_for(check, names, here.desk.rubric.files[0]) if file is None else _name(names, file)
    blocks = Viewer(files, here.site.pdfs, address, masked, checks, exhibits).blocks(name)
    if check:
        focus.set_focus(blocks, check, exhibits)
    labels = [masked(printable(each)) for each in names]
    return {"item": item, "message": message, "labels": labels, "file": names.index(name), "blocks": blocks}


def draw_ahead(works: Sequence[Work], item: str) -> None:
    here = visit()
    for work in works:
        here.site.ahead.submit(_draw, here.desk, here.site.pdfs, work.alias, item)


@lru_cache(maxsize=256)
def _draw(desk: Desk, pdfs: Pdfs, alias: str, item: str) -> None:
    """The pages of a PDF that a marker will see first."""
    with contextlib.suppress(InputError):
        checks, exhibits = _measured(desk, work := desk.works[alias])
        files, check = desk.files(work.upload.key), next(check for check in checks if check.id == item)
        if (name := focus.file_for(check, sorted(files), desk.rubric.files[0])).lower().endswith(".pdf"):
            blocks = Viewer(files, pdfs, lambda *_: "", str).blocks(name)
            focus.set_focus(blocks, check, exhibits)
            first = next((index for index, block in enumerate(blocks) if block.is_focus), 0)
            for index in range(len(blocks))[first : first + _PAGES_DRAWN_AHEAD]:
                pdfs.picture(files[name], index + 1)


def _measured(desk: Desk, work: Work) -> tuple[Sequence[CheckResult], Sequence[Exhibit]]:
    outcome = desk.outcome(work.upload.key)
    return (outcome.result.checks, outcome.result.exhibits) if isinstance(outcome, Graded) else ((), ())


def _masking(work: Work) -> Callable[[str], str]:
    """Hides whole names and long ids. A first name alone may be a word of the code, such as `max`."""
    people = [student.person for student in work.students]
    names = [person.name.replace(",", " ").split() for person in people]
    patterns = [
        r"[\W_]{0,2}".join(map(re.escape, way)) for name in names if name[1:] for way in (name, name[::-1])
    ]
    patterns += [re.escape(text) for person in people for text in person.handles if len(text) > 5]
    if not patterns:
        return str
    found = re.compile(
        rf"(?<![^\W_])(?:{'|'.join(sorted(patterns, key=len)[::-1])})(?![^\W_])", re.IGNORECASE
    )
    return lambda text: found.sub(_HIDDEN, text)


def _file(alias: str, file: int) -> tuple[str, bytes]:
    files = visit().desk.files(visit().work(alias).upload.key)
    name = _name(sorted(files), file)
    return name, files[name]


def _name(names: Sequence[str], file: int) -> str:
    return names[file] if 0 <= file < len(names) else abort(404)
