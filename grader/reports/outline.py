"""What a report says, and in which order, whatever it is drawn with."""

import textwrap
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from grader.result import FAILURES, CheckResult, Result

STATUS_WORDS = {
    "passed": "passed",
    "failed": "failed",
    "timed_out": "timed out",
    "crashed": "crashed",
    "blocked": "blocked",
    "marked": "marked",
    "unwritten": "not written yet",
    "untried": "not attempted",
    "pending": "to be marked",
    "not_run": "not run",
    "grader_error": "grader error",
}
_GROUP_TITLES = {
    "api": "Interface",
    "forward": "Forward pass",
    "gradient": "Gradients",
    "predict": "Prediction",
    "train": "Training",
    "init": "First weights",
    "figure": "Figures",
    "model": "Models",
    "extra": "Extra credit",
}
_CONFINEMENT = {
    "landlock": "Confined by Landlock and seccomp",
    "user": "Confined as a separate user, with seccomp",
    "none": "Not confined: run in a separate process, under limits",
}


@dataclass(frozen=True)
class Section:
    title: str
    checks: list[CheckResult]
    states: list[str]  # of each check: a key of STATUS_WORDS

    @property
    def points(self) -> str:
        score, most = sum(c.score for c in self.checks), sum(c.max_score for c in self.checks)
        return f"{score:g} / {most:g}" if most else ""

    @property
    def counts(self) -> dict[str, int]:
        return {state: self.states.count(state) for state in STATUS_WORDS if state in self.states}


@dataclass(frozen=True)
class Excerpt:
    """Neighbouring lines of the student's code: each one's number, its text, and whether it is at fault."""

    place: str
    rows: list[tuple[int, str, bool]]


def excerpts(check: CheckResult) -> list[Excerpt]:
    found = []
    for file, cell in dict.fromkeys((line.file, line.cell) for line in check.lines):
        own = [line for line in check.lines if (line.file, line.cell) == (file, cell)]
        texts, marked = dict(row for line in own for row in line.excerpt), {line.line for line in own}
        for _, run in groupby(enumerate(sorted(texts)), lambda entry: entry[1] - entry[0]):
            numbers = [number for _, number in run]
            dedented = textwrap.dedent("\n".join(texts[number] for number in numbers)).split("\n")
            rows = [(number, text, number in marked) for number, text in zip(numbers, dedented, strict=True)]
            found.append(Excerpt(file if cell is None else f"{file}, cell {cell}", rows))
    return found


def raised_elsewhere(check: CheckResult) -> str | None:
    """Return where it raised an exception, unless the marked lines show that place already."""
    last = (check.where or "").rpartition("\n")[2].strip()
    marked = [text.strip() for line in check.lines for number, text in line.excerpt if number == line.line]
    return None if last in marked else check.where


@dataclass(frozen=True)
class Problem:
    """A first cause, and the failures that follow from it."""

    check: CheckResult
    followers: list[CheckResult]

    @property
    def lost(self) -> float:
        return sum(check.lost for check in (self.check, *self.followers))

    @property
    def cost(self) -> str:
        if self.lost:
            return f"{_points(self.lost)} lost"
        return "extra credit" if self.check.is_extra else "no points lost"

    @property
    def place(self) -> str:
        """Its first faulty line, or else where it raised."""
        for line in self.check.lines:
            return f"{line.file}{f', cell {line.cell}' if line.cell else ''}, line {line.line}"
        places = [line for line in (self.check.where or "").splitlines() if not line.startswith(" ")]
        return places[-1] if places else ""

    @property
    def in_one_line(self) -> str:
        """Describe a part that is not written."""
        worth = self.lost or sum(check.max_score for check in (self.check, *self.followers))
        what = self.place or self.check.message.removeprefix("Not attempted: ").rstrip(".")
        return f"{self.check.title}: {what}" + (f" ({_points(worth)})" if worth else "")


def _points(amount: float) -> str:
    return "1 point" if amount == 1 else f"{amount:g} points"


