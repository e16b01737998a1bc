"""Notebooks as people really leave them, graded as the two-layer assignment."""

import json
import re
from dataclasses import replace

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from grader import paths
from grader.assignments import load_rubric, recognise
from grader.checks.notebooks import Notebook
from grader.errors import InputError
from grader.rubric import Check, Rubric
from grader.submission import notebooks
from grader.template.files import template_files
from grader.verdicts import Passed
from tests.assignments.tf_lab.textbook import TEXTBOOK as LAB
from tests.assignments.two_layer_net.variants import PREDICT, SCORES, TEXTBOOK
from tests.core.work import NAME, in_predict
from tests.support import edited, failed, grade, only, write_folder

CLASS = TEXTBOOK.replace("import numpy as np\n", "")
FOREVER = "while True:\n    history = TwoLayerNet(3, 4, 2)"


def notebook(*sources):
    cells = [new_markdown_cell(s[1:]) if s.startswith("§") else new_code_cell(s) for s in sources]
    cells[-1].outputs = [new_output("stream", text="Test accuracy: 99%\n" * 100_000)]
    return json.dumps(new_notebook(cells=cells)).encode()


def graded(grader, *sources, name="Copy of homework 1.ipynb"):
    files = {name: notebook(*sources)}
    assert recognise(files) == NAME
    return grade(grader, NAME, files)


def test_a_notebook_with_everything_real_ones_have(quick):
    result = graded(
        quick,
        "§# Homework",
        "!pip install numpy\n%matplotlib inline\nfrom google.colab import drive\ndrive.mount('/drive')",
        "data = np.load('/content/drive/My Drive/data.npy')",
        edited(CLASS, (SCORES, "scores = h")),
        FOREVER,
        "def broken(:\n    pass",
        "this is not Python (",
        edited(CLASS, (PREDICT, "return 0")),
        "%%time\n" + edited(CLASS, ("0.5 * reg", "HALF * reg"), ("np.maximum(0, z)", "ops['relu'](z)")),
        "n = 4\nHALF = 2 / n\nops = {}\nops['relu'] = lambda z: np.maximum(0, z)",
        "n = 100\nfor HALF in range(10**12): pass\nsum = max = 3\n1 / 0",
        "import numpy as np",
    )
    assert (result.score, result["advice.main_guard"].status) == (60, "passed")
    assert "99%" not in str(result)


def test_methods_added_in_later_cells_count(quick):
    later = f"def predict(self, X):\n    {PREDICT}\nTwoLayerNet.predict = predict"
    assert (
        graded(
            quick, "from numpy import *\nimport numpy as np", edited(CLASS, (PREDICT, "pass")), later
        ).score
        == 60
    )


@pytest.mark.parametrize(
    ("cells", "place", "words"),
    [
        ([in_predict("SCALE"), "\n!ls\nSCALE = 1 / 0"], "cell 3, line 3", "ZeroDivisionError"),
        ([in_predict("helper()"), "def helper():\n    x = = 1"], "cell 3, line 2", "does not compile"),
        ([in_predict("helper()"), "x = 1"], "cell 2, line", "NameError"),
    ],
)
def test_a_broken_cell_costs_what_depends_on_it_and_is_cited(quick, cells, place, words):
    result = graded(quick, "§text", *cells, name="neural_net.ipynb")
    assert failed(result) == {"predict.labels"}
    assert f"neural_net.ipynb, {place}" in result["predict.labels"].where
    assert words in result["predict.labels"].message


