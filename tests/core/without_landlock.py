"""`python -m grader`, on a kernel that seems to have no Landlock. Its children inherit the filter."""

import errno
import runpy

from grader.sandbox.confinement import libc, seccomp

CREATE_RULESET, NO_NEW_PRIVS = 444, 38

libc.call("prctl", NO_NEW_PRIVS, 1, 0, 0, 0)
seccomp.install(seccomp.failing({CREATE_RULESET: errno.ENOSYS}))
runpy.run_module("grader", run_name="__main__")
