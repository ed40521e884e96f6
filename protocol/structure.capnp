@0xc458e4fa984b1642;
# How a graph is wired: its orders, neighbours, calls and deadness, and the passes that simplify it.

$import "/capnp/c++.capnp".namespace("phasor::rpc");

using Answers = import "answers.capnp";
using Common = import "common.capnp";
using Common.Refusal;
using Common.keyed;

interface Structure {
  # Graph.structure() gives one, and Graph's rules hold for it. Pipeline calls on it, and it costs
  # no round trip. Only `rewrite` changes anything.
  #
  # A method that takes `targets` answers in one message, so ask about 10,000 at a time at most.

  traverse @0 (
      kind :OrderKind, backward :Bool, from :List(Text), by :SortKey, edges :EdgeChoice)
      -> (refusal :Refusal, revision :UInt64, nodes :Common.Names);
  # A depth-first search that visits neighbours from the highest down, as TensorFlow's does. The
  # targets in `from` are tried from the last to the first. Without any, every node is listed.

  neighbors @1 (targets :List(Text), edges :EdgeChoice)
      -> (refusal :Refusal, revision :UInt64, neighbors :List(NeighborsEntry) $keyed);

  calls @2 () -> (refusal :Refusal, revision :UInt64, calls :Common.Names $keyed);
  # Each call node, followed by the function that it resolves to.

  # Deadness ------------------------------------------------------------------------------------
  # A tensor is dead when it is skipped at run time, because a Switch sent its data the other way.
  # These are refused as `bad-control-flow` where TensorFlow's own analysis fails.

  deadness @3 (explain :UInt16 = 10) -> (
      refusal :Refusal, revision :UInt64, mismatched :Common.Names, exact :Bool,
      details :List(MismatchEntry) $keyed);
  # The sorted nodes whose inputs can differ in deadness, with `details` for the first `explain`.
  # `exact` is false if the budget ran out: none is missed, but some may be false alarms.

  mismatches @4 (targets :List(Text))
      -> (refusal :Refusal, revision :UInt64, details :List(MismatchEntry) $keyed);
  # The details of any of those nodes.

  predicates @5 (targets :List(Text))
      -> (refusal :Refusal, revision :UInt64, predicates :List(Answers.TextEntry) $keyed);
  # A short formula for when each target is live, such as "p & !q".

  cluster @6 (nodes :List(Text))
      -> (refusal :Refusal, revision :UInt64, safe :Bool, reasons :List(Text));
  # Whether the nodes can be fused into one without killing a live output or making a cycle.

  # Rewrites ------------------------------------------------------------------------------------

  rewrite @7 RewriteOptions -> (
      refusal :Refusal, revision :UInt64, changed :Bool, nodesBefore :UInt32, nodesAfter :UInt32,
      removedCount :UInt32, addedCount :UInt32, rewiredCount :UInt32, protectedCount :UInt32,
      removed :Common.Names, added :Common.Names, protected :List(Protection) $keyed,
      retracted :List(Text), removedFunctionCount :UInt32, removedFunctions :Common.Names,
      serving :ServingNeeds, frozen :FrozenGraph);
  # One revision, or none if nothing changes. `retracted` has the signature entries that were cut
  # off, such as "output 'y'". A retry may simplify further. `serving` is there if the result has
  # only what its signatures need, and `frozen` if `freeze` was given.

  container @8 () -> (refusal :Refusal, revision :UInt64, container :Answers.Container);
  # The kind of file that the graph came from. Unlike `status`, it looks at no node.
}

enum OrderKind {
  maintained @0;
  # Not a search: the order of Graph.order(), mended to respect the extra edges, or refused as
  # `cycle`. It takes no `backward`, `from` or `by`.

  pre @1;
  post @2;

  reversePost @3;
  # Topological, going forward with back edges skipped.
}

enum SortKey {
  name @0;
  # Bytewise.

  id @1;
}

struct EdgeChoice {
  # Which edges one question sees. It never changes which nodes count as sources or sinks.

  skipControl @0 :Bool;

  skipBack @1 :Bool;
  # Those from a NextIteration to a Merge.

  skipped @2 :List(Pair);
  # Hides each of the graph's edges from the one node to the other.

  extra @3 :List(Pair);
  # Ephemeral edges, which nothing hides.

