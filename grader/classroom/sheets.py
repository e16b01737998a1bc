"""CSV files as spreadsheets save them, and as spreadsheets can safely open them."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from grader.errors import InputError

MAX_BYTES = 50 << 20
MAX_ROWS = 200_000
MAX_COLUMNS = 5_000
_ROWS_ABOVE_HEADER = 30
_PROBLEMS_SHOWN = 20
_ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "windows-1252")
_FORMULA = re.compile(r"(?!-\Z)\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


@dataclass
class Sheet:
    """Every cell is kept, so that a sheet can be written back with all that its owner added."""

    name: str
    top: list[list[str]]  # the header, and whatever stands above it
    rows: list[list[str]]
    columns: dict[str, int]
    delimiter: str = ","

    def numbered(self) -> Iterable[tuple[int, list[str]]]:
        """The rows, with the numbers that a spreadsheet shows. A repeated header is no row."""
        return ((n, row) for n, row in enumerate(self.rows, len(self.top) + 1) if row != self.top[-1])

    def cell(self, row: Sequence[str], column: str) -> str:
        index = self.columns.get(column, len(row))
        text = row[index].strip() if index < len(row) else ""
        return text[1:] if text.startswith("'") and (_FORMULA.match(text[1:]) or text[1:].isdigit()) else text

    def set(self, row: list[str], column: str, text: str) -> None:
        if column not in self.columns:
            self.columns[column] = max(map(len, (self.top[-1], *self.rows)))
            self.set(self.top[-1], column, column)
        row.extend([""] * (max(len(self.top[-1]), self.columns[column] + 1) - len(row)))
        row[self.columns[column]] = text

    def overflows(self, row: Sequence[str]) -> bool:
        """Return whether the row is longer than the header, as after a comma outside quotes."""
        return any(map(str.strip, row[len(self.top[-1]) :]))

    def refuse(self, problems: Sequence[tuple[int, str]]) -> None:
        if problems:
            lines = [f"{self.name}, row {row}: {problem}" for row, problem in problems[:_PROBLEMS_SHOWN]]
            more = len(problems) - len(lines)
            raise InputError("\n".join([*lines, f"And {more} more."] if more else lines))


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MB.")
    return content


def parse(name: str, content: bytes, headings: Mapping[str, str], needed: Sequence[Sequence[str]]) -> Sheet:
    """Read a sheet, finding its delimiter and its header row.

    `headings` has a pattern for each column's heading. The header has one column of each group in `needed`.
    """
    if not content:
        raise InputError(f"{name} is empty.")
    text = _as_text(name, content)
    # A title above the header may look like a heading, but the header has more of them.
    candidates = [
        (len(columns), -index, delimiter, columns)
        for delimiter in "|\t;,"
        for index, row in enumerate(_rows(name, text, delimiter, _ROWS_ABOVE_HEADER))
        if (columns := _columns(row, headings)) and all(columns.keys() & set(group) for group in needed)
    ]
    if not candidates:
        wanted = " and ".join(repr(group[0]) for group in needed)
        raise InputError(f"{name} has no header row with the headings that it needs: {wanted}.")
    _, above, delimiter, found = max(candidates, key=lambda c: (*c[:2], c[2] in text, c[2] == ","))
    rows = _rows(name, text, delimiter)
    for column, places in found.items():
        if len(places) > 1 and len({rows[-above][place].strip().casefold() for place in places}) == 1:
            raise InputError(f"{name}, row {1 - above}: two columns are headed {column!r}. Rename one.")
    return Sheet(name, rows[: 1 - above], rows[1 - above :], {c: p[0] for c, p in found.items()}, delimiter)


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.10g}"


def write(rows: Iterable[Iterable[str]], delimiter: str = ",", quote_all: bool = False) -> str:
    """Return the rows as CSV. Text that a spreadsheet would run as a formula gets an apostrophe."""
    text = io.StringIO()
    csv.writer(
        text, delimiter=delimiter, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    ).writerows(
        [f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell for cell in row]
        for row in rows
    )
    return text.getvalue()


def _as_text(name: str, content: bytes) -> str:
    """Decode a sheet as its byte-order mark says, or else as UTF-8, or else as Windows-1252."""
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    # Any other reading is a guess. Workbooks have NUL bytes, and text has none.
    if decoded.original_encoding not in _ENCODINGS or decoded.contains_replacement_characters or "\0" in text:
        raise InputError(f"{name} is not a CSV file in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
    return text


def _rows(name: str, text: str, delimiter: str, first: int | None = None) -> list[list[str]]:
    """Return the `first` rows, or all. All are read strictly: an open quote would swallow those below."""
    rows: list[list[str]] = []
    lines = io.StringIO(text, newline="")
    try:
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=first is None):
            rows.append(row)
            if len(rows) > MAX_ROWS or len(row) > MAX_COLUMNS:
                raise InputError(f"{name} has more than {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns.")
            if len(rows) == first:
                break
    except csv.Error as error:
        if first is None:
            raise InputError(f"{name}, row {len(rows) + 1}: check its quotation marks ({error}).") from error
    return rows


def _columns(row: Sequence[str], headings: Mapping[str, str]) -> dict[str, list[int]]:
    plain = [re.sub(r"[\W_]+", "", cell).casefold() for cell in row]
    places = {c: [i for i, cell in enumerate(plain) if re.fullmatch(p, cell)] for c, p in headings.items()}
    return {column: found for column, found in places.items() if found}
