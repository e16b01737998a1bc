"""A worker's life: be confined, then answer requests until the grader ends it."""

import contextlib
import errno
import faulthandler
import gc
import importlib
import io
import linecache
import marshal
import os
import signal
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path, PureWindowsPath
from types import ModuleType
from typing import Any

import numpy as np

from grader.sandbox import tensors, wire
from grader.sandbox.confinement import policy
from grader.sandbox.inside import (
    DATA_FOLDER,
    MOST_NUMBERS,
    STACK_FILE,
    TEMP_FOLDER,
    THREAD_VARIABLES,
    WORK_FOLDER,
    alerts,
    engines,
    forbidden_parts,
    hosted_paths,
    libraries,
    library_imports,
    loader,
    postponed,
    programs,
    progress_bars,
    pytorch,
    seeding,
)
from grader.sandbox.inside.top_level import Unfinished

if sys.platform != "win32":
    import resource

_MAX_SAID, _MAX_FRAMES = 40, 9
_PRINTED_PER_CALL = 1 << 20


class _CappedOutput(io.TextIOWrapper):
    """Drops what a call prints past its allowance, so that printing cannot use up its time."""

    allowance: float = _PRINTED_PER_CALL

    def write(self, text: str) -> int:
        if self.allowance > 0:
            self.allowance -= super().write(text)
        return len(text)


