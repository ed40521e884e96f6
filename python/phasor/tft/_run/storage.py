"""A run's hold on the store: its lock, its scratch space, and the store's bound."""

import contextlib
import fcntl
import os
import re
import socket
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator

from apache_beam.io.filesystem import BeamIOError
from apache_beam.io.filesystems import FileSystems

from phasor.errors import StorageError, UsageError
from phasor.tft._digests import of_text
from phasor.tft._run.worker.store import Entries, files_below, is_local

# The store may be a folder that holds other things, and those are never touched.
_OURS = re.compile(r".*/(entries/[0-9a-f]{32,64}(\.[0-9a-f]{32})?|scratch/[0-9a-f]{32}/.*)")
# tf.Transform keeps the state of a trace in globals.
_IN_PROCESS = threading.Lock()


@contextlib.contextmanager
def turn(home: str, name: str, on_wait: Callable[[], None]) -> Iterator[None]:
    """Runs of one graph take turns, and so do all runs of one process."""
    os.makedirs(locks := os.path.join(home, "runs"), exist_ok=True)
    with _IN_PROCESS, open(os.path.join(locks, of_text(name)), "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def check_scheme(path: str) -> None:
    try:
        FileSystems.get_filesystem(path)
    except ValueError as error:
        raise UsageError(
            f"Beam has no file system for '{path}'; install one, such as apache-beam[gcp]"
        ) from error


def _remove(folder: str) -> None:
    with contextlib.suppress(BeamIOError):
        paths = [folder] if is_local(folder) else [file.path for file in files_below(folder)]
        FileSystems.delete(paths)


class Storage:
    """Use it during the graph's turn, in a `with` block."""

    def __init__(self, store: str | None, home: str, name: str) -> None:
        root = os.path.join(home, "store") if store is None else store
        check_scheme(root)
        self._root = os.path.abspath(os.path.expanduser(root)) if is_local(root) else root
        self.entries = Entries(FileSystems.join(self._root, "entries"))
        # The same at each run, so that one clears what a killed one has left.
        own = of_text(f"{socket.gethostname()} {home} {name}")
        self._scratch = FileSystems.join(self._root, "scratch", own)
        self.local = os.path.join(home, "runs", own)
        """A folder for temporary files that no worker reads."""

    def __enter__(self) -> "Storage":
        self.__exit__()
        os.makedirs(self.local)
        try:
            Entries(self._scratch).write("probe", b"")
        except OSError as error:
            raise StorageError(f"cannot write the store '{self._root}': {error}") from error
        return self

    def __exit__(self, *_: object) -> None:
        _remove(self._scratch)
        _remove(self.local)

    def new_scratch(self) -> Entries:
        """For one pass. The workers of a killed run may still be writing to its own."""
        return Entries(FileSystems.join(self._scratch, uuid.uuid4().hex))

    def new_local(self) -> str:
        return tempfile.mkdtemp(dir=self.local)

    def trim(self, limit: int) -> None:
        """Evicts the entries that were used least recently, until the rest fit."""
        folders = (self.entries.folder, FileSystems.join(self._root, "scratch"))
        files = [x for folder in folders for x in files_below(folder) if _OURS.fullmatch(x.path)]
        evicted = []
        for file in sorted(files, key=lambda x: x.last_updated_in_seconds, reverse=True):
            limit -= file.size_in_bytes
            if limit < 0 and file.path.startswith(self.entries.folder):
                evicted.append(file.path)
        # Another run may be evicting them too.
        with contextlib.suppress(BeamIOError):
            if evicted:
                FileSystems.delete(evicted)
