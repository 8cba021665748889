"""A user's file, which may be gzipped or lie in a zip archive."""

import gzip
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast

from hf_lowmt.errors import InputError

# Text packs to a third or a tenth of its size. A small file may pack as well as it likes.
MAX_PACKING, ALWAYS_UNPACKED = 100, 2**28
_BLOCK = 2**20
_NOT_DATA = ("readme", "licence", "license", "~$", ".")


@dataclass(frozen=True)
class File:
    path: Path
    member: str = ""
    """Its name in the zip archive at `path`."""

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        """As if it were unpacked."""
        return PurePosixPath(self._packed_name).stem if self._is_gzipped else self._packed_name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with _explained(self), ExitStack() as stack:
            stream = stack.enter_context(self.path.open("rb"))
            if self.member:
                archive = stack.enter_context(zipfile.ZipFile(stream))
                check_packing(self, archive.getinfo(self.member).file_size, self.packed_size)
                stream = stack.enter_context(archive.open(self.member))  # type: ignore[arg-type]
            yield self._gunzipped(stream) if self._is_gzipped else stream

    @contextmanager
    def open_to_seek(self) -> Iterator[BinaryIO]:
        """For formats that are not read from start to end."""
        with self.open() as stream, ExitStack() as stack:
            if self.member or self._is_gzipped:
                shutil.copyfileobj(stream, copy := stack.enter_context(tempfile.TemporaryFile()))
                copy.seek(0)
                stream = copy
            yield stream

    @property
    def packed_size(self) -> int:
        return self.path.stat().st_size

    @property
    def _packed_name(self) -> str:
        return PurePosixPath(self.member).name or self.path.name

    @property
    def _is_gzipped(self) -> bool:
        return self._packed_name.lower().endswith(".gz")

    def _gunzipped(self, stream: BinaryIO) -> BinaryIO:
        """gzip states no size that can be trusted, and counting is far quicker than parsing."""
        unpacked = gzip.GzipFile(fileobj=stream)
        if self.path.is_file():
            while unpacked.read(_BLOCK):
                check_packing(self, unpacked.tell(), min(stream.tell(), self.packed_size))
            unpacked.seek(0)
        return cast(BinaryIO, unpacked)


def check_packing(file: File, unpacked: int, packed: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED, MAX_PACKING * packed):
        raise InputError(
            f"{file}: unpacks to over {ALWAYS_UNPACKED >> 20} MB and over {MAX_PACKING} times its "
            "size, which no ordinary text does; if it is sound, unpack it or save it as CSV"
        )


def files_in(path: Path) -> list[File]:
    """The file itself, the data files of a zip archive, or the one at `ARCHIVE.zip/NAME`."""
    archive = next((outer for outer in (path, *path.parents) if _is_archive(outer)), None)
    if archive is None:
        if not path.exists():
            raise InputError(f"{path}: cannot be read: No such file or directory")
        return [File(path)]
    with _explained(archive), zipfile.ZipFile(archive) as opened:
        members = [member.filename for member in opened.infolist() if not member.is_dir()]
    data = [
        member for member in members if not PurePosixPath(member).name.lower().startswith(_NOT_DATA)
    ]
    chosen = data if path == archive else [member for member in members if archive / member == path]
    if not chosen:
        raise InputError(
            f"{path}: no such data; {archive} holds: {', '.join(members) or 'nothing'}"
        )
    return [File(archive, member) for member in chosen]


def only_file(files: list[File]) -> File:
    if len(files) > 1:
        raise InputError(
            f"{files[0].path} holds {len(files)} files; name those to read, as in "
            f"{', '.join(map(str, files[:20]))}"
        )
    return files[0]


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


@contextmanager
def _explained(file: object) -> Iterator[None]:
    try:
        yield
    # zipfile raises RuntimeError for a password or an unknown compression.
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{file}: cannot be read: {cause}") from None
