"""Which confinement this machine offers, what a worker may reach, and putting that in force."""

import os
import sys
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Literal

from grader import paths
from grader.errors import CannotGrade
from grader.sandbox.confinement import landlock, privileges, seccomp

Confinement = Literal["landlock", "user", "none"]
Rules = list[tuple[str, int]]

TFSTYLE = paths.PACKAGE.parent / "tfstyle"

_PROGRAM_FOLDERS = ("bin", "lib", "lib64", "libexec", "include", "share")
_SYSTEM_FILES = (
    "/dev/urandom", "/dev/random", "/dev/zero",
    "/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/cgroups",
    "/sys/devices/system/cpu", "/sys/devices/system/node", "/sys/fs/cgroup",
    "/etc/ld.so.cache", "/etc/localtime", "/etc/alternatives", "/etc/fonts", "/etc/mime.types",
    "/etc/passwd", "/etc/nsswitch.conf", "/etc/os-release", "/var/cache/fontconfig",
)  # fmt: skip


@cache
def strongest() -> Confinement:
    if sys.platform != "linux" or not seccomp.supported():
        return "none"
    if landlock.version():
        return "landlock"
    return "user" if os.geteuid() == 0 else "none"


def expect_confinement(confinement: Confinement, unconfined: bool) -> None:
    if confinement == "none" and not unconfined:
        raise CannotGrade(
            "This machine cannot confine students' code, which could then read the solutions, classmates' "
            "work and your own files. Grade on Linux 5.13 or later with Landlock, or as root on any Linux; "
            "on macOS or Windows, a Linux container or virtual machine will do. "
            "If you trust all of this code, add --unconfined."
        )


@cache
def library_folders() -> list[Path]:
    """Python's import path, without the current folder and others that are not installations."""
    numpy = PathFinder.find_spec("numpy")
    numpy_home = Path(numpy.origin).resolve().parents[1] if numpy and numpy.origin else None
    standard = Path(os.__file__).resolve().parent
    folders = (Path(entry).resolve() for entry in sys.path if entry)
    return [
        folder
        for folder in dict.fromkeys(folders)
        if folder.name in ("site-packages", "dist-packages", "DLLs")
        or folder == numpy_home
        or folder.is_relative_to(standard)
    ]


def interpreter_folders() -> list[Path]:
    prefixes = {Path(sys.prefix).resolve(), Path(sys.base_prefix).resolve()}
    installed = [prefix / name for prefix in prefixes for name in (*_PROGRAM_FOLDERS, "pyvenv.cfg")]
    return [*installed, *library_folders(), TFSTYLE]


def own_secrets() -> list[Path]:
    """The project's folders that hold solutions, near-solutions or labels."""
    in_checkout = [paths.ROOT / name for name in (".git", "examples", "tests", "benchmarks", "build", "dist")]
    # Run from a checkout, it may be installed as well, among the libraries that workers read.
    prefixes = {Path(prefix) for prefix in (sys.prefix, sys.base_prefix, "/usr", "/usr/local")}
    folders = {
        *library_folders(),
        *(found for top in prefixes for found in top.glob("lib*/python*/*-packages")),
    }
    copies = [paths.PACKAGE, *filter(Path.is_dir, (folder / "grader" for folder in folders))]
    installed = [copy / part for copy in copies for part in ("assignments", "bundled/reference")]
    return [paths.REFERENCE, paths.cache_folder(), *installed, *in_checkout]


@cache
def library_rules(hidden: frozenset[Path], toolchains: tuple[Path, ...] = ()) -> Rules:
    """Read the interpreter, libraries and system programs, but nothing hidden that lies among them."""
    tops = (Path("/"), Path("/usr"), Path("/usr/local"), *toolchains)
    system = [top / name for top in tops for name in _PROGRAM_FOLDERS]
    if toolchains:
        system += [
            *Path("/etc").glob("java*"),
            *Path("/etc").glob("octave*"),
            *(top / "conf" for top in toolchains),
        ]
    roots = {path.resolve() for path in (*system, *interpreter_folders())}  # lib64 is often a link to lib
    outermost = [root for root in roots if roots.isdisjoint(root.parents)]
    above_hidden = {parent for path in hidden for parent in path.parents}
    rules = [rule for root in outermost for rule in _around(root, hidden, above_hidden)]
    return [*rules, *((path, landlock.READ) for path in _SYSTEM_FILES), (os.devnull, landlock.WRITE)]


def _around(path: Path, hidden: frozenset[Path], above_hidden: set[Path]) -> Iterator[tuple[str, int]]:
    """Yield rules for the path without what is hidden in it. Landlock can only allow, entry by entry."""
    if path in above_hidden and path.is_dir():
        yield str(path), landlock.LIST
        for entry in path.iterdir():
            # A rule for a link would be one for its target, which is judged where it lies.
            if not entry.is_symlink():
                yield from _around(entry, hidden, above_hidden)
    elif path not in hidden:
        yield str(path), landlock.READ


def worker_rules(scratch: Path, data: tuple[Path, ...]) -> Rules:
    rules = [(str(scratch), landlock.WRITE), *((str(path), landlock.READ) for path in data)]
    return [*rules, ("/dev/shm", landlock.USE_UNLISTED)]  # multiprocessing keeps its locks there


def confine(confinement: Confinement, rules: Rules, scratch: Path) -> None:
    """Confine this process, which must have one thread: Landlock does not bind the others."""
    if confinement == "none":
        return
    if confinement == "user":
        privileges.become_own_user(scratch)
    privileges.drop()
    if confinement == "landlock":
        landlock.restrict(rules)
    seccomp.install(seccomp.program())
