"""Sorts a download's items into submissions, by the naming of a platform or of people."""

import contextlib
import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from itertools import takewhile

from grader.classroom import gradescope_export
from grader.classroom.download import Download, Items
from grader.classroom.people import Keys, Person, Upload
from grader.errors import InputError
from grader.submission.arrange import plain_name
from grader.submission.unpack import CODE_SUFFIXES, is_archive

CANVAS, MOODLE, BLACKBOARD, BRIGHTSPACE = "Canvas", "Moodle", "Blackboard", "Brightspace"

_CANVAS_ENDING = (
    r"(?P<late>(?:LATE|late)_)?(?P<id>anon_[^\W_]+|[1-9]\d*)_"
    r"(?:(?P<attachment>[1-9]\d*)_|(?=(?:text|link)\.html$))(?P<file>.+)"
)
_CANVAS = re.compile(rf"(?:(?P<name>[^\s.]*?)_)??{_CANVAS_ENDING}", re.DOTALL)
_CANVAS_NUMBERED_GROUP = re.compile(rf"(?P<name>(?:[^\s.]*?_)??\d{{1,4}})_{_CANVAS_ENDING}", re.DOTALL)
_BLACKBOARD = re.compile(
    r"(?P<stem>.+?_.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))", re.DOTALL
)
_BRIGHTSPACE = re.compile(
    r"(?P<id>\d+)-\d+ ?- (?P<name>.+?) ?- (?P<day>[^-]*\d{4}(?:-\d\d-\d\d)?,?) "
    r"(?P<hour>\d\d?)[:_.]?(?P<minute>\d\d(?:\s?[AaPp]\.?[Mm]\.?)?)(?: ?- (?P<file>.+))?",
    re.DOTALL,
)
_MOODLE = re.compile(
    r"(?P<key>(?P<name>.+?)_(?P<id>\d+))_assignsubmission_[a-z]+(?:_(?P<file>.*))?", re.DOTALL
)
_PARTLY_REPLACED = "Of the upload of {}, only files not sent again count."
_ENDING = re.compile(r"(\.tar)?\.\w+$")
_BETWEEN_PARTNERS = re.compile(r"\s*[+&]\s*|[ _]and[ _]")


def list_submissions(download: Download) -> tuple[list[Upload], list[str]]:
    """The submissions, and the items that are part of none."""
    download.unwrap(_holds_a_class)
    items = dict(download.items)
    # Each takes the items that it knows, so work that came by e-mail can lie beside a platform's.
    uploads = [
        *gradescope_export.uploads(download, items),
        *_moodle(items),
        *_blackboard(download, items),
        *_brightspace(items),
        *_canvas(items),
        *_freely_named(items),
    ]
    keys = Keys()
    for upload in uploads:
        upload.key = keys.new(upload.key)
    return sorted(uploads, key=lambda upload: upload.key.casefold()), list(items)


def _holds_a_class(items: Items) -> bool:
    namings = (_MOODLE, _CANVAS, _BLACKBOARD, _BRIGHTSPACE)
    if gradescope_export.METADATA in items or any(n.fullmatch(item) for n in namings for item in items):
        return True
    return sum(is_folder or is_archive(i) for i, is_folder in items.items()) > 1 and not any(
        map(is_code, items)
    )


def is_code(name: str) -> bool:
    return name.lower().endswith(CODE_SUFFIXES)


def _take(naming: re.Pattern[str], items: Items, group: str) -> dict[str, list[re.Match[str]]]:
    """Remove the items that are named like this, and gather them by one part of their names."""
    taken = defaultdict(list)
    for match in filter(None, map(naming.fullmatch, list(items))):
        taken[match[group]].append(match)
        del items[match[0]]
    return taken


def _blackboard(download: Download, items: Items) -> Iterable[Upload]:
    """Yield an upload for each login. A title and a login may both hold underscores."""
    by_stem = _take(_BLACKBOARD, items, "stem")
    columns = zip(*(stem.split("_")[:-1] for stem in by_stem), strict=False)
    title = "_".join(same[0] for same in takewhile(lambda words: len(set(words)) == 1, columns))
    for stem, matches in by_stem.items():
        login = stem.removeprefix(f"{title}_") if title else stem.rpartition("_")[2]
        author = Person(login, login=login)
        if receipt := next((match[0] for match in matches if not match["file"]), None):
            with contextlib.suppress(InputError), download.open(receipt) as file:
                named = re.match(r"[^:]*: (.+) \((\S+)\)", file.readline(500).decode(errors="replace"))
                if named and stem.endswith(f"_{named[2]}"):
                    author = Person(named[1], login=named[2])
        attempts: dict[str, dict[str, str]] = defaultdict(dict)
        for match in (match for match in matches if match["file"]):
            attempts[match["time"]][match[0]] = match["file"]
        last, *others = sorted(attempts or {match["time"] for match in matches}, reverse=True)
        yield Upload(
            author.login,
            attempts[last],
            (author,),
            BLACKBOARD,
            time=_clock_time("{}-{}-{} {}:{}:{}".format(*last.split("-"))),
            earlier=tuple(attempts[when] for when in others),
            notes=tuple(map(_PARTLY_REPLACED.format, others)),
        )


