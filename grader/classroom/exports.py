"""The gradebook as spreadsheets: one with everything, and one that Canvas imports."""

from collections.abc import Iterator

from grader.classroom import sheets
from grader.classroom.gradebook import Gradebook


def grades_csv(book: Gradebook) -> bytes:
    """The byte-order mark makes Excel read names in any script."""
    return sheets.write(_grades(book)).encode("utf-8-sig")


def canvas_csv(book: Gradebook, column: str) -> str:
    """Whoever is not final has no row, since an empty cell would erase a grade that Canvas has."""
    rows = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", column],
        ["Points Possible", "", "", "", "", number(book.max_score)],
    ]
    for grade in book.grades:
        if grade.final and grade.student.enrolled:
            person, score = grade.student.person, "EX" if grade.status == "excused" else number(grade.score)
            rows.append([person.name, person.canvas_id, person.id, person.login, person.section, score])
    return sheets.write(rows)


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.10g}"


def _grades(book: Gradebook) -> Iterator[list[str]]:
    header = [
        "student",
        "name",
        "id",
        "submission",
        "status",
        "final",
        "score",
        "max_score",
        "late_penalty",
        "rank",
    ]
    yield [*header, *(check.id for check in book.rubric.checks), "notes"]
    for grade in book.grades:
        student, person, standings = grade.student, grade.student.person, book.standings
        ranked = standings and not standings.waiting_for
        rank = standings.rank(grade.value) if standings and ranked and grade.value is not None else None
        yield [
            student.key,
            person.name,
            person.id or person.canvas_id or person.login,
            student.upload.key if student.upload else "",
            grade.status,
            "yes" if grade.final else "no",
            *map(number, (grade.score, book.max_score, grade.late_penalty, rank, *grade.scores)),
            " ".join(grade.problems),
        ]
