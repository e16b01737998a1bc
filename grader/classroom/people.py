"""Who is who: a person, what they handed in, and the names that files and sheets use for them."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime

from grader.result import printable

_MAX_KEY_BYTES = 120
_UNFIT_FOR_A_FILE = re.compile(r'[\\/:*?"<>|\t\n]|^[.\s]|[.\s]$|^(?=(?i:con|prn|aux|nul|com\d|lpt\d)(\.|$))')


@dataclass(frozen=True)
class Person:
    name: str
    id: str = ""  # the institution's
    login: str = ""
    email: str = ""
    canvas_id: str = ""
    moodle_id: str = ""
    section: str = ""
    team: str = ""
    submission: str = ""  # the one that the roster says is theirs

    def __post_init__(self) -> None:
        for field, text in vars(self).items():
            object.__setattr__(self, field, printable(text))

    @property
    def handles(self) -> list[str]:
        """Whatever stands for this person alone, unlike a name."""
        handles = (self.login, self.id, self.email, self.email.partition("@")[0], self.canvas_id)
        return list(filter(None, handles))


@dataclass
class Upload:
    """One submission, as the download lists it."""

    key: str
    parts: dict[str, str]  # each of its items in the download, and the name that its author gave it
    authors: tuple[Person, ...]
    named_freely: bool = False  # by a person, not by a platform
    late: bool = False
    time: datetime | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Student:
    """A row of the gradebook."""

    key: str
    person: Person
    upload: Upload | None
    doubt: str = ""  # why it is not certain that this submission is this person's grade
    enrolled: bool = True


class Keys:
    """Gives out names that any file system can hold and tell apart."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def new(self, wish: str) -> str:
        key = _UNFIT_FOR_A_FILE.sub("_", printable(unicodedata.normalize("NFC", wish))) or "_"
        while len(key.encode()) > _MAX_KEY_BYTES or folded(key) in self._taken:
            mark = hashlib.sha256(ascii((wish, key)).encode()).hexdigest()[:6]
            key = f"{key.encode()[: _MAX_KEY_BYTES - 7].decode(errors='ignore')}~{mark}"
        self._taken.add(folded(key))
        return key


def folded(text: str) -> str:
    """Without what typing or a spreadsheet changes: case, spacing, apostrophes and an id's leading zeros."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())
    return text.lstrip("0") or "0" if text.isdigit() else text


def words(text: str) -> list[str]:
    """The runs of letters and digits, without the accents that file names often lose."""
    plain = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text).casefold())
    # Not \w, which leaves out the vowel signs of Indic scripts.
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in plain).split()