WITH_HALF = "import numpy as np\n" + edited(CLASS, ("0.5 * reg", "HALF * reg"))
AS_IPYTHON_RUNS_IT = {
    "a loop": ["HALF = 2\nwhile HALF > 0.6:\n    HALF /= 2", WITH_HALF],
    "in place": [
        "import numpy as np\nbox = np.ones(1)\nnp.divide(box, 2, out=box)\nHALF = box[0]",
        WITH_HALF,
    ],
    "by a function": ["def set_up():\n    globals().update(HALF=0.5)\nset_up()", WITH_HALF],
    "a decorator": [
        edited(TEXTBOOK, (PREDICT, "pass")),
        "attach = lambda f: setattr(TwoLayerNet, f.__name__, f)",
        f"@attach\ndef predict(self, X):\n    {PREDICT}",
    ],
    "a main guard": ["HALF = 1", "if __name__ == '__main__':\n    HALF -= 0.5", WITH_HALF],
    "%%writefile, never imported": [f"%%writefile neural_net.py\n{TEXTBOOK}"],
    "%%writefile and %run": ["%%writefile half.py\nHALF = 0.5", "%run half.py", WITH_HALF],
    "%pylab": ["%pylab inline", "HALF = float(sqrt(0.25))\nfrom builtins import max", WITH_HALF],
    "autoreload": ["%load_ext autoreload\n%autoreload 2", "globals().update(HALF=0.5)", WITH_HALF],
    "stacked magics": ["\n%%capture\n%%time\nHALF = 1\nHALF /= 2", WITH_HALF],
    "a magic's value": ["HALF = %time 2 ** -1", WITH_HALF],
    "a shell command": [
        "!pip install numpy\n!echo 0.5 > half.txt\nHALF = float(open('half.txt').read())",
        WITH_HALF,
    ],
    "training on the way": [WITH_HALF, f"HALF = 1\n{FOREVER}\nHALF /= 2", "import time\ntime.sleep(999)"],
    "training that catches the interruption": [
        WITH_HALF,
        "HALF = 1\ntry:\n    while True: pass\nexcept:\n    pass\nHALF /= 2",
    ],
    "the self-check": [f"from grader.selfcheck import check\n{TEXTBOOK}\ncheck()"],
}


@pytest.mark.parametrize("way", AS_IPYTHON_RUNS_IT)
def test_a_notebook_means_what_ipython_makes_of_it(quick, way):
    rubric = load_rubric(NAME)
    checks = [replace(check, calls_code=False) for check in rubric.checks]  # these take no shortcut
    files = {"homework.ipynb": notebook(*AS_IPYTHON_RUNS_IT[way])}
    assert grade(quick, replace(rubric, checks=checks), files).score == 60
    result = grade(quick, rubric, files)
    assert (result.score, failed(result), result.alerts) == (60, set(), ())


def test_a_constant_whose_name_a_later_experiment_uses_again(quick):
    assert graded(quick, "HALF = 0.5", WITH_HALF, "HALF = 5000").score == 60


def test_right_work_does_not_wait_for_ipython(quick, monkeypatch):
    monkeypatch.setattr("grader.solvers.live.run_notebooks", None)
    assert graded(quick, "%matplotlib inline\n!ls", TEXTBOOK, FOREVER).score == 60


@pytest.mark.parametrize("stubborn", ["sum(range(10**14))", "import os\nos._exit(0)"])
def test_a_statement_that_cannot_be_interrupted_costs_nothing(quick, stubborn):
    cells = notebook("HALF = 1\nHALF /= 2", stubborn, edited(WITH_HALF, (PREDICT, "return 0")))
    assert failed(grade(quick, NAME, {"neural_net.ipynb": cells})) == {"predict.labels"}


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("HALF = 0\nfor step in range(10**12):\n    HALF = 0.1", "cut short"),
        ("def search():\n    global HALF\n    while True: pass\nsearch()", "cut short"),
        ("table = open('/content/table.txt').read()\nHALF = float(table)", "needs a file"),
    ],
)
def test_a_name_that_could_not_be_made_here_goes_to_a_person(quick, cell, words):
    result = graded(quick, cell, WITH_HALF)
    assert not failed(result) and result["forward.scores"].status == "passed"
    assert all(text in result["loss.penalty"].message for text in ("`HALF`", words, "cell 1, line"))


def test_a_line_under_a_magic_is_cited(quick):
    result = graded(quick, "\n%%capture\n%%time\n" + in_predict("1 / 0"))
    line = in_predict("1 / 0").splitlines().index("        1 / 0") + 4
    assert f"cell 1, line {line}, in predict\n    1 / 0" in result["predict.labels"].where


def test_a_forbidden_library_under_a_magic_is_seen(quick):
    result = graded(quick, "%%time\nfrom scipy.special import expit\n" + in_predict("expit(X)"))
    assert failed(result) == {"api.imports", "predict.labels"}


