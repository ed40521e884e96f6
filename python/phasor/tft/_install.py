"""Puts Phasor behind tensorflow_transform.graph_tools."""

import functools
from collections.abc import Callable
from typing import Any, Literal

import tensorflow as tf
from tensorflow_transform import analyzer_nodes, graph_tools
from tensorflow_transform.beam import analysis_graph_builder

import phasor
from phasor.tft import _cache_keys, _graph_tools
from phasor.tft._mirror import Mirrors

_active: list["Installation"] = []


def _announcing_needs(build: Callable[..., Any], mirrors: Mirrors) -> Callable[..., Any]:
    """build() takes the list of analyzers out of the graph before it asks about each in turn."""

    @functools.wraps(build)
    def announced(graph: tf.Graph, *args: Any, **kwargs: Any) -> Any:
        sinks = graph.get_collection(analyzer_nodes.TENSOR_REPLACEMENTS)
        _graph_tools.expect_needs(mirrors, graph, sinks)
        return build(graph, *args, **kwargs)

    return announced


_BUILD = (analysis_graph_builder, "build")
_GRAPH_TOOLS = [(graph_tools, name) for name in _graph_tools.ORIGINALS]
_ORIGINALS = {place: getattr(*place) for place in [_BUILD, *_GRAPH_TOOLS, *_cache_keys.STAND_INS]}


class Installation:
    """As a context manager, it undoes its `install` when the block ends."""

    def __init__(self, keys: str, client: phasor.Client) -> None:
        mirrors = Mirrors(client)
        functions = _graph_tools.stand_ins(mirrors, sound_keys=keys == "sound")
        self._stand_ins = {(graph_tools, name): value for name, value in functions.items()}
        self._stand_ins[_BUILD] = _announcing_needs(_ORIGINALS[_BUILD], mirrors)
        if keys == "sound":
            self._stand_ins |= _cache_keys.STAND_INS

    def __enter__(self) -> "Installation":
        return self

    def __exit__(self, *_: object) -> None:
        if self in _active:
            _active.remove(self)
        _apply_latest()


def _apply_latest() -> None:
    for (owner, name), value in (_ORIGINALS | (_active[-1]._stand_ins if _active else {})).items():
        setattr(owner, name, value)


def install(
    *, keys: Literal["sound", "tft"] = "sound", client: phasor.Client | None = None
) -> Installation:
    """Has Phasor answer tf.Transform's questions about graphs, in this process, from now on.

    `keys` chooses the analyzer cache's keys: Phasor's fingerprints, or tf.Transform's own, which
    match existing caches but give `x + 1` and `x - 1` one entry. It starts the daemon, and raises
    if it cannot.
    """
    if keys not in ("sound", "tft"):
        raise ValueError(f"keys is 'sound' or 'tft', not {keys!r}")
    client = client or phasor._client
    client.start_daemon()
    _active.append(Installation(keys, client))
    _apply_latest()
    return _active[-1]


def uninstall() -> None:
    """Gives tf.Transform its own functions back."""
    _active.clear()
    _apply_latest()
