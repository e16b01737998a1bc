"""Sorts a download's items into submissions, by the naming of Gradescope, Moodle or Canvas, or of people."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from grader.classroom.download import MAX_NAME_CHARACTERS, Download, Items
from grader.classroom.people import Keys, Person, Upload
from grader.errors import InputError
from grader.submission.arrange import plain_name
from grader.submission.unpack import CODE_SUFFIXES, is_archive

GRADESCOPE_METADATA = "submission_metadata.yml"
MAX_METADATA_DEPTH = 100

_CANVAS = re.compile(
    r"(?:(?P<name>[^\s.]*?)_)??(?P<late>(?:LATE|late)_)?(?P<id>anon_[^\W_]+|[1-9]\d*)_"
    r"(?:(?P<attachment>[1-9]\d*)_|(?=(?:text|link)\.html$))(?P<file>.+)",
    re.DOTALL,
)
_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_[a-z]+(?:_(?P<file>.*))?", re.DOTALL)
_ENDING = re.compile(r"(\.tar)?\.\w+$")
_BETWEEN_PARTNERS = re.compile(r"\s*[+&]\s*|[ _]and[ _]")


def list_submissions(download: Download) -> tuple[list[Upload], list[str]]:
    """The submissions, and the items that are part of none."""
    download.unwrap(_holds_a_class)
    items = dict(download.items)
    # Each takes the items that it knows, so work that came by e-mail can lie beside a platform's.
    uploads = [*_gradescope(download, items), *_moodle(items), *_canvas(items), *_freely_named(items)]
    keys = Keys()
    for upload in uploads:
        upload.key = keys.new(upload.key)
    return sorted(uploads, key=lambda upload: upload.key.casefold()), list(items)


def _holds_a_class(items: Items) -> bool:
    if GRADESCOPE_METADATA in items or any(_MOODLE.fullmatch(i) or _CANVAS.fullmatch(i) for i in items):
        return True
    return sum(is_folder or is_archive(i) for i, is_folder in items.items()) > 1 and not any(
        map(_is_code, items)
    )


def _is_code(name: str) -> bool:
    return name.lower().endswith(CODE_SUFFIXES)


def _gradescope(download: Download, items: Items) -> Iterable[Upload]:
    if items.pop(GRADESCOPE_METADATA, None) is None:
        return
    for item, (authors, time) in _gradescope_metadata(download).items():
        key = "+".join("_".join(filter(None, (author.name, author.id))) for author in authors)
        # Not keyed by the folder, whose number changes with each resubmission.
        parts = {item: item} if items.pop(item, None) is not None else {}
        yield Upload(key or item, parts, authors or (Person(item),), time=time)


def _gradescope_metadata(download: Download) -> dict[str, tuple[tuple[Person, ...], datetime | None]]:
    import yaml

    # The base loader builds nothing but text: an id such as 0123 stays as it is written.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

    def text(record: dict[str, Any], key: str) -> str:
        if not isinstance(value := record.get(key, ""), str) or len(value) > MAX_NAME_CHARACTERS:
            raise ValueError(f"a {key} is not a short text")
        return value

    def person(submitter: dict[str, Any]) -> Person:
        return Person(text(submitter, ":name"), text(submitter, ":sid"), email=text(submitter, ":email"))

    def moment(written: str) -> datetime | None:
        reader = yaml.constructor.SafeConstructor()
        if not reader.timestamp_regexp.match(written):
            return None
        value = reader.construct_yaml_timestamp(yaml.ScalarNode("", written))
        return value if isinstance(value, datetime) and value.tzinfo else None

    try:
        content = download.read({GRADESCOPE_METADATA: GRADESCOPE_METADATA})[GRADESCOPE_METADATA]
        depth = 0
        for event in yaml.parse(content, loader):  # loading recurses in C, where too deep is a crash
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_METADATA_DEPTH:
                raise ValueError(f"it is nested more than {MAX_METADATA_DEPTH} deep")
        return {
            item: (tuple(map(person, record[":submitters"])), moment(text(record, ":created_at")))
            for item, record in yaml.load(content, loader).items()
        }
    except (InputError, yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{GRADESCOPE_METADATA} does not list submitters as Gradescope's does: {error}"
        ) from error


def _moodle(items: Items) -> Iterable[Upload]:
    uploads: dict[str, Upload] = {}
    for match in filter(None, map(_MOODLE.fullmatch, list(items))):
        key, author = f"{match['name']}_{match['id']}", Person(match["name"], moodle_id=match["id"])
        uploads.setdefault(key, Upload(key, {}, (author,))).parts[match[0]] = match["file"] or match[0]
        del items[match[0]]
    return uploads.values()


def _canvas(items: Items) -> Iterable[Upload]:
    matches = [match for item in items if not items[item] and (match := _CANVAS.fullmatch(item))]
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
        yield Upload(key, parts, (author,), late=any(match["late"] for match in latest), notes=notes)


def _upload_kind(file: str) -> str:
    """Canvas calls a file uploaded again `name-1`. But figure-1 and figure-2 are two figures."""
    return plain_name(file) if _is_code(file) or is_archive(file) else file


def _freely_named(items: Items) -> Iterable[Upload]:
    uploads: dict[str, Upload] = {}
    # Sorted, a folder comes before an archive of its name, which then keeps its ending as a key.
    for item in sorted(item for item in items if items[item] or is_archive(item) or _is_code(item)):
        name = item if items.pop(item) else _ENDING.sub("", item)
        authors = tuple(map(Person, filter(None, _BETWEEN_PARTNERS.split(name)))) or (Person(name),)
        upload = Upload(item if name in uploads else name, {item: item}, authors, named_freely=True)
        uploads[upload.key] = upload
    for item in list(items):  # such as a report beside the archive of its code
        if beside := uploads.get(_ENDING.sub("", item)):
            beside.parts[item] = item
            del items[item]
    return uploads.values()
