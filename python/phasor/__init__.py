"""Phasor keeps TensorFlow graphs live: what can run now, why not, and what a change makes stale.

    graph = phasor.load("census", "examples/census")
    print(graph.plan())

The functions here are those of a `Client` for $PHASOR_HOME. `phasor.tft` is imported at its first
use, since it alone needs TensorFlow.
"""

import importlib
from typing import TYPE_CHECKING

from phasor import _native
from phasor.batch import Batch
from phasor.client import Client
from phasor.errors import (
    BadControlFlowError,
    BadEditError,
    BadFileError,
    BadTableInitializerError,
    ConflictError,
    CycleError,
    GraphExistsError,
    InitializerNeedsPlaceholderError,
    InitializerNeedsTableError,
    InUseError,
    MissingFunctionError,
    NoDaemonError,
    NotReadyError,
    PhasorError,
    StorageError,
    TooLargeError,
    UnexpectedPlaceholderError,
    UnexpectedTableError,
    UnknownGraphError,
    UnknownNodeError,
    UsageError,
)
from phasor.live_graph import Graph
from phasor.plan import Plan

__all__ = [
    "BadControlFlowError",
    "BadEditError",
    "BadFileError",
    "BadTableInitializerError",
    "Batch",
    "Client",
    "ConflictError",
    "CycleError",
    "Graph",
    "GraphExistsError",
    "InUseError",
    "InitializerNeedsPlaceholderError",
    "InitializerNeedsTableError",
    "MissingFunctionError",
    "NoDaemonError",
    "NotReadyError",
    "PhasorError",
    "Plan",
    "StorageError",
    "TooLargeError",
    "UnexpectedPlaceholderError",
    "UnexpectedTableError",
    "UnknownGraphError",
    "UnknownNodeError",
    "UsageError",
    "create",
    "diff",
    "graph",
    "graphs",
    "load",
    "restore",
    "simplify",
    "temporary",
]
__version__: str = _native.version

_client = Client()
create = _client.create
diff = _client.diff
graph = _client.graph
graphs = _client.graphs
load = _client.load
restore = _client.restore
simplify = _client.simplify
temporary = _client.temporary

if TYPE_CHECKING:
    from phasor import tft as tft
else:

    def __getattr__(name: str) -> object:
        if name == "tft":
            return importlib.import_module("phasor.tft")
        raise AttributeError(f"module 'phasor' has no attribute '{name}'")
