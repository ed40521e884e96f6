@0xf7ac680a847661ec;
# Everything that can be asked of one graph, or done to it.

$import "/capnp/c++.capnp".namespace("phasor::rpc");

using Answers = import "answers.capnp";
using Common = import "common.capnp";
using Edits = import "edit.capnp";
using Served = import "served.capnp";
using Structure = import "structure.capnp".Structure;
using Weights = import "weights.capnp";
using Common.Refusal;
using Common.keyed;

struct LoadOptions {
  signature @0 :Common.Signature;
  # Optional. Without it, one that was given stays, and otherwise one is derived. Declared entries
  # lie over either.

  tags @1 :List(Text);
  # Chooses the meta graph. Empty: the one tagged `serve`, else the first.

  signatureKey @2 :Text;
  # Empty: `serving_default`, else the first by name that does not start with `__`.

  skipInvalidEdges @3 :Bool;
  # Drop an input that names a missing node, instead of refusing the file.

  variablesDigest @4 :Text;
  assetsDigest @5 :Text;
  # Of the checkpoint and assets beside the model, so that a retrained model is not called
  # unchanged. With `weights`, they need cover only the files that it does not.

  weights @7 :Weights.WeightTable;

  deriveSignature @6 :Bool;
  # Without `signature`: forget one that was given or declared, and derive one from now on.
}

enum Format {
  pb @0;
  pbtxt @1;
  json @2;

  listing @3;
  # One line a node, to read or compare. Long values are shortened, so it cannot be loaded.
}

enum Naming {
  original @0;

  canonical @1;
  # TensorFlow's ToGraphDef: nodes are named by number, as `n7`, and come after their inputs.

  pretty @2;
  # The same, with the op in the name: `AddN7`.
}

enum Scheme {
  sound @0;
  tft @1;
  # tf.Transform's analyzer cache key, byte for byte, with its collisions.
}

interface Subscription {
  next @0 () -> (refusal :Refusal, line :Answers.WatchLine $Common.flatten);
  # The first call returns a snapshot. A later call stays open until a durable revision changes
  # something, so keep one open and lines are pushed. Changes are merged while none is open, which
  # bounds what a slow reader costs. At most one call may be open. Once the graph is dropped the
  # answer is `unknown-graph`, even if another takes its name. After a failed write to disk there
  # may be a new snapshot.

  close @1 ();
  # An open `next` returns with no line, as do later ones. If none is open, releasing is enough.
}

interface Graph {
  # Calls take effect in the order in which they were made. An answer shows one revision, and is
  # sent only once that is durable. Any call may be refused as `unknown-graph` or `storage`.
  # Questions change nothing and are safe to retry; disconnecting stops their work. A call that is
  # given a capability may be overtaken by later ones, so wait for it.
  #
  # A target is a tensor `n:k`, a node `n`, or `@name`: every component of that output, else of
  # that input. A node may lie inside a function, and a layer stands for the tensor that leaves it.
  # Lists of replacements and initializers are in signature order.

  # Phases --------------------------------------------------------------------------------------

  ready @0 (targets :List(Text))
      -> (refusal :Refusal, revision :UInt64, ready :List(Answers.BoolEntry) $keyed);
  # Whether each target can be computed from the inputs and what has been replaced.

  runnable @1 () -> (
      refusal :Refusal, revision :UInt64, replacements :List(Text), tableInitializers :List(Text),
      jobs :List(Answers.Job), replaced :UInt32, blocked :UInt32,
      errors :List(Answers.TargetError));
  # What can run now, how many replacements are in the other two states, and the first few that
  # can never run as the graph stands.

  plan @2 () -> (
      refusal :Refusal, revision :UInt64, phases :List(Answers.Phase), criticalChain :List(Text));
  # Every phase from the start, whatever has been replaced. The chain has one replacement per
  # phase, each waiting for the one before: why fewer passes cannot do.

  why @3 (target :Text) -> (
      refusal :Refusal, revision :UInt64, ready :Bool, waitsFor :List(Text), stale :List(Text),
      runnable :List(Text), path :List(Text), error :Refusal $Common.flatten);
  # The unreplaced replacements that the target's walk reaches, and which of them are stale or can
  # run now. `path` has node names, cause first; if the walk has an `error`, it leads from that.

  value @4 (targets :List(Text))
      -> (refusal :Refusal, revision :UInt64, values :List(Answers.JsonEntry) $keyed);
  # What they were replaced with.

  labels @34 (targets :List(Text))
      -> (refusal :Refusal, revision :UInt64, labels :List(Answers.TextEntry) $keyed);
  # What people call each replacement, such as "age: variance". Any other target has none.

  replace @5 Edits.Replace -> (refusal :Refusal, revision :UInt64);
  # One revision. Safe to retry.

  advance @6 () -> (refusal :Refusal, revision :UInt64, replaced :List(Text));
  # Replaces everything runnable, in one revision. A retry would advance a second phase.

