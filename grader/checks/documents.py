"""What can be measured of a PDF: its pages, its type size, its sections and its figures."""

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from grader.checks import pdf_probe
from grader.checks.handed_in import listed, own_documents
from grader.rubric import Check
from grader.sandbox.host import Sandbox
from grader.sandbox.limits import Limits
from grader.sandbox.worker import Job
from grader.solvers.live import LiveSolver
from grader.trial import Trial
from grader.verdicts import Failed, Passed, Pending

_WORDS_IN_A_SECTION, _WORDS_IN_PROSE = 5, 6
# LaTeX's 11 pt type measures 10.91 of a PDF's points.
_SIZE_ALLOWANCE = 0.15
_LINES_IN_A_TITLE = 2
_NO_REPORT = "no report"
_HEADING = re.compile(
    r"\W*(?:(?i:section|part)\s+)?(?:(?:\d+(?:\.\d+)*|[IVXivx]+|[A-Za-z])[\s.):–—-]+)?"
    r"(?P<title>[^:.–—]*)(?P<mark>.?)(?P<run_on>.*)"
)


@dataclass(frozen=True)
class Line:
    text: str
    size: float
    first_size: float  # of its first letter, as is the font
    font: str

    @property
    def is_prose(self) -> bool:
        """Whether it is running text, and not a heading, a table's row or a listing."""
        words = self.text.split()
        plain = sum(word.strip(".,;:()").isalpha() for word in words)
        return plain >= _WORDS_IN_PROSE and plain > 0.7 * len(words) and not re.search("[=#]", self.text)


@dataclass(frozen=True)
class Document:
    name: str
    pages: int
    lines: list[Line]
    images: int
    drawn: bool  # a page has curves and no text
    scanned: bool  # a page is one picture

    @cached_property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @cached_property
    def prose(self) -> list[Line]:
        return [line for line in self.lines if line.is_prose]

    @cached_property
    def body(self) -> tuple[float, str]:
        """The size and the font that most of the prose has."""
        lengths: Counter[tuple[float, str]] = Counter()
        for line in self.prose:
            lengths[line.size, line.font] += len(line.text)
        return lengths.most_common(1)[0][0]

    @property
    def is_blank(self) -> bool:
        return not (self.lines or self.images or self.drawn)

    @property
    def captions(self) -> list[str]:
        found = re.findall(
            r"^[ \t]*(Fig(?:ure|\.)\s*\d+\s*[.:][^.\n]{0,70})", self.text, re.MULTILINE | re.IGNORECASE
        )
        return [caption.strip() for caption in found]


def read_pdf(trial: Trial, name: str) -> Document:
    try:
        found = _measured(trial.environment.sandbox, trial.submission.files[name])
    except Failed as failure:
        raise Pending(f"{name} cannot be read as a PDF here. {failure.message} Try to open it.") from None
    return Document(name, **{**found, "lines": [Line(*line) for line in found["lines"]]})


def ask_about_pdf(
    sandbox: Sandbox, pdf: bytes, seconds: float, probe: Callable[..., Any], *arguments: Any
) -> Any:
    """Run the probe on the PDF in a worker of its own. The student's code could answer in the PDF's place."""
    job = Job({"report.pdf": pdf}, ("pypdfium2",), Limits(seconds=seconds), ("pypdfium2",))
    with contextlib.closing(LiveSolver(sandbox, job)) as reader:
        return reader.ask(probe, "report.pdf", *arguments)


@lru_cache(maxsize=1)  # `--watch` meets the same PDF at every save
def _measured(sandbox: Sandbox, pdf: bytes) -> Any:
    return ask_about_pdf(sandbox, pdf, 20, pdf_probe.read_pdf)


def the_report(trial: Trial) -> Document:
    """The submission's one PDF. Among several, the one that is called a report or lies highest."""
    documents = own_documents(trial)
    names = [name for name in documents if name.lower().endswith(".pdf")]
    if not names:
        raise _no_pdf("There is no PDF report.", documents)
    names = [
        name for name in names if re.search("report|write.?up", name.rpartition("/")[2].lower())
    ] or names
    top = min(name.count("/") for name in names)
    distinct = {trial.submission.files[name]: name for name in names if name.count("/") == top}
    if len(distinct) > 1:
        raise Pending(f"Which file is the report: {' or '.join(sorted(distinct.values())[:5])}?")
    document = read_pdf(trial, *distinct.values())
    if document.is_blank:
        raise _no_pdf(f"{document.name} is blank.", [name for name in documents if name != document.name])
    return document


def _no_pdf(problem: str, others: list[str]) -> Exception:
    if others:
        return Pending(f"{problem} Is the report in {listed(others)}? Judge it there.")
    return Failed(problem, cause=_NO_REPORT)


def handed_in(id: str) -> Check:
    """Make a check without points, under whose title a missing report is reported."""

    def judge(trial: Trial) -> Passed:
        with contextlib.suppress(Pending):  # the checks with points ask the person
            trial.once(the_report)
        return Passed()

    return Check(id, "Handing in the report", judge, calls_code=False)


