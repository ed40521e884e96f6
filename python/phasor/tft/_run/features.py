"""From a feature spec or a schema to the columns that each feature reads."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import tensorflow as tf
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx_bsl.tfxio import tensor_representation_util as representations

from phasor.errors import UsageError
from phasor.tft._run.worker.columns import Feature, is_list

_OF_DTYPE = {tf.float32: pa.float32(), tf.int64: pa.int64(), tf.string: pa.large_binary()}
_OF_SCHEMA = {schema_pb2.FLOAT: tf.float32, schema_pb2.INT: tf.int64, schema_pb2.BYTES: tf.string}
_TEXT = ("string", "large_string", "string_view", "binary", "large_binary", "binary_view")


def _feature(name: str, form: Any, dtype: Any, *, depth: int = 1, default: Any = None) -> Feature:
    if dtype not in _OF_DTYPE:
        raise UsageError(f"the feature '{name}' is {dtype!r}; make it float32, int64 or string")
    paths = representations.GetSourceColumnsFromTensorRepresentation(form)
    columns = {path.initial_step(): pa.int64() for path in paths}
    values = representations.GetSourceValueColumnFromTensorRepresentation(form)
    columns[values.initial_step()] = _OF_DTYPE[dtype]
    size = None
    if form.HasField("dense_tensor"):
        size = math.prod(dim.size for dim in form.dense_tensor.shape.dim)
        if default is not None:
            flat = tf.constant(np.asarray(default, object).ravel().tolist(), dtype).numpy()
            default = np.broadcast_to(flat, size).tolist()
    return Feature(name, form.SerializeToString(), columns, depth, size, default)


def _ragged(name: str, spec: Any, partitions: list[Any], splits: Any, depth: int) -> Feature:
    form = schema_pb2.TensorRepresentation()
    ragged = form.ragged_tensor
    ragged.feature_path.step.append(getattr(spec, "value_key", None) or name)
    ragged.row_partition_dtype = form.INT32 if splits == tf.int32 else form.INT64
    for partition in partitions:
        match partition:
            case tf.io.RaggedFeature.UniformRowLength(length):
                ragged.partition.add(uniform_row_length=length)
            case tf.io.RaggedFeature.RowLengths(key):
                ragged.partition.add(row_length=key)
            case _:
                raise UsageError(
                    f"tf.Transform cannot read the partition {partition} of '{name}'; use "
                    "RowLengths or UniformRowLength"
                )
    return _feature(name, form, spec.dtype, depth=depth)


def _of_spec(name: str, spec: Any) -> Feature:
    form = schema_pb2.TensorRepresentation()
    match spec:
        case tf.io.FixedLenFeature() | tf.TensorSpec():
            shape = tf.TensorShape(spec.shape)[isinstance(spec, tf.TensorSpec) :]
            if not shape.is_fully_defined():
                raise UsageError(f"the dense feature '{name}' has the shape {shape}; state it all")
            form.dense_tensor.column_name = name
            for size in shape:
                form.dense_tensor.shape.dim.add(size=size)
            return _feature(name, form, spec.dtype, default=getattr(spec, "default_value", None))
        case tf.io.SparseFeature():
            sparse = form.sparse_tensor
            sparse.index_column_names.extend(np.ravel(spec.index_key).tolist())
            sparse.value_column_name = spec.value_key
            for size in np.ravel(spec.size).tolist():
                sparse.dense_shape.dim.add(size=size)
        case tf.io.RaggedFeature():
            # tf.Transform reads through a schema, which has int64 whatever the spec says.
            return _ragged(name, spec, list(spec.partitions), tf.int64, 1)
        case tf.RaggedTensorSpec():
            inner = spec.shape.as_list()[spec.ragged_rank + 1 :]
            partitions = list(map(tf.io.RaggedFeature.UniformRowLength, inner))
            return _ragged(name, spec, partitions, spec.row_splits_dtype, spec.ragged_rank)
        case tf.io.VarLenFeature():
            form.varlen_sparse_tensor.column_name = name
        case tf.SparseTensorSpec() if spec.shape.rank == 2:
            form.varlen_sparse_tensor.column_name = name
        case _:
            raise UsageError(f"cannot read '{name}' from files as {spec}; give a tf.io feature")
    return _feature(name, form, spec.dtype)


def _of_schema(schema: Any) -> dict[str, Feature]:
    dtypes = {column.name: _OF_SCHEMA.get(column.type) for column in schema.feature}
    features = {}
    for name, form in representations.InferTensorRepresentationsFromMixedSchema(schema).items():
        column = representations.GetSourceValueColumnFromTensorRepresentation(form).initial_step()
        if dtypes.get(column) is None:
            raise UsageError(f"cannot read the nested feature '{name}' from files; give a TFXIO")
        default = None
        if form.HasField("dense_tensor") and form.dense_tensor.HasField("default_value"):
            given = form.dense_tensor.default_value
            default = getattr(given, given.WhichOneof("kind"))
            form.dense_tensor.ClearField("default_value")
        features[name] = _feature(name, form, dtypes[column], default=default)
    return features


def features_of(feature_spec: Any) -> dict[str, Feature]:
    """Takes what `trace` does."""
    if isinstance(feature_spec, Mapping):
        return {name: _of_spec(name, spec) for name, spec in feature_spec.items()}
    schema = schema_pb2.Schema()
    schema.CopyFrom(getattr(feature_spec, "schema", feature_spec))
    return _of_schema(schema)


def fits(feature: Feature, column: str, stored: pa.DataType) -> bool:
    """Whether a column of this type can hold the feature. Its values may still not fit."""
    depth = 0
    while is_list(stored) or pa.types.is_dictionary(stored):
        depth += is_list(stored)
        stored = stored.value_type
    if pa.types.is_null(stored):
        return True
    # A dense feature may be written as a matrix.
    if feature.size is None and max(depth, 1) != feature.depth:
        return False
    if feature.columns[column] == pa.large_binary():
        return str(stored) in _TEXT or pa.types.is_fixed_size_binary(stored)
    # pandas writes integers as floats once one of them is missing.
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)
    return any(is_kind(stored) for is_kind in kinds)
