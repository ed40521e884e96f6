"""Makes a traced GraphDef say all that its results depend on, and nothing that is an accident."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import tensorflow as tf

from phasor.tft._live import node_of
from phasor.tft._outside import PYTHON_CALLS

_LOAD_SUFFIX = re.compile(rb"_load_(\d+)(?:_(\d+))?$")
# TensorFlow lets any node carry an attribute with a leading underscore, and fingerprints count it.
# A digest would not do: an input's digest is the user's, and stands for its data.
_PARSED_AS = "_parsed_as"
# On a replacement's node, where no attribute but its type and shape counts.
_LABEL = "_label"


def _renumber_loads(nodes: list[Any]) -> None:
    """Each load of a SavedModel adds a counter of the process to its resources' shared names."""
    names = [node.attr["shared_name"] for node in nodes if "shared_name" in node.attr]
    found = [(name, match) for name in names if (match := _LOAD_SUFFIX.search(name.s))]
    counters = {match[0]: (int(match[1]), int(match[2] or 0)) for _, match in found}
    ranks = {suffix: i for i, suffix in enumerate(sorted(counters, key=counters.__getitem__))}
    for name, match in found:
        name.s = b"%s_load_%d" % (name.s[: match.start()], ranks[match[0]])


def rewritten(
    graph: bytes,
    *,
    inputs: Mapping[str, list[str]],
    parsing: Mapping[str, str],
    replacements: Collection[str],
    labels: Mapping[str, str],
    python_calls: Mapping[bytes, str],
) -> bytes:
    """`inputs` gives each input's tensors, and `parsing` how it is made from the data."""
    graph_def = tf.compat.v1.GraphDef.FromString(graph)
    inner = [node for function in graph_def.library.function for node in function.node_def]
    _renumber_loads(inner)
    parsed = {node_of(x): text for key, text in parsing.items() for x in inputs.get(key, ())}
    for node in graph_def.node:
        if node.name in parsed:
            node.attr[_PARSED_AS].s = parsed[node.name].encode()
        if label := labels.get(f"{node.name}:0"):
            node.attr[_LABEL].s = label.encode(errors="replace")
        # In TF2 mode a vocabulary's stand-in is a constant that names a random file.
        if node.op == "Const" and f"{node.name}:0" in replacements:
            node.attr["value"].tensor.string_val[:] = [b""]
    for node in [*graph_def.node, *inner] if python_calls else ():
        # A token is a counter of the process.
        if node.op in PYTHON_CALLS and node.attr["token"].s in python_calls:
            node.attr["token"].s = python_calls[node.attr["token"].s].encode()
    if not graph_def.library.function:
        graph_def.ClearField("library")
    return graph_def.SerializeToString(deterministic=True)
