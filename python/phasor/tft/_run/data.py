"""The data of a run: how to read it, and a digest of each input."""

import concurrent.futures
import functools
import glob
import json
import os
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import filterfalse, takewhile
from typing import Any, Protocol
from urllib.parse import unquote

import apache_beam as beam
import pyarrow as pa
from apache_beam.io.filesystems import FileSystems
from tfx_bsl.tfxio import tensor_representation_util

from phasor.errors import BadFileError, UsageError
from phasor.tft import _features, _trace
from phasor.tft._digests import of_text, unknown
from phasor.tft._run.features import features_of, fits
from phasor.tft._run.storage import check_scheme
from phasor.tft._run.worker import files, scan
from phasor.tft._run.worker.columns import DataError, Feature
from phasor.tft._run.worker.store import Entries, files_below, is_local

_SURVEY_THREADS = 8
_SECOND = 10**9


class Data(Protocol):
    specs: Mapping[str, Any]
    """Each input's tf.TypeSpec."""
    parsing: Mapping[str, str]
    pieces: Sequence[files.Piece]
    """Empty if Beam alone knows how the data is split."""

    def columns(self, inputs: Iterable[str]) -> list[str]: ...

    def digest(self, name: str) -> str:
        """Of all the data behind an input."""

    def piece_digest(self, name: str, piece: files.Piece) -> str: ...

    def reader(self, inputs: Collection[str]) -> scan.Reader: ...

    def source(self, inputs: Collection[str]) -> beam.PTransform:
        """Of record batches, for data that has no pieces."""

    def check_unchanged(self) -> None: ...


def _is_hidden(relative: str) -> bool:
    """Such as Spark's _SUCCESS, _temporary/ and .crc files."""
    return any(part.startswith(("_", ".")) for part in relative.split("/"))


def _files_in(folder: str, above: frozenset[str] = frozenset()) -> Iterator[str]:
    """Follows links, but not round in a circle."""
    if (real := os.path.realpath(folder)) not in above:
        for name in sorted(filterfalse(_is_hidden, os.listdir(folder))):
            path = os.path.join(folder, name)
            yield from _files_in(path, above | {real}) if os.path.isdir(path) else [path]


def _local_matches(pattern: str) -> list[str]:
    pattern = os.path.expanduser(pattern)
    found = (
        [pattern]
        if os.path.exists(pattern)
        else _visible(pattern, glob.glob(pattern, recursive=True))
    )
    nested = (_files_in(x) if os.path.isdir(x) else [x] for x in map(os.path.abspath, found))
    # "**" matches a folder, and each file in it too.
    return list(dict.fromkeys(path for group in nested for path in group))


def _remote_matches(pattern: str) -> list[str]:
    found = _visible(pattern, (x.path for x in FileSystems.match([pattern])[0].metadata_list))
    return found or _visible(f"{pattern.rstrip('/')}/*", (x.path for x in files_below(pattern)))


def _visible(pattern: str, paths: Iterable[str]) -> list[str]:
    """Sorted. The folders that the pattern names outright may be hidden."""
    fixed = len(list(takewhile(lambda part: not glob.has_magic(part), pattern.split("/"))))
    return sorted(path for path in paths if not _is_hidden("/".join(path.split("/")[fixed:])))


def _matches(pattern: str) -> list[str]:
    check_scheme(pattern)
    if paths := (_local_matches if is_local(pattern) else _remote_matches)(pattern):
        return paths
    raise BadFileError(f"no file matches '{pattern}'; give the data's files, folders or a glob")


def _partitions(path: str) -> dict[str, str | None]:
    """The values that pandas and Spark write as folders, such as `day=3/`."""
    pairs = (map(unquote, part.split("=", 1)) for part in path.split("/")[:-1] if "=" in part)
    return {name: None if value == "__HIVE_DEFAULT_PARTITION__" else value for name, value in pairs}


def _has_settled(path: str, stamp: tuple[Any, ...]) -> bool:
    """A write within one tick of the file system's clock after the last would keep the stamp."""
    if not is_local(path):
        return True
    tick = _SECOND // 50 if stamp[2] % _SECOND else 2 * _SECOND
    return bool(time.time_ns() - stamp[2] > tick)


