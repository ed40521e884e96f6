"""The way to the daemon: requests to the native workers, each of which holds one connection."""

import contextlib
import json
import os
from collections.abc import Iterator
from typing import Any

from phasor import _native, _programs
from phasor.errors import error_of

Json = dict[str, Any]

_MAX_IDLE_WORKERS = 4
_WRITES_FILES = {"simplify", "save", "backup"}


def decode(text: bytes) -> Any:
    return json.loads(text.decode(errors="surrogateescape"))


def _start(worker: _native.Worker, request: Json) -> _native.Call:
    return worker.start(json.dumps(request, ensure_ascii=False).encode(errors="surrogateescape"))


def stream(worker: _native.Worker, request: Json) -> Iterator[bytes]:
    """Yields the pieces that the call emits, and last of all its answer. Closing it cancels."""
    call = _start(worker, request)
    outcome = None
    try:
        while outcome is None:
            pieces, outcome, failed = call.take()
            yield from pieces
    except BaseException:
        call.cancel()
        # The process may end next, so the worker must first remove what it has half written.
        while outcome is None and request["action"] in _WRITES_FILES:
            _, outcome, _ = call.take()
        raise
    if failed:
        raise error_of(decode(outcome))
    yield outcome


def release(worker: _native.Worker, identity: str) -> None:
    """Ends a temporary graph or a watch, without waiting."""
    _start(worker, {"action": "release", "id": identity})


class _Workers:
    """Those of one process for one home."""

    def __init__(self, key: object) -> None:
        self.key = key
        self.idle: list[_native.Worker] = []
        self.shared: _native.Worker | None = None


class Link:
    """Takes no lock, so a fork can come at any time."""

    def __init__(self, home: str | None, start: bool) -> None:
        self._home = home
        self._start = start
        self._workers = _Workers(None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Link, (self._home, self._start)

    def _current(self) -> _Workers:
        key = (os.getpid(), self._home or os.environ.get("PHASOR_HOME"))
        if self._workers.key != key:
            self._workers = _Workers(key)
        return self._workers

    def _new_worker(self) -> _native.Worker:
        daemon = _programs.path_of("phasord")
        return _native.Worker(os.fsencode(self._home or ""), os.fsencode(daemon), self._start)

    def shared_worker(self) -> _native.Worker:
        """For temporary graphs, which only their own connection can reach."""
        workers = self._current()
        workers.shared = workers.shared or self._new_worker()
        return workers.shared

    @contextlib.contextmanager
    def worker(self, required: _native.Worker | None = None) -> Iterator[_native.Worker]:
        """Lends a worker that no other thread is using, unless a certain one is required."""
        if required is not None:
            yield required
            return
        idle = self._current().idle
        try:
            worker = idle.pop()
        except IndexError:
            worker = self._new_worker()
        yield worker  # After an exception it may still be busy, so it is not lent again.
        if len(idle) < _MAX_IDLE_WORKERS:
            idle.append(worker)

    def call(self, request: Json, required: _native.Worker | None = None) -> Json:
        with self.worker(required) as worker:
            (answer,) = stream(worker, request)
        return decode(answer)
