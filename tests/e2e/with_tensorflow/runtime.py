"""Runs graphs in the real TensorFlow."""

import contextlib

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import rewriter_config_pb2

v1 = tf.compat.v1


@contextlib.contextmanager
def control_flow(version):
    """Version 1 makes Switch and Merge; version 2 makes If and While."""
    before = v1.control_flow_v2_enabled()
    choose = {False: v1.disable_control_flow_v2, True: v1.enable_control_flow_v2}
    choose[version == 2]()
    try:
        yield
    finally:
        choose[before]()


def session(graph):
    """Without TensorFlow's own optimizer, which could repair a wrong graph."""
    config = v1.ConfigProto(device_count={"CPU": 2})
    config.graph_options.rewrite_options.CopyFrom(
        rewriter_config_pb2.RewriterConfig(disable_meta_optimizer=True)
    )
    config.operation_timeout_in_ms = 60_000
    return v1.Session(graph=graph, config=config)


def run(graph_def, steps):
    """Imports the graph, and gives the result of each (fetches, feeds) in one session."""
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
    with session(graph) as running:
        return [running.run(fetches, feeds) for fetches, feeds in steps]


def assert_same(got, wanted):
    tf.nest.map_structure(np.testing.assert_array_equal, got, wanted)


def ops(graph_def):
    return {node.op for node in graph_def.node}
