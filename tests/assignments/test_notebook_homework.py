"""What the two notebook assignments share: one hand-in, PDFs, written answers, figures and the runtime."""

from dataclasses import replace

import pytest

from grader import paths
from grader.assignments import load_rubric, recognise
from grader.checks.notebooks import Notebook
from grader.rubric import combined
from tests.assignments.notebook_work import notebook
from tests.support import edited, failed, grade, only, reference_files

NAMES = ("mnist_convnets", "sparse_coding")
BOTH = combined([load_rubric(name) for name in NAMES])
REPORTS = replace(BOTH, checks=[check for check in BOTH.checks if check.id.startswith("report.")])


def hand_in(convnets, sparse):
    return {
        stem + suffix: reference_files(name)[name + suffix]
        for name, stem in zip(NAMES, (convnets, sparse), strict=True)
        for suffix in (".ipynb", ".pdf")
    }


@pytest.mark.parametrize("stems", [NAMES, ("hw4/Problem 2", "hw4/Copy of HW4_1 (1)")])
def test_both_notebooks_are_one_hand_in_and_each_finds_its_pdf(quick, stems):
    files = hand_in(*stems)
    assert recognise(files) == BOTH.name
    result = grade(quick, BOTH, files)
    assert (failed(result, but=()), result.score, result.max_score) == (set(), 35, 100)
    for name, own, other in zip(NAMES, stems, stems[::-1], strict=True):
        message = result[f"report.{name}_pdf"].message
        assert own.removeprefix("hw4/") in message and other.removeprefix("hw4/") not in message


def test_one_notebooks_pdf_does_not_count_for_the_other(quick):
    files = hand_in("a", "b") | {"a.pdf": b"not a PDF"}
    assert failed(grade(quick, REPORTS, files), but=()) == {"report.mnist_convnets_pdf"}


def test_an_answer_counts_for_its_own_part_alone(quick):
    files = {f"{name}.ipynb": (paths.TEMPLATES / name / f"{name}.ipynb").read_bytes() for name in NAMES}
    question = 'compare it with the original.\\n",'
    files["mnist_convnets.ipynb"] = edited(
        files["mnist_convnets.ipynb"],
        (question, f'{question} "\\nSix small layers did a little better.\\n",'),
    )
    question = 'in V, X and A.\\n",'
    files["sparse_coding.ipynb"] = edited(
        files["sparse_coding.ipynb"], (question, f'{question} "\\n![by hand](attachment:scan.png)\\n",')
    )
    pending = [check.id for check in grade(quick, REPORTS, files).checks if check.status == "pending"]
    assert pending == ["report.deeper", "report.derivation"]


def run_whole(grader, *cells):
    whole = Notebook("sparse_coding", ())
    checks = [
        whole.figure("figure.curves", "", 1, "b i", "curves", 2),
        whole.figure("figure.images", "", 1, "c", "images"),
        whole.runtime("runtime.all", 1),
    ]
    files = {"sparse_coding.ipynb": notebook("import matplotlib.pyplot as plt", *cells)}
    return grade(grader, replace(only("sparse_coding"), checks=checks), files)


CURVE, IMAGE = "plt.plot([1, 2])", "plt.imshow([[1, 2]])"


@pytest.mark.parametrize(
    ("cells", "statuses"),
    [
        (["§## (b) i. One", CURVE, CURVE, "§# Part (c)", "§## Mine", IMAGE], "passed passed passed"),
        (["§## (b) i.", CURVE, IMAGE, "§## (b) ii.", CURVE, "§## (c)"], "pending failed passed"),
        (["§## Results", IMAGE], "failed pending passed"),
        ([IMAGE, "§## (c)", "plt.figure()"], "failed failed failed"),
    ],
)
def test_figures_count_for_the_part_that_draws_them(full, cells, statuses):
    assert [check.status for check in run_whole(full, *cells).checks[:3]] == statuses.split()


def test_a_missing_figure_cites_the_cell_that_stopped(full):
    missing = run_whole(full, "[][0]", "§## (c)", "plt.imshow(1 / 0)")["figure.images"]
    assert "ZeroDivisionError" in missing.message and "cell 4, line 1" in missing.where
