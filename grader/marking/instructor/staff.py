"""Who may mark, and how each item is shared out among them."""

import statistics
from collections import defaultdict
from typing import Any

from flask import Blueprint, current_app, jsonify, render_template, request, url_for

from grader.classroom.record import MARK, Cell
from grader.errors import InputError
from grader.marking import decisions
from grader.marking.queues import SHARE, Queue
from grader.marking.site import text_field, visit

pages = Blueprint("staff", __name__)


@pages.get("/markers")
def markers() -> Any:
    here = visit()
    queues = [(here.check(item), queue := here.queue(item), _progress(queue)) for item in here.desk.pending]
    address = f"{current_app.config['ADDRESS']}/enter/"
    return render_template("markers.html", markers=here.site.markers.all(), queues=queues, address=address)


@pages.post("/markers")
def change_marker() -> Any:
    here, name = visit(), text_field("name")
    if name == here.marker.name:
        raise InputError("That is you. To renew your own link, start the server with --new-link.")
    if "revoke" in request.form:
        here.site.markers.revoke(here.record, name)
        return jsonify(said=f"The link of {name} no longer works. Their marks stay.")
    here.site.markers.admit(here.record, name, "is_instructor" in request.form)
    return jsonify(said=f"Send {name} their link.")


@pages.post("/share/<id>")
def share(id: str) -> Any:
    here = visit()
    names = [
        marker.name for marker in here.site.markers.all() if marker.name in request.form.getlist("marker")
    ]
    with decisions.action(here.record, f"the sharing of {here.check(id).title}", url_for(".markers")):
        here.record.set(Cell(SHARE, "", id), names or None)
    return jsonify(said="Saved.")


def _progress(queue: Queue) -> dict[str, tuple[int, float]]:
    """Return for each marker how many of the marks that count are theirs, and their mean."""
    given = defaultdict(list)
    for student in (work.students[0] for work in queue.works):
        if (value := queue.mark(student).value) is not None:
            given[queue.standing[Cell(MARK, student.subject, queue.item)][-1].who].append(value)
    return {name: (len(values), statistics.fmean(values)) for name, values in given.items()}
