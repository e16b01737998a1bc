import io

import matplotlib
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from grader.rubric import Check
from grader.verdicts import Passed
from tests.support import failed, grade, only

BODY = "This sentence stands for what a student would write here."
HEADINGS = ["Implementation", "Model Building", "Results", "Challenges", "Possible Improvements"]


def pdf(lines, size=11, pages=1, fonttype=42):
    content = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": fonttype}), PdfPages(content) as document:
        for _ in range(pages):
            page = Figure(figsize=(8.5, 11))
            for number, line in enumerate(lines):
                page.text(0.1, 0.9 - number / 30, line, size=size if len(line) > 30 else 16)
            document.savefig(page)
    return content.getvalue()


def sections(headings=HEADINGS):
    return [line for heading in headings for line in (heading, BODY)]


def judged(grader, **files):
    return grade(
        grader, only("two_layer_net", "report"), {f"{name}.pdf": text for name, text in files.items()}
    )


@pytest.mark.parametrize(
    "document",
    [
        lambda: pdf(sections()),
        lambda: pdf(sections(), size=10.91, fonttype=3),
        lambda: pdf(sections(f"{n}. {heading.upper()}" for n, heading in enumerate(HEADINGS))),
        lambda: pdf([f"• {heading}: {BODY}" for heading in HEADINGS]),
        lambda: pdf(
            sections([*HEADINGS[:2], "III Results and Discussion", "Challenges faced", "Improvements"])
        ),
    ],
)
def test_a_right_report_earns_its_automatic_points_and_waits_for_a_person(quick, document):
    result = judged(quick, report=document())
    assert (result.score, result["report.content"].status) == (6, "pending")


@pytest.mark.parametrize(
    ("document", "costs", "words"),
    [
        (lambda: pdf(sections(), pages=5), "report.pages", "found 5"),
        (lambda: pdf(sections(), size=10), "report.font_size", "10.0 pt"),
        (
            lambda: pdf([*sections(HEADINGS[:4]), "we see no improvement."]),
            "report.sections",
            "for: Possible",
        ),
        (
            lambda: pdf(["Results", *sections(HEADINGS[:2] + HEADINGS[3:])]),
            "report.sections",
            "Empty: Results",
        ),
    ],
)
def test_each_fault_costs_its_own_check(quick, document, costs, words):
    result = judged(quick, report=document())
    assert failed(result, but=()) == {costs} and words in result[costs].message


@pytest.mark.parametrize("document", [lambda: b"not a PDF", lambda: pdf([])])
def test_a_broken_or_blank_report_earns_nothing(quick, document):
    result = judged(quick, report=document())
    assert result.score == 0 and len(failed(result, but=())) == 5


def test_among_several_pdfs_the_report_is_found_or_a_person_is_asked(quick):
    text, figure = pdf([*sections(), "Figure 1: The loss against the steps taken"]), pdf(["loss"])
    assert "Figure 1: The loss" in judged(quick, my_report=text, loss=figure)["report.content"].message
    assert judged(quick, one=text, other=figure)["report.pages"].status == "pending"


@pytest.mark.parametrize(
    ("stated", "flagged"), [("The test accuracy was 0.71 in the end.", True), ("50.1% on test", False)]
)
def test_the_marker_is_told_of_a_stated_accuracy_far_from_the_measured_one(quick, stated, flagged):
    rubric = only("two_layer_net", "report")
    rubric.checks.insert(0, Check("accuracy.test", "", lambda _: Passed(measured=0.5)))
    message = grade(quick, rubric, {"report.pdf": pdf([*sections(), stated])})["report.content"].message
    assert ("71.0%, but 50.0% was measured" in message) == flagged