  reset @7 (targets :List(Text), all :Bool) -> (refusal :Refusal, revision :UInt64);
  # Forgets these replacements and those downstream, or all. Safe to retry.

  wait @8 (targets :List(Text), timeoutSeconds :Float64 = inf)
      -> (refusal :Refusal, revision :UInt64, ready :List(Answers.BoolEntry) $keyed);
  # As `ready`, but returns only when all are ready, one has an error, or the time is up.

  watch @9 (targets :List(Text)) -> (refusal :Refusal, subscription :Subscription);
  # No targets: the tensors of outputs and needs, and the initializers, as the signature changes.
  # If this is refused, so is `next`, which can therefore be pipelined.

  # Contents ------------------------------------------------------------------------------------

  create @10 () -> (refusal :Refusal, revision :UInt64);
  # An empty graph at revision 0. A retry may be refused as `graph-exists`.

  drop @11 () -> (refusal :Refusal);
  # Deletes the graph and its file, even a damaged one. A retry may be refused as `unknown-graph`.

  load @12 (file :Common.File, options :LoadOptions) -> (
      refusal :Refusal, revision :UInt64, created :Bool, nodes :UInt32, added :UInt32,
      changed :UInt32, removed :UInt32, skippedEdges :UInt32, pending :UInt32, stale :List(Text),
      renamed :UInt32);
  # Creates the graph from a GraphDef, MetaGraphDef or SavedModel, binary or text, or applies only
  # the difference, as one revision. No difference, no new revision, so it is safe to retry.
  # `stale` has the tensors that were replaced before and are not now. Nodes are counted as by `diff`.

  hasWholeDigests @32 () -> (refusal :Refusal, revision :UInt64, whole :Bool);
  # Whether the graph's checkpoint or assets were loaded without a WeightTable, as by release 0.1.2.

  edit @13 (keepGoing :Bool, streamId :Text) -> (stream :Edits.EditStream);
  # `streamId` is optional: any text without `@` that no other stream has used, for `landed`.

  landed @14 (streamId :Text) -> (refusal :Refusal, revision :UInt64, line :UInt64);
  # The number of the last line of that stream that changed the graph, or 0. Every line before it
  # was applied or refused, and none after it left a trace. A durable graph remembers the 1,024
  # streams that wrote last, and refuses as a `conflict` if this one may have been forgotten. Add `@`
  # and the first call's `revisionBefore` to the id, and that takes 1,024 more revisions.

  status @15 () -> (
      refusal :Refusal, revision :UInt64, nodes :UInt32, edges :UInt64, functions :UInt32,
      loops :UInt32, inputs :UInt32, outputs :UInt32, tableInitializers :UInt32,
      replacements :UInt32, pending :UInt32, recomputed :UInt64, memoryBytes :UInt64,
      signaturePinned :Bool, ops :List(Answers.OpCount) $keyed, unknownOps :List(Text),
      container :Answers.Container, producer :Int32, tensorflowVersion :Text, tags :List(Text),
      signatureKeys :List(Text), signatureKey :Text, inputTypes :List(Answers.TextEntry) $keyed,
      outputTypes :List(Answers.TextEntry) $keyed, servedOps :List(Served.ServedOp) $keyed,
      functionsServed :List(Answers.TextEntry) $keyed, feedPoints :List(Text),
      layers :List(Served.SizedPart), layerCount :UInt32,
      weights :Served.WeightTotals $Common.flatten, weightsUnread :Text,
      columns :List(Answers.NamesEntry) $keyed);
  # `pending` counts the unreplaced replacements, and `recomputed` the per-node results computed
  # since this daemon process started. `ops` has the commonest first. `signatureKey` is the file's
  # signature that is in force, if one is. The types are those of the first 100 inputs and outputs,
  # by name, as far as the graph states them: "float[?,3]", "float[unknown]".
  # `servedOps` and the first 1,000 `layers` are those of the served graph; see docs/models.md.
  # `weights` is absent if the checkpoint was not read, and `weightsUnread` then says why.

  signature @16 () -> (refusal :Refusal, revision :UInt64, signature :Common.Signature);
  # The signature in force, tensors written `n:k`.

  node @17 (targets :List(Text), binary :Bool)
      -> (refusal :Refusal, revision :UInt64, nodes :List(Answers.NodeEntry) $keyed);

  weights @31 () -> (refusal :Refusal, revision :UInt64, weights :List(Weights.Weight));
  # Largest first: each tensor of the checkpoint, or in a graph that needs none, each top-level
  # Const of 1 KiB or more. It is `bad-file` if the checkpoint could not be read.

  order @18 () -> (refusal :Refusal, revision :UInt64, nodes :Common.Names);
  # The maintained topological order, back edges aside.

  export @19 (format :Format, container :Answers.Container, naming :Naming, bound :Bool)
      -> (refusal :Refusal, revision :UInt64, file :Common.Bytes, model :ExportedModel);
  # The graph, alone or inside what surrounded it in its file; a listing or a renamed graph is
  # always alone. `bound` writes replaced values in as constants, and is refused as `not-ready` if
  # an output reaches a replacement that has no value. Only a SavedModel has `model`.