def _brightspace(items: Items) -> Iterable[Upload]:
    by_id = _take(_BRIGHTSPACE, items, "id")
    if by_id:
        items.pop("index.html", None)
    for id, matches in by_id.items():
        sendings: dict[str, dict[str, str]] = defaultdict(dict)
        for match in matches:
            sendings["{day} {hour}:{minute}".format_map(match)][match[0]] = match["file"] or match[0]
        author = Person(matches[-1]["name"], brightspace_id=id)
        key = f"{author.name}_{id}"
        times = {when: time for when in sendings if (time := _clock_time(when))}
        if len(times) < len(sendings):  # in another language, so that a person must choose the latest
            yield from (Upload(key, parts, (author,), BRIGHTSPACE) for parts in sendings.values())
            continue
        last, *others = sorted(times, key=times.__getitem__, reverse=True)
        notes = tuple(map(_PARTLY_REPLACED.format, others))
        earlier = tuple(sendings[when] for when in others)
        yield Upload(
            key, sendings[last], (author,), BRIGHTSPACE, time=times[last], earlier=earlier, notes=notes
        )


def _clock_time(text: str) -> datetime | None:
    from dateutil.parser import parse

    if not re.search(r"^\d{4}-|[A-Za-z]{3}", text):  # 01.03.2030 may be in January
        return None
    try:
        return parse(text, ignoretz=True)
    except (ValueError, ArithmeticError):
        return None


def _moodle(items: Items) -> Iterable[Upload]:
    for key, matches in _take(_MOODLE, items, "key").items():
        author = Person(matches[0]["name"], moodle_id=matches[0]["id"])  # or a group's name and id
        yield Upload(key, {match[0]: match["file"] or match[0] for match in matches}, (author,), MOODLE)


def _canvas(items: Items) -> Iterable[Upload]:
    matches = _canvas_names([item for item in items if not items[item]])
    if len({match["id"] for match in matches}) <= len({match["name"] for match in matches}) / 2:
        return  # numbers that many share, as in name_2024_11_homework.zip, are no ids
    by_author: dict[str, list[re.Match[str]]] = {}
    for match in sorted(matches, key=lambda match: int(match["attachment"] or 0)):
        by_author.setdefault("_".join(filter(None, (match["name"], match["id"]))), []).append(match)
        del items[match[0]]
    for key, files in by_author.items():
        # Canvas numbers attachments as they arrive, so of two versions the later comes last here.
        latest = {_upload_kind(match["file"]): match for match in files}.values()
        parts = {match[0]: re.sub(r"(-\d+){1,8}(?=\.py$)", "", match["file"]) for match in latest}
        notes = tuple(f"{m[0]} was passed over for a later upload." for m in files if m[0] not in parts)
        name, id = files[-1]["name"], files[-1]["id"]
        author = Person(name or id, canvas_id=id if id.isdigit() else "")
        late, attachment = any(match["late"] for match in latest), files[-1]["attachment"] or ""
        yield Upload(key, parts, (author,), CANVAS, late, attachment=attachment, notes=notes)


def _canvas_names(items: list[str]) -> list[re.Match[str]]:
    """In `a_1_22_333_b.py`, either the group is `a_1` or the file is `333_b.py`.

    One download's attachments have ids of about one size, and these are the largest numbers in it.
    """
    readings = []
    for item in items:
        if first := _CANVAS.fullmatch(item):
            second = _CANVAS_NUMBERED_GROUP.fullmatch(item)
            is_rival = second and second["attachment"] and second.start("id") == first.start("attachment")
            readings.append([first, second] if second and is_rival else [first])

    def size(match: re.Match[str]) -> float:
        return math.log(int(match["attachment"] or 1))

    sure = [size(match) for match, *rival in readings if match["attachment"] and not rival]
    usual = statistics.median(sure) if sure else max((size(m) for both in readings for m in both), default=0)
    return [min(both, key=lambda match: abs(size(match) - usual)) for both in readings]


def _upload_kind(file: str) -> str:
    """Canvas calls a file uploaded again `name-1`. But figure-1 and figure-2 are two figures."""
    return plain_name(file) if is_code(file) or is_archive(file) else file


def _freely_named(items: Items) -> Iterable[Upload]:
    uploads: dict[str, Upload] = {}
    # Sorted, a folder comes before an archive of its name, which then keeps its ending as a key.
    for item in sorted(item for item in items if items[item] or is_archive(item) or is_code(item)):
        name = item if items.pop(item) else _ENDING.sub("", item)
        authors = tuple(map(Person, filter(None, _BETWEEN_PARTNERS.split(name)))) or (Person(name),)
        upload = Upload(item if name in uploads else name, {item: item}, authors)
        uploads[upload.key] = upload
    for item in list(items):  # such as a report beside the archive of its code
        if beside := uploads.get(_ENDING.sub("", item)):
            beside.parts[item] = item
            del items[item]
    return uploads.values()
