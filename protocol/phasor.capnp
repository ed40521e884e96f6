@0xb6eb2de1f6383e10;
# Phasor's protocol. `Daemon` is the bootstrap capability of the Unix socket in the daemon's home.
#
# Getting a Graph never fails and needs no waiting, so a question pipelined on it costs one round
# trip. A message may have up to `maxMessageBytes`: raise the reader's traversal limit to match.
# Fields and methods are only ever added.

$import "/capnp/c++.capnp".namespace("phasor::rpc");

using Common = import "common.capnp";
using Common.Refusal;
using import "graph.capnp".Graph;

const maxMessageBytes :UInt64 = 1073741824;

const protocolLevel :UInt32 = 1;
# Rises with each release that adds to the schema or changes what a field means. A daemon can serve
# any client whose level is not above its own.

struct GraphSummary {
  name @0 :Text;

  open @1 :Bool;
  # Whether it is in memory.

  revision @2 :UInt64;
  nodes @3 :UInt32;
  memoryBytes @4 :UInt64;
  diskBytes @5 :UInt64;

  refusal @6 :Refusal $Common.flatten;
  # Why its file cannot be read.
}

struct Metrics {
  # Counts run from the start of the process.

  graphs @0 :UInt32;
  # The durable ones.

  openGraphs @1 :UInt32;
  # In memory now, caches and temporary graphs too.

  memoryBytes @2 :UInt64;
  # Held by open graphs.

  memoryBudgetBytes @3 :UInt64;
  residentBytes @4 :UInt64;
  evictions @5 :UInt64;
  connections @6 :UInt32;

  watchers @7 :UInt32;
  # Subscriptions and open `wait` calls.

  revisions @8 :UInt64;
  # Made by edit lines, loads, replacements and other writes.

  commits @9 :UInt64;
  # Disk syncs of the edit log. Each covers one or more revisions.

  commitSeconds @10 :Float64;
  # All of them together.

  slowestCommitSeconds @11 :Float64;
  snapshots @12 :UInt64;
  recomputed @13 :UInt64;
  memoHits @14 :UInt64;
}

struct LongQuestion {
  # A question about targets whose answer can be far longer than the graph, or than a message. Each
  # is explained at the Graph method of the same name.

  union {
    node @0 :Node;
    inputs @1 :Inputs;
    sources @2 :Sources;
  }

  struct Node {}

  struct Inputs {
    precise @0 :Bool;
  }

  struct Sources {
    dataOnly @0 :Bool;
  }
}

interface Daemon {
  version @0 () -> (
      refusal :Refusal, version :Text, pid :UInt32, replaceable :Bool, onDemand :Bool,
      protocolLevel :UInt32, cachedPaths :List(Text));
  # The cheapest call. `replaceable` says that the daemon was started on demand and that nobody else
  # is using it, so a client of another version may stop it and start its own. `cachedPaths` has the
  # files of which it keeps a copy that no client holds: `forget` those that have been deleted.
  # A connection past the limit gets `too-large` here, and on every Graph call.

  stop @1 (ifReplaceable :Bool) -> (pid :UInt32, declined :Bool);
  # Returns at once. The daemon then finishes the writes that it has begun, saves its memoized
  # results and exits; the home's lock is free when it is gone. Safe to retry. With
  # `ifReplaceable`, a daemon that is not replaceable at that moment goes on, and sets `declined`.

  status @2 () -> (
      pid :UInt32, socket :Text, version :Text, home :Text, log :Text, onDemand :Bool,
      uptimeSeconds :Float64, metrics :Metrics $Common.flatten);

  graphs @3 () -> (refusal :Refusal, graphs :List(GraphSummary));
  # The durable graphs, by name. It brings none into memory.

  graph @4 (name :Text) -> (graph :Graph);
  # Whichever durable graph has this name at the time of each call; there need be none yet.
  # A name has up to 200 letters, digits, `_` and `-`.

  cache @5 (path :Text, stamp :Text, reusable :Bool = true) -> (graph :Graph);
  # A read-only copy of a client's file, in memory only. The daemon never opens `path`. `stamp` is
  # any text that changes when the file or the load's options do. If the daemon has no copy with
  # this stamp, questions are refused as `unknown-graph`: call `load`, and ask again. Only the
  # first `load` has any effect. The copy is not evicted while this capability is held. Afterwards it
  # stays until it has been unused for ten minutes, or not at all unless it is `reusable`.

  forget @8 (paths :List(Text));
  # Frees the copies of these files, but for those that a client holds.

  temporary @6 () -> (graph :Graph);
  # An empty graph in memory only, which ends when it is released or its connection closes.

  upload @7 (sizeHint :UInt64) -> (upload :Common.Upload);
  # `sizeHint` is the file's size if that is known, and otherwise 0.

  answerInPieces @9 (graph :Graph, question :LongQuestion, targets :List(Text))
      -> (refusal :Refusal, revision :UInt64, answers :Common.AnswerPieces);
  # Answers in bounded memory, as fast as the pieces are read. Graph's rules hold for it.
}
