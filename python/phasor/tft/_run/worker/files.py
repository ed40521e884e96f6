"""Reads Parquet and TFRecord files: their digests, and their rows."""

import contextlib
import dataclasses
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import tensorflow as tf
from apache_beam.io import tfrecordio
from apache_beam.io.filesystems import FileSystems
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx_bsl.coders import example_coder

from phasor.tft._run.worker.columns import DataError, Feature, cause_of
from phasor.tft._run.worker.store import is_local, open_file

PARQUET = "parquet"
# The other formats are TFRecord files, by TensorFlow's names for their compression.
_GZIP, _ZLIB, _PLAIN = "GZIP", "ZLIB", ""
_BATCH_ROWS = 8192
_BATCH_BYTES = 16 << 20
# tfx_bsl's own size, since nothing says beforehand how large the records are.
_BATCH_RECORDS = 1000
# A file of more rows is split between workers, at its row groups.
_PIECE_ROWS = 1_000_000
_FEATURE_TYPES = {"double": schema_pb2.FLOAT, "float": schema_pb2.FLOAT, "int64": schema_pb2.INT}


@dataclasses.dataclass(frozen=True)
class Piece:
    """What one worker reads of one file."""

    path: str
    format: str
    stamp: tuple[Any, ...]
    """Of the file, when its digests were taken."""
    row_groups: tuple[int, ...]
    partitions: dict[str, str | None]
    """Columns that a Parquet file leaves to the names of its folders."""


def stamp_of(path: str) -> tuple[Any, ...]:
    """Changes whenever the file does. The first two parts are the same on every machine."""
    if is_local(path):
        status = os.stat(path)
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
    metadata = FileSystems.get_filesystem(path).metadata(path)
    return metadata.size_in_bytes, metadata.last_updated_in_seconds, FileSystems.checksum(path)


@contextlib.contextmanager
def naming(path: str) -> Iterator[None]:
    """Gives whatever goes wrong with a file its name."""
    try:
        yield
    except DataError as error:
        raise DataError(f"cannot read '{path}': {error}") from error
    except (OSError, pa.ArrowException, tf.errors.OpError) as error:
        cause = cause_of(error)
        raise DataError(f"cannot read '{path}': {cause}; mend it, or leave it out") from error


def _format_of(path: str, head: bytes) -> str:
    if head.startswith(b"PAR1") or path.endswith((".parquet", ".pq")):
        return PARQUET
    # A record starts with its length and a checksum of that.
    checksum = tfrecordio._TFRecordUtil._masked_crc32c(head[:8]).to_bytes(4, "little")
    if not head or head[8:] == checksum:
        return _PLAIN
    if head.startswith(b"\x1f\x8b"):
        return _GZIP
    if head.startswith(b"\x78") and int.from_bytes(head[:2]) % 31 == 0:
        return _ZLIB
    raise DataError("it is neither Parquet nor TFRecord; leave it out, or give a TFXIO for it")


def _column_digests(file: Any, metadata: Any, names: Sequence[str]) -> dict[str, str]:
    """Of the stored bytes, which is several times quicker than decoding them."""
    hashers = {name: hashlib.sha256() for name in names}
    for index in range(metadata.num_columns):
        leaf = metadata.schema.column(index)
        # A path is joined by dots, which a name may hold too, so any of its heads may be the owner.
        steps = leaf.path.split(".")
        heads = (".".join(steps[:n]) for n in range(1, len(steps) + 1))
        owners = [hashers[head] for head in heads if head in hashers]
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            chunk = group.column(index)
            starts = (chunk.dictionary_page_offset, chunk.data_page_offset)
            file.seek(min(filter(None, starts), default=0))
            facts = f"{leaf} {chunk.compression} {group.num_rows} {chunk.num_values}".encode()
            data = file.read(chunk.total_compressed_size)
            for hasher in owners:
                hasher.update(facts + hashlib.sha256(data).digest())
    return {name: hasher.hexdigest() for name, hasher in hashers.items()}


