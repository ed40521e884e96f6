@0x930ab74c3dc631e7;
# The structs that answers about a graph are made of.

$import "/capnp/c++.capnp".namespace("phasor::rpc");

using Common = import "common.capnp";
using Common.Refusal;

# ---------------------------------------------------------------------------------------------
# One entry for each target of a question, in the order asked. A target that has no answer gets a
# `refusal`, and the others are still answered.

struct BoolEntry {
  target @0 :Text;
  value @1 :Bool;
  refusal @2 :Refusal;
}

struct TextEntry {
  target @0 :Text;
  value @1 :Text $Common.nullable;
  refusal @2 :Refusal;
}

struct JsonEntry {
  target @0 :Text;
  value @1 :Text $Common.nullable $Common.jsonText;
  refusal @2 :Refusal;
}

struct NamesEntry {
  target @0 :Text;
  value @1 :List(Text);
  refusal @2 :Refusal;
}

struct NodeEntry {
  target @0 :Text;
  value @1 :Description;
  refusal @2 :Refusal;

  struct Description {
    id @0 :UInt64;
    # Unique within the graph, rising in order of creation, and never reused.

    json @1 :Text $Common.jsonText $Common.flatten;
    # The NodeDef in protobuf's JSON form, unless the binary form was asked for.

    bytes @2 :Data;
    # The serialized NodeDef, if that was asked for.
  }
}

struct TargetError {
  target @0 :Text;
  refusal @1 :Refusal $Common.flatten;
}

# ---------------------------------------------------------------------------------------------

struct OpCount {
  op @0 :Text;
  nodes @1 :UInt32;
}

enum Container {
  graphDef @0;
  metaGraphDef @1;
  savedModel @2;
}

struct Phase {
  replacements @0 :List(Text);

  tableInitializers @1 :List(Text);
  # Those that are ready in this phase, earlier phases' too.

  inputs @2 :List(Text);
  # The inputs that this phase's needs read, sorted.

  replaced @3 :UInt32;
  # How many of `replacements` are replaced at present.
}

struct Job {
  # An analyzer that can run now.

  tensor @0 :Text;
  analyzer @1 :Text;
  needs @2 :List(Text);

  key @3 :Text;
  # Hand it back with the result, which is refused if the key has changed meanwhile.
}

struct WatchLine {
  # What entered each list since the last line. It may cover several revisions, never part of one.

  revision @0 :UInt64;

  snapshot @1 :Bool;
  # The first line has the whole state: forget what came before.

  ready @2 :List(Text);
  blocked @3 :List(Text);
  # Targets with an error and replacements that cannot run yet are here too.

  runnable @4 :List(Text);
  replaced @5 :List(Text);

  stale @6 :List(Text);
  # No longer replaced. Each is also runnable or blocked.

  gone @7 :List(Text);
  # No longer there, or no longer followed.

  jobs @8 :List(Job);
  # One for each of `runnable`. A job whose key changes is announced again.

  errors @9 :List(TargetError);
}

struct Rename {
  before @0 :Text;
  after @1 :Text;
}

struct Difference {
  # An output (`@name`) or an analyzer's replacement whose fingerprint the first graph lacks.

  target @0 :Text;

  causes @1 :List(Text);
  # The first changed or added nodes behind it.

  moreCauses @2 :Bool;
  # Some are left out: once a diff has listed a million causes, each further list stops at ten.
}
