import pytest

from tests.assignments.notebook_work import graded
from tests.assignments.sparse_coding.variants import (
    CODE,
    GRADIENT,
    MOVE,
    PRODUCT,
    RETURN,
    START,
    TEXTBOOK,
    UNIT,
)
from tests.support import failed, only, recording

NAME = "sparse_coding"


def test_quick_checks_leave_half_an_hour_of_training_alone(quick):
    training = "%%time\nimport time\nresult = time.sleep(1800)\n\n\ndef update_codebook("
    assert graded(quick, NAME, TEXTBOOK, [("def update_codebook(", training)]).score == 20


def test_a_gradient_that_fits_its_own_summed_objective_is_right(quick):
    edits = [("(error + penalty) / X.shape[1]", "error + penalty"), (".dot(A.T) / X.shape[1]", ".dot(A.T)")]
    assert failed(graded(quick, NAME, TEXTBOOK, edits)) == {"coding.objective"}


@pytest.mark.parametrize(
    ("edits", "costs"),
    [
        ([(PRODUCT, "raise ValueError")], {"coding.reconstruct"}),
        ([(PRODUCT, "return 2 * V @ A"), ("X - reconstruct(V, A)", "X - V @ A")], {"coding.reconstruct"}),
        ([(PRODUCT, "return 2 * V @ A"), ("0.5 * ((X", "((X")], {"coding.reconstruct", "coding.objective"}),
        (
            [(GRADIENT, "return 0"), (MOVE, "V = V - step_size * (V @ A - X) @ A.T / X.shape[1]")],
            {"gradient.codebook"},
        ),
        ([(GRADIENT, "return 0"), (UNIT, "return V")], {"gradient.codebook", "gradient.update"}),
        (
            [(UNIT, "return V"), (CODE, f"assert np.allclose(np.linalg.norm(V, axis=0), 1); {CODE}")],
            {"gradient.update"},
        ),
    ],
)
def test_a_wrong_function_costs_its_callers_nothing_and_hides_none_of_their_mistakes(quick, edits, costs):
    assert failed(graded(quick, NAME, TEXTBOOK, edits)) == costs


@pytest.mark.parametrize(
    "answer", ["None", "np.nan", "0", "'text'", "[], []", "np.zeros((16, 11)), [0] * 10"]
)
def test_empty_answers_earn_nothing(quick, answer):
    names = ("reconstruct", "objective", "encode", "codebook_gradient", "update_codebook", "learn_codebook")
    cells = ["import numpy as np", *(f"def {name}(*_): return {answer}" for name in names)]
    result = graded(quick, NAME, "\n\n\n".join(cells))
    assert failed(result) and result.score == 0


def learned(grader, *edits):
    result = graded(grader, NAME, TEXTBOOK, edits, rubric=only(NAME, "api", "coding", "gradient", "codebook"))
    return failed(result, but=("coding", "gradient"))


@pytest.mark.parametrize(
    "atoms",
    [
        pytest.param("np.random.randn(144, num_atoms)", marks=pytest.mark.slow),
        pytest.param("patches[:, :num_atoms]", marks=pytest.mark.slow),
        "np.linalg.eigh(np.cov(patches))[1][:, -num_atoms:]",
    ],
)
def test_a_codebook_that_was_not_learned_fails(full, atoms):
    edit = (START, f"V, changes = {atoms}, []\n    {RETURN}")
    assert learned(full, edit) == {"codebook.objective", "codebook.atoms"}


@pytest.mark.parametrize(
    ("edits", "status"),
    [pytest.param([], "failed", marks=pytest.mark.slow), ([("0.5 * ((X", "((X")], "not_run")],
    ids=["right functions", "wrong objective"],
)
def test_the_self_check_scores_a_codebook_with_the_students_code(quick, full, monkeypatch, edits, status):
    monkeypatch.setattr(full, "has_a_marker", False)
    unlearned = (START, f"V, changes = patches[:, :num_atoms], []\n    {RETURN}")
    rubric = only(NAME, "api", "coding", "gradient", "codebook.objective")
    result = graded(
        full, NAME, TEXTBOOK, [unlearned, *edits], rubric=rubric, reference=recording(quick, NAME)
    )
    assert {check.id: check.status for check in result.checks}["codebook.objective"] == status


@pytest.mark.slow
@pytest.mark.parametrize(
    "edits",
    [[], [(".dot(A.T) / X.shape[1]", ".dot(A.T)"), ("lam / V.shape[0]", "lam")]],
    ids=["right", "scaled"],
)
def test_a_learned_codebook_passes_even_if_factors_are_wrong(full, edits):
    assert learned(full, *edits) == set()


def test_what_was_postponed_in_loading_lasso_loads_when_it_is_used(quick):
    uses = (
        "from sklearn.preprocessing import power_transform; "
        "power_transform([[1.0], [2.0], [4.0]]); "
        "from sklearn.metrics import label_ranking_average_precision_score as ranking; "
        "assert ranking([[1, 0, 0]], [[0.5, 0.9, 0.1]]) == 0.5; "
        "from scipy.stats import kurtosis; assert kurtosis([0, 1]) == -2"
    )
    result = graded(quick, NAME, TEXTBOOK, [(PRODUCT, f"{uses}; {PRODUCT}")], only(NAME, "api", "coding"))
    assert not failed(result)