def _pieces(metadata: Any) -> list[list[int]]:
    pieces: list[list[int]] = [[]]
    rows = 0
    for index in range(metadata.num_row_groups):
        if rows >= _PIECE_ROWS:
            pieces.append([])
            rows = 0
        pieces[-1].append(index)
        rows += metadata.row_group(index).num_rows
    return pieces


def survey(path: str) -> dict[str, Any]:
    """Reads the file once, for its format, digests and pieces, and a Parquet file's schema."""
    with naming(path), open_file(path) as file:
        format = _format_of(path, file.read(12))
        file.seek(0)
        if format != PARQUET:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            return {"format": format, "digest": digest, "pieces": [[]]}
        parquet = pq.ParquetFile(file)
        schema = parquet.schema_arrow.remove_metadata()
        return {
            "format": format,
            "digests": _column_digests(file, parquet.metadata, schema.names),
            "pieces": _pieces(parquet.metadata),
            "rows": [
                x.num_rows for x in map(parquet.metadata.row_group, range(parquet.num_row_groups))
            ],
            "schema": schema.serialize().hex().decode(),
        }


def _parquet_batches(piece: Piece, columns: Mapping[str, pa.DataType]) -> Iterator[pa.RecordBatch]:
    with open_file(piece.path) as file:
        parquet = pq.ParquetFile(file, page_checksum_verification=True)
        groups = list(map(parquet.metadata.row_group, piece.row_groups))
        row_bytes = max((x.total_byte_size // max(x.num_rows, 1) for x in groups), default=0)
        rows = max(1, min(_BATCH_ROWS, _BATCH_BYTES // max(row_bytes, 1)))
        stored = [name for name in parquet.schema_arrow.names if name in columns]
        for batch in parquet.iter_batches(rows, piece.row_groups, stored) if groups else ():
            arrays = {name: batch.column(name) for name in stored}
            for name in columns.keys() - arrays.keys():
                arrays[name] = pa.repeat(pa.scalar(piece.partitions[name], pa.string()), len(batch))
            yield pa.record_batch(arrays)


def _record_batches(piece: Piece, columns: Mapping[str, pa.DataType]) -> Iterator[pa.RecordBatch]:
    schema = schema_pb2.Schema()
    for name, kind in columns.items():
        schema.feature.add(name=name, type=_FEATURE_TYPES.get(str(kind), schema_pb2.BYTES))
    decoder = example_coder.ExamplesToRecordBatchDecoder(schema.SerializeToString())
    with contextlib.ExitStack() as stack:
        path = piece.path
        if not is_local(path):  # TensorFlow knows fewer file systems than Beam.
            copy = stack.enter_context(tempfile.NamedTemporaryFile(prefix="phasor-"))
            shutil.copyfileobj(stack.enter_context(open_file(path)), copy)
            copy.flush()
            path = copy.name
        for records in tf.data.TFRecordDataset(path, piece.format).batch(_BATCH_RECORDS):
            try:
                yield decoder.DecodeBatch(records.numpy().tolist())
            except RuntimeError as error:
                raise DataError(f"{error}; its records must be tf.Examples of the spec") from error


class FileReader:
    """Reads some features from pieces of files."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = features

    def __call__(self, fields: tuple[Any, ...], eager: bool) -> Iterator[dict[str, Any]]:
        piece = Piece(*fields)
        columns = {name: kind for x in self._features for name, kind in x.columns.items()}
        adapters = [feature.adapter() for feature in self._features]
        read = _parquet_batches if piece.format == PARQUET else _record_batches
        with naming(piece.path):
            for batch in read(piece, columns):
                yield {
                    feature.name: feature.tensor(batch, adapter, eager)
                    for feature, adapter in zip(self._features, adapters, strict=True)
                }
            if stamp_of(piece.path)[:2] != piece.stamp[:2]:
                raise DataError("it changed during the run; run again once it is written")
