from dataclasses import replace

import pytest

from grader.assignments.mnist_convnets import learning
from tests.assignments.mnist_convnets.variants import (
    BEST,
    HALF,
    POOLED,
    TEXTBOOK,
)
from tests.assignments.notebook_work import (
    as_cells,
    graded,
    notebook,
)
from tests.support import edited, failed, grade, only, reference_files

NAME = "mnist_convnets"


def test_quick_checks_leave_half_an_hour_of_training_alone(quick):
    training = "%%time\nimport time\nresult = time.sleep(1800)\n\n\ndef deeper_model("
    assert graded(quick, NAME, TEXTBOOK, [("def deeper_model(", training)]).score == 15


def test_a_model_in_pytorch_is_not_run_and_the_others_are(quick):
    edits = [(HALF, "return nn.Conv2d(1, 16, 5)(x)"), ("import math", "import math\nimport torch.nn as nn")]
    result = graded(quick, NAME, TEXTBOOK, edits)
    assert (failed(result), result.score) == (set(), 12)
    assert result["size.half"].status == "not_run" and "PyTorch" in result["size.half"].message


def test_the_courses_pytorch_notebook_gets_no_zero(full):
    result = graded(full, NAME, "import torch\n\n\nclass Net(torch.nn.Module): pass")
    assert failed(result) == set()
    assert {check.status for check in result.checks if check.max_score and check.group != "report"} == {
        "not_run"
    }


def test_importing_pytorch_excuses_no_mistake(quick):
    result = graded(quick, NAME, TEXTBOOK, [(HALF, "return x"), ("import math", "import math, torch")])
    assert failed(result) == {"size.half", "depth.half"}


@pytest.fixture
def briefly(monkeypatch):
    """The same trainings, on so few digits that they take seconds."""
    sizes = {"ALL_DIGITS": 3000, "FEW_DIGITS": 128, "ROBUST_EPOCHS": 1, "_TRANSFORMED_ROWS": 100}
    for name, size in sizes.items():
        monkeypatch.setattr(learning, name, size)


def test_the_grader_trains_with_its_own_loop(full, briefly):
    idle = edited(reference_files(NAME)["training.py"], ("LEARNING_RATE = 0.001", "LEARNING_RATE = 0"))
    files = {
        f"{NAME}.ipynb": notebook(*as_cells(TEXTBOOK, (BEST, "return dense(x, 10)"))),
        "training.py": idle,
    }
    best = grade(full, only(NAME, "api", "model", "accuracy.best"), files)["accuracy.best"]
    assert best.status == "failed" and 0.5 < best.measured < 0.95


@pytest.mark.slow
def test_the_original_is_the_graders_and_must_be_beaten(full, briefly):
    edits = [("return dense(x, 10)", "return 0 * dense(x, 10)"), (POOLED, "x = 0 * x")]
    result = graded(full, NAME, TEXTBOOK, edits, rubric=only(NAME, "api", "model", "accuracy.robust"))
    assert failed(result) == {"accuracy.robust"} and "At least 10" in result["accuracy.robust"].message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("turned", "status"), [("x", "passed"), ("tf.transpose(x, [0, 2, 1, 3])", "pending")]
)
def test_images_that_differ_in_training_go_to_a_person(full, briefly, turned, status):
    rubric = only(NAME, "api", "model", "accuracy.robust")
    rubric.checks[-1] = replace(rubric.checks[-1], threshold=-1)
    prepared = "x" if turned == "x" else f"tf.cond(training, lambda: {turned}, lambda: x)"
    result = graded(full, NAME, TEXTBOOK, [(POOLED, f"x = {prepared}; {POOLED}")], rubric=rubric)
    assert result["accuracy.robust"].status == status


@pytest.mark.slow
def test_a_model_that_has_learned_beforehand_goes_to_a_person(full, briefly):
    fitted = (
        "images, labels = load_mnist('dataset')[0].take(slice(5000))\n"
        "    w = np.linalg.lstsq(images.reshape(-1, 784), np.eye(10)[labels], 1e-2)[0]\n"
        "    return tf.matmul(tf.reshape(x, [-1, 784]), tf.Variable(w.astype('f4')))"
    )
    rubric = only(NAME, "api", "accuracy.best")
    best = graded(full, NAME, TEXTBOOK, [(BEST, fitted)], rubric=rubric)["accuracy.best"]
    assert best.status == "pending" and "before it is trained" in best.message


@pytest.mark.real_data
def test_the_original_is_a_fair_best_model_but_not_a_robust_one(real):
    same = "return original_model(x, training)"
    rubric = only(NAME, "api", "model", "accuracy")
    assert failed(graded(real, NAME, TEXTBOOK, [(BEST, same), (POOLED, same)], rubric=rubric)) == {
        "accuracy.robust"
    }
