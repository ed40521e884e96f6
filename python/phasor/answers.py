"""The shapes of answers. They are the objects that `phasor --json` prints, and may gain keys."""

from typing import Any, NotRequired, TypedDict


class Loaded(TypedDict):
    revision: int
    created: bool
    nodes: int
    added: int
    changed: int
    removed: int
    skipped_edges: int
    pending: int
    stale: list[str]


class Weight(TypedDict):
    name: str
    dtype: str
    shape: list[int]
    bytes: int
    digest: str
    signatures: list[str]
    key: NotRequired[str]


class Job(TypedDict):
    tensor: str
    analyzer: str
    needs: list[str]
    key: str


class TargetError(TypedDict):
    target: str
    error: str
    message: str


class Runnable(TypedDict):
    revision: int
    replacements: list[str]
    table_initializers: list[str]
    jobs: list[Job]
    replaced: int
    blocked: int
    errors: list[TargetError]


class Why(TypedDict):
    revision: int
    ready: bool
    waits_for: list[str]
    stale: list[str]
    runnable: list[str]
    path: list[str]


class Event(TypedDict):
    revision: int
    snapshot: bool
    ready: list[str]
    blocked: list[str]
    runnable: list[str]
    replaced: list[str]
    stale: list[str]
    gone: list[str]
    jobs: list[Job]
    errors: list[TargetError]


class Neighbors(TypedDict):
    fanin: list[str]
    fanout: list[str]


class Cluster(TypedDict):
    revision: int
    safe: bool
    reasons: list[str]


class NodeChange(TypedDict):
    node: str
    layer: str
    attribute: str
    before: str
    after: str


class SignatureDiff(TypedDict):
    kept_outputs: list[str]
    changed_outputs: list[dict[str, Any]]
    added: bool
    dropped: bool


class Diff(TypedDict):
    revision: int
    revision_before: int
    added: list[str]
    removed: list[str]
    changed: list[str]
    renamed: dict[str, str]
    kept_outputs: list[str]
    kept_analyzers: list[str]
    changed_outputs: list[dict[str, Any]]
    changed_analyzers: list[dict[str, Any]]
    other_changes: list[str]
    changes: list[NodeChange]
    renumbered: dict[str, str]
    changed_weights: list[str]
    changed_assets: list[str]
    signatures: dict[str, SignatureDiff]
    phases: list[int]
    served_differs: bool
