import json
from dataclasses import replace

import pytest

from grader.classroom.cache import reweighted
from grader.errors import InputError
from grader.result import CheckResult, Result
from tests.classroom.toy import RUBRIC, with_check, work
from tests.support import write_folder


@pytest.fixture
def five(toy):
    toy.hand_in(a=work(0.5), b=work(0.6), c=work(0.5 + 1e-15), d=work(0.4, "x * x"), e=work(0.3, "x * x"))
    return toy


def column(grades, name):
    return [row[name] for row in grades.values()]


def test_ties_share_the_better_rank(five):
    grades = five.settle()
    assert column(grades, "rank") == ["2", "1", "2", "4", "5"]
    assert column(grades, "extra.rank") == ["10", "20", "10", "0", "0"]
    assert "Rank 2 of 5" in five.page("a")


def test_a_pair_takes_one_place(toy):
    toy.hand_in(**{"a+b": work(0.6), "c": work(0.5)})
    assert column(toy.settle(), "rank") == ["1", "1", "2"]


def test_partners_who_each_hand_in_take_one_place(toy):
    toy.hand_in(a=work(0.7), b=work(0.7), c=work(0.6), d=work(0.6, first="0"), e=work(0.5))
    assert column(toy.settle("login,team\na\nb\nc,x\nd,x\ne"), "rank") == ["1", "1", "2", "2", "3"]


def test_where_the_lowest_wins_a_team_is_placed_by_its_lowest_value(toy):
    rubric = toy.course / "assignments/toy/rubric.py"
    rubric.write_text(rubric.read_text().replace("listed=3", "lowest_first=True"))
    toy.hand_in(a=work(0.1), b=work(0.3), c=work(0.2))
    grades = toy.settle("login,team\na,x\nb,x\nc")
    assert (grades["a"]["rank"], grades["c"]["rank"]) == ("1", "2")


@pytest.mark.parametrize(("mark", "outcome"), [(60, "pending"), (30, "50")])
def test_what_an_overruled_failure_had_blocked_goes_to_a_person(toy, mark, outcome):
    def blocked(_, result):
        return with_check(result, "accuracy.test", status="blocked", score=0, follows="answer.double")

    toy.configure()
    toy.hand_in(ada=work(double="x * x"))
    toy.settle(change=blocked)
    toy.write_marks("ada,report.content,20", f"ada,answer.double,{mark}")
    assert toy.outcomes() == {"ada": outcome}


@pytest.mark.parametrize("status", ["passed", "failed"])
def test_a_check_that_had_no_points_is_graded_again_once_it_has_some(status):
    result = Result("toy", "Toy", "a", (CheckResult("answer.double", "Double", status, 0, 0),))
    assert reweighted(result, {"answer.double": 10}) is None


def test_with_the_ranked_check_off_a_person_gives_the_points(five):
    write_folder(five.course, {"course.toml": '[toy]\noff = ["accuracy.test"]'})
    assert set(column(five.settle(), "rank")) == {""}
    assert {row["item"] for row in five.sheet()} == {"report.content", "extra.rank"}


def test_practice_data_gives_no_points_and_no_final_grade(five):
    five.write_marks("b,report.content,20")
    grades = five.settle(change=lambda key, result: replace(result, data="practice"))
    assert set(column(grades, "extra.rank")) == {""}
    assert (grades["b"]["status"], five.canvas()) == ("practice data", {})


def test_the_ranking_waits_for_an_open_accuracy_and_a_person_can_strike_it_out(five):
    def too_good(key, result):
        return with_check(result, "accuracy.test", status="pending", score=0) if key == "b" else result

    assert set(column(five.settle(change=too_good), "extra.rank")) == {""}
    five.write_marks("b,accuracy.test,0")
    assert column(five.settle(), "extra.rank") == ["20", "0", "20", "10", "0"]
    five.write_marks("b,accuracy.test,20")
    assert column(five.settle(), "extra.rank") == ["10", "20", "10", "0", "0"]


