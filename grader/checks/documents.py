"""What can be measured of a PDF: its pages, its type size, its sections and its figures."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from grader.checks import pdf_probe
from grader.rubric import Check
from grader.sandbox.limits import Limits
from grader.sandbox.worker import Job
from grader.solvers.live import LiveSolver
from grader.verdicts import Failed, Passed, Pending

if TYPE_CHECKING:
    from grader.trial import Trial

_WORDS_IN_A_SECTION = 5
# LaTeX's 11 pt type measures 10.91 of a PDF's points.
_SIZE_ALLOWANCE = 0.15
_NO_REPORT = "no report"
_HEADING = re.compile(
    r"\W*(?:(?i:section|part)\s+)?(?:(?:\d+(?:\.\d+)*|[IVXivx]+|[A-Za-z])[\s.):]+)?"
    r"(?P<title>[^:.–—]*)(?P<mark>.?)(?P<run_on>.*)"
)


@dataclass(frozen=True)
class Document:
    name: str
    pages: int
    text: str
    body_size: float  # the size that most letters have
    images: int

    @property
    def captions(self) -> list[str]:
        found = re.findall(
            r"^[ \t]*(Fig(?:ure|\.)\s*\d+\s*[.:][^.\n]{0,70})", self.text, re.MULTILINE | re.IGNORECASE
        )
        return [caption.strip() for caption in found]


def read_pdf(trial: "Trial", name: str) -> Document:
    # Not the student's worker, whose code could answer in the PDF's place.
    job = Job(
        {"report.pdf": trial.submission.files[name]}, ("pypdfium2",), Limits(seconds=20), ("pypdfium2",)
    )
    with contextlib.closing(LiveSolver(trial.grader.sandbox, job)) as reader:
        try:
            found = reader.ask(pdf_probe.read_pdf, "report.pdf")
        except Failed as failure:
            raise Failed(f"{name} cannot be read as a PDF. {failure.message}", cause=_NO_REPORT) from None
    body_size = float(max(found["sizes"], key=found["sizes"].get, default=0))
    return Document(name, found["pages"], "\n".join(found["text"].splitlines()), body_size, found["images"])


def the_report(trial: "Trial") -> Document:
    """The submission's one PDF. Among several, the one that is called a report or lies highest."""
    names = [name for name in trial.submission.files if name.lower().endswith(".pdf")]
    if not names:
        raise Failed("No PDF report was handed in.", cause=_NO_REPORT)
    names = [
        name for name in names if re.search("report|write.?up", name.rpartition("/")[2].lower())
    ] or names
    top = min(name.count("/") for name in names)
    distinct = {trial.submission.files[name]: name for name in names if name.count("/") == top}
    if len(distinct) > 1:
        raise Pending(f"Which is the report: {' or '.join(sorted(distinct.values())[:5])}?")
    document = read_pdf(trial, *distinct.values())
    if not document.text.strip() and not document.images:
        raise Failed(f"{document.name} is blank.", cause=_NO_REPORT)
    return document


def handed_in(id: str) -> Check:
    """Without points: it is there so that a missing report is reported under this title."""

    def judge(trial: "Trial") -> Passed:
        with contextlib.suppress(Pending):  # the checks with points ask the person
            trial.once(the_report)
        return Passed()

    return Check(id, "Handing in the report", judge)


def page_count(id: str, points: float, at_most: int) -> Check:
    def judge(trial: "Trial") -> Passed:
        pages, limit = trial.once(the_report).pages, trial.threshold()
        if pages > limit:
            raise Failed(f"Expected at most {limit:g} pages, found {pages}.", measured=pages)
        return Passed(f"{pages} of at most {limit:g} pages.", pages)

    return Check(id, "Length of the report", judge, points, threshold=at_most)


def font_size(id: str, points: float, at_least: float) -> Check:
    def judge(trial: "Trial") -> Passed:
        size, limit = _with_text(trial).body_size, trial.threshold()
        if size < limit - _SIZE_ALLOWANCE:
            raise Failed(f"Expected body text of at least {limit:g} pt, found {size:.1f} pt.", measured=size)
        return Passed(f"The body text is {size:.1f} pt.", size)

    return Check(id, "Size of the report's type", judge, points, threshold=at_least)


