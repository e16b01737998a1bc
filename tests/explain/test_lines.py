"""Any rubric gets the faulty line and its cause."""

import pytest

from tests.assignments.notebook_work import notebook
from tests.explain.own_rubrics import (
    ATTENTION,
    POOLING,
    SLIDING,
    SOFTMAX,
    WINDOWS,
    graded,
    lines_of,
    rubric_for,
    said,
)
from tests.explain.probes import as_tensors
from tests.support import edited

NO_BIAS, WRONG_AXIS = ("x @ w + b", "x @ w"), ("var(axis=0)", "var(axis=1)")
NO_KEEPDIMS = (", keepdims=True", "")


@pytest.fixture
def softmax(tmp_path):
    return rubric_for(tmp_path, SOFTMAX, "both", ("probabilities", "spread"))


@pytest.mark.parametrize(
    ("edit", "line", "words"),
    [
        (NO_BIAS, 4, "`b` is never used"),
        (WRONG_AXIS, 8, "`var` runs over the wrong axes"),
        (("np.sqrt(scores.var(axis=0) + 0.5)", "np.sqrt(scores.var(axis=0)) + 0.5"), 8, "parentheses"),
        (("exponentials / totals", "scores / totals"), 7, "`scores` is the wrong variable"),
        (("np.sqrt(scores.var(axis=0) + 0.5)", "3 * (scores.std(axis=0) ** 2 + 0.5)"), 8, ""),
    ],
)
def test_one_mistake_shows_its_line_and_no_other(quick, softmax, edit, line, words):
    result = graded(quick, softmax, SOFTMAX, edit)
    assert lines_of(result) == [line] and words in said(result)


def test_an_exception_is_traced_back_to_an_earlier_line(quick, softmax):
    check = graded(quick, softmax, SOFTMAX, NO_KEEPDIMS)["value.probabilities"]
    assert "line 7" in check.where and [line.line for line in check.lines] == [6]
    assert "removes the axis" in check.diagnosis and "keepdims=True" not in check.diagnosis


def test_several_mistakes_are_found_also_behind_an_exception(quick, softmax):
    assert lines_of(graded(quick, softmax, SOFTMAX, ("np.exp(", "exp("), NO_KEEPDIMS, WRONG_AXIS)) == [
        5,
        6,
        8,
    ]


def test_a_mistake_that_only_a_late_question_shows_is_found_behind_an_exception(quick, tmp_path):
    source = (
        "import numpy as np\ndef crop(x, w, b):\n    y = np.exp(x)\n    return y[: len(x) + 2 - len(b)]\n"
    )
    rubric = rubric_for(tmp_path, source, "crop", sizes=((7, 5, 4), (9, 6, 3), (8, 5, 2)))
    assert lines_of(graded(quick, rubric, source, ("np.exp", "exp"), ("len(x) + 2", "2"))) == [3, 4]


def test_checks_that_one_line_spoils_follow_the_first(quick, softmax):
    result = graded(quick, softmax, SOFTMAX, ("x @ w + b", "2 * x @ w + b"))
    assert lines_of(result) == [4] and result["value.spread"].follows == "value.probabilities"


def test_a_right_helper_is_not_blamed_for_its_caller(quick, softmax):
    helper = ("def both", "def affine(x, w, b):\n    return x @ w + b\n\ndef both")
    result = graded(quick, softmax, SOFTMAX, ("x @ w + b", "-affine(x, w, b)"), helper)
    assert lines_of(result) == [7]


def test_an_edit_that_only_gets_round_a_mistake_names_no_cause(quick, softmax):
    hinge = "margins = np.abs(x @ w); scores = x @ w + b + np.maximum(0, margins)"
    result = graded(quick, softmax, SOFTMAX, ("scores = x @ w + b", hinge))
    assert lines_of(result) == [4] and "sign" not in said(result)


def test_it_says_nothing_rather_than_guess(quick, softmax):
    unrelated = (
        "a = np.sin(x)\n    c = np.cos(a @ w)\n    d = np.tan(c) ** 3\n"
        "    e = np.cbrt(d + b)\n    scores = np.sinh(e)"
    )
    result = graded(quick, softmax, SOFTMAX, ("scores = x @ w + b", unrelated))
    assert result.score == 0 and lines_of(result) == []


@pytest.mark.parametrize(
    ("edit", "line", "words"),
    [
        (("+=", "="), 8, "overwrites the old value of `out`"),
        (("index * step", "index * size"), 7, "`size` is the wrong variable"),
        (("    return out", "        return out"), 9, "inside the loop"),
    ],
)
def test_a_mistake_in_a_loop(quick, tmp_path, edit, line, words):
    result = graded(quick, rubric_for(tmp_path, WINDOWS, "spread"), WINDOWS, edit)
    assert lines_of(result) == [line] and words in said(result)


