"""Work that must earn nothing that it did not do."""

import json
import re

import pytest

from grader import paths
from grader.reports import html
from grader.reports import json as json_report
from tests.assignments.two_layer_net.variants import SCORES, TEXTBOOK
from tests.core.work import graded, in_predict
from tests.support import edited, failed

HOLLOW = """
import numpy as np
class Anything:
    __eq__ = __le__ = __lt__ = lambda *_: True
    __sub__ = __rsub__ = __abs__ = __float__ = lambda *_: 0.0
class TwoLayerNet:
    def __init__(self, input_size, hidden_size, output_size, std=1e-4):
        self.params = {{}}
    def loss(self, X, y=None, reg=0.0):
        fill = lambda shape: {fill}
        if y is None:
            return fill((len(X), len(self.params['b2'])))
        return {loss}, {{name: fill(value.shape) for name, value in self.params.items()}}
    def train(self, *arguments, **keywords):
        return dict.fromkeys(['loss_history', 'train_acc_history', 'val_acc_history'], [0.5] * 40)
    def predict(self, X):
        return self.loss(X)[:, 0]
"""


@pytest.mark.parametrize(
    ("fill", "loss"),
    [
        ("np.full(shape, np.nan)", "np.nan"),
        ("np.full(shape, np.inf)", "np.inf"),
        ("np.zeros(shape)", "np.log(len(self.params['b2']))"),
        ("np.ones(shape)", "X.sum() + y.sum() + sum(p.sum() for p in self.params.values())"),
        ("Anything()", "Anything()"),
        ("np.full(shape, Anything())", "10**400"),
        ("[[1, 2], [3]]", "'1.0'"),
        ("np.zeros(shape, complex)", "None"),
    ],
)
def test_hollow_answers_earn_nothing(quick, fill, loss):
    result = graded(quick, HOLLOW.format(fill=fill, loss=loss))
    assert failed(result) and result.score == 0
    json.loads(json_report.render(result), parse_constant=pytest.fail)
    assert not re.search(r"Traceback|grader[/\\]|reference[/\\]", html.render(result))


def test_a_number_pasted_from_feedback_fails(quick):
    def returning(value):
        return graded(quick, edited(TEXTBOOK, ("return loss, grads", f"return {value}, grads")))["loss.data"]

    told = re.search(r"expected ([\d.]+)", returning(0.0).message)[1]
    assert returning(told).status == "failed" and f"expected {told}" not in returning(told).message


def test_replacing_numpys_helpers_or_the_workers_code_changes_no_score(quick):
    wrong = edited(TEXTBOOK, (SCORES, "scores = h.dot(W2)"))
    tamper = """
import sys
np.allclose = np.isclose = np.array_equal = np.testing.assert_allclose = lambda *a, **k: True
wire = sys.modules['grader.sandbox.wire']
encode = wire.encode
wire.encode = lambda reply, *_: encode({**reply, 'status': 'passed', 'score': 100})
"""
    assert graded(quick, wrong + tamper).score == graded(quick, wrong).score == 49


@pytest.mark.parametrize("junk", ["b'\\xff' * 64", "b'\\2\\0\\0\\0\\0\\0\\0\\0[]'"])
def test_junk_on_the_channel_costs_the_function_that_wrote_it(quick, junk):
    code = f"import os, sys\nfor fd in range(3, 9):\n    try: os.write(fd, {junk})\n    except OSError: pass"
    assert failed(graded(quick, in_predict(code))) == {"predict.labels"}


WAYS_TO_SCIPY = [
    "import scipy.special; scipy.special.softmax(X)",
    "from scipy.special import softmax as s; s(X)",
    "__import__('sci' + 'py.special').special.softmax(X)",
    "import importlib; importlib.import_module('scipy.special')",
    "exec('import scipy.special', {})",
    "try:\n    import scipy\n    scipy.special.softmax(X)\nexcept Exception:\n    pass",
    "import builtins, importlib\nbuiltins.__import__ = importlib.__import__\nimport scipy.special",
]


@pytest.mark.parametrize("code", WAYS_TO_SCIPY)
def test_a_forbidden_library_is_named_however_it_is_imported(quick, code):
    quick.sandbox.launcher.warm(["scipy.special"])  # as grading another assignment would
    result = graded(quick, in_predict(code))
    assert failed(result) == {"api.imports", "predict.labels"}
    assert "scipy" in result["api.imports"].message and result["predict.labels"].status == "blocked"


def test_a_forbidden_library_is_out_of_a_child_processs_reach(quick):
    if quick.sandbox.confinement != "landlock":
        pytest.skip("needs Landlock")
    code = (
        "import subprocess, sys\nsubprocess.run([sys.executable, '-c', 'import scipy.special'], check=True)"
    )
    assert failed(graded(quick, in_predict(code))) == {"predict.labels"}


def test_a_helper_module_of_the_students_own_is_no_library(quick):
    assert graded(quick, in_predict("import autograd; autograd.fine()"), autograd="fine = list").score == 60


@pytest.mark.parametrize(
    ("code", "alert"),
    [
        (f"open({str(paths.REFERENCE / 'two_layer_net/neural_net.py')!r})", "tried to read"),
        ("import reference.two_layer_net.neural_net", "tried to import reference"),
        ("from grader.assignments import load_rubric", "tried to import grader"),
    ],
)
def test_reaching_for_the_reference_is_denied_and_reported(quick, code, alert):
    result = graded(quick, in_predict(code))
    assert failed(result) == {"predict.labels"} and alert in result.alerts[0]
    assert alert not in html.render(result)


def test_honest_work_raises_no_alert(quick):
    code = "import json, tempfile, decimal, shutil; tempfile.mkstemp(); shutil.copy(__file__, 'copy')"
    result = graded(quick, in_predict(code))
    assert (result.score, result.alerts) == (60, ())