def sections(id: str, points: float, required: Mapping[str, str], optional: Sequence[str] = ()) -> Check:
    """`required` maps each section's name to a pattern for its heading; `optional` are more patterns."""

    def judge(trial: "Trial") -> Passed:
        words = _words_by_section(_with_text(trial).text, [*required.values(), *optional])
        missing = [name for name, pattern in required.items() if pattern not in words]
        empty = [name for name, pattern in required.items() if words.get(pattern, 99) < _WORDS_IN_A_SECTION]
        problems = [
            f"{what}: {', '.join(n)}." for what, n in (("No heading for", missing), ("Empty", empty)) if n
        ]
        if problems:
            raise Failed(f"Expected the sections {', '.join(required)}. {' '.join(problems)}")
        return Passed()

    return Check(id, "The report's required sections", judge, points)


def findings_for_marker(trial: "Trial", accuracy_checks: Mapping[str, str]) -> str:
    """The figures found, and stated accuracies that are far from those measured by the named checks."""
    document = trial.once(the_report)
    captions = "".join(f"\n– {caption}" for caption in document.captions[:8]) or " none"
    notes = [f"Read {document.name}. Figure captions:{captions}", f"Embedded images: {document.images}."]
    anywhere = [float(value) / 100 for value in re.findall(r"(\d{1,2}(?:\.\d+)?) ?%", document.text)]
    for word, check in accuracy_checks.items():
        measured = trial.results[check].measured if check in trial.results else None
        stated = _stated_accuracies(document.text, word)
        real = all(source.kind == "real" for source in trial.sources)
        # The final figure may stand in a table, where no words are next to it.
        if (
            measured is not None
            and real
            and stated
            and min(abs(s - measured) for s in stated + anywhere) > 0.03
        ):
            notes.append(
                f"It states a {word} accuracy of {max(stated):.1%}, but {measured:.1%} was measured."
            )
    return "\n".join(notes)


def in_the_report(trial: "Trial", question: str) -> str:
    return f"Read {trial.once(the_report).name}. {question}"


def _with_text(trial: "Trial") -> Document:
    document = trial.once(the_report)
    if not document.body_size:
        raise Pending(f"{document.name} holds pictures but no text that can be read. Judge it by eye.")
    return document


def _words_by_section(text: str, patterns: Sequence[str]) -> dict[str, int]:
    words: dict[str, int] = {}
    current: list[str] = []
    for line in text.splitlines():
        title, run_on = _heading(line)
        if begun := [pattern for pattern in patterns if re.search(pattern, title, re.IGNORECASE)]:
            current, line = begun, run_on
        for pattern in current:
            words[pattern] = words.get(pattern, 0) + len(re.findall(r"[^\W\d]{2,}", line))
    return words


def _heading(line: str) -> tuple[str, str]:
    """The line's title, if it could have one, and the text that runs on after it."""
    match = _HEADING.match(line)
    assert match  # every part of the pattern is optional
    title, mark, run_on = match["title"].strip(), match["mark"], match["run_on"]
    length, capital = len(title.split()), title[:1].isupper()
    # The short last line of a paragraph may have the word too, but seldom a capital, and has a full stop.
    plausible = capital and length <= 2 if mark == "." else length <= (5 if capital else 2)
    return (title, run_on) if plausible else ("", line)


def _stated_accuracies(text: str, word: str) -> list[float]:
    figure = r"(\d{1,2}(?:\.\d+)?(?= ?%)|0\.\d+)"
    patterns = (
        rf"{word}\w{{0,20}}(?: set)? acc\w{{0,20}}\D{{0,20}}{figure}",
        rf"{figure} ?%? (?:\w+ )?on (?:the )?{word}",
    )
    found = [float(value) for pattern in patterns for value in re.findall(pattern, text, re.IGNORECASE)]
    return [value / 100 if value >= 1 else value for value in found]
