"""The pairs of submissions that are alike, side by side."""

import re
from functools import lru_cache
from typing import Any

from flask import Blueprint, abort, render_template

from grader.classroom import similarity
from grader.marking import work_pages
from grader.marking.desk import Desk, Work
from grader.marking.site import visit
from grader.submission.arrange import plain_name

pages = Blueprint("similar", __name__)

_LEAST_SHARE, _PAIRS_SHOWN = 0.6, 50


@pages.get("/similar")
def similar() -> Any:
    return render_template("similar.html", report=_similarity(visit().desk))


@pages.get("/similar/<int:number>")
def pair(number: int) -> Any:
    desk = visit().desk
    found = next(iter(_similarity(desk).pairs[number:]), None) or abort(404)
    works = {work.upload.key: work for work in desk.works.values()}
    sides = [(found.first, found.first_place), (found.second, found.second_place)]
    return render_template(
        "pair.html", pair=found, sides=[_side(works.get(key) or abort(404), at) for key, at in sides]
    )


@lru_cache(maxsize=1)
def _similarity(desk: Desk) -> similarity.Report:
    return similarity.compare(desk.intake, _LEAST_SHARE, _PAIRS_SHOWN)


def _side(work: Work, place: str) -> dict[str, Any]:
    """Return the view of one submission of a pair, open where their longest shared passage starts."""
    names = sorted(visit().desk.files(work.upload.key))
    name, numbers = place.partition(", ")[0], re.findall(r", (?:cell|line) \d+", place)
    file = next((index for index, each in enumerate(names) if plain_name(each) == plain_name(name)), None)
    found = work_pages.shown(work, "", file, anonymous=False)
    for row in (row for block in found.get("blocks", ()) for row in block.rows):
        row.is_focus = row.place == found["labels"][found["file"]] + "".join(numbers)
    return found | {"work": work}
