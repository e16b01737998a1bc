"""From each platform and back. What a platform accepts is restated here from its source or its manual."""

import csv
import re
import zipfile

import pytest

from grader.classroom import intake
from grader.course import Course
from grader.errors import InputError
from tests.classroom.toy import rows_of, work
from tests.support import write_folder

RIGHT, WRONG = work(0.1), work(0.2, "x * x")
NAMES = ["Mia Holt", "Ned Orr", "Pia Ray", "Uma Wells"]


@pytest.fixture
def marked(toy):
    """Grades a download with every report marked 0, and gives each person's outcome: 80 if right, else 20."""

    def grade(files, roster, *options):
        toy.configure()
        write_folder(toy.download, files)
        toy.settle(roster, *options)
        toy.mark_reports(0)
        grades = toy.settle().values()
        return {row["name"]: row["score"] if row["status"] == "final" else row["status"] for row in grades}

    return grade


def pages(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def moodle_participant(path):
    """mod/assign/feedback/file/importziplib.php, which needed a fifth part before 4.1."""
    _, id, kind, plugin, _ = path.split("/")[0].split("_", 4)
    assert (kind, plugin) == ("assignsubmission", "file") and path.split("/")[-1][0] not in ".~"
    return int(id)


def moodle_grades(toy, headings=("Identifier", "Grade", "Last modified (grade)"), word="Participant "):
    """mod/assign/feedback/offline: three headings, an id after a fixed word, and a grade within range."""
    rows = rows_of(toy.out / "moodle.csv")
    assert set(headings) <= rows[0].keys()
    return {int(row[headings[0]][len(word) :]): float(row[headings[1]]) for row in rows}


def worksheet(groups, maximum="100.00"):
    header = "Identifier,Full name,Email address,Status,Group,Grade,Maximum Grade,Last modified (grade)\n"
    people = enumerate(zip(NAMES, groups, strict=True), 1)
    return header + "".join(
        f"Participant {n},{name},,Submitted,{group},,{maximum},-\n" for n, (name, group) in people
    )


GROUPS = {"Owls_4_assignsubmission_file/work.py": RIGHT, "Red Kites_1_assignsubmission_file/work.py": WRONG}
BY_TEAM = dict(zip(NAMES, ["80", "80", "20", "20"], strict=True))


def test_moodle_groups_there_and_back(toy, marked):
    assert marked(GROUPS, worksheet(["Owls", "Owls", "Red_Kites", "Red_Kites"])) == BY_TEAM
    assert moodle_grades(toy) == {1: 80, 2: 80, 3: 20, 4: 20}
    assert {row["Last modified (grade)"] for row in rows_of(toy.out / "moodle.csv")} == {"-"}
    sent = {moodle_participant(path): page for path, page in pages(toy.out / "moodle-feedback.zip").items()}
    assert [name in sent[n] for n, name in enumerate(NAMES, 1)] == [True] * 4


def test_a_moodle_groups_id_is_never_taken_for_a_participants(toy, marked):
    assert marked(GROUPS, None) == {"Owls": "80", "Red Kites": "20"}
    assert not list(toy.out.glob("moodle*")) and "worksheet" in toy.said
    assert set(toy.outcomes(worksheet([""] * 4)).values()) == {"author in doubt"}
    toy.settle(worksheet(["Owls", "Owls", "Red Kites", "Red Kites"]))
    assert toy.canvas() == BY_TEAM


SINGLES = {f"{name}_{n}_assignsubmission_file/work.py": RIGHT for n, name in enumerate(NAMES, 1)}


def test_moodles_maximum_and_excusals(toy, marked):
    marked(SINGLES, worksheet([""] * 4, "10.00"))
    toy.mark("Mia Holt_1", "adjustment", 30)
    toy.mark("Ned Orr_2", "total", "EX")
    toy.mark("Pia Ray_3", "report.content", "remove")
    toy.settle()
    assert moodle_grades(toy) == {1: 10, 4: 8}
    assert re.search("excused: Ned Orr_2.*higher grade: Mia Holt_1", toy.said, re.DOTALL)


@pytest.mark.parametrize(
    ("headings", "word"),
    [
        (
            "ID,Vollständiger Name,E-Mail-Adresse,Status,Gruppe,Bewertung,Bestwertung,Geändert",
            "Teilnehmer/in",
        ),
        (
            "Identifiant,Nom complet,Adresse de courriel,Statut,Groupe,Note,Note maximale,Modifié",
            "Participant ",
        ),
    ],
)
def test_a_worksheet_in_another_language(toy, marked, headings, word):
    people = enumerate(zip(NAMES, ["Owls", "Owls", "Red Kites", "Red Kites"], strict=True), 1)
    rows = (f'\n{word}{n},{name},p{n}@example.org,x,{group},,"100,00",-' for n, (name, group) in people)
    assert marked(GROUPS, headings + "".join(rows)) == BY_TEAM
    columns = headings.split(",")
    assert moodle_grades(toy, (columns[0], columns[5], columns[7]), word) == {1: 80, 2: 80, 3: 20, 4: 20}


def gradebook(teams):
    people = enumerate(zip(NAMES, teams, strict=True), 501)
    return "Student,ID,SIS Login ID,Team\n" + "".join(
        f"{name},{n},u{n},{team}\n" for n, (name, team) in people
    )


@pytest.mark.parametrize("groups", [("owls", "redkites"), ("pair_1", "pair_12"), ("a_b", "7")])
def test_canvas_groups_there_and_back(toy, marked, groups):
    files = {f"{groups[0]}_502_88001_work.py": RIGHT, f"{groups[1]}_LATE_503_88002_work.py": WRONG}
    flagged = BY_TEAM | dict.fromkeys(["Mia Holt", "Uma Wells"], "author in doubt")
    assert marked(files, gradebook([""] * 4), "--late-penalty", 0) == flagged
    assert marked(files, gradebook("aabb")) == BY_TEAM == toy.canvas()
    # lib/gradebook_importer.rb
    header, _, *rows = csv.reader((toy.out / "canvas.csv").read_text().splitlines())
    assert header[:5] == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
    assert [row[1] for row in rows] == ["501", "502", "503", "504"]
    # infer_comment_context_from_filename: a user's id, then that of one of their attachments.
    names = pages(toy.out / "canvas-feedback.zip")
    assert [[part for part in name.split("_") if part.isdigit()] for name in sorted(names)] == [
        ["502", "88001"],
        ["503", "88002"],
    ]


def test_a_partners_own_mark_is_not_sent_to_the_whole_group(toy, marked):
    marked({"owls_502_88001_work.py": RIGHT}, gradebook("aabb"))
    toy.mark("u501", "adjustment", -5)
    toy.settle()
    assert pages(toy.out / "canvas-feedback.zip") == {} and "unlike a partner: u501, u502" in toy.said


def test_blackboard_there_and_back(toy, marked):
    stem = "Nets and_more_{}_attempt_2031-03-0{}-10-00-00"
    files = {
        stem.format("m_holt", 1) + "_work.py": WRONG,
        stem.format("m_holt", 3) + "_work.py": RIGHT,
        stem.format("m_holt", 3) + ".txt": "Name: Mia Holt (m_holt)\n",
        stem.format("norr", 1) + "_work.py": WRONG,
    }
    roster = '"Last Name","First Name","Username"\n"Holt","Mia","m_holt"\n"Orr","Ned","norr"\n'
    late = ("--due", "2031-03-01T23:59", "--late-penalty", 5, "--column", "HW [Total Pts: 100] |9")
    assert marked(files, roster, *late) == {"Mia Holt": "70", "Ned Orr": "20"}
    lines = ['"Username","HW [Total Pts: 100] |9"', '"m_holt","70"', '"norr","20"']
    assert (toy.out / "blackboard.csv").read_text().splitlines() == lines


@pytest.mark.parametrize(
    "naming",
    ["HW_ada_attempt_2031-03-0{}-10-00-00_{}", "61-40 - Ada - Mar {}, 2031 1105 AM/{}"],
    ids=["Blackboard", "Brightspace"],
)
@pytest.mark.parametrize(
    ("later", "kept"),
    [
        ({"work.py": RIGHT}, {"report.pdf": "%PDF"}),
        ({"plots.py": "print('figures')"}, {"report.pdf": "%PDF", "work.py": WRONG}),
        ({"corrected.py": RIGHT}, {"report.pdf": "%PDF"}),
    ],
)
def test_a_later_upload_replaces_only_what_it_has_again(toy, naming, later, kept):
    sendings = {1: {"work.py": WRONG, "report.pdf": "%PDF"}, 2: later}
    names = {naming.format(day, name): text for day, sent in sendings.items() for name, text in sent.items()}
    with intake.opened(write_folder(toy.download, names), Course(toy.course), "toy") as found:
        files = found.files(*found.uploads)
    assert {name.rpartition("/")[2]: text.decode() for name, text in files.items()} == later | kept


def test_a_penalty_that_could_charge_nobody_asks_for_the_due_time(toy):
    write_folder(toy.download, BRIGHTSPACE)
    with pytest.raises(InputError, match="needs --due"):
        toy.settle(None, "--late-penalty", 10)
    assert len(toy.settle(None, "--late-penalty", 0)) == 2


BRIGHTSPACE = {
    "index.html": "",
    "61-40 - Mia Holt - Mar 2, 2031 1105 AM/work.py": WRONG,
    "61-40 - Mia Holt - Mar 2, 2031 905 PM/work.py": RIGHT,
    "61-40 - Mia Holt - Mar 10, 2031 100 AM/report.pdf": "",
    "62-40 - Ned Orr - Mar 2, 2031 1205 AM/work.py": WRONG,
}


def test_brightspace_there_and_back(toy, marked):
    roster = "OrgDefinedId,Username,Last Name,First Name,End-of-Line Indicator\n"
    roster += "#07,#mholt,Holt,Mia,#\n#08,#norr,Orr,Ned,#\n"
    assert marked(BRIGHTSPACE, roster) == {"Mia Holt": "80", "Ned Orr": "20"}
    assert (toy.out / "brightspace.csv").read_text().splitlines() == [
        "OrgDefinedId,Username,Toy Points Grade,End-of-Line Indicator",
        "#07,#mholt,80,#",
        "#08,#norr,20,#",
    ]


def test_a_brightspace_roster_without_names_only_suggests(toy, marked):
    roster = "OrgDefinedId,Username,End-of-Line Indicator\n#07,#mholt,#\n#08,#norr,#\n"
    assert marked(BRIGHTSPACE, roster) == dict.fromkeys(["Mia Holt", "Ned Orr"], "author in doubt")
    assert "Likely: mholt." in toy.said
    toy.mark("Mia Holt_61", "author", "mholt")
    toy.settle()
    assert "#07,#mholt,80,#" in (toy.out / "brightspace.csv").read_text()


@pytest.mark.parametrize("day", ["0{}.03.2031", "{} März 2031"])
def test_uploads_whose_dates_are_unclear_wait_for_a_choice(marked, day):
    files = {f"61-40 - Mia Holt - {day.format(n)} 1105/work.py": work(n / 10) for n in (1, 2)}
    assert marked(files, "name\nMia Holt") == {"Mia Holt": "author in doubt"}


def test_code_that_is_uploaded_again_under_another_name_replaces_the_old(toy):
    files = {
        "61-40 - Mia Holt - Mar 2, 2031 905 AM/work.py": WRONG,
        "61-40 - Mia Holt - Mar 3, 2031 905 AM/new_work.py": RIGHT,
    }
    files["61-40 - Mia Holt - Mar 1, 2031 905 AM/notes.txt"] = ""
    write_folder(toy.download, files)
    with intake.opened(toy.download, Course.open(toy.course), "toy") as found:
        assert list(found.files(*found.uploads)) == ["new_work.py", "notes.txt"]


def test_a_partner_whom_gradescope_names_otherwise_is_not_called_missing(marked):
    metadata = "s:\n  :submitters:\n  - :name: Mia Holt\n  - :name: Edward Orr\n"
    outcomes = marked(
        {"submission_metadata.yml": metadata, "s/work.py": RIGHT}, "\n".join(["name", *NAMES[:3]])
    )
    assert outcomes == {"Mia Holt": "80", "Ned Orr": "author in doubt", "Pia Ray": "missing"}