def _survey(path: str, store: Entries) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Reads the file only if the store knows nothing of it as it is now."""
    with files.naming(path):
        stamp = files.stamp_of(path)
    entry = of_text(f"survey 1 {path!r} {stamp}")
    if stored := store.read(entry):
        return stamp, json.loads(stored)
    has_settled = _has_settled(path, stamp)
    survey = files.survey(path)
    if has_settled:
        store.write(entry, json.dumps(survey).encode())
    return stamp, survey


class Files:
    """Parquet files are known column by column, and TFRecord files as a whole."""

    def __init__(self, patterns: Any, feature_spec: Any, store: Entries) -> None:
        if feature_spec is None:
            raise UsageError("files need a feature_spec; only a TFXIO has its own")
        self._features = features_of(feature_spec)
        self.specs: Mapping[str, Any] = {
            name: feature.adapter().TypeSpecs()[name] for name, feature in self._features.items()
        }
        self.parsing: Mapping[str, str] = _trace.specs_and_parsing(feature_spec)[1]
        listed = [patterns] if isinstance(patterns, str | os.PathLike) else list(patterns)
        if not listed:
            raise BadFileError("the list of data files is empty; give at least one")
        try:
            paths = [path for pattern in listed for path in _matches(os.fspath(pattern))]
            with concurrent.futures.ThreadPoolExecutor(_SURVEY_THREADS) as pool:
                surveys = list(pool.map(functools.partial(_survey, store=store), paths))
        except (DataError, OSError) as error:
            raise BadFileError(str(error)) from None
        self._surveys = {path: survey for path, (_, survey) in zip(paths, surveys, strict=True)}
        self.pieces: Sequence[files.Piece] = [
            files.Piece(path, survey["format"], stamp, tuple(groups), _partitions(path))
            for path, (stamp, survey) in zip(paths, surveys, strict=True)
            for groups in survey["pieces"]
        ]
        self._types: dict[str, dict[str, str]] = {}
        schemas = {
            (survey["schema"], *_partitions(path)): path
            for path, survey in self._surveys.items()
            if "schema" in survey
        }
        for (serialized, *_), path in schemas.items():
            self._types[serialized] = self._checked_types(path, serialized)

    def _checked_types(self, path: str, serialized: str) -> dict[str, str]:
        schema = pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(serialized)))
        in_folders = _partitions(path).keys() - set(schema.names)
        for feature in self._features.values():
            for column in feature.columns.keys() - in_folders:
                self._check(path, schema, feature, column)
        return {field.name: str(field.type) for field in schema}

    @staticmethod
    def _check(path: str, schema: pa.Schema, feature: Feature, column: str) -> None:
        if (count := len(schema.get_all_field_indices(column))) != 1:
            raise BadFileError(
                f"'{path}' has {count or 'no'} column{'s' * bool(count)} '{column}'; correct the "
                f"file, or take '{feature.name}' out of the feature spec"
            )
        if not fits(feature, column, stored := schema.field(column).type):
            wanted = {"float": "float32", "large_binary": "string"}
            kind = str(feature.columns[column])
            raise BadFileError(
                f"the column '{column}' of '{path}' is {stored}, which cannot be read as the "
                f"{wanted.get(kind, kind)} feature '{feature.name}'; change one of them"
            )

    def columns(self, inputs: Iterable[str]) -> list[str]:
        return sorted({column for name in inputs for column in self._features[name].columns})

    def digest(self, name: str) -> str:
        return of_text(" ".join(self.piece_digest(name, piece) for piece in self.pieces))

    def piece_digest(self, name: str, piece: files.Piece) -> str:
        survey = self._surveys[piece.path]
        if piece.format != files.PARQUET:
            return str(survey["digest"])
        types = self._types[survey["schema"]]
        stored = survey["digests"]
        columns = [
            # A partition's value stands for one in each row of the file.
            (stored[x], types[x]) if x in stored else (piece.partitions[x], survey["rows"])
            for x in self._features[name].columns
        ]
        return of_text(f"{columns} {piece.row_groups}")

    def reader(self, inputs: Collection[str]) -> scan.Reader:
        return files.FileReader([self._features[name] for name in inputs])

    def source(self, inputs: Collection[str]) -> beam.PTransform:
        raise AssertionError("files are read by their pieces")

    def check_unchanged(self) -> None:
        for path, stamp in {piece.path: piece.stamp for piece in self.pieces}.items():
            if not FileSystems.exists(path) or files.stamp_of(path) != stamp:
                raise BadFileError(f"'{path}' changed during the run; run again once it is written")


class Tfxio:
    """Its data is known only by the digests that the user gives."""

    pieces: Sequence[files.Piece] = ()

    def __init__(self, tfxio: Any, digests: Mapping[str, str]) -> None:
        self._tfxio = tfxio
        self._forms = tfxio.TensorRepresentations()
        self._digests = digests
        self.specs: Mapping[str, Any] = tfxio.TensorAdapter().OriginalTypeSpecs()
        self.parsing: Mapping[str, str] = _features.of_representations(self._forms)
        for column in digests.keys() - {*self.columns(self._forms), *tfxio.ArrowSchema().names}:
            raise UsageError(f"`digests` names '{column}', which is no column of the TFXIO")

    def columns(self, inputs: Iterable[str]) -> list[str]:
        paths = tensor_representation_util.GetSourceColumnsFromTensorRepresentation
        forms = (self._forms[name] for name in inputs if name in self._forms)
        return sorted({path.initial_step() for form in forms for path in paths(form)})

    def digest(self, name: str) -> str:
        given = [self._digests.get(column) for column in self.columns([name])]
        return unknown("has no digest") if None in given or not given else of_text(repr(given))

    def piece_digest(self, name: str, piece: files.Piece) -> str:
        raise AssertionError("a TFXIO has no pieces")

    def _projected(self, inputs: Collection[str]) -> Any:
        return self._tfxio.Project(list(inputs)) if inputs else self._tfxio

    def reader(self, inputs: Collection[str]) -> scan.Reader:
        return scan.AdapterReader(self._projected(inputs).TensorAdapterConfig())

    def source(self, inputs: Collection[str]) -> beam.PTransform:
        return self._projected(inputs).BeamSource()

    def check_unchanged(self) -> None:
        """The digests are the user's word."""
