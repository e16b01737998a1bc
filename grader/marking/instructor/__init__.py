"""The screens that only an instructor sees. They show names."""

from flask import Blueprint

from grader.marking.instructor import downloads, grades, similar, staff

pages = Blueprint("instructor", __name__)
for screens in downloads, grades, similar, staff:
    pages.register_blueprint(screens.pages)
