"""Puts an export in the output folder, in place of the last one."""

import contextlib
import ctypes
import errno
import fcntl
import os
import pathlib
import shutil
import tempfile
from collections.abc import Iterator

from apache_beam.io.filesystems import FileSystems

from phasor.errors import BadFileError
from phasor.tft._run.storage import check_scheme
from phasor.tft._run.worker.store import create_file, files_below, is_local, unpack

_PARTS = ("transform_fn", "transformed_metadata")
_MAIN_FILE = "saved_model.pb"
_DRAFT = ".phasor-draft"
_CURRENT_FOLDER, _EXCHANGE = -100, 2


def check(output: str) -> None:
    """Refuses before the run what would fail after it."""
    check_scheme(output)
    if is_local(output):
        path = pathlib.Path(output).resolve()
        nearest = next(x for x in (path, *path.parents) if x.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise BadFileError(f"cannot write '{output}': '{nearest}' is not a writable folder")


def _exchange(new: pathlib.Path, old: pathlib.Path) -> None:
    """Afterwards, whatever is left at `new` or beside it can go."""
    if not os.path.lexists(old):
        new.rename(old)
        return
    rename = ctypes.CDLL(None, use_errno=True).renameat2
    if rename(_CURRENT_FOLDER, bytes(new), _CURRENT_FOLDER, bytes(old), _EXCHANGE) == 0:
        return
    if (code := ctypes.get_errno()) not in (errno.EINVAL, errno.ENOSYS):
        raise OSError(code, os.strerror(code), str(old))
    # NFS cannot exchange.
    old.rename(new.with_name(f"{new.name}.old"))
    new.rename(old)


@contextlib.contextmanager
def _opened(path: pathlib.Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _sync(*paths: pathlib.Path) -> None:
    for path in paths:
        with _opened(path) as descriptor:
            os.fsync(descriptor)


def _can_be_exchanged(folder: pathlib.Path) -> bool:
    """Whether the folder holds nothing of the user's, and can move."""
    if not folder.exists():
        return True
    is_fixed = folder.is_mount() or pathlib.Path.cwd().is_relative_to(folder)
    is_ours = set(os.listdir(folder)) <= {*_PARTS}
    return is_ours and not is_fixed and os.access(folder.parent, os.W_OK)


def _write_local(export: bytes, folder: pathlib.Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with _opened(folder.parent) as parent:
        # Runs of other graphs may have the same output.
        with contextlib.suppress(OSError):
            fcntl.flock(parent, fcntl.LOCK_EX)
        whole = _can_be_exchanged(folder)
        drafts = folder.with_name(f".{folder.name}{_DRAFT}") if whole else folder / _DRAFT
        shutil.rmtree(drafts, ignore_errors=True)
        try:
            unpack(export, str(draft := drafts / "new"))
            _sync(draft, *draft.rglob("*"))
            if not whole:
                for part in _PARTS:
                    _exchange(draft / part, folder / part)
            else:
                if folder.exists():
                    shutil.copystat(folder, draft)
                _exchange(draft, folder)
            _sync(folder, folder.parent)
        finally:
            shutil.rmtree(drafts, ignore_errors=True)


def _write_remote(export: bytes, output: str) -> None:
    """An object store cannot move a folder in one step, so the model's main file moves last."""
    with tempfile.TemporaryDirectory(prefix="phasor-") as folder:
        unpack(export, folder)
        files = [path for path in pathlib.Path(folder).rglob("*") if path.is_file()]
        files.sort(key=lambda path: path.name == _MAIN_FILE)
        names = [path.relative_to(folder).parts for path in files]
        drafts = [FileSystems.join(output, _DRAFT, *name) for name in names]
        for path, draft in zip(files, drafts, strict=True):
            with create_file(draft) as file:
                file.write(path.read_bytes())
    old = [x.path for part in _PARTS for x in files_below(FileSystems.join(output, part))]
    if old:
        FileSystems.delete(sorted(old, key=lambda path: not path.endswith(_MAIN_FILE)))
    for draft, name in zip(drafts, names, strict=True):
        FileSystems.rename([draft], [FileSystems.join(output, *name)])


def write(export: bytes, output: str) -> None:
    """Other files in the folder stay."""
    try:
        if is_local(output):
            _write_local(export, pathlib.Path(output).resolve())
        else:
            _write_remote(export, output)
    except OSError as error:
        raise BadFileError(f"cannot write '{output}': {error}") from error
