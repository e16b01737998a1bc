"""Packs files that are already in memory as a wheel, which pip installs with nothing to build."""

import base64
import csv
import hashlib
import io
import zipfile
from collections.abc import Collection, Iterable, Mapping
from importlib import metadata

from grader import paths
from grader.toml import read_toml

PROJECT = "ml-grader"


def project_facts() -> tuple[str, list[str]]:
    """This project's version, and the libraries that it needs."""
    if paths.PACKAGE.parent != paths.ROOT:
        needed = [line for line in metadata.requires(PROJECT) or [] if "extra ==" not in line]
        return metadata.version(PROJECT), needed
    project = read_toml(paths.ROOT / "pyproject.toml")["project"]
    return project["version"], project["dependencies"]


def wheel_name(distribution: str, version: str) -> str:
    return f"{distribution}-{version}-py3-none-any.whl"


def wheel(distribution: str, version: str, files: Mapping[str, bytes], requirements: Iterable[str]) -> bytes:
    info = f"{distribution}-{version}.dist-info"
    description = [
        "Metadata-Version: 2.1",
        f"Name: {distribution}",
        f"Version: {version}",
        "Requires-Python: >=3.10",
        "Classifier: Private :: Do Not Upload",
        *(f"Requires-Dist: {requirement}" for requirement in requirements),
    ]
    files = {
        **files,
        f"{info}/METADATA": "".join(f"{line}\n" for line in description).encode(),
        f"{info}/WHEEL": b"Wheel-Version: 1.0\nGenerator: grader\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = io.StringIO()
    rows = [(name, _digest(content), len(content)) for name, content in files.items()]
    csv.writer(record).writerows([*rows, (f"{info}/RECORD", "", "")])
    return zipped({**files, f"{info}/RECORD": record.getvalue().encode()})


def zipped(files: Mapping[str, bytes], executable: Collection[str] = ()) -> bytes:
    """Return a zip of the files. It has no dates, so the same files give the same bytes."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, or the mode would be ignored
            entry.external_attr = (0o100755 if name in executable else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _digest(content: bytes) -> str:
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
