"""Entries in a folder on any Beam file system. An entry is read whole and sound, or not at all."""

import contextlib
import hashlib
import io
import os
import uuid
import zipfile
from typing import Any

from apache_beam.io.filesystem import BeamIOError, CompressionTypes
from apache_beam.io.filesystems import FileSystems

_CHECKSUM_BYTES = 32


def is_local(path: str) -> bool:
    return FileSystems.get_scheme(path) is None


def open_file(path: str) -> Any:
    """Beam would otherwise decompress a file by its name."""
    return FileSystems.open(path, compression_type=CompressionTypes.UNCOMPRESSED)


def create_file(path: str) -> Any:
    return FileSystems.create(path, compression_type=CompressionTypes.UNCOMPRESSED)


def files_below(folder: str) -> list[Any]:
    """Beam's FileMetadata of each, at any depth."""
    try:
        # `match` would take the folder's own name for a pattern.
        return list(FileSystems.get_filesystem(folder)._list(FileSystems.join(folder, "")))
    except BeamIOError:
        return []


def packed(folder: str) -> bytes:
    """A local folder as one entry."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for parent, folders, files in os.walk(folder):
            for path in (os.path.join(parent, name) for name in sorted(folders + files)):
                archive.write(path, os.path.relpath(path, folder))
    return data.getvalue()


def unpack(data: bytes, folder: str) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        archive.extractall(folder)


def _checksum(name: str, data: bytes) -> bytes:
    hasher = hashlib.sha256(name.encode())
    hasher.update(data)
    return hasher.digest()


class Entries:
    def __init__(self, folder: str) -> None:
        self.folder = folder

    def path(self, name: str) -> str:
        return str(FileSystems.join(self.folder, name))

    def names(self) -> set[str]:
        return {FileSystems.split(file.path)[1] for file in files_below(self.folder)}

    def read(self, name: str) -> bytes | None:
        """None if it is missing or damaged."""
        path = self.path(name)
        try:
            with open_file(path) as file:
                checksum, data = file.read(_CHECKSUM_BYTES), file.read()
        except Exception as error:
            # Each file system has its own exception for a missing file.
            if isinstance(error, OSError) or not FileSystems.exists(path):
                return None
            raise
        if checksum != _checksum(name, data):
            return None
        # The entries that were used least recently are the first to be evicted.
        with contextlib.suppress(OSError):
            if is_local(path):
                os.utime(path)
        return bytes(data)

    def write(self, name: str, data: bytes) -> None:
        path = self.path(name)
        # An object store shows a file only once it is whole.
        draft = f"{path}.{uuid.uuid4().hex}" if is_local(path) else path
        with create_file(draft) as file:
            file.write(_checksum(name, data))
            file.write(data)
        if draft != path:
            os.replace(draft, path)