  dropInvalid @4 :Bool;
  # Ignore a pair that names a missing node, instead of refusing it as `unknown-node`.

  struct Pair {
    from @0 :Text;
    to @1 :Text;
  }
}

struct NeighborsEntry {
  target @0 :Text;
  value @1 :Neighbors;
  refusal @2 :Refusal;

  struct Neighbors {
    # Each is sorted, and has a node once however many edges lead to it.
    fanin @0 :Common.Names;
    fanout @1 :Common.Names;
  }
}

struct MismatchEntry {
  target @0 :Text;
  value @1 :Mismatch;
  refusal @2 :Refusal;

  struct Mismatch {
    # Two inputs of one node, and a condition under which one is live and the other dead.
    live @0 :Input;
    dead @1 :Input;
    when @2 :Text;
  }

  struct Input {
    input @0 :Text;
    # `n:k` or `^n`.

    predicate @1 :Text;
  }
}

annotation summary @0xb7f1c3a95e2d4a61 (enumerant) :Text;
# What `phasor rewrite --help` and shell completion say of a pass.

enum Pass {
  # Users type `listArray` as `list-array`.

  prune @0 $summary("Keep only what the outputs, or the --keep targets, need");
  dead @1 $summary("As prune, but also keep the whole signature and all side effects");
  identity @2 $summary("Remove Identities");
  listArray @3 $summary("Replace _ListToArray and _ArrayToList by Identities");
  inline @4 $summary("Replace function calls by their bodies");
  branches @5 $summary("Remove what constants and --assume leave dead");
  asserts @6 $summary("Remove Assert, CheckNumerics and prints, and conditionals around them");
  devices @7 $summary("Clear devices and colocations");
  control @8 $summary("Remove control edges and NoOps that order nothing");
}

struct RewriteOptions {
  passes @0 :List(Pass);
  # Run left to right. Empty: the safe passes, until nothing more changes.

  keep @1 :List(Text);
  # Targets, each with an optional `NAME=` in front. Empty: the signature's outputs.

  cut @2 :List(Text);
  # Tensors that become inputs, written likewise.

  assume @3 :List(Assumption);

  dropSignatures @4 :List(Text);
  # What a SavedModel can do without: keys of its signatures, `saver`, `init-op` or `assets`.

  protect @5 :Bool = true;
  # False gives TensorFlow's own passes, hazards included.

  dryRun @6 :Bool;
  # Report what would happen, and change nothing. This works on a path's graph too.

  reportLimit @7 :UInt32 = 1000;
  # How many names each list of the answer may have; `protected` stops at 50,000 in any case. The
  # counts are always whole.

  keepNamedIdentities @8 :Bool;
  # In a graph with no signature of its own and no `keep`, spare each Identity that its author named.
  # The safe passes always do.

  serving @9 :Bool;
  # Leave of a SavedModel only what its signatures need. With no passes, `keep`, `cut`, `assume` and
  # `dropSignatures` imply it.

  freeze @10 :Bool;
  # Change nothing, and answer with the signature in force as a GraphDef without variables.

  assetFolder @11 :Text;
  # For `freeze`: the folder where the frozen graph is to look for the model's assets.

  struct Assumption {
    tensor @0 :Text;
    value @1 :Bool;
  }
}

struct ServingNeeds {
  # Which of a SavedModel's other files it still needs.

  checkpointKeys @0 :List(Text);
  # The entries that its saver restores, sorted.

  wholeCheckpoint @1 :Bool;
  # The saver may read any entry, so there are no `checkpointKeys`.

  allAssets @2 :Bool;
  # It may open files in assets/ besides those that an export lists.
}

struct FrozenGraph {
  file @0 :Common.Bytes;
  # A binary GraphDef. The daemon never has the weights, so the client writes in the `values`.

  values @1 :List(Value);

  inputs @2 :List(Text);
  outputs @3 :List(Text);
  initializers @4 :List(Text);
  # Names of nodes. Run the initializers once, before the outputs.

  assets @5 :List(Text);
  # The paths of the files that it reads.

  struct Value {
    node @0 :Text;
    # A Const that lacks its `value`.

    key @1 :Text;
    # In the checkpoint.

    slice @2 :Text;
    # As RestoreV2 takes it. Empty for the whole entry.
  }
}

struct Protection {
  node @0 :Text;

  reason @1 :Text;
  # Why it stays although a pass would have taken it.
}
