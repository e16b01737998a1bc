"""Finds the solvers among a student's files, and the net that each one names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from grader.assignments.mnist_backprop.caffe.blocks import Block
from grader.assignments.mnist_backprop.caffe.nets import Net, read_net
from grader.assignments.mnist_backprop.caffe.prototxt import MOST_BYTES, Field, Invalid, Lacking, parse
from grader.assignments.mnist_backprop.caffe.schema import SOLVER

Files = Mapping[str, bytes]

_COMMENT = re.compile(rb"#.*")
# For a file with another suffix: it starts with a field, and has one that only Caffe's files have.
_LIKE_A_PROTOTXT = re.compile(rb'(?=\s*[a-z_]+\s*[:{]).*\b(lr_policy: *"|layers? *{)', re.DOTALL)
_OF_A_SOLVER = re.compile(rb"\b(base_lr|lr_policy|max_iter)\s*:")
_OF_A_TRAINING_NET = re.compile(rb"\btype\s*:\s*[\"']?\w{0,30}(Data|DATA|Loss|LOSS)\b")


@dataclass
class Setup:
    """A solver and its net. Each is read on first use, so that a fault of one does not spoil the other."""

    files: Files
    file: str  # the solver's, or the net's if there is no solver

    @cached_property
    def solver(self) -> Block:
        if not _OF_A_SOLVER.search(self.files[self.file]):
            raise Lacking(Field("", "", self.file, 1), "No solver was found. This file is not a solver.")
        return Block(self._parsed(self.file), SOLVER)

    @cached_property
    def net(self) -> Net:
        train = self._nets("net", "net_param", "train_net", "train_net_param")
        if len(train) > 1:
            raise Invalid(self._parsed(self.file), "A solver may name only one net to train.")
        train = train or [self._only_net(Field("", "", self.file, 1))]
        return read_net(train[0], (self._nets("test_net", "test_net_param") or train)[0])

    def _nets(self, *names: str) -> list[Field]:
        """Return the nets in the solver's fields of these names."""
        try:
            fields = [field for field in self._parsed(self.file).value if isinstance(field, Field)]
        except Invalid:
            if len(net_files(self.files)) != 1:
                raise
            return []
        named = (field for field in fields if field.name in names)
        return [self._named_by(field) if isinstance(field.value, str) else field for field in named]

    def _named_by(self, field: Field) -> Field:
        """Return the net whose path ends most like the field's, which is a path on the student's machine."""

        def likeness(name: str) -> tuple[int, int, int]:
            ending = _shared_start(_parts(name)[::-1], _parts(str(field.value))[::-1])
            return ending, _shared_start(_parts(name), _parts(self.file)), -len(name)

        name = max(sorted(self.files), key=likeness)
        return self._parsed(name) if likeness(name)[0] else self._only_net(field)

    def _only_net(self, field: Field) -> Field:
        nets = net_files(self.files)
        if self.file not in nets and len(nets) != 1:
            raise Lacking(field, "The net of this solver was not found among the files.")
        return self._parsed(self.file if self.file in nets else nets[0])

    def _parsed(self, name: str) -> Field:
        return parse(name, self.files[name])


def solver_files(files: Files) -> list[str]:
    return _having(_OF_A_SOLVER, files)


def net_files(files: Files) -> list[str]:
    """Return the files that hold a net to train. One for deployment has neither data nor a loss."""
    solvers = set(solver_files(files))
    return [name for name in _having(_OF_A_TRAINING_NET, files) if name not in solvers]


def _having(pattern: re.Pattern[bytes], files: Files) -> list[str]:
    """Return the prototxt files that match, shortest name first. Malformed ones are found too."""
    without_backups = (name for name in files if not name.endswith("~"))
    texts = {name: _COMMENT.sub(b"", files[name][:MOST_BYTES]) for name in without_backups}
    found = [
        name
        for name, text in texts.items()
        if (".prototxt" in name.lower() or _LIKE_A_PROTOTXT.match(text)) and pattern.search(text)
    ]
    return sorted(found, key=lambda name: (len(name), name))


def _parts(path: str) -> list[str]:
    return re.split(r"[\\/]+", path.casefold())


def _shared_start(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))