@dataclass(frozen=True)
class Outline:
    result: Result

    @property
    def headline(self) -> str:
        extra = sum(check.score for check in self.result.checks if check.is_extra)
        regular = f"{self.result.score - extra:g} / {self.result.max_score:g}"
        return f"{regular} + {extra:g} extra" if extra else regular

    @property
    def standing(self) -> str:
        """Where the points that were not earned are."""
        regular = [check for check in self.result.checks if not check.is_extra]
        amounts = {
            "lost": sum(problem.lost for problem in self._first_causes if not problem.check.is_unwritten),
            "for parts not written yet": sum(problem.lost for problem in self.unwritten),
            "to be marked by a person": sum(c.max_score for c in regular if c.status == "pending"),
            "not run": sum(c.max_score for c in regular if c.status == "not_run"),
            "held up by a grader error": sum(c.max_score for c in regular if c.status == "grader_error"),
        }
        parts = [f"{amount:g} {what}" for what, amount in amounts.items() if amount]
        state = "Final" if self.result.final else "Not final"
        return f"{state}. Points: {', '.join(parts)}." if parts else f"{state}."

    @property
    def caveat(self) -> str | None:
        if self.result.data != "practice":
            return None
        return (
            f"Accuracy is provisional: it was measured on {self.result.data_title}. "
            "Get the real data with `python -m grader data fetch`, or name its folder with --data."
        )

    @property
    def sections(self) -> list[Section]:
        groups: dict[str, list[CheckResult]] = {}
        for check in sorted(self.result.checks, key=lambda check: check.group == "advice"):
            groups.setdefault(check.group, []).append(check)
        titles = {**_GROUP_TITLES, **self.result.group_titles}
        return [
            Section(
                titles.get(group, group[0].upper() + group[1:].replace("_", " ")),
                checks,
                list(map(self.state, checks)),
            )
            for group, checks in groups.items()
        ]

    def state(self, check: CheckResult) -> str:
        """Its status, unless a person gave its points, or it fails only because a part is not written."""
        if check.is_marked and check.status != "pending":
            return "marked"
        if check.id not in self._waiting:
            return check.status
        return "untried" if check.is_extra else "unwritten"

    @property
    def next_step(self) -> str | None:
        """Say what to do next. A mistake comes before a blank, and the report comes after the code."""
        costly = [problem for problem in (*self.problems, *self.unwritten) if problem.lost]
        if not (first := min(costly, key=lambda problem: problem.check.group == "report", default=None)):
            return None
        verb, place = "write the code for" if first.check.is_unwritten else "fix", first.place
        return f"{verb} “{first.check.title}” ({first.check.id}){f', at {place}' if place else ''}."

    @property
    def problems(self) -> list[Problem]:
        return [p for p in self._first_causes if not (p.check.is_unwritten or p.check.is_marked)]

    @property
    def marked(self) -> list[CheckResult]:
        return [check for check in self.result.checks if self.state(check) == "marked"]

    @property
    def unwritten(self) -> list[Problem]:
        return [p for p in self._first_causes if p.check.is_unwritten and not p.check.is_extra]

    @property
    def untried(self) -> list[Problem]:
        """The extras that were not attempted."""
        return [p for p in self._first_causes if p.check.is_unwritten and p.check.is_extra]

    @cached_property
    def _waiting(self) -> set[str]:
        return {check.id for p in (*self.unwritten, *self.untried) for check in (p.check, *p.followers)}

    @cached_property
    def _first_causes(self) -> list[Problem]:
        failed = [check for check in self.result.checks if check.status in FAILURES]
        followers: dict[str | None, list[CheckResult]] = {c.id: [] for c in failed if not c.is_marked}
        for check in failed:
            followers.get(check.follows, []).append(check)
        problems = [Problem(c, followers.get(c.id, [])) for c in failed if c.follows not in followers]
        return sorted(problems, key=lambda problem: not problem.lost)

    @property
    def measurements(self) -> list[CheckResult]:
        return [
            check for check in self.result.checks if check.status == "passed" and check.measured is not None
        ]

    def open_checks(self, status: str) -> dict[str, list[CheckResult]]:
        """The checks with a status that is no verdict, gathered by their message."""
        gathered: dict[str, list[CheckResult]] = {}
        for check in self.result.checks:
            if check.status == status:
                gathered.setdefault(check.message, []).append(check)
        return gathered

    @property
    def footer(self) -> str:
        result = self.result
        data = f" Data: {result.data_title}." if result.data_title else ""
        secret = f" Course secret's fingerprint: {result.secret_fingerprint}."
        return f"{_CONFINEMENT[result.confinement]}.{data}{secret if result.secret_fingerprint else ''}"