def test_unreadable_work_is_no_zero_and_holds_the_ranking_but_a_missing_student_does_not(five):
    write_folder(five.download, {"f.zip": "no zip"})
    roster = "login\n" + "\n".join("abcdefg")
    grades = five.settle(roster)
    assert [(grades[key]["status"], grades[key]["score"]) for key in "fg"] == [
        ("unreadable", ""),
        ("missing", ""),
    ]
    assert "Cannot unpack f.zip" in grades["f"]["notes"] and "Cannot unpack f.zip" in five.page()
    assert grades["b"]["extra.rank"] == ""
    five.write_marks("f,total,0")
    assert five.settle(roster)["b"]["extra.rank"] == "20"
    assert five.canvas() == {"f": "0"}


def test_the_class_page_names_mistakes_and_alerts_and_a_students_page_has_no_alert(five):
    five.settle(change=lambda key, result: replace(result, alerts=("Tried the reference.",) * (key == "a")))
    mistake = five.page().partition("commonest mistakes")[2].partition("<h2>")[0]
    assert "2 students" in mistake and "It squares." in mistake
    assert [key for key in "abcde" if f"feedback/{key}.html" in mistake] == ["d", "e"]
    assert "Tried the reference." in five.page()
    assert "Tried the reference." not in five.page("a")


@pytest.mark.parametrize(
    ("files", "regraded"),
    [
        ({}, ""),
        ({"download/c/work.py": work(0.45)}, "c"),
        ({"download/c/report.pdf": "new"}, "c"),
        ({"course/assignments/toy/reference/README.md": "Reworded."}, ""),
        ({"course/assignments/toy/reference/work.py": work(double="x + x")}, "abcde"),
        ({"course/assignments/toy/rubric.py": RUBRIC + "# changed"}, "abcde"),
        ({"course/course.toml": "[toy.limits]\ncall_seconds = 9"}, "abcde"),
        ({"course/course.toml": "[toy.points]\nanswer.double = 0\nreport.content = 5"}, ""),
    ],
)
def test_only_what_changed_is_regraded(toy, files, regraded):
    toy.hand_in(**{key: work(index / 10) for index, key in enumerate("abcde")})
    toy.settle()
    write_folder(toy.home, files)
    toy.settle()
    assert "".join(toy.graded) == regraded


def test_a_quick_run_does_not_cost_the_full_results(five):
    five.settle()
    five.settle(None, "--quick")
    assert five.graded
    five.settle()
    assert five.graded == []


def test_a_grader_error_is_never_final_or_reused(five):
    def error(key, result):
        return with_check(result, "answer.double", status="grader_error", score=0) if key == "d" else result

    five.write_marks("d,report.content,20")
    assert (five.settle(change=error)["d"]["status"], five.canvas()) == ("grader error", {})
    five.settle()
    assert five.graded == ["d"]


def test_an_unconfined_result_is_not_reused_by_a_confined_run(five):
    five.settle(None, "--unconfined", change=lambda key, result: replace(result, confinement="none"))
    five.settle()
    assert "b" in five.graded


def test_a_check_that_was_not_run_is_tried_again_once_a_program_is_installed(five, monkeypatch):
    def lacking(key, result):
        return with_check(result, "answer.double", status="not_run", score=0) if key == "d" else result

    five.settle(change=lacking)
    five.settle()
    assert five.graded == []
    monkeypatch.setenv("PATH", str(write_folder(five.home / "bin", {"compiler": ""})))
    five.settle()
    assert five.graded == ["d"]


def test_a_spoilt_record_is_graded_again(five):
    before = five.settle()
    for record in (five.out / "state").glob("*.json"):
        record.write_text("")
    assert five.settle() == before


def test_a_run_that_is_cut_short_leaves_no_old_import_file(five):
    def interrupt(key, result):
        raise KeyboardInterrupt

    five.settle()
    five.hand_in(e=work(0.9))
    with pytest.raises(KeyboardInterrupt):
        five.settle(change=interrupt)
    assert not (five.out / "canvas.csv").exists()


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({"grades.csv": "mine"}, "would be lost"),
        ({"feedback/ada.html": "mine"}, "would be lost"),
        ({"state/class.json": json.dumps({"format": 1, "assignment": "other"})}, "grades of other"),
        ({"state/class.json": json.dumps({"format": 3})}, "later grader"),
    ],
)
def test_anothers_folder_is_left_alone(five, files, says):
    write_folder(five.out, files)
    with pytest.raises(InputError, match=says):
        five.settle()
    assert {name: (five.out / name).read_text() for name in files} == files
