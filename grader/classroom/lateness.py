"""How late a submission is, in days of the course's calendar."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import cached_property
from zoneinfo import ZoneInfo, available_timezones

from grader.classroom.people import Person, Student, Upload
from grader.errors import InputError

UNKNOWN = "It was late; by how much is to be entered."
_UNREAD = "When it was handed in is to be entered."
_NO_ZONE = "It was late; by how much depends on the course's time zone."


@dataclass(frozen=True)
class LatePolicy:
    percent_a_day: float | None = None  # of the assignment's points
    due: datetime | None = None
    zone: tzinfo | None = None

    def expect_fit_for(self, uploads: Sequence[Upload]) -> None:
        times = [upload.time for upload in uploads if upload.time]
        if self.due and not times:
            raise InputError(
                "--due needs times, which this download does not have. Mark days late instead. "
                "If an earlier run was given --due, add --forget due."
            )
        if self.due and not (self.due.tzinfo or self.zone) and any(time.tzinfo for time in times):
            raise InputError("--due needs the course's zone here, as in --time-zone America/New_York.")

    def expect_a_due_time(self, uploads: Sequence[Upload], roster: Sequence[Person]) -> None:
        """Refuse a penalty that would charge nobody, since nothing says which uploads are late."""
        needs_one = any(upload.time for upload in uploads) and not any(each.handed_in for each in roster)
        if needs_one and not self.due:
            raise InputError("With this download, --late-penalty needs --due, as in 2030-03-01T23:59.")

    def days_charged(self, student: Student, extension: float) -> int | str:
        """Return the days begun by the platform's account, or why they are not known."""
        upload, person = student.upload, student.person
        assert upload
        if student.roster_is_behind and (self.percent_a_day or person.days_late != 0):
            return _UNREAD
        if person.days_late is None:
            return _UNREAD
        if person.days_late or (person.handed_in and not upload.time):
            return days_begun(person.days_late, extension)
        if self.due and upload.time:
            counts = {days_begun(days, extension) for days in self._days_after(self.due, upload.time)}
            return counts.pop() if len(counts) == 1 else _NO_ZONE
        if self.due and upload.platform:
            return _UNREAD
        return UNKNOWN if upload.late else 0

    def _days_after(self, due: datetime, time: datetime) -> list[float]:
        """Return the days by the wall clock, in each zone that the course may be in."""
        if not due.second:  # work that is due at 23:59 is on time until that minute ends
            time = time.replace(second=0, microsecond=0)
        if self.zone:
            due = due.astimezone(self.zone) if due.tzinfo else due.replace(tzinfo=self.zone)
        if not time.tzinfo:
            clocks = [time]
        elif time <= due:
            return [0]
        else:
            clocks = [time.astimezone(zone) for zone in ([self.zone] if self.zone else self._zones)]
            # A platform that writes the course's own clock shows whether that clock has changed.
            clocks = [c for c in clocks if c.utcoffset() == time.utcoffset()] or clocks
        start = due.replace(tzinfo=None)
        return [(clock.replace(tzinfo=None) - start) / timedelta(days=1) for clock in clocks]

    @cached_property
    def _zones(self) -> list[tzinfo | None]:
        """The zones that have the due time's offset from UTC."""
        assert self.due
        zones = (ZoneInfo(name) for name in available_timezones())
        offset = self.due.utcoffset()
        return [self.due.tzinfo, *(zone for zone in zones if self.due.astimezone(zone).utcoffset() == offset)]


def days_begun(days: float, extension: float) -> int:
    return max(math.ceil(round(days - extension, 9)), 0)