@pytest.mark.parametrize(
    "files",
    [
        {"neural_net.py": notebook(TEXTBOOK)},
        {"neural_net.ipynb.txt": notebook(TEXTBOOK)},
        {
            "mine.ipynb": notebook(TEXTBOOK),
            "neural_net.py": (paths.TEMPLATES / NAME / "neural_net.py").read_bytes(),
        },
        {"mine.ipynb": notebook(in_predict("1 / 0")), "neural_net.py": TEXTBOOK.encode()},
        {"neural_net.py": f"get_ipython().run_cell_magic('time', '', {TEXTBOOK!r})".encode()},
    ],
    ids=["as .py", "as .txt", "beside the template", "beside the work", "exported"],
)
def test_the_work_is_found_in_whichever_file_holds_it(quick, files):
    assert recognise(files) == NAME and grade(quick, NAME, files).score == 60


def test_one_notebook_may_hold_several_modules(quick):
    modules = (LAB[name] for name in ("util.py", "fc_nn.py", "cnn.py"))
    cells = [re.sub(r"(?m)^from util import .*", "", edited(source)) for source in modules]
    assert grade(quick, only("tf_lab", "forward", "init"), {"lab.ipynb": notebook(*cells)}).score == 40


def test_a_notebook_is_written_as_nbformat_writes_it():
    cells = [("code", "a = 'é'\r\nb = 2\n"), ("markdown", "# A\fB"), ("other", "")]
    written = notebooks.write(notebooks.made_of(cells)).decode()
    assert written == nbformat.writes(nbformat.reads(written, 4)) + "\n"


@pytest.mark.parametrize("content", [b"", b"[]", b'{"nbformat": 4, "cells": 3}', b"[" * 100_000, b"\xff"])
def test_what_is_no_notebook_is_refused(quick, content):
    with pytest.raises(InputError, match="not a notebook"):
        grade(quick, NAME, {"neural_net.ipynb": content})


def test_two_notebooks_that_could_both_be_the_work_are_named(quick):
    with pytest.raises(InputError, match=r"a\.ipynb and b\.ipynb"):
        grade(quick, NAME, {"a.ipynb": notebook(TEXTBOOK), "b.ipynb": notebook(TEXTBOOK, "x = 1")})


def test_a_full_run_goes_on_after_errors_and_notes_the_figures(full):
    whole, found = Notebook("neural_net", ("mnist",)), {}

    def look(trial):
        found.update(figures=whole.figures(trial), errors=whole.errors(trial))
        return Passed()

    rubric = replace(load_rubric(NAME), checks=[whole.runtime("runtime.all"), Check("a.look", "", look)])
    cells = notebook(
        "import os\nimport matplotlib.pyplot as plt",
        "count = len(os.listdir('/home/someone/data/mnist/'))",
        "plt.plot(range(count)); plt.title('early'); plt.show(); plt.imshow([[1, 2]])",
        "1 / 0",
        "%%time\nplt.figure()",
    )
    assert failed(grade(full, rubric, {"neural_net.ipynb": cells})) == set()
    assert [(f.cell, f.images, f.curves, f.titles) for f in found["figures"]] == [
        (3, 0, 1, ("early",)),
        (3, 1, 0, ()),
    ]
    assert ["cell 4, line 1" in error.where for error in found["errors"]] == [True]


def test_a_template_notebook_keeps_no_solution_anywhere(tmp_path):
    marked = "def f():\n    # BEGIN SOLUTION\n    return 'hush'\n    # END SOLUTION"
    cell = new_code_cell(marked, outputs=[new_output("stream", text="hush")], metadata={"old": "hush"})
    text = new_markdown_cell("Why?\n<!-- BEGIN SOLUTION -->\nhush\n<!-- END SOLUTION -->")
    text.attachments = {"hush.png": {"image/png": "hush"}}
    write_folder(
        tmp_path, {"a.ipynb": nbformat.writes(new_notebook(cells=[cell, text], metadata={"w": "hush"}))}
    )
    template = template_files(Rubric("a", "A", ("a.ipynb",), folder=tmp_path))["a.ipynb"]
    nbformat.validate(nbformat.reads(template, 4))
    assert b"hush" not in template and b"Why?" in template and b"def f()" in template
