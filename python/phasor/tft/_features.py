"""How each input is made from the data, where its placeholder's type and shape do not say.

A plain feature has no entry.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tfx_bsl.tfxio import tensor_representation_util


def _of_spec(name: str, spec: Any) -> str:
    match spec:
        case tf.TensorSpec() | tf.io.VarLenFeature() | tf.io.FixedLenFeature(default_value=None):
            return ""
        case tf.io.FixedLenFeature():
            # 0, 0.0 and [0.0] are one default.
            default = tf.make_tensor_proto(
                np.asarray(spec.default_value, object).tolist(), spec.dtype
            )
            return f"default_value={tf.make_ndarray(default).ravel().tolist()}"
        case tf.io.SparseFeature():
            keys, size = np.ravel(spec.index_key).tolist(), np.ravel(spec.size).tolist()
            return f"sparse {keys} {spec.value_key!r} {size} sorted={bool(spec.already_sorted)}"
        case tf.io.RaggedFeature():
            column = spec.value_key or name
            is_plain = column == name and not spec.partitions
            return "" if is_plain else f"ragged {column!r} {list(spec.partitions)}"
        case tf.SparseTensorSpec() | tf.RaggedTensorSpec():
            sizes = spec.shape.as_list() if spec.shape.rank else []
            return f"shape={sizes}" if any(size is not None for size in sizes) else ""
    return repr(spec)


def of_specs(specs: Mapping[str, Any]) -> dict[str, str]:
    """Of tf.io features or tf.TypeSpecs."""
    return {str(name): text for name, spec in specs.items() if (text := _of_spec(name, spec))}


def _is_plain(name: str, representation: Any) -> bool:
    """Whether all that it sets is the column of its own name, and what the placeholder shows."""
    kind = getattr(representation, representation.WhichOneof("kind"))
    shown = {"shape", "row_partition_dtype", "column_name", "feature_path"}
    columns = tensor_representation_util.GetSourceColumnsFromTensorRepresentation(representation)
    is_own_column = [column.steps() for column in columns] == [(name,)]
    return is_own_column and all(field.name in shown for field, _ in kind.ListFields())


def of_representations(representations: Mapping[str, Any]) -> dict[str, str]:
    """Of a schema's or a TFXIO's TensorRepresentations."""
    return {
        name: text_format.MessageToString(representation, as_one_line=True)
        for name, representation in representations.items()
        if not _is_plain(name, representation)
    }


def of_schema(schema: Any, specs: Mapping[str, Any]) -> dict[str, str]:
    """`specs` are made from the schema, and have lost the columns of renamed features."""
    stated = tensor_representation_util.GetTensorRepresentationsFromSchema(schema) or {}
    keyless = tf.io.FixedLenFeature | tf.io.VarLenFeature
    renamed = {name: x for name, x in stated.items() if isinstance(specs.get(name), keyless)}
    return of_specs(specs) | of_representations(renamed)