  structure @28 () -> (structure :Structure);
  # Traversals, neighbours, calls, deadness and rewrites.

  # Lineage -------------------------------------------------------------------------------------

  inputs @20 (targets :List(Text), precise :Bool)
      -> (refusal :Refusal, revision :UInt64, inputs :List(Answers.NamesEntry) $keyed);
  # The sorted names of the inputs that must be fed. `precise` follows each output through function
  # bodies, and gives those that can affect it.

  unused @21 (precise :Bool) -> (
      refusal :Refusal, revision :UInt64, unused :List(Text), analysisOnly :List(Text));
  # The sorted names of the inputs that no output or need reads, and of those that only needs read.

  columns @33 () -> (refusal :Refusal, revision :UInt64, columns :List(Answers.NamesEntry) $keyed);
  # Of a transform_fn, the inputs that make up each column. `@column` is a target.

  sources @22 (targets :List(Text), dataOnly :Bool)
      -> (refusal :Refusal, revision :UInt64, sources :List(Answers.NamesEntry) $keyed);
  # The sorted tensors of the Placeholders at or above each node.

  fingerprint @23 (targets :List(Text), scheme :Scheme)
      -> (refusal :Refusal, revision :UInt64, fingerprints :List(Answers.TextEntry) $keyed);
  # In hex. Only `tft` may have none.

  diff @24 (before :Graph) -> (
      refusal :Refusal, revision :UInt64, revisionBefore :UInt64, added :List(Text),
      removed :List(Text), changed :List(Text), renamed :List(Answers.Rename) $keyed,
      keptOutputs :List(Text), keptAnalyzers :List(Text),
      changedOutputs :List(Answers.Difference), changedAnalyzers :List(Answers.Difference),
      otherChanges :List(Text), changes :List(Served.NodeChange),
      renumbered :List(Answers.Rename) $keyed, changedWeights :List(Text),
      changedAssets :List(Text), signatures :List(Served.SignatureDiff) $keyed,
      phases :List(UInt32), servedDiffers :Bool);
  # How this graph differs from `before`. `changed` has the nodes that differ in themselves or in
  # their wiring, not merely in something upstream. `otherChanges` says in words what differs outside
  # the nodes, such as a signature of the file or a function that no node calls.
  # Models are compared by their served graphs; see docs/models.md. `phases` has the number of passes
  # before and after. `servedDiffers` is false if only names, or what is not served, differ.

  # Seeing it -----------------------------------------------------------------------------------

  view @29 (name :Text, loadFlags :List(Text), before :Text)
      -> (refusal :Refusal, revision :UInt64, url :Text, ticketUrl :Text, metricsUrl :Text);
  # Starts serving the live page, unless the daemon does already. `name` is a durable graph's own,
  # or else the absolute path to show it under. `url` holds the token. `ticketUrl` leads there once,
  # within two minutes, and so can go on a command line that other users can read. `loadFlags` are
  # those that the file was read with, which the page repeats in the commands that it offers. With
  # `before`, the name of a graph that has just been viewed, the page shows the difference from that.

  picture @30 (around :List(Text), depth :UInt32 = 2, why :Text, scope :Text)
      -> (refusal :Refusal, revision :UInt64, file :Common.Bytes);
  # A drawing in Graphviz's DOT: of targets with their neighbourhood, of the path that explains one,
  # or of a name scope, where "/" is the top. With none of those, of the phases, or of every node
  # if there are no replacements. Past 1,000 boxes or 4,000 arrows it is `too-large`.

  # Upkeep --------------------------------------------------------------------------------------

  backup @25 () -> (refusal :Refusal, revision :UInt64, file :Common.Bytes);
  # A file that holds the graph at one revision, with what has been replaced.

  restore @26 (file :Common.File) -> (refusal :Refusal, revision :UInt64, nodes :UInt32);
  # Creates the graph from a backup. `graph-exists` if there is one, as there may be on a retry.

  verify @27 () -> (refusal :Refusal, revision :UInt64, nodes :UInt32);
  # Checks the stored file, and every memoized result against a computation from scratch. What is
  # wrong comes as a `storage` refusal.
}

struct ExportedModel {
  # What must, and what may, lie beside an exported SavedModel.

  needsVariables @0 :Bool;
  # Loaders read a checkpoint in variables/.

  assets @1 :List(Text);
  # The files that they read in assets/.

  hasObjectGraph @2 :Bool;
  signatures @3 :List(Keys);

  assetPaths @4 :List(Answers.TextEntry) $keyed;
  # Of each asset that the graph knew only by a path, that path. The client copies it from there.

  loadedWith @5 :Weights.WeightTable;
  # The digests of the assets that the graph was loaded with, or its whole digests. No tensors.

  struct Keys {
    key @0 :Text;
    inputs @1 :List(Text);
    outputs @2 :List(Text);
  }
}
