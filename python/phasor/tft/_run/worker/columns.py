"""Turns Arrow columns, as people write them, into the tensors of a feature."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx_bsl.arrow import array_util
from tfx_bsl.tfxio.tensor_adapter import TensorAdapter, TensorAdapterConfig

_AROUND_THE_CAUSE = re.compile(r"^.*(}}|unavailable>) | \[(Op:|\[).*$")


class DataError(Exception):
    """The data does not fit the features. The message completes "cannot read FILE: ..."."""


def cause_of(error: Exception) -> str:
    """Without the stack and the op's name that TensorFlow puts around it."""
    text = " ".join(str(getattr(error, "message", error)).strip().rpartition("\n\n")[2].split())
    return _AROUND_THE_CAUSE.sub("", text)


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _offsets(lengths: Any) -> Any:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def _lengths(lists: pa.Array) -> Any:
    return pc.list_value_length(lists).fill_null(0).to_numpy()


def _as_lists(array: pa.Array, depth: int, kind: pa.DataType) -> pa.Array:
    """In the form that tfx_bsl reads. A null row stays null, and a null inside a list goes."""
    if is_list(array.type):
        values, offsets = array.flatten(), _offsets(_lengths(array))
    else:
        values, offsets = array, np.arange(len(array) + 1)
    if depth > 1:
        values = _as_lists(values, depth - 1, kind)
    else:
        while is_list(values.type):
            values, offsets = values.flatten(), _offsets(_lengths(values))[offsets]
        if values.null_count:
            is_valid = values.is_valid().to_numpy(zero_copy_only=False)
            values, offsets = values.drop_null(), _offsets(is_valid)[offsets]
        # A float may be rounded, but an integer must fit.
        values = values.cast(kind, safe=not pa.types.is_floating(kind))
    mask = array.is_null() if array.null_count else None
    return pa.LargeListArray.from_arrays(offsets, values, mask=mask)


@dataclasses.dataclass(frozen=True)
class Feature:
    name: str
    representation: bytes
    """A serialized TensorRepresentation, with no default value."""
    columns: Mapping[str, pa.DataType]
    """The type of the values in each column that it reads."""
    depth: int = 1
    """How deeply its lists nest."""
    size: int | None = None
    """How many values a dense feature has in each row."""
    default: list[Any] | None = None

    def adapter(self) -> TensorAdapter:
        fields = []
        for name, kind in self.columns.items():
            for _ in range(self.depth):
                kind = pa.large_list(kind)
            fields.append((name, kind))
        representation = schema_pb2.TensorRepresentation.FromString(self.representation)
        return TensorAdapter(TensorAdapterConfig(pa.schema(fields), {self.name: representation}))

    def tensor(self, batch: pa.RecordBatch, adapter: TensorAdapter, eager: bool) -> Any:
        arrays = [self._column(batch.column(name), name) for name in self.columns]
        try:
            own = pa.RecordBatch.from_arrays(arrays, list(self.columns))
            return adapter.ToBatchTensors(own, eager)[self.name]
        except ValueError as error:
            cause = error.__cause__ or error
            raise DataError(f"the columns of '{self.name}' do not fit it: {cause}") from error

    def _column(self, array: pa.Array, name: str) -> pa.Array:
        kind = self.columns[name]
        try:
            lists = _as_lists(array, self.depth, kind)
        except pa.ArrowException as error:
            raise DataError(
                f"the column '{name}' does not fit {kind} ({error}); change the feature's type"
            ) from error
        if self.size is None:
            return lists
        if lists.null_count:
            if self.default is None:
                raise DataError(
                    f"the column '{name}' has missing values; give the feature a default_value, "
                    "or make it a VarLenFeature"
                )
            lists = array_util.FillNullLists(lists, pa.array(self.default, kind))
        lengths = _lengths(lists)
        if len(others := lengths[lengths != self.size]):
            raise DataError(
                f"the column '{name}' has a row of {others[0]} values, and the feature takes "
                f"{self.size}; correct its shape, or make it a VarLenFeature"
            )
        return lists
