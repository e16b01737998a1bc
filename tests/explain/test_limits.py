"""What an explanation may not do, and where it is shown."""

import json
from dataclasses import replace

import pytest

import tfstyle as tf
from grader import paths, settings
from grader.errors import InputError
from grader.explain import explainer
from grader.explain.inside.runs import Run
from grader.explain.inside.tensors import evaluating_graphs
from grader.reports import gradescope, html, terminal
from grader.result import Result
from tests.explain.own_rubrics import SOFTMAX, graded, lines_of, rubric_for, said
from tests.support import command, edited, write_folder

WRONG_AXIS = ("var(axis=0)", "var(axis=1)")
NOTICES = "    import os, sys\n    if '__watch__' in globals():\n        {}\n    scores ="


@pytest.fixture
def rubric(tmp_path):
    return rubric_for(tmp_path, SOFTMAX, "both", ("probabilities", "spread"))


@pytest.mark.parametrize(
    "reaction",
    [
        "os._exit(0)",
        "[x for x in iter(int, 1) if x]",
        "print('seen in the explainer'); open('/etc/grader-test', 'w')",
        "sys.modules['grader.explain.inside.probes']._reported = "
        "lambda *_: {'lines': [['../x', 1e9]], 'cause': 7}",
    ],
    ids=["exits", "loops", "prints and writes", "forges a finding"],
)
def test_code_that_notices_the_explainer_changes_nothing(quick, rubric, reaction):
    edits = (WRONG_AXIS, ("    scores =", NOTICES.format(reaction)))
    plain, explained = (
        graded(quick, each, SOFTMAX, *edits) for each in (replace(rubric, feedback="verdict"), rubric)
    )
    assert [check.status for check in explained.checks] == [check.status for check in plain.checks]
    assert (explained.score, explained.output, explained.alerts) == (5, "", ())
    assert lines_of(explained) == []


def test_right_work_is_not_examined(quick, rubric, monkeypatch):
    monkeypatch.setattr(explainer, "explained", lambda *_: pytest.fail("it was examined"))
    assert graded(quick, rubric, SOFTMAX).score == 10


def test_a_step_that_makes_a_tensor_counts_once_for_each_feed_of_its_graph():
    graph, unused = tf.Graph(), tf.Graph()
    with evaluating_graphs([]) as feeds, graph.as_default(), tf.Session() as session:
        x = tf.placeholder(tf.float32)
        session.run(tf.constant(1.0))
        for value in range(9):
            session.run(2 * x, {x: value})
    run = Run(graphs={"fed": graph, "not fed": unused}, feeds=feeds)
    run.counts.update(["fed", "not fed", "array", "array"])
    assert [run.times_computed(step) for step in ("fed", "not fed", "array")] == [9, 1, 2]


@pytest.mark.parametrize(
    ("feedback", "lines", "has_a_cause"), [("cause", [8], True), ("Line", [8], False), ("verdict", [], False)]
)
def test_a_course_may_limit_the_feedback(quick, rubric, feedback, lines, has_a_cause):
    result = graded(quick, settings.apply(rubric, {"feedback": feedback}), SOFTMAX, WRONG_AXIS)
    assert (result.score, lines_of(result), bool(said(result).strip())) == (5, lines, has_a_cause)


def test_another_kind_of_feedback_is_refused(rubric):
    with pytest.raises(InputError, match="Did you mean line"):
        settings.apply(rubric, {"feedback": "lines"})


def test_every_report_marks_the_line_and_keeps_it_text(quick, rubric, capsys):
    result = graded(quick, rubric, SOFTMAX, ("var(axis=0) + 0.5)", "var(axis=1) + 0.5)  # <b>[red]\x1b[2J"))
    stored = json.loads(json.dumps(result.to_json()))
    assert Result.from_json(stored).checks == result.checks
    assert stored["checks"][1]["lines"][0].items() >= {"file": "work.py", "line": 8}.items()
    terminal.show(result)
    assert "> 8 │ spread = np.sqrt(scores.var(axis=1) + 0.5)  # <b>[red]\\x1b[2J" in capsys.readouterr().out
    assert "<mark>spread = np.sqrt(scores.var(axis=1) + 0.5)  # &lt;b&gt;" in html.render(result)
    assert ">    8 | spread" in gradescope.explanation(result["value.spread"])


def test_the_class_page_groups_students_by_cause_whatever_their_names(tmp_path):
    right = (paths.ROOT / "examples/course/assignments/batchnorm/reference/layer.py").read_text()
    wrong = edited(right, ("gamma * normalised + beta", "gamma * normalised - beta"))
    work = {"a": wrong, "b": "\n\n" + wrong.replace("beta", "shift"), "c": edited(right, (" + beta\n", "\n"))}
    write_folder(tmp_path / "in", {f"{name}/layer.py": text for name, text in work.items()})
    course = ("--course", paths.ROOT / "examples/course", "--seed", 1)
    done = command("class", tmp_path / "in", "--out", tmp_path / "out", "--unconfined", *course)
    page = (tmp_path / "out/class.html").read_text()
    assert page.count("has the wrong sign here") == 1 and "2 students" in page, done.stderr
