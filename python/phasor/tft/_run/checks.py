"""Frees assertions from the order in which tf.function puts them.

It makes each stateful op wait for the one before. So one feature's assertion would depend on every
earlier feature that has one, and a change to any of those would make it stale.
"""

from collections.abc import Mapping

import tensorflow as tf

ControlInputs = Mapping[tf.Operation, list[tf.Operation]]


def _is_check(op: tf.Operation) -> bool:
    is_assertion = op.type == "Assert" or (op.type == "If" and op.name.endswith("/AssertGuard"))
    return is_assertion and all(tensor.dtype != tf.resource for tensor in op.inputs)


def stated_order(graph: tf.Graph) -> ControlInputs:
    """Call it when the user's function returns, before tf.function adds its own control inputs."""
    operations = graph.get_operations()
    return {op: op.control_inputs for op in operations} if any(map(_is_check, operations)) else {}


def untie(graph: tf.Graph, stated: ControlInputs) -> None:
    """Afterwards only the function's outputs wait for an assertion, unless the user said so."""
    earlier: dict[tf.Operation, list[tf.Operation]] = {}
    for op, own in stated.items():
        added = [source for source in op.control_inputs if source not in own]
        kept = [x for source in added for x in earlier.get(source, [source])]
        if _is_check(op):
            earlier[op] = kept
        if kept != added:
            op._remove_all_control_inputs()
            op._add_control_inputs(list(dict.fromkeys(own + kept)))
    if earlier:
        with graph.as_default(), tf.control_dependencies(list(earlier)):
            checks = tf.no_op("checks")
        for output in graph.outputs:
            output.op._add_control_input(checks)