class Server:
    def __init__(self) -> None:
        # The channel moves off the standard streams, which the student's code is free to use.
        self._requests, self._replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._output = _CappedOutput(io.FileIO(1, "w", False), errors="replace", line_buffering=True)
        sys.stdin, sys.stdout, sys.stderr = io.TextIOWrapper(io.FileIO(0)), self._output, self._output
        self._pid = os.getpid()
        self._said: set[str] = set()
        self._probe_files: set[str] = set()  # of a course's own

    def set_up(self) -> None:
        setup = wire.read(self._requests)
        preload(setup["preload"])  # unless a fork server has: no clock is running yet
        forbidden_parts.install(setup["forbidden"], self._on_forbidden_call)
        scratch = Path(setup["scratch"])
        folder = str(scratch / WORK_FOLDER)
        stack = os.open(scratch / STACK_FILE, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        faulthandler.enable(stack, all_threads=False)
        if sys.platform != "win32":
            faulthandler.register(signal.SIGUSR1, stack, all_threads=False)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (setup["disk"], setup["disk"]))
        os.chdir(folder)
        os.environ.update(HOME=str(scratch), USERPROFILE=str(scratch))
        os.environ.update(TMPDIR=str(scratch / TEMP_FOLDER), DATASET=DATA_FOLDER)
        # Where it can reach the shared list of fonts, it keeps that: macOS takes ten seconds to make one.
        if setup["confinement"] != "none":
            os.environ["MPLCONFIGDIR"] = str(scratch)
        tempfile.tempdir = None
        sys.dont_write_bytecode = True
        rules = list(zip(setup["paths"].split("\0"), setup["rights"], strict=False))
        policy.confine(setup["confinement"], rules, scratch)
        _let_utime_miss_files()
        _use_threads(setup["threads"])
        if setup["has hosted paths"]:
            hosted_paths.install(folder)

        self._private = tuple(setup["private"])
        self._seed, self._answer_limit = setup["seed"], setup["answer"]
        seeding.replace_entropy()
        allowed = engines.install(setup["engine"], setup["imports"])
        progress_bars.install()
        self._code = loader.Code(folder, setup["notebooks"], self._notify)
        self._code.seed = self._seed
        self._code.top_level.cut_off = setup["cut off"]
        self._guard = libraries.Guard(folder, allowed, self._code.notebooks, self._notify)
        pytorch.prepare(setup["threads"], setup["names a gpu"])
        own = [str(scratch), *setup["data"]]
        alerts.install(
            folder,
            own,
            self._private,
            setup["large files"],
            self._guard,
            self._notify,
            lambda: faulthandler.dump_traceback(stack, False),
        )
        sys.path.insert(0, folder)
        sys.argv = [""]
        library_imports.announce(self._guard.is_handed_in, self._notify)

    def serve(self) -> None:
        while True:
            request = wire.read(self._requests)
            seeding.reseed(self._seed)
            try:
                reply = wire.encode({"value": self._answer(request)}, self._answer_limit)
            except BaseException as error:
                reply = wire.encode({"error": self._describe(error)})
            with contextlib.suppress(OSError, ValueError):
                self._output.flush()
            if os.getpid() != self._pid:
                return  # the code forked, and this is the copy
            self.send(reply)

    def send(self, message: bytes) -> None:
        try:
            self._replies.write(message)
            self._replies.flush()
        except OSError:
            threading.Event().wait()  # the code has closed the channel: the grader sees that, and ends us

    def _answer(self, request: dict[str, Any]) -> Any:
        if "define" in request:
            return self._define(request["define"])
        self._guard.in_graded_function = "probe" in request
        if "notebook" in request:
            return self._code.run_notebook(request["notebook"])
        if "script" in request:
            return self._run(request["script"], request["watch"])
        self._code.called_by_keyword = request.get("by keyword", {})
        self._output.allowance = _PRINTED_PER_CALL
        arguments, keywords = usable(request["arguments"]), usable(request["keywords"])
        return self._probe(request["probe"])(self._code, *arguments, **keywords)

    def _define(self, modules: dict[str, np.ndarray]) -> None:
        """Load a probe's modules. They come as code, since the grader's files cannot be read from here."""
        for name, content in modules.items():
            if name not in sys.modules:
                module = sys.modules[name] = ModuleType(name)
                code = marshal.loads(content.tobytes())
                if not name.startswith("grader."):
                    self._probe_files.add(code.co_filename)
                # PyTorch takes stack traces, and their search for these lines would raise an alert.
                linecache.cache[code.co_filename] = (0, None, [], code.co_filename)
                exec(code, vars(module))

    def _run(self, arguments: list[str], watch: list[str] | None) -> dict[str, Any]:
        self._output.allowance = float("inf")
        sys.argv = list(arguments)
        self._code.tolerant = False
        seen: dict[str, Any] = {}

        def start_watching() -> None:
            if watch:
                with contextlib.suppress(Exception):  # if it matters, the program will meet it too
                    self._probe(watch)(self._code, seen)

        try:
            programs.run(self._code, arguments, start_watching, seen, self._describe)
        except BaseException as error:
            return {"seen": seen, "error": self._describe(error)}
        return {"seen": seen}

    def _on_forbidden_call(self, name: str, file: str) -> None:
        """Refuse it, unless a module is trying its own code against the library's, outside functions."""
        is_a_trial = self._code.tolerant and self._code.top_level.is_running
        if file.startswith(self._code.folder) and not is_a_trial:
            self._guard.refuse(name)

    def _probe(self, name: list[str]) -> Callable[..., Any]:
        probe: Callable[..., Any] = getattr(sys.modules[name[0]], name[1])
        return probe

    def _describe(self, error: BaseException) -> dict[str, Any]:
        wanted, error = getattr(error, "name", None), self._code.top_level.first_cause(error)
        steps = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        frames = [(code.co_filename, line, code.co_name) for code, line in steps]
        if isinstance(error, SyntaxError) and str(error.filename).startswith(self._code.folder):
            frames = [(str(error.filename), error.lineno or 1, "")]
        if isinstance(error, Unfinished):
            frames = [(*error.place, "")]
        try:
            text = error.msg if isinstance(error, SyntaxError) else str(error)
        except BaseException:
            text = ""
        folder = self._code.folder
        own = [(file.removeprefix(folder), *rest) for file, *rest in frames if file.startswith(folder)]
        return {
            "type": type(error).__name__,
            "kinds": [kind.__name__ for kind in type(error).__mro__],
            "numbers": _numbers_in_variables(error, folder),
            "wanted": wanted if isinstance(wanted, str) else None,
            "lacks": error.lacks if isinstance(error, loader.Missing) else None,
            "machine lacks": _what_the_machine_lacks(error, self._private),
            "out of space": isinstance(error, OSError) and _is_out_of_space(error),
            "in probes": [f"{os.path.basename(f)}, line {n}" for f, n, _ in frames if f in self._probe_files],
            "text": str(text)[:1000].replace(folder, ""),
            "stack": own[-_MAX_FRAMES:],
        }

    def _notify(self, kind: str, text: str) -> None:
        if kind in ("alert", "withheld"):  # these may come from a loop
            if text in self._said or len(self._said) >= _MAX_SAID:
                return
            self._said.add(text)
        if os.getpid() == self._pid:
            self.send(wire.encode({"notice": kind, "text": text}))


