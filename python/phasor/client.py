"""Finds graphs, and manages the daemon."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from phasor import answers
from phasor._link import Json, Link
from phasor._values import (
    Path,
    Signature,
    Source,
    Target,
    Targets,
    load_request,
    name_of,
    names_of,
    take_flags,
)
from phasor.errors import UsageError
from phasor.live_graph import Graph, Pass


def _is_name(word: object) -> bool:
    return isinstance(word, str) and "/" not in word and "." not in word


def _keyed_names(targets: Targets | Mapping[str, Target]) -> list[str]:
    if isinstance(targets, Mapping):
        return [f"{key}={name_of(target)}" for key, target in targets.items()]
    return names_of(targets)


class Client:
    """Connects at the first call. Any thread may use it, and so may a forked child.

    `home` is the state folder: by default $PHASOR_HOME, else the XDG state folder. With `start`
    false, a call fails instead of starting a daemon.
    """

    def __init__(self, home: Path | None = None, *, start: bool = True) -> None:
        self._link = Link(None if home is None else os.path.abspath(home), start)

    def _named(self, name: str) -> Graph:
        return Graph(self._link, {"name": name})

    def graph(self, which: Source, **options: Any) -> Graph:
        """The graph of a name, or a view of a path that follows the file, or a temporary copy.

        A string is a path if it holds "/" or ".". `options` are those of `Graph.load`.
        """
        if _is_name(which):
            if options:
                raise UsageError(f"options are for a path; to change {which!r}, load it again")
            return self._named(str(which))
        if isinstance(which, str | os.PathLike) and not isinstance(
            options.get("signature"), Mapping
        ):
            with load_request(which, **options) as request:
                return Graph(self._link, request)
        return self.temporary(which, **options)

    def load(
        self,
        name: str,
        source: Source,
        *,
        signature: Signature | None = None,
        tags: str | Iterable[str] = (),
        signature_key: str = "",
        skip_invalid_edges: bool = False,
        derive_signature: bool = False,
    ) -> Graph:
        """Creates a durable graph or applies the difference. Its `loaded` says what that did."""
        graph = self._named(name)
        graph.load(
            source,
            signature=signature,
            tags=tags,
            signature_key=signature_key,
            skip_invalid_edges=skip_invalid_edges,
            derive_signature=derive_signature,
        )
        return graph

    def create(self, name: str) -> Graph:
        """An empty durable graph."""
        graph = self._named(name)
        graph.ask("create")
        return graph

    def temporary(self, source: Source | None = None, **options: Any) -> Graph:
        """A graph in memory only, which ends with this object, this process or the daemon."""
        graph = Graph(self._link)
        if source is not None:
            graph.load(source, **options)
        return graph

    def restore(self, name: str, backup: Path) -> Graph:
        graph = self._named(name)
        graph.restore(backup)
        return graph

    def graphs(self) -> list[Json]:
        """The durable ones, each with its `name`."""
        return self._link.call({"action": "daemon", "method": "graphs"})["graphs"]

    def diff(self, before: Graph | Source, after: Graph | Source) -> answers.Diff:
        """Each is a graph, or what `graph` takes."""
        old, new = (x if isinstance(x, Graph) else self.graph(x) for x in (before, after))
        return new.diff(old)

    def simplify(
        self,
        source: Path,
        output: Path | None = None,
        *passes: Pass,
        serving: bool = False,
        freeze: bool = False,
        keep: Targets | Mapping[str, Target] = (),
        cut: Targets | Mapping[str, Target] = (),
        assume: Mapping[str, bool] | Iterable[str] = (),
        **flags: Any,
    ) -> Json:
        """Shrinks, cuts or freezes a model from file to file, and returns the report.

        A mapping for `keep` or `cut` gives each target its key in the new signature. `flags` are
        the command's, such as `drop_signature=["saver"]`. Only a `dry_run` needs no `output`.
        """
        if output is None and not flags.get("dry_run"):
            raise UsageError("name the file or folder to write, or give dry_run=True")
        if isinstance(assume, Mapping):
            assume = [f"{tensor}={bool(value)}" for tensor, value in assume.items()]
        request = take_flags(
            flags, switches=["force", "dry_run", "no_protect", "full"], lists=["drop_signature"]
        ) | {
            "action": "simplify",
            # A final slash asks for a folder.
            "output": os.path.join(os.getcwd(), output or ""),
            "passes": passes,
            "serving": bool(serving),
            "freeze": bool(freeze),
            "keep": _keyed_names(keep),
            "cut": _keyed_names(cut),
            "assume": names_of(assume),
        }
        for name in flags.keys() - {"signature", "tags", "signature_key", "skip_invalid_edges"}:
            raise UsageError(f"simplify takes no flag {name!r}")
        given = {name: value for name, value in flags.items() if value is not None}
        if isinstance(given.get("tags"), str):
            given["tags"] = given["tags"].split(",")
        with load_request(source, **given) as load:
            return self._link.call(request | load)

    def start_daemon(self) -> Json:
        """Returns its status."""
        return self._link.call({"action": "daemon", "method": "status"})

    def daemon_status(self) -> Json:
        """Starts nothing: raises NoDaemonError if none runs."""
        return self._link.call({"action": "daemon_status"})

    def stop_daemon(self) -> bool:
        """Returns when the process is gone, with whether there was one."""
        return self._link.call({"action": "daemon_stop"})["pid"] != 0
