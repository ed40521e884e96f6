"""A graph in the daemon, with a method for each command."""

import contextlib
import os
import uuid
import weakref
from collections.abc import Generator, Iterable, Mapping
from typing import Any, Literal, cast

from phasor import _link, answers
from phasor._link import Json, Link
from phasor._values import (
    Path,
    Signature,
    Source,
    Target,
    Targets,
    as_file,
    json_text,
    load_request,
    name_of,
    names_of,
    take_flags,
)
from phasor.batch import Batch
from phasor.errors import PhasorError, UsageError, error_of, is_refusal
from phasor.plan import Plan

Edit = Mapping[str, Any]
Edges = Iterable[tuple[Target, Target]]
Pass = str
"""A name that `phasor rewrite --help` lists."""


def _edge_choice(skip: list[str], extra: Edges, skipped: Edges) -> Json:
    def pairs(edges: Edges) -> list[Json]:
        return [{"from": name_of(source), "to": name_of(to)} for source, to in edges]

    return {f"skip_{kind}": True for kind in skip} | {
        "extra": pairs(extra),
        "skipped": pairs(skipped),
    }


class Graph:
    """Comes from a `Client`. It holds no copy of the graph: every method asks the daemon.

    A target is "n:k", "n", "@name", a tf.Tensor or a tf.Operation, and where a method takes
    several, an argument may be a collection of them. A target that has no answer raises its error;
    `ask` returns the others' answers too. Methods that write return the revision.
    """

    def __init__(self, link: Link, reference: Json | None = None) -> None:
        self._link = link
        self._reference = reference or {"id": uuid.uuid4().hex}
        self._worker = None if reference else link.shared_worker()
        self._release = None
        if self._worker is not None:
            self._release = weakref.finalize(
                self, _link.release, self._worker, self._reference["id"]
            )
        self.loaded: answers.Loaded | None = None
        """What the last `load` through this object did, such as what it made stale."""

    @property
    def name(self) -> str | None:
        """None for a temporary graph, and for a path's."""
        return self._reference.get("name")

    def __repr__(self) -> str:
        label = self.name or self._reference.get("path")
        return f"<phasor.Graph {label!r}>" if label else "<phasor.Graph, temporary>"

    def __enter__(self) -> "Graph":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends a temporary graph now, instead of when it is collected. Any other one stays."""
        if self._release is not None:
            self._release()

    def _request(self, action: str, **rest: object) -> Json:
        if self._release is not None and not self._release.alive:
            raise UsageError("this temporary graph has been closed")
        return {"action": action, "graph": self._reference, **rest}

    def _call(self, action: str, **rest: object) -> Any:
        return self._link.call(self._request(action, **rest), self._worker)

    def _stream(self, action: str, **rest: object) -> Generator[bytes]:
        with self._link.worker(self._worker) as worker:
            yield from _link.stream(worker, self._request(action, **rest))

    def ask(self, method: str, **params: object) -> Any:
        """Calls any method of the schema's Graph or Structure, and returns its whole answer."""
        return self._call("ask", method=method, params=params)

    def _each(self, method: str, key: str, targets: Iterable[Targets], **params: object) -> Any:
        return _values_of(self.ask(method, targets=names_of(*targets), **params)[key])

    # Contents

    def load(
        self,
        source: Source,
        *,
        signature: Signature | None = None,
        tags: str | Iterable[str] = (),
        signature_key: str = "",
        skip_invalid_edges: bool = False,
        derive_signature: bool = False,
    ) -> answers.Loaded:
        """Creates the graph or applies the difference. Takes a path, bytes, proto or tf.Graph.

        `derive_signature` forgets a signature that was given or declared.
        """
        with load_request(
            source, signature, tags, signature_key, skip_invalid_edges, derive_signature
        ) as request:
            self.loaded = cast(answers.Loaded, self._call("load", **request))
        return self.loaded

    def load_at_each_save(
        self, path: Path, **options: Any
    ) -> Generator[answers.Loaded | PhasorError]:
        """Loads now and at each save, with `load`'s options. A refused save yields its error."""
        with (
            load_request(path, **options) as request,
            contextlib.closing(self._stream("load_at_saves", **request)) as loads,
        ):
            for answer in map(_link.decode, loads):
                yield error_of(answer) if is_refusal(answer) else answer

    def drop(self) -> None:
        self.ask("drop")

    def status(self) -> Json:
        return self.ask("status")

    def weights(self) -> list[answers.Weight]:
        """The checkpoint's variables, or a frozen graph's large constants, largest first."""
        return cast("list[answers.Weight]", self.ask("weights")["weights"])

    def signature(self) -> Json:
        return self.ask("signature")["signature"]

    def node(self, *nodes: Targets) -> dict[str, Json]:
        """Each one's NodeDef in protobuf's JSON form, with its `id`."""
        return self._each("node", "nodes", nodes)

    def export(
        self,
        format: Literal["pb", "pbtxt", "json", "listing"] = "pb",
        *,
        container: Literal["graph-def", "meta-graph-def", "saved-model"] = "graph-def",
        naming: Literal["original", "canonical", "pretty"] = "original",
        bound: bool = False,
    ) -> bytes:
        """`bound` writes replaced values in as constants."""
        params = {"format": format, "container": container, "naming": naming, "bound": bound}
        *pieces, _ = self._stream("download", method="export", params=params)
        return b"".join(pieces)

    def save(self, path: Path, **flags: Any) -> Json:
        """As `phasor export -o`, with its flags: the format follows the ending, .svg included."""
        request = take_flags(flags, switches=["bound", "canonical", "pretty"], lists=["around"])
        for name in ("format", "as", "why", "scope", "depth"):
            if (value := flags.pop(name, None)) is not None:
                request[name] = float(value) if name == "depth" else name_of(value)
        if flags:
            raise UsageError(f"save takes no flag {next(iter(flags))!r}")
        answer: Json = self._call("save", path=os.path.abspath(path), **request)
        return answer

    def diff(self, before: "Graph") -> answers.Diff:
        """How this graph differs from `before`."""
        if self._worker and before._worker and self._worker is not before._worker:
            raise UsageError("two temporary graphs can be compared only if one client made both")
        request = self._request("diff", before=before._request("diff")["graph"])
        return cast(answers.Diff, self._link.call(request, self._worker or before._worker))

    def view(self, *, open_browser: bool = True) -> str:
        """The address of a live page about the graph."""
        word = self.name or self._reference.get("path")
        if word is None:
            raise UsageError("a temporary graph has no page; give it a name")
        url: str = self._call("view", word=word, open_browser=bool(open_browser))["url"]
        return url

    def backup(self, path: Path) -> Json:
        answer: Json = self._call("backup", path=os.path.abspath(path))
        return answer

    def restore(self, path: Path) -> Json:
        return self._call("restore", path=os.path.abspath(path))

    def verify(self) -> Json:
        return self.ask("verify")

    # Phases

    def plan(self) -> Plan:
        answer = self.ask("plan")
        labels = self.labels(*(phase["replacements"] for phase in answer["phases"]))
        return Plan.from_answer(answer, labels)

    def labels(self, *targets: Targets) -> dict[str, str]:
        """What people call those replacements that have a label, such as "age: variance"."""
        answer = self.ask("labels", targets=names_of(*targets))["labels"]
        return {target: label for target, label in answer.items() if isinstance(label, str)}

    def runnable(self) -> answers.Runnable:
        """What can run now, as `phasor ready G` without targets."""
        return self.ask("runnable")

    def ready(self, target: Targets, *more: Targets) -> bool:
        """Whether all are ready."""
        return all(self.readiness(target, *more).values())

    def readiness(self, *targets: Targets) -> dict[str, bool]:
        return self._each("ready", "ready", targets)

    def why(self, target: Target) -> answers.Why:
        """If the target's walk has an error, the exception's `details` have the `path` to it."""
        answer = self.ask("why", target=name_of(target))
        if is_refusal(answer):
            raise error_of(answer)
        return answer

    def replace(
        self, *targets: Targets, value: object = None, key: str | None = None, force: bool = False
    ) -> int:
        """`value` is a number, string, nested list or array; `key` is the job's."""
        if key == "":
            raise UsageError("the key is empty; give the job's key, or None")
        text = "" if value is None else json_text(value)
        answer = self.ask("replace", targets=names_of(*targets), value=text, key=key, force=force)
        return answer["revision"]

    def value(self, *targets: Targets) -> dict[str, Any]:
        return self._each("value", "values", targets)

    def advance(self) -> list[str]:
        """Replaces everything runnable, and returns it."""
        return self.ask("advance")["replaced"]

    def reset(self, *targets: Targets, all: bool = False) -> int:
        """Forgets these replacements and those downstream, or all."""
        if all == bool(targets):
            raise UsageError("give either targets or all=True")
        return self.ask("reset", targets=names_of(*targets), all=all)["revision"]

    def wait(self, target: Targets, *more: Targets, timeout: float | None = None) -> bool:
        """Blocks until all are ready. Returns False if `timeout` seconds pass first."""
        answer = self._call("wait", targets=names_of(target, *more), timeout=timeout)
        return all(_values_of(answer["ready"]).values())

    def watch(self, *targets: Targets) -> Generator[answers.Event]:
        """Yields the whole state, then what entered each list. Changes merge while you are busy."""
        identity = uuid.uuid4().hex
        request = {"id": identity, "targets": names_of(*targets)}
        with self._link.worker(self._worker) as worker:
            try:
                while True:
                    event = self._link.call(self._request("watch", **request), worker)
                    yield cast(answers.Event, event)
            finally:
                _link.release(worker, identity)

    # Lineage

    def inputs(self, *targets: Targets, precise: bool = False) -> dict[str, list[str]]:
        return self._each("inputs", "inputs", targets, precise=precise)

    def unused_inputs(self, *, precise: bool = False) -> list[str]:
        return self.ask("unused", precise=precise)["unused"]

    def analysis_only_inputs(self, *, precise: bool = False) -> list[str]:
        """Those that analyzers read, and no output does."""
        return self.ask("unused", precise=precise)["analysis_only"]

    def columns(self) -> dict[str, list[str]]:
        """Of a transform_fn, the inputs that make up each column."""
        return self.ask("columns")["columns"]

    def sources(self, *nodes: Targets, data_only: bool = False) -> dict[str, list[str]]:
        return self._each("sources", "sources", nodes, data_only=data_only)

    def fingerprint(
        self, *targets: Targets, scheme: Literal["sound", "tft"] = "sound"
    ) -> dict[str, str | None]:
        """In hex. Only "tft" may have none."""
        return self._each("fingerprint", "fingerprints", targets, scheme=scheme)

    # Edits

    def batch(self) -> Batch:
        """`with graph.batch() as b: b.put(...)` makes one revision."""
        return Batch(lambda edits: self.edit([edits])[0]["revision"])

    def edit(
        self, lines: Path | Iterable[Edit | Iterable[Edit]], *, keep_going: bool = False
    ) -> list[Json]:
        """Applies each line, an edit or a list of edits, as a revision, and returns the answers.

        `lines` may be the path of a JSON Lines file. The first refusal is raised, and earlier
        lines stay applied; with `keep_going` it is one of the answers instead.
        """
        file: contextlib.AbstractContextManager[str]
        if isinstance(lines, str | os.PathLike):
            file = contextlib.nullcontext(os.path.abspath(lines))
        else:
            listed = [lines] if isinstance(lines, Mapping) else lines
            file = as_file((f"{json_text(line)}\n".encode() for line in listed), "the edits")
        with file as path:
            *pieces, _ = self._stream("edit", path=path, keep_going=keep_going)
        answered = [answer for piece in pieces for answer in _link.decode(piece)]
        if answered and is_refusal(answered[-1]) and not keep_going:
            raise error_of(answered[-1])
        return answered

    def landed(self, stream: str) -> int:
        """The last line that changed the graph, of the `stream` in a NoDaemonError's details."""
        return self.ask("landed", stream_id=stream)["line"]

    # Structure

    def order(
        self,
        kind: Literal["maintained", "pre", "post", "reverse-post"] = "maintained",
        *,
        backward: bool = False,
        start: Targets = (),
        skip: Literal["control", "back"] | Iterable[Literal["control", "back"]] = (),
        by: Literal["name", "id"] = "name",
        extra_edges: Edges = (),
        skip_edges: Edges = (),
    ) -> list[str]:
        edges = _edge_choice(names_of(skip), extra_edges, skip_edges)
        params = {"kind": kind, "backward": backward, "from": names_of(start), "by": by}
        return self.ask("traverse", edges=edges, **params)["nodes"]

    def neighbors(
        self,
        *nodes: Targets,
        data_only: bool = False,
        extra_edges: Edges = (),
        skip_edges: Edges = (),
    ) -> dict[str, answers.Neighbors]:
        edges = _edge_choice(["control"] if data_only else [], extra_edges, skip_edges)
        return self._each("neighbors", "neighbors", nodes, edges=edges)

    def calls(self) -> dict[str, str]:
        return self.ask("calls")["calls"]

    def deadness(self) -> Json:
        """`mismatched` has the nodes whose inputs can differ in deadness."""
        return self.ask("deadness")

    def predicates(self, *targets: Targets) -> dict[str, str]:
        """When each target is live."""
        return self._each("predicates", "predicates", targets)

    def cluster(self, *nodes: Targets) -> answers.Cluster:
        """Whether they can be fused without killing a live output or making a cycle."""
        return self.ask("cluster", nodes=names_of(*nodes))

    def rewrite(
        self,
        *passes: Pass,
        keep: Targets = (),
        cut: Targets = (),
        assume: Mapping[str, bool] | None = None,
        drop_signatures: str | Iterable[str] = (),
        serving: bool = False,
        protect: bool = True,
        dry_run: bool = False,
    ) -> Json:
        """Runs the passes left to right, as one revision. With none, it runs the safe ones."""
        return self.ask(
            "rewrite",
            passes=passes,
            keep=names_of(keep),
            cut=names_of(cut),
            assume=[{"tensor": name, "value": value} for name, value in (assume or {}).items()],
            drop_signatures=names_of(drop_signatures),
            serving=serving,
            protect=protect,
            dry_run=dry_run,
        )


def _values_of(entries: Json) -> Json:
    for target, value in entries.items():
        if is_refusal(value):
            raise error_of(value, target=target)
    return entries
