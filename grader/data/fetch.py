"""Downloading data sets into the cache. Nothing else in the grader uses the network."""

import hashlib
import logging
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TransferSpeedColumn

from grader.data.files import appearing_whole
from grader.data.source import fetched_folder, manifest, module, names
from grader.errors import GraderError

SILENCE_SECONDS = 30  # a mirror that sends nothing for so long is given up


@dataclass(frozen=True)
class Entry:
    """A line of `data list`."""

    dataset: str
    title: str
    size: int | None  # bytes to download, where known; a derived data set shows its parent's
    folder: Path | None  # where it is, once fetched


def catalogue() -> list[Entry]:
    entries = []
    for dataset in names():
        origin = _origin(dataset)
        sizes = [file.get("bytes") for file in manifest(origin)["files"]]
        folder = fetched_folder(origin)
        size = None if None in sizes else sum(sizes)
        entries.append(Entry(dataset, manifest(dataset)["title"], size, folder if folder.is_dir() else None))
    return entries


def fetch(dataset: str) -> Path:
    """Download the data set unless the cache has it. Return a folder laid out like `--data DIR`."""
    dataset = _origin(dataset)
    folder = fetched_folder(dataset)
    if folder.is_dir():
        try:
            module(dataset).check(folder)
        except GraderError:
            shutil.rmtree(folder)
        else:
            return folder

    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), DownloadColumn(), TransferSpeedColumn()
    with appearing_whole(folder) as draft, Progress(*columns, console=console) as progress:
        for file in manifest(dataset)["files"]:
            _download(file, draft, _Bar(progress, file["path"]))
    return folder


def _origin(dataset: str) -> str:
    return manifest(dataset).get("derived_from", dataset)


class _Bar:
    """A rich progress bar with the methods that pooch calls on one."""

    def __init__(self, progress: Progress, title: str) -> None:
        self.progress = progress
        self.task = progress.add_task(title, total=None)
        self.total = 0

    def update(self, count: int) -> None:
        self.progress.update(self.task, advance=count, total=self.total or None)

    def reset(self) -> None:
        self.progress.reset(self.task)

    def close(self) -> None:
        self.progress.refresh()


def _download(file: dict[str, Any], folder: Path, bar: _Bar) -> None:
    """Take the file from the first mirror whose copy has the right checksum."""
    import pooch
    import requests

    pooch.get_logger().setLevel(logging.WARNING)
    path = folder / file["path"]
    downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16, timeout=SILENCE_SECONDS)
    failures = []
    for url in file["urls"]:
        bar.reset()
        try:
            # pooch knows no git blob ids, so those are compared afterwards.
            known_hash = None if "git_blob" in file else f"sha256:{file['sha256']}"
            pooch.retrieve(url, known_hash, path.name, path.parent, downloader=downloader)
            if "git_blob" in file and _git_blob_id(path) != file["git_blob"]:
                path.unlink()
                raise ValueError("wrong git blob id")
        except requests.RequestException as error:
            failures.append(f"{url}: {_reason(error)}")
        except ValueError:
            failures.append(f"{url}: its checksum is wrong, so this is not the published file")
        else:
            if file.get("unpack"):
                pooch.Untar(extract_dir=".")(str(path), "download", None)
                path.unlink()
            return
    raise GraderError(
        "\n  ".join([f"No mirror could supply {path.name}:", *failures])
        + "\nTry again later, or get the data another way and name its folder with --data."
    )


def _reason(error: Any) -> str:
    return type(error).__name__ if error.response is None else f"HTTP status {error.response.status_code}"


def _git_blob_id(path: Path) -> str:
    content = path.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