def preload(modules: Iterable[str]) -> None:
    for name in modules:
        if name not in sys.modules:
            shortened = postponed.scipy_stats if name.startswith("sklearn") else contextlib.nullcontext
            with contextlib.suppress(ImportError), shortened():  # the code will meet the error too
                importlib.import_module(name)
            gc.freeze()


def _numbers_in_variables(error: BaseException, folder: str) -> list[float]:
    """Return the floats that the submission's functions held when the error came."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    own = (frame for frame in frames if frame.f_code.co_filename.startswith(folder))
    values = (value for frame in own for value in frame.f_locals.values())
    return [float(value) for value in values if isinstance(value, float | np.floating)][:MOST_NUMBERS]


def _what_the_machine_lacks(error: BaseException, private: tuple[str, ...]) -> str | None:
    """Return the library or the absolute path that is not here, unless it is the grader's or the worker's."""
    if isinstance(error, ModuleNotFoundError) and str(error.name).partition(".")[0] not in libraries.PRIVATE:
        return error.name
    if isinstance(error, FileNotFoundError | PermissionError) and isinstance(path := error.filename, str):
        is_absolute = PureWindowsPath(path).root  # this takes /home/ada as well as C:/Users
        return path if is_absolute and not (path + os.sep).startswith(private) else None
    return None


def _is_out_of_space(error: OSError) -> bool:
    """Whether the disk was full. NumPy says so in words, with no error number."""
    return error.errno in (errno.ENOSPC, errno.EDQUOT) or " requested and " in str(error)


def _let_utime_miss_files() -> None:
    """Make `os.utime` fail on a missing file, as `Path.touch` expects. Confined, it always succeeds."""
    utime = os.utime

    def checked(path: Any, *arguments: Any, **keywords: Any) -> None:
        os.stat(path, **{key: value for key, value in keywords.items() if key not in ("ns", "times")})
        utime(path, *arguments, **keywords)

    os.utime = checked


def _use_threads(threads: int) -> None:
    # A pool with a process for each core must fit the same limits on every machine.
    vars(os).update(dict.fromkeys(("cpu_count", "process_cpu_count"), lambda: max(threads, 2)))
    if threads > 1:
        from threadpoolctl import threadpool_limits

        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
        threadpool_limits(threads)


def usable(value: Any) -> Any:
    """Return an argument with writable arrays, real tensors, and the probes that it names."""
    if isinstance(value, wire.Opaque) and value.home:
        return getattr(sys.modules[value.home[0]], value.home[1])
    if isinstance(value, np.ndarray):
        return tensors.to_torch(value) if isinstance(value, tensors.Tensor) else value.copy()
    if isinstance(value, list | tuple):
        return type(value)(map(usable, value))
    if isinstance(value, dict):
        return {key: usable(item) for key, item in value.items()}
    return value


def main(libraries_to_load: Iterable[str] = ()) -> None:
    server = Server()
    preload(libraries_to_load)
    gc.enable()
    try:
        server.set_up()
    except OSError as error:
        server.send(wire.encode({"problem": str(error)}))
    else:
        server.send(wire.encode({"problem": None}))
        with contextlib.suppress(EOFError):
            server.serve()
    os._exit(0)
