"""Honest work that would break a grader: one function's trouble costs that function alone."""

import json
import tracemalloc
import uuid

import psutil
import pytest

from grader.reports import html, terminal
from grader.reports import json as json_report
from grader.sandbox.worker import Worker
from tests.assignments.two_layer_net.variants import LOOP, MASK, PREDICT, SAMPLE, TEXTBOOK
from tests.core.work import TIGHT, graded, in_predict
from tests.support import edited, failed

SWALLOWING_LOOP = """
while True:
    try:
        while True: pass
    except BaseException:
        pass
"""
ENDINGS = {
    "loop": ("while True: pass", "timed_out", "did not finish"),
    "loop that swallows everything": (SWALLOWING_LOOP, "timed_out", "did not finish"),
    "sleep": ("import time; time.sleep(1000)", "timed_out", "did not finish"),
    "segfault": ("import ctypes; ctypes.string_at(0)", "crashed", "Segmentation fault"),
    "os._exit": ("import os; os._exit(0)", "crashed", "ended its own process"),
    "sys.exit": ("import sys; sys.exit()", "crashed", "called exit"),
    "kills itself": ("import os; os.kill(os.getpid(), 9)", "crashed", "Killed"),
    "memory": ("kept = [np.ones(10**6) for _ in range(100)]\nwhile True: pass", "crashed", "MB of memory"),
    "one huge array": ("np.ones((10**8, 10**8))", "crashed", "MemoryError"),
    "recursion": ("self.predict(X)", "crashed", "RecursionError"),
    "one huge file": ("f = open('x', 'wb')\nwhile True: f.write(bytes(10**6))", "crashed", ""),
    "many files": (
        "for n in range(30): open(str(n), 'wb').write(bytes(10**6))\nwhile True: pass",
        "crashed",
        "to disk",
    ),
    "processes": (
        "import os, time\nfor _ in range(12):\n    if not os.fork(): break\ntime.sleep(9)",
        "crashed",
        "more than 8 processes",
    ),
    "input": ("input()", "failed", "EOFError"),
    "syntax": ("x = (1,\nif x y", "failed", "does not compile"),
    "misplaced break": ("break", "failed", "outside loop"),
    "indentation": ("x = 1\n  y = 2", "failed", "IndentationError"),
    "a huge answer": ("return np.zeros(2 * 10**6)", "failed", "larger than"),
    "an answer inside itself": ("x = []; x.append(x); return x", "failed", "nested"),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_trouble_in_one_function_costs_that_function(quick, ending):
    code, status, words = ENDINGS[ending]
    result = graded(quick, in_predict(code), TIGHT)
    assert failed(result) == {"predict.labels"} or failed(result) == {"predict.labels", "api.predict"}
    assert result["predict.labels"].status == status
    assert words in result["predict.labels"].message


@pytest.mark.parametrize("code", ["1 / 0", "import ctypes; ctypes.string_at(0)", "x = = 1"])
def test_the_students_own_line_is_shown(quick, code):
    source = in_predict(code)
    line = source.splitlines().index(f"        {code}") + 1
    where = graded(quick, source)["predict.labels"].where
    assert f"neural_net.py, line {line}" in where and code in where


def test_a_loop_is_waited_for_once(quick, monkeypatch):
    waits = []
    request = Worker.request

    def counting(self, message):
        try:
            return request(self, message)
        finally:
            waits.append(self.seconds)

    monkeypatch.setattr(Worker, "request", counting)
    result = graded(quick, edited(TEXTBOOK, (MASK, "        while True: pass\n")), TIGHT)
    assert sum(seconds > TIGHT.seconds for seconds in waits) == 1
    assert {result[id].status for id in failed(result)} == {"timed_out"}
    assert result.score == 8 + 5 + 15


@pytest.mark.parametrize(
    "edit",
    [(SAMPLE, "rows = [1, 2"), (LOOP, "        for it in range(3)\n"), ("verbose=False,", "verbose=,")],
)
def test_a_syntax_error_in_train_leaves_the_other_methods(quick, edit):
    result = graded(quick, edited(TEXTBOOK, edit))
    assert result.score == 45 and "does not compile" in result["train.steps"].message


def test_an_empty_function_leaves_the_next(quick):
    assert graded(quick, edited(TEXTBOOK, (PREDICT, "# to do"))).score == 55


@pytest.mark.parametrize(
    "top_level",
    [
        "import sys; sys.exit()",
        "name = input()",
        "import os; os._exit(0)",
        "data = open('no/such/file')",
        "net = TwoLayerNet(3, 4, 2)\nX, y = np.ones((9, 3)), np.zeros(9, int)\n"
        "net.train(X, y, X, y, num_iters=10**9)\nnet.train(X, y, X, y, num_iters=10**9)",
    ],
)
def test_definitions_are_graded_whatever_follows_them(quick, top_level):
    result = graded(quick, f"{TEXTBOOK}\n{top_level}\n", TIGHT)
    assert result.score == 60 and "main guard" in result["advice.main_guard"].diagnosis


def test_a_window_opened_at_the_top_level_does_not_block(quick):
    result = graded(quick, f"{TEXTBOOK}\nimport matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()\n")
    assert result.score == 60 and "main guard" in result["advice.main_guard"].diagnosis


def test_a_constant_that_could_not_be_made_is_blamed_where_it_is_used(quick):
    result = graded(quick, in_predict("SCALE") + "\nSCALE = np.load('scale.npy')\n")
    assert failed(result) == {"predict.labels"} and "scale.npy" in result["predict.labels"].message


@pytest.mark.parametrize("code", ['print "hello"', "xrange(3)"])
def test_python_2_is_named(quick, code):
    check = graded(quick, in_predict(code))["predict.labels"]
    assert "Python 2" in check.diagnosis and code in check.where


def test_a_flood_of_output_costs_no_points_and_no_memory(quick):
    flood = """
        import os, warnings
        warnings.warn('careful')
        print('x' * 10**7)
        if len(X) == 100:
            for _ in range(80): os.write(1, b'\\xff\\x1b[2J' * 200_000)
    """
    tracemalloc.start()
    result = graded(quick, in_predict(flood))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.score == 60 and 0 < len(result.output) < 3000 and "\x1b" not in result.output
    assert peak < 20e6


def test_no_child_outlives_the_grading(quick):
    mark = str(uuid.uuid4().int)[:9]
    detach = f"""
        import subprocess
        if not hasattr(np, 'child'):
            np.child = subprocess.Popen(['sh', '-c', 'setsid sleep {mark} &'], start_new_session=True).wait()
            assert np.child == 0
    """
    assert graded(quick, in_predict(detach)).score == 60
    left = [p for p in psutil.process_iter(["cmdline"]) if mark in (p.info["cmdline"] or [])]
    assert not psutil.wait_procs(left, timeout=5)[1]


def test_a_constructor_that_raises_gets_a_complete_report(quick):
    right = graded(quick, TEXTBOOK)
    result = graded(quick, edited(TEXTBOOK, ("self.params = {}", "raise ValueError('no')")))
    assert [check.id for check in result.checks] == [check.id for check in right.checks]
    assert (result.score, result.max_score) == (0, 100)
    assert result["train.decay"].follows == "forward.scores"


def test_generators_without_a_seed_repeat_themselves(quick):
    draws = "np.random.rand(), np.random.default_rng().random(), np.random.RandomState().rand()"
    code = f"import random; raise ValueError(({draws}, random.random(), random.Random().random(), hash('a')))"
    first, second = (graded(quick, in_predict(code))["predict.labels"].message for _ in range(2))
    assert first == second and "ValueError" in first


def test_exception_text_stays_text_in_every_report(quick, capsys):
    text = "[red]x[/blue] <script>alert(1)</script> \x1b[2J \udc80"
    result = graded(quick, in_predict(f"raise ValueError({text!a})"))
    terminal.show(result)
    shown = capsys.readouterr().out
    assert "[red]x[/blue]" in shown and "\x1b" not in shown
    assert "<script>" not in html.render(result) and "&lt;script&gt;" in html.render(result)
    assert "\x1b" not in str(json.loads(json_report.render(result).encode()))
