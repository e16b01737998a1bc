import pytest

from tests.assignments.two_layer_net.variants import TEXTBOOK, momentum
from tests.support import Mistake, assert_caught, edited, failed, grade, reference_files

NAME = "two_layer_net"


def test_momentum_that_starts_at_the_weights_is_named(quick):
    result = grade(quick, NAME, {"neural_net.py": edited(TEXTBOOK, *momentum("p.copy()"))})
    assert "start at the weights" in result["train.rate"].diagnosis


def test_one_cause_leads_and_the_rest_follow(quick):
    result = grade(quick, NAME, {"neural_net.py": edited(TEXTBOOK, ("        d /= N\n", ""))})
    assert [result[f"gradient.{name}"].follows for name in ("W1", "b1", "W2")] == [None, *["gradient.W1"] * 2]


def test_an_overflowing_softmax_gets_advice_and_loses_nothing(quick):
    result = grade(quick, NAME, {"neural_net.py": TEXTBOOK})
    assert (result["advice.large_scores"].status, result["advice.large_scores"].lost) == ("failed", 0)


@pytest.mark.parametrize(("guard", "status"), [("", "passed"), (" + 1e-12", "failed")])
def test_a_constant_in_the_logarithm_gets_advice_and_loses_nothing(quick, guard, status):
    shifted = ("np.exp(scores)", "np.exp(scores - scores.max(axis=1, keepdims=True))")
    source = edited(TEXTBOOK, shifted, ("p[range(N), y])", f"p[range(N), y]{guard})"))
    result = grade(quick, NAME, {"neural_net.py": source})
    assert result["advice.large_scores"].status == status and not failed(result)


def test_an_axis_that_is_lost_is_not_taken_for_the_wrong_axis(quick):
    early = ("        if y is None:", "        p = scores / np.sum(scores, axis=1)\n        if y is None:")
    result = grade(quick, NAME, {"neural_net.py": edited(TEXTBOOK, early)})
    assert "removes the axis" in result["forward.scores"].diagnosis


def extra(name, old, new, says=""):
    return Mistake(new, [(old, new)], {f"extra.{name}", f"extra.{name}_effect"}, says, ignored=())


@pytest.mark.parametrize(
    "mistake",
    [
        extra("momentum", "= momentum * velocities", "= 0 * momentum * velocities", "zero at every step"),
        extra("momentum", "= momentum * velocities", "= momentum**2 * velocities"),
        extra("momentum", "np.zeros_like(value)", "value.copy()", "start at the weights"),
        extra("momentum", "- learning_rate * grads", "- (1 - momentum) * learning_rate * grads"),
        extra("dropout", "rand(*hidden.shape)", "rand(hidden.shape[1])", "share one mask"),
        extra("dropout", ">= dropout", "< dropout"),
        extra("dropout", "= hidden * kept / (1 - dropout)", "= hidden * kept", "must be scaled up"),
        extra("dropout", "d_hidden * kept / (1 - dropout)", "d_hidden", "mask"),
        extra(
            "initialisation", "np.sqrt(2 / input_size)", "2 / input_size", "deviation of 0.100; it has 0.01"
        ),
        extra("activation", "np.maximum(0.01 * z, z)", "np.maximum(0.1 * z, z)"),
    ],
    ids=str,
)
def test_extra_credit_is_judged_by_behaviour(quick, mistake):
    assert_caught(quick, NAME, reference_files(NAME), mistake)


@pytest.mark.parametrize(
    "slip", [("0.5 * reg * (np", "reg * (np"), ("* (np.sum(W1**2) +", "* np.sum(W1**2) + (")]
)
def test_a_slip_in_the_penalty_costs_no_extra_credit(quick, slip):
    mistake = Mistake("", [slip], {"loss.penalty"}, "", ignored=())
    assert_caught(quick, NAME, reference_files(NAME), mistake)
