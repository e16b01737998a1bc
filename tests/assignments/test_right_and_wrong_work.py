import pytest

from tests.assignments.work import WORK
from tests.support import assert_caught_alike, assert_explained, failed, grade, with_seed


def each(chosen):
    cases = [pytest.param(work, one, id=f"{work.name}: {one}") for work in WORK for one in chosen(work)]
    return pytest.mark.parametrize(("work", "case"), cases)


@each(lambda work: work.right)
@pytest.mark.parametrize("seeds", [1, pytest.param(200, marks=pytest.mark.many_seeds)])
def test_right_work_passes_however_it_is_written(quick, work, case, seeds):
    results = (grade(with_seed(quick, seed), work.rubric, work.right[case]) for seed in range(seeds))
    unfair = {
        seed: [result[id] for id in failed(result, but=work.excused)]
        for seed, result in enumerate(results)
        if failed(result, but=work.excused) or result.score != work.points
    }
    assert unfair == {}


@each(lambda work: work.mistakes)
def test_a_mistake_costs_its_own_points_and_is_named_or_located(quick, work, case):
    assert_explained(quick, *work.case(case))


@each(lambda work: work.mistakes[1::24])
def test_recorded_answers_explain_a_mistake_as_live_ones_do(quick, work, case):
    assert_caught_alike(quick, *work.case(case))


@pytest.mark.many_seeds
@each(lambda work: work.mistakes + work.later_mistakes)
def test_a_mistake_costs_the_same_on_any_seed_and_from_a_recording(quick, work, case):
    assert_caught_alike(quick, *work.case(case))
    for seed in range(3):
        assert_explained(with_seed(quick, seed), *work.case(case))
