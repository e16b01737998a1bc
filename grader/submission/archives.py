"""Lists the entries of zip and tar files. Left alone, Python's readers allocate what a header claims."""

import io
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, TYPE_CHECKING, Any, cast

from grader.errors import InputError

if TYPE_CHECKING:
    from tarfile import TarInfo
    from zipfile import ZipFile, ZipInfo

MAX_ENTRIES = 200_000
MAX_SKIPPED_BYTES = 1 << 30
_MAX_ZIP_INDEX_BYTES = 32 << 20
_MAX_HEADER_BYTES = 32 << 10
_MAX_XZ_MEMORY = 80 << 20  # xz -9 needs 65 MB
_USUAL_HEADER_BLOCKS = 3

Entry = tuple[str, int, Callable[[], IO[bytes] | None]]  # name, size, how to open it


@dataclass
class Budget:
    """Counts the entries listed and the bytes passed over, which both take time. Inner archives share one."""

    entries: int = 0
    skipped_bytes: int = 0

    def spend(self, entries: int = 0, skipped_bytes: int = 0) -> None:
        self.entries += entries
        self.skipped_bytes += skipped_bytes
        if self.entries > MAX_ENTRIES:
            excess = f"{MAX_ENTRIES:,} entries"
        elif self.skipped_bytes > MAX_SKIPPED_BYTES:
            excess = f"{MAX_SKIPPED_BYTES >> 20:,} MB"
        else:
            return
        raise InputError(
            f"The submission has more than {excess} that are not graded. "
            "Leave out data sets, virtual environments and hidden folders."
        )


def zip_entries(archive: IO[bytes]) -> Iterator[Entry]:
    import zipfile

    source = _LimitedReader(archive)
    source.allow(_MAX_ZIP_INDEX_BYTES, "its list of files")
    with zipfile.ZipFile(cast(IO[bytes], source)) as opened:
        for member in opened.infolist():
            source.allow(2 * member.file_size + _MAX_HEADER_BYTES, "an entry")
            is_folder = member.filename.endswith(("/", "\\"))
            opener = _nothing if is_folder else partial(open_zip_member, opened, member)
            yield member.filename, member.file_size, opener


def open_zip_member(archive: "ZipFile", member: "ZipInfo") -> IO[bytes]:
    import zipfile

    if stat.S_ISLNK(member.external_attr >> 16):
        _refuse_link(member.filename)
    # zipfile unpacks other methods with no bound, whatever size the entry states.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{member.filename} is not compressed with Deflate, the usual method. Zip it again.")
    return archive.open(member)


def tar_entries(archive: IO[bytes], budget: Budget) -> Iterator[Entry]:
    import tarfile

    source = _ForwardReader(_decompressed(archive), budget)
    contents: dict[str, bytes] = {}  # of the files read so far, to which a hard link may refer

    def open_file(member: "TarInfo") -> IO[bytes]:
        source.allow(member.size, "an entry")
        contents[member.name] = cast(IO[bytes], opened.extractfile(member)).read()
        return io.BytesIO(contents[member.name])

    with tarfile.open(fileobj=cast(IO[bytes], source), mode="r:") as opened:
        for member in opened:
            # A long header can take quadratic time to parse, so it counts as that many entries.
            header_blocks = (_MAX_HEADER_BYTES - source.allowance) // tarfile.BLOCKSIZE
            budget.spend(entries=max(header_blocks - _USUAL_HEADER_BLOCKS, 0) ** 2)
            if member.size < 0:
                raise ValueError(f"{member.name} has a negative size")
            if member.islnk() and member.linkname in contents:  # as tar stores a file that is named twice
                content = contents[member.linkname]
                yield member.name, len(content), partial(io.BytesIO, content)
            elif member.islnk() or member.issym():
                yield member.name, 0, partial(_refuse_link, member.name)
            else:
                yield member.name, member.size, partial(open_file, member) if member.isfile() else _nothing
            source.allow(_MAX_HEADER_BYTES, "an entry's header")
            _release(member)
            opened.pax_headers = {}  # global headers would pile up, and be copied for every entry
    # A whole tar ends with a block of zeros. tarfile also stops, silently, at a damaged header.
    if source.last_read != bytes(tarfile.BLOCKSIZE):
        raise ValueError("it is damaged or cut short")
    source.read(source.allowance)  # the compressor's checksum comes last


def _release(member: "TarInfo") -> None:
    """Empty the fields that can be large, since an open tar file keeps every member that it has listed."""
    member.name = member.linkname = member.uname = member.gname = ""
    member.pax_headers, member.sparse = {}, None


def _nothing() -> None:
    return None


def _refuse_link(name: str) -> None:
    raise InputError(f"{name} is a link, which could lead outside the submission. Pack the file itself.")


class _LimitedReader:
    """A stream that refuses a read beyond its allowance, before any memory is set aside for it."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.allow(_MAX_HEADER_BYTES, "an entry's header")

    def allow(self, size: int, what: str) -> None:
        self.allowance, self._complaint = size, f"{what} takes more than {size >> 10:,} KB"

    def read(self, size: int = -1) -> bytes:
        if size > self.allowance or size < -1:
            raise ValueError(self._complaint)
        self.last_read = self._stream.read(size)
        self.allowance -= len(self.last_read)
        return self.last_read

    def seek(self, position: int, whence: int = io.SEEK_SET) -> int:
        return self._stream.seek(position, whence)

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._stream.tell()


class _ForwardReader(_LimitedReader):
    """A stream that only seeks forward, since going back would unpack everything again."""

    def __init__(self, stream: IO[bytes], budget: Budget) -> None:
        super().__init__(stream)
        self._budget = budget

    def seek(self, position: int, whence: int = io.SEEK_SET) -> int:
        if position < self.tell():
            raise ValueError("its entries overlap")
        self._budget.spend(skipped_bytes=position - self.tell())
        while self._stream.read(min(position - self.tell(), 1 << 16)):
            pass
        return self.tell()


def _decompressed(archive: IO[bytes]) -> IO[bytes]:
    """Return the plain tar. Its first bytes name the method, since `tar cf work.tar.gz` makes a plain tar."""
    import bz2
    import gzip

    start = archive.read(3)
    archive.seek(0)
    if start == b"\xfd7z":
        return io.BufferedReader(_Xz(archive))
    opener: Any = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open}.get(start)
    return opener(archive) if opener else archive


class _Xz(io.RawIOBase):
    """Unpacks xz in limited memory. lzma.open has no limit, and a header may ask for 4 GB."""

    def __init__(self, archive: IO[bytes]) -> None:
        import lzma

        self._archive, self._position = archive, 0
        self._xz = lzma.LZMADecompressor(memlimit=_MAX_XZ_MEMORY)

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not (data or self._xz.eof):
            packed = self._archive.read(1 << 16) if self._xz.needs_input else b""
            if self._xz.needs_input and not packed:
                break
            data = self._xz.decompress(packed, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
