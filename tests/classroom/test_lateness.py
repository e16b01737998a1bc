import pytest

from grader.errors import InputError
from tests.classroom.toy import work
from tests.support import write_folder


@pytest.mark.parametrize(
    ("rows", "percent", "expected"),
    [
        ([], 10, "pending"),
        ([], 0, "120"),
        (["days late,0"], None, "120"),
        (["days late,2"], None, "pending"),
        (["days late,1.1"], 10, "100"),
        (["days late,3", "days of extension,2"], 10, "110"),
        (["days late,2", "days of extension,2"], 10, "120"),
        (["days late,30"], 10, "0"),
        (["total,70"], 10, "70"),
    ],
)
def test_late_work(toy, rows, percent, expected):
    write_folder(toy.download, {"ada_LATE_1_2_work.py": work()})
    toy.write_marks(*(f"ada_1,{row}" for row in ("report.content,20", *rows)))
    assert toy.outcomes(None, *([] if percent is None else ["--late-penalty", percent])) == {
        "ada_1": expected
    }


def test_the_days_are_asked_for_again_after_a_later_upload_even_of_the_same_file(toy):
    write_folder(toy.download, {"ada_LATE_1_2_work.py": work()})
    toy.write_marks("ada_1,report.content,20", "ada_1,days late,1")
    assert toy.outcomes(None, "--late-penalty", 10) == {"ada_1": "110"}
    (toy.download / "ada_LATE_1_2_work.py").rename(toy.download / "ada_LATE_1_9_work-1.py")
    assert toy.outcomes() == {"ada_1": "pending"}
    toy.mark("ada_1", "days late", 3)
    assert toy.outcomes() == {"ada_1": "90"}


def penalties(toy, roster, *options):
    """In days, or None where a person is asked."""
    grades = toy.settle(roster, "--late-penalty", 1, *options)
    asked = {row["student"] for row in toy.sheet() if row["item"] == "days late"}
    return [None if key in asked else int(row["late_penalty"]) for key, row in grades.items()]


# The clocks of New York go back on 2 November 2031.
TIMES = [
    "2031-11-01 23:59:20.5 -04:00",
    "2031-11-02 00:00:00 -04:00",
    "2031-11-02 23:30:00 -05:00",
    "2031-11-03 04:30:00 Z",
    "2031-11-03 00:00:00 -05:00",
]


def test_days_are_counted_on_the_courses_calendar(toy):
    listed = (f"s{n}:\n  :submitters: [{{':name': s{n}}}]\n  :created_at: {t}\n" for n, t in enumerate(TIMES))
    write_folder(toy.download, {"submission_metadata.yml": "".join(listed)})
    toy.hand_in(**{f"s{n}": work() for n in range(len(TIMES))})
    with pytest.raises(InputError, match="--time-zone"):
        toy.settle(None, "--due", "2031-11-01T23:59")
    assert penalties(toy, None, "--due", "2031-11-01T23:59-04:00") == [0, 1, 1, None, 2]
    assert penalties(toy, None, "--due", "2031-11-01 23:59", "--time-zone", "america/new york") == [
        0,
        1,
        1,
        1,
        2,
    ]
    toy.mark("everyone", "days of extension", 1)
    assert penalties(toy, None) == [0, 0, 0, 0, 1]


def test_moodles_own_account_and_a_worksheet_that_is_older_than_the_download(toy):
    statuses = ["", " - 40 secs late", " - 2 days 3 hours late - Graded", " - 2 Tage zu spät"]
    statuses += [" - Extension granted until: Monday 3 March 2031", " - 1 day late"]
    rows = (f"Participant {n},P{n},Submitted for grading{status}\n" for n, status in enumerate(statuses, 1))
    write_folder(toy.download, {f"P{n}_{n}_assignsubmission_file/work.py": work() for n in range(1, 7)})
    assert penalties(toy, roster := f"Identifier,Full name,Status\n{''.join(rows)}Total,,") == [
        0,
        0,
        3,
        None,
        0,
        None,
    ]
    write_folder(toy.download, {"P3_3_assignsubmission_file/work.py": work(0.1)})
    assert penalties(toy, None)[2] is None
    assert penalties(toy, roster.replace("2 days", "4 days"))[2] == 5


def test_gradescopes_own_account(toy):
    toy.hand_in(a=work(), b=work())
    assert penalties(toy, "Name,Lateness (H:M:S)\na,00:00:20\nb,25:10:00") == [0, 2]
