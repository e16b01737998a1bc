import json

import pytest

from grader.audit.verify import flaws, mutation_score
from tests.own.courses import example, own_rubric
from tests.support import command, edited, failed, grade, write_folder

LOOKUP = "def f(x, at, names):\n    return {at: x[at], 2: (names[1], x.ndim)}\n"


def test_tuples_and_keys_reach_the_code_and_come_back(grader, tmp_path):
    checks = """rubric.add(values("f.out", 1, "work.f", lambda rng: {
        "x": rng.normal(size=(3, 4)), "at": (1, 2), "names": {1: "one"}}))"""
    rubric = own_rubric(tmp_path, checks, LOOKUP)
    assert grade(grader, rubric, {"work.py": LOOKUP}).score == 1
    wrong = grade(grader, rubric, {"work.py": LOOKUP.replace("x[at]", "-x[at]")})["f.out"]
    assert wrong.message.startswith("f[(1, 2)]: expected") and [line.line for line in wrong.lines] == [2]


@pytest.mark.parametrize("answer", ["object()", "None"])
def test_an_answer_that_cannot_be_compared_costs_the_student_nothing(grader, tmp_path, answer):
    rubric = own_rubric(
        tmp_path, 'rubric.add(values("f.out", 1, "work.f", lambda rng: {}))', f"def f(): return {answer}"
    )
    assert grade(grader, rubric, {"work.py": "def f(): raise ValueError"})["f.out"].status == "grader_error"


@pytest.mark.parametrize(
    ("edits", "costs", "says"),
    [
        (
            [
                ("(x, w)\n", "type('Cache', (), {'x': x, 'w': w})\n"),
                ("x, w = cache", "x, w = cache.x, cache.w"),
            ],
            set(),
            "",
        ),
        ([("self.params[name] +=", "self.params[name] = self.params[name] +")], set(), ""),
        ([("x @ w + b", "x @ w")], {"dense.forward"}, "`b` is never used"),
        ([("x @ w + b, (x, w)", "x @ w + b")], {"dense.forward"}, "What dense_forward returns"),
        ([("d_out.sum(axis=0)", "d_out.mean(axis=0)")], {"dense.db"}, "`mean` is the wrong function"),
        ([("x > 0, 1, slope", "x > 0, 1, 0.01")], {"leaky.forward"}, "leaky_forward: "),
        (
            [("self.momentum * self.v", "self.v")],
            {"train.momentum"},
            "After Momentum.step (call 2), Momentum",
        ),
    ],
)
def test_a_mistake_in_the_layers_costs_its_own_points(quick, tmp_path, edits, costs, says):
    rubric, right = example(tmp_path, "layers")
    result = grade(quick, rubric, {"nn_layers.py": edited(right, *edits)})
    assert failed(result) == costs and says in str([result[id] for id in costs])


COUNTER = """def forward(x, state):
    state["seen"] += len(x)
    state["private"] = x
    return 2 * x, None
def backward(d_out, cache):
    return {"dx": 2 * d_out}
"""


def test_state_in_a_layers_dict_is_compared_as_far_as_it_was_given(grader, tmp_path):
    checks = """rubric.add(*layer("two", {"forward": 1, "x": 1}, "work.forward", "work.backward",
        lambda rng: {"x": rng.normal(size=3), "state": {"seen": 4}}))"""
    rubric = own_rubric(tmp_path, checks, COUNTER)
    assert grade(grader, rubric, {"work.py": COUNTER.replace("private", "mine")}).score == 2
    wrong = grade(grader, rubric, {"work.py": COUNTER.replace("+=", "=")})
    assert failed(wrong) == {"two.forward"} and "state['seen'] after forward" in wrong["two.forward"].message


@pytest.mark.parametrize(
    ("backward", "status"),
    [("2 * d_out", "passed"), ("cache[0] * d_out", "pending"), ("3 * d_out", "failed")],
)
def test_a_backward_pass_does_not_pay_for_a_forward_pass_that_raises(grader, tmp_path, backward, status):
    checks = """rubric.add(*layer("two", {"forward": 1, "x": 1}, "work.forward", "work.backward",
        lambda rng: {"x": rng.normal(size=3), "state": {"seen": 4}}))"""
    work = edited(COUNTER, ("2 * x, None", "2 * y, [2]"), ("2 * d_out", backward))
    assert grade(grader, own_rubric(tmp_path, checks, COUNTER), {"work.py": work})["two.dx"].status == status


def edited_notebook(text, *edits):
    return edited(text, *((json.dumps(old)[1:-1], json.dumps(new)[1:-1]) for old, new in edits))


def test_clusters_may_come_in_another_order_and_mistakes_in_pandas_show_their_line(quick, tmp_path):
    rubric, right = example(tmp_path, "kmeans")
    work = edited_notebook(right, ("points[: self.k]", "points[: self.k][::-1]"), ("ddof=0", "ddof=1"))
    result = grade(quick, rubric, {"kmeans.ipynb": work})
    assert failed(result) == {"table.standardise"}
    assert [(line.cell, line.line) for line in result["table.standardise"].lines] == [(4, 4)]
    work = edited_notebook(right, ("points[: self.k]", "points[: self.k][::-1]"), ("argmin", "argmax"))
    assert "KMeans.centres" in grade(quick, rubric, {"kmeans.ipynb": work})["clusters.kmeans"].message


