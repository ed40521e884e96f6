@0xc7d1f3a95b2e6408;
# What `status` and `diff` say of the inside of a model.

$import "/capnp/c++.capnp".namespace("phasor::rpc");

using Answers = import "answers.capnp";

struct ServedOp {
  op @0 :Text;
  nodes @1 :UInt64;
}

struct SizedPart {
  # A layer or a weight.

  name @0 :Text;

  type @1 :Text;
  # Such as "float[?,3]". Of a layer, that of each tensor that leaves it.

  bytes @2 :UInt64;
  # Of a layer, those of the weights that it reads.
}

struct WeightTotals {
  weightBytes @0 :UInt64;

  servedWeightBytes @1 :UInt64;
  # Of those that some signature reads.

  largestWeights @2 :List(SizedPart);
}

struct NodeChange {
  node @0 :Text;

  layer @1 :Text;
  # Where the node lies or, for a weight or a constant outside any layer, what reads it.

  attribute @2 :Text;
  # An attribute's name; or "op", "input 0", or "contents" for a digest.

  before @3 :Text;
  after @4 :Text;
  # Shortened, as in a listing. Empty where there is none.
}

struct SignatureDiff {
  key @0 :Text;
  value @1 :Outputs;

  struct Outputs {
    keptOutputs @0 :List(Text);

    changedOutputs @1 :List(Answers.Difference);
    # Those that only one model has too.

    added @2 :Bool;
    dropped @3 :Bool;
    # Whether only the second model has the signature, or only the first.
  }
}