def page_count(id: str, points: float, at_most: int) -> Check:
    def judge(trial: Trial) -> Passed:
        pages, limit = trial.once(the_report).pages, trial.threshold()
        if pages > limit:
            raise Failed(f"Expected at most {limit:g} pages, found {pages}.", measured=pages)
        return Passed(f"{pages} of at most {limit:g} pages.", pages)

    return Check(id, "Length of the report", judge, points, threshold=at_most, calls_code=False)


def font_size(id: str, points: float, at_least: float) -> Check:
    def judge(trial: Trial) -> Passed:
        document, limit = _with_text(trial), trial.threshold()
        size, least = document.body[0], limit - _SIZE_ALLOWANCE
        if size >= least:
            return Passed(f"The body text is {size:.1f} pt.", size)
        problem = f"Expected body text of at least {limit:g} pt, found {size:.1f} pt."
        # A title may be as long as a sentence. More such lines may be the body, beside small print.
        if document.scanned or sum(line.size >= least for line in document.prose) > _LINES_IN_A_TITLE:
            raise Pending(
                f"{problem} But the measured size may be wrong, so a person must look at the report.", size
            )
        raise Failed(problem, measured=size)

    return Check(id, "Font size of the report", judge, points, threshold=at_least, calls_code=False)


def sections(id: str, points: float, required: Mapping[str, str], optional: Sequence[str] = ()) -> Check:
    """Make a check that the report has its sections.

    `required` maps each section's name to a pattern for its heading; `optional` are more patterns.
    It never fails a report that has text: a section that is not found may have other words for a heading.
    """

    def judge(trial: Trial) -> Passed:
        words = _words_by_section(_with_text(trial), [*required.values(), *optional])
        missing = [name for name, pattern in required.items() if pattern not in words]
        present = {name: words[pattern] for name, pattern in required.items() if pattern in words}
        problems = []
        if missing:
            problems.append(f"No heading was found for: {', '.join(missing)}.")
        if short := [name for name, count in present.items() if count < _WORDS_IN_A_SECTION]:
            problems.append(f"There is little text under: {', '.join(short)}.")
        if problems:
            raise Pending(f"{' '.join(problems)} Does the report have all of {', '.join(required)}?")
        return Passed()

    return Check(id, "The report's required sections", judge, points, calls_code=False)


def findings_for_marker(trial: Trial, accuracy_checks: Mapping[str, str]) -> str:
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
                f"The report states a {word} accuracy of {max(stated):.1%}, but {measured:.1%} was measured."
            )
    return "\n".join(notes)


def in_the_report(trial: Trial, question: str) -> str:
    return f"Read {trial.once(the_report).name}. {question}"


def _with_text(trial: Trial) -> Document:
    document = trial.once(the_report)
    if not document.prose:
        raise Pending(f"{document.name} has no sentences that can be read as text. A person must look at it.")
    return document


def _words_by_section(document: Document, patterns: Sequence[str]) -> dict[str, int]:
    words: dict[str, int] = {}
    current: list[str] = []
    for line in document.lines:
        parts = _HEADING.match(line.text)
        assert parts  # every part of the pattern is optional
        begun = [pattern for pattern in patterns if _is_heading(parts, pattern, _stands_out(line, document))]
        current = begun or current
        for pattern in current:
            text = parts["run_on"] if begun else line.text
            words[pattern] = words.get(pattern, 0) + len(re.findall(r"\w\S+", text))
    return words


def _stands_out(line: Line, document: Document) -> bool:
    size, font = document.body
    is_bold = line.font != font and re.search("bold|bx|black|medi", line.font, re.IGNORECASE)
    return line.first_size > size + 0.5 or bool(is_bold and line.first_size > size - 0.5)


def _is_heading(parts: re.Match[str], pattern: str, stands_out: bool) -> bool:
    """Whether the line is that heading. In plain type only a bare one counts: prose has the word too."""
    title = parts["title"].strip()
    found = re.search(pattern, title, re.IGNORECASE)
    if not found or stands_out:
        return bool(found)
    is_bare = title[:1].isupper() and len(title.split()) <= 2
    return is_bare and (not parts["mark"] or (parts["mark"] != "." and title.istitle()) or found.start() == 0)


def _stated_accuracies(text: str, word: str) -> list[float]:
    figure = r"(\d{1,2}(?:\.\d+)?(?= ?%)|0\.\d+)"
    patterns = (
        rf"{word}\w{{0,20}}(?: set)? acc\w{{0,20}}\D{{0,20}}{figure}",
        rf"{figure} ?%? (?:\w+ )?on (?:the )?{word}",
    )
    found = [float(value) for pattern in patterns for value in re.findall(pattern, text, re.IGNORECASE)]
    return [value / 100 if value >= 1 else value for value in found]
