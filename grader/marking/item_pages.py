"""Marking one item across the class."""

from collections import Counter
from typing import Any

from flask import Blueprint, jsonify, redirect, render_template, request, url_for

from grader.classroom.marks import combine, version_of, versions_of
from grader.classroom.record import COMMENT, MARK, NOTE, Cell
from grader.errors import InputError
from grader.marking import criteria, decisions, todo, work_pages
from grader.marking.criteria import CRITERION
from grader.marking.decisions import Verdict
from grader.marking.desk import Work
from grader.marking.site import as_text, number_field, seen_as_of, text_field, visit

pages = Blueprint("items", __name__)

FULL = "full"  # the choice that takes nothing off
_DRAWN_AHEAD, _COMMENTS_OFFERED, _MOST_NOTES = 8, 40, 100


@pages.get("/")
def start() -> Any:
    here = visit()
    items = []
    for queue in map(here.queue, here.desk.pending):
        left = {work.alias for work in queue.works if not queue.is_done(work)}
        own = sum(work.alias in left for work in queue.share_of(here.marker.name))
        items.append(
            {"check": here.check(queue.item), "all": len(queue.works), "left": len(left), "own": own}
        )
    if not here.marker.is_instructor:
        return render_template("start.html", items=items)
    book, _ = here.desk.book(here.record)
    return render_template("start.html", items=items, book=book, matters=todo.matters(here.desk, book))


@pages.get("/item/<id>")
def listing(id: str) -> Any:
    queue = visit().queue(id)
    rows = [(work, queue.mark(work.students[0]), _marked_by(work, id)) for work in queue.works]
    return render_template("listing.html", check=visit().check(id), rows=rows)


@pages.get("/item/<id>/next")
def next_one(id: str) -> Any:
    return redirect(_next_page(visit().check(id).id, request.args.get("after", ""), "any" in request.args))


@pages.get("/item/<id>/<alias>")
def item(id: str, alias: str) -> Any:
    here = visit()
    check, work, queue = here.check(id), here.work(alias), here.queue(id)
    student = work.students[0]
    entries = {topic: here.site.standing[Cell(topic, student.subject, id)] for topic in (MARK, COMMENT, NOTE)}
    mark = combine([*entries[MARK], *entries[COMMENT]], check.points, version_of(id, versions_of(student)))
    stored = entries[MARK][-1].value if mark.given else {}
    works = queue.works
    return render_template(
        "item.html",
        check=check,
        work=work,
        **work_pages.shown(work, id),
        mark=mark,
        marked_by=_marked_by(work, id),
        criteria=criteria.criteria_of(here.record, id),
        chosen=stored.get("criteria") or ([FULL] if stored.get("is_typed") is False else []),
        typed=mark.text if stored.get("is_typed", True) else "",
        notes=[note for entry in entries[NOTE] for note in entry.value],
        partners_differ=len({queue.mark(each).text for each in work.students}) > 1,
        earlier_comments=_earlier_comments(id),
        also_open=here.site.claims.claim(here.marker.name, id, work),
        done=queue.count_done(works),
        count=len(works),
    )


@pages.post("/item/<id>/<alias>")
def save(id: str, alias: str) -> Any:
    here = visit()
    check, work = here.check(id), here.work(alias)
    if request.form.get("version") != work.upload.version:
        raise InputError("This submission has changed since you opened it. Load the page again.")
    chosen, points = request.form.getlist("criteria"), number_field("points")
    if not chosen and points is None:
        raise InputError("Choose a criterion, or 0 for full points, or type the points.")
    places, texts = (list(map(as_text, request.form.getlist(name))) for name in ("note_place", "note_text"))
    notes = [[place, text] for place, text in zip(places, texts, strict=False) if text]
    if len(notes) > _MOST_NOTES:
        raise InputError(f"An item can have at most {_MOST_NOTES} comments on places.")
    verdict = Verdict([each for each in chosen if each != FULL], points, text_field("comment"), notes)
    with decisions.action(here.record, f"the mark for {check.title}", request.path):
        decisions.give(here.record, work, check, verdict, seen_as_of())
    here.site.catch_up(here.record)
    queue = here.queue(id)
    if (mark := queue.mark(work.students[0])).doubt:
        return jsonify(go=request.path, said=f"Saved, but someone else has marked it too. {mark.doubt}")
    is_helping = work not in queue.share_of(here.marker.name)
    page = _next_page(id, alias, is_helping) if work in queue.works else request.path
    return jsonify(go=page, said=f"Saved {mark.text} / {check.points:g}.")


@pages.post("/item/<id>/<alias>/open")
def still_open(id: str, alias: str) -> Any:
    visit().site.claims.claim(visit().marker.name, id, visit().work(alias))
    return jsonify({})


@pages.post("/item/<id>/<alias>/criterion")
def criterion(id: str, alias: str) -> Any:
    here, which = visit(), text_field("id")
    check, page = here.check(id), url_for(".item", id=id, alias=alias)
    with decisions.action(here.record, f"the change of a criterion of {check.title}", page):
        if "remove" in request.form:
            here.record.set(Cell(CRITERION, which, id), None)
        else:
            criteria.put(here.record, check, which, text_field("text"), 0 - (number_field("lost") or 0))
    return jsonify(said="Changed for everyone who has it." if which else "Added.")


@pages.post("/undo")
def undo() -> Any:
    said, page = decisions.undo(visit().record)
    return jsonify(go=page, said=said)


def _next_page(item: str, after: str, is_helping: bool) -> str:
    here = visit()
    queue = here.queue(item)
    works = queue.works if is_helping else queue.share_of(here.marker.name)
    if not (coming := here.site.claims.claim_next(here.marker.name, queue, works, after, _DRAWN_AHEAD)):
        return url_for(".start")
    work_pages.draw_ahead(coming[1:], item)
    return url_for(".item", id=item, alias=coming[0].alias)


def _marked_by(work: Work, item: str) -> str:
    entries = visit().site.standing[Cell(MARK, work.students[0].subject, item)]
    return ", ".join(dict.fromkeys(entry.who for entry in entries))


def _earlier_comments(item: str) -> list[str]:
    """Anyone's on this item, the commonest first."""
    standing = visit().site.standing
    texts = Counter(entry.value for entry in standing.of(COMMENT, item))
    texts.update(text for entry in standing.of(NOTE, item) for _, text in entry.value)
    return [text for text, _ in texts.most_common(_COMMENTS_OFFERED)]
