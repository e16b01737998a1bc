"""Notebooks as people really leave them, graded as the two-layer assignment."""

import json
from dataclasses import replace

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from grader.assignments import load_rubric, recognise
from grader.checks.notebooks import Notebook
from grader.errors import InputError
from grader.rubric import Check, Rubric
from grader.template.files import template_files
from grader.verdicts import Passed
from tests.assignments.two_layer_net.variants import PREDICT, SCORES, TEXTBOOK
from tests.core.work import NAME, in_predict
from tests.support import edited, failed, grade, write_folder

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
        "plt.plot(range(later)); plt.title('early'); plt.show(); plt.imshow([[1, 2]])",
        "1 / 0",
        "later = len(os.listdir('/home/someone/data/mnist/'))\nplt.figure()",
    )
    assert failed(grade(full, rubric, {"neural_net.ipynb": cells})) == set()
    assert [(f.cell, f.images, f.curves, f.titles) for f in found["figures"]] == [
        (2, 0, 1, ("early",)),
        (2, 1, 0, ()),
    ]
    assert ["cell 3, line 1" in error.where for error in found["errors"]] == [True]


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
