"""The ways in which a command can fail without a student being at fault."""


class InputError(Exception):
    """What the user gave us cannot be used; the message says why. Exit status 2."""


class GraderError(Exception):
    """The grader or its machine is at fault, so nobody may lose points. Exit status 3."""


class MissingLibrary(InputError):
    """One assignment needs a library that is not installed. The others can still be graded."""


class CannotGrade(InputError):
    """No submission could be graded like this, so a whole run stops."""