@pytest.mark.slow
@pytest.mark.parametrize("name", ["layers", "kmeans"])
def test_the_examples_are_sound_and_catch_every_mutant(grader, tmp_path, name):
    rubric, _ = example(tmp_path, name)
    score = mutation_score(grader, rubric)
    assert not list(flaws(grader, rubric)) and score.caught > 20 and not (score.survivors or score.errors)


def test_an_author_sees_where_a_check_and_a_probe_of_theirs_failed(tmp_path):
    checks = """
    from . import probes
    @rubric.check("f.own", 1)
    def own(trial):
        return trial.rng().nromal()
    @rubric.check("f.probed", 1)
    def probed(trial):
        return expect_same_answer(trial, probes.twice)
    """
    probe = {"assignments/own/probes.py": "def twice(code):\n    return 2 * cdoe('work.f')()\n"}
    own_rubric(tmp_path, checks, "# BEGIN SOLUTION\ndef f(): return 1\n# END SOLUTION\n", **probe)
    done = command("verify", "own", "--course", tmp_path)
    assert "trial.rng().nromal()" in done.stderr and "probes.py, line 2" in done.stdout


def test_an_assignment_whose_library_is_missing_stops_no_other(tmp_path):
    rubric, right = example(tmp_path, "layers")
    course = rubric.reference.parents[2]
    head = "from grader.authoring import Rubric\n"
    write_folder(
        course / "assignments",
        {
            "first/rubric.py": "import library_that_nobody_has",
            "first/reference/first.py": "",
            "second/rubric.py": head + "rubric = Rubric('second', '', ('second.py',), imports=('nor_this',))",
            "second/reference/second.py": "",
        },
    )
    assert command(write_folder(tmp_path / "a", {"nn_layers.py": right}), "--course", course).returncode == 0
    for name, library in ("first", "library_that_nobody_has"), ("second", "nor_this"):
        done = command(write_folder(tmp_path / name, {f"{name}.py": "x = 1"}), "--course", course)
        assert done.returncode == 2 and f"pip install {library}" in done.stderr


SOLVE = "import numpy as np\ndef f(a):\n    return np.diag(1 / np.diag(a))\n"


@pytest.mark.parametrize(
    ("work", "status"),
    [
        (SOLVE + "from numpy.linalg import inv\nassert np.allclose(f(np.eye(2)), inv(np.eye(2)))", "passed"),
        ("import numpy as np\ndef f(a): return np.linalg.matrix_power(a, -1)", "passed"),
        ("from numpy.linalg import inv as undo\ndef f(a): return undo(a)", "blocked"),
        (
            "import numpy as np\ndef f(a):\n    try: return np.linalg.inv(a)\n    except Exception: pass",
            "blocked",
        ),
    ],
)
def test_a_forbidden_function_may_be_imported_and_tried_but_not_used(grader, tmp_path, work, status):
    checks = 'rubric.add(values("f.out", 1, "work.f", lambda rng: {"a": np.diag(rng.uniform(1, 2, 3))}))'
    result = grade(
        grader, own_rubric(tmp_path, checks, SOLVE, 'forbidden=("numpy.linalg.inv",)'), {"work.py": work}
    )
    assert result["f.out"].status == status and (status == "passed") == (
        result["api.imports"].status == "passed"
    )


def test_a_misspelt_forbidden_name_is_the_rubrics_fault(grader, tmp_path):
    checks = 'rubric.add(signature("api.f", "work.f(a)"))'
    result = grade(
        grader, own_rubric(tmp_path, checks, SOLVE, 'forbidden=("numpy.linalg.ivn",)'), {"work.py": SOLVE}
    )
    assert result["api.f"].status == "grader_error" and "numpy.linalg.ivn" in result["api.f"].message


@pytest.mark.parametrize(
    "reading",
    [
        "pd.read_csv('/content/drive/MyDrive/ML 101/hw2/tables/prices.csv')",
        "pd.read_csv(Path('/content/gdrive/My Drive') / FOLDER / 'tables' / 'prices.csv')",
        "os.chdir('/content/drive/MyDrive/' + FOLDER) or pd.read_csv('tables/prices.csv')",
        "np.loadtxt('/kaggle/input/hw2/tables/prices.csv', skiprows=1)",
    ],
)
def test_a_given_file_is_found_under_a_colab_path(grader, tmp_path, reading):
    head = "import os, numpy as np, pandas as pd\nfrom pathlib import Path\n"
    rubric = own_rubric(
        tmp_path,
        'rubric.add(values("f.out", 1, "work.f", lambda rng: {}))',
        "def f(): return 7.0",
        'given=("tables/prices.csv",), imports=("numpy", "pandas")',
        **{"assignments/own/reference/tables/prices.csv": "price\n3\n4\n"},
    )
    mounting = "from google.colab import drive\ndrive.mount('/content/drive')\nFOLDER = 'hw2'\n"
    work = f"{head}{mounting}PRICES = {reading}\ndef f(): return np.asarray(PRICES).sum()"
    assert grade(grader, rubric, {"work.py": work}).score == 1