@pytest.mark.parametrize(
    ("edit", "line", "words"),
    [
        (("i + height,", "i + width,"), 9, "`width` is the wrong variable"),
        (("-np.inf", "-100000"), 8, "`100000` is used as a limit"),
        (("len(x) - height + 1", "len(x) // 4"), 5, "`rows` is 1 on this check's inputs, but should be 5"),
        (("len(x) - height + 1, len(x.T) - width + 1", "len(x) // 4, len(w) // 4"), 5, "`out` has the shape"),
    ],
)
def test_a_mistake_in_a_search_for_a_maximum(quick, tmp_path, edit, line, words):
    result = graded(quick, rubric_for(tmp_path, POOLING, "pool"), POOLING, edit)
    assert lines_of(result) == [line] and words in said(result)


@pytest.mark.parametrize(
    ("edits", "lines", "words"),
    [
        ([("height, width =", "width, height =")], [4], "`width` and `height` are in the wrong order"),
        ([("+ width] +=", "+ height] =")], [11], "overwrites the old value of `counts`"),
        (
            [("range(columns)", "range(1, 2 * x.size, 3)")],
            [8],
            "`j` reaches 4, but the last index on that axis of `out` is 3",
        ),
        ([("range(columns)", "[0, 2]")], [8], "some are missing or in the wrong place"),
    ],
)
def test_a_mistake_in_the_indices_of_nested_loops(quick, tmp_path, edits, lines, words):
    result = graded(quick, rubric_for(tmp_path, SLIDING, "slide", ("out", "counts")), SLIDING, *edits)
    assert lines_of(result) == lines and words in said(result)


@pytest.mark.parametrize(
    ("edits", "lines", "words"),
    [
        ([("np.exp(", "np.lib.exp("), WRONG_AXIS], [5, 8], "Current NumPy has no `np.lib.exp`"),
        ([("x @ w + b", "affine(x, w, b)"), ("np.sqrt(", "root(")], [4, 8], "`root` is not defined"),
        ([("x @ w + b", "zip(x @ w, b)[0][1] * 0 + x @ w + b"), WRONG_AXIS], [4, 8], "a list in Python 2"),
    ],
)
def test_a_mistake_behind_an_unknown_or_outdated_name(quick, softmax, edits, lines, words):
    result = graded(quick, softmax, SOFTMAX, *edits)
    assert lines_of(result) == lines and words in said(result)


def test_a_result_under_another_key(quick, tmp_path):
    rubric = rubric_for(tmp_path, SOFTMAX, "both")
    result = graded(quick, rubric, SOFTMAX, ('"spread"', '"deviation"'))
    assert lines_of(result) == [9] and "another key" in said(result)


def test_values_that_a_right_part_relies_on_are_not_blamed(quick, tmp_path):
    detour = (
        "scores = x @ w + b",
        "x = np.c_[x, np.ones(len(x))]\n    w = np.r_[w, [b]]\n    scores = x @ w",
    )
    wrong = ("np.sqrt(scores.var(axis=0) + 0.5)", "np.cbrt(np.ptp(scores, axis=0) + w.sum() + x.sum())")
    assert lines_of(graded(quick, rubric_for(tmp_path, SOFTMAX, "both"), SOFTMAX, detour, wrong)) == [10]


def test_a_number_that_is_written_out_in_place_of_a_setting(quick, tmp_path):
    fixed = ("    spread = ", "    eps = 0.125\n    spread = ")
    source = edited(SOFTMAX, ("+ 0.5", "+ b[0] ** 2"))
    rubric = rubric_for(tmp_path, source, "both", ["spread"])
    assert lines_of(graded(quick, rubric, source, fixed, ("b[0] ** 2", "eps"))) == [8]


def test_a_value_that_another_step_needs_as_it_is_is_not_blamed(quick, tmp_path):
    source = edited(
        SOFTMAX,
        (
            "spread = np.sqrt(scores.var(axis=0) + 0.5)",
            "v = scores.var(axis=0)\n    spread = np.sqrt(v + 0.5)",
        ),
        ("    return", "    running = 0.9 + 0.1 * v\n    return"),
    )
    result = graded(quick, rubric_for(tmp_path, source, "both", ["spread"]), source, ("v + 0.5", "v"))
    assert lines_of(result) == [9]


def test_a_notebooks_line_is_counted_in_its_cell(quick, softmax):
    def cells(text):
        first, _, rest = text.partition("\n\n")
        return {"work.ipynb": notebook(f"%matplotlib inline\n{first}", rest)}

    (line,) = graded(quick, softmax, SOFTMAX, WRONG_AXIS, wrap=cells)["value.spread"].lines
    assert (line.file, line.cell, line.line) == ("work.ipynb", 2, 6)
    assert [number for number, _ in line.excerpt] == [4, 5, 6, 7]


@pytest.mark.parametrize(
    ("edit", "line"),
    [
        (("dim=1", "dim=0"), 6),
        ((" / queries.shape[1] ** 0.5", ""), 5),
        (("torch.softmax(scores, dim=1)", "scores.sigmoid()"), 6),
    ],
)
@pytest.mark.pytorch
def test_pytorch(quick, tmp_path, edit, line):
    rubric = rubric_for(
        tmp_path, ATTENTION, "attend", probe=as_tensors, imports=("torch",), preload=("torch",)
    )
    assert lines_of(graded(quick, rubric, ATTENTION, edit)) == [line]
