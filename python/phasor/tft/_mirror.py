"""The daemon's temporary copy of a live tf.Graph, which is sent once for all questions about it."""

import dataclasses
import os
import threading
import weakref
from collections.abc import Callable, Iterable, MutableMapping
from typing import Any

import tensorflow as tf

import phasor
from phasor._link import Json
from phasor.tft import _live

# TensorFlow's graphs outlive their use by long, in cycles and caches, and would pin the copies.
_MOST_KEPT = 4
# An output of our own, through which the daemon unites the answers about many tensors.
_UNION = "phasor-union"


@dataclasses.dataclass(frozen=True)
class Roles:
    """The state that a question is about."""

    signature: Json
    replaced: frozenset[str] = frozenset()


def _entries(signature: Json) -> Json:
    """As a retraction names them."""
    named = {key: list(part) for key, part in signature.items() if isinstance(part, list | dict)}
    return named | {
        "replacements": [entry["tensor"] for entry in signature.get("replacements", ())]
    }


class Mirror:
    """Holds no tensor, and so does not keep the graph alive. Safe on any thread."""

    def __init__(
        self, client: phasor.Client, graph: tf.Graph, rewrite: Callable[[bytes], bytes] = bytes
    ) -> None:
        self._client = client
        self._rewrite = rewrite
        self._graph = weakref.ref(graph)
        self._lock = threading.Lock()
        self._process = os.getpid()
        self._copy: phasor.Graph | None = None
        self._version = -1
        self._roles = Roles({})
        self.expected: list[str] = []
        """The tensors that will be asked about one by one, and so are worth fetching at once."""

    def forget(self) -> None:
        self._copy = None

    def ask(self, roles: Roles | None, method: str, **params: Any) -> Any:
        """`roles` is None for a question that ignores the signature."""
        return self._ask(roles, [], method, params)

    def inputs_of_all(self, roles: Roles, targets: list[str]) -> Any:
        """The names of the inputs that any of the targets reads, or a refusal."""
        edits = [{"declare": {"outputs": {_UNION: targets}}}]
        answer = self._ask(roles, edits, "inputs", {"targets": [f"@{_UNION}"]})
        return answer["inputs"][f"@{_UNION}"]

    def _ask(self, roles: Roles | None, edits: list[Json], method: str, params: Json) -> Any:
        if self._process != os.getpid():
            self._process, self._lock, self._copy = os.getpid(), threading.Lock(), None

        def attempt() -> Any:
            # Put back only on success: after any exception its state is in doubt.
            copy, self._copy = self._copy, None
            copy = self._prepare(copy, roles or self._roles, edits)
            answer = copy.ask(method, **params)
            self._copy = copy
            return answer

        with self._lock:
            try:
                return attempt()
            except phasor.NoDaemonError:
                return attempt()  # The copy ended with its daemon.

    def _prepare(self, copy: phasor.Graph | None, roles: Roles, edits: list[Json]) -> phasor.Graph:
        graph = self._graph()
        assert graph is not None
        before = self._roles
        lines: list[Any] = []
        if copy is None or graph.version != self._version:
            self._version = graph.version
            data = self._rewrite(_live.serialize(graph))
            copy = self._client.temporary(data, signature=roles.signature)
            before = Roles(roles.signature)
        elif roles.signature is not before.signature and roles.signature != before.signature:
            lines += _redeclare(before.signature, roles.signature)
        self._roles = roles
        if lines or not before.replaced <= roles.replaced:
            if before.replaced:
                copy.reset(all=True)
            before = Roles(roles.signature)
        if lines or edits:
            copy.edit(lines + edits)
        if added := roles.replaced - before.replaced:
            copy.replace(added)
        return copy


def _redeclare(before: Json, after: Json) -> Iterable[Json]:
    changed = [key for key in before | after if before.get(key) != after.get(key)]
    yield {"retract": _entries({key: before[key] for key in changed if key in before})}
    yield {"declare": {key: after[key] for key in changed if key in after}}


class Mirrors:
    """A mirror for each live graph. Only those used last have a copy in the daemon."""

    def __init__(self, client: phasor.Client) -> None:
        self._client = client
        self._by_graph: MutableMapping[tf.Graph, Mirror] = weakref.WeakKeyDictionary()
        self._recent: list[weakref.ref[Mirror]] = []

    def rewritten(self, graph: tf.Graph, rewrite: Callable[[bytes], bytes]) -> Mirror:
        """A mirror of the caller's own, whose copy lasts as long as it does."""
        return Mirror(self._client, graph, rewrite)

    def of(self, graph: tf.Graph) -> Mirror:
        mirror = self._by_graph.get(graph)
        if mirror is None:
            mirror = self._by_graph[graph] = Mirror(self._client, graph)
        recent = [weakref.ref(mirror), *(old for old in self._recent if old() is not mirror)]
        self._recent = recent[:_MOST_KEPT]
        for old in recent[_MOST_KEPT:]:
            if (evicted := old()) is not None:
                evicted.forget()
        return mirror
