@0xc9b7e5a1d3f28461;
# A model's weights and assets: what a client reads of them, and what the daemon says of them.

$import "/capnp/c++.capnp".namespace("phasor::rpc");

const digestBlockBytes :UInt32 = 8388608;
# A tensor's digest is the hash of a text: its DataType's number and its shape, as in `1[3,2]`,
# then the hash of each block of this many bytes of its elements. Those are in row-major order, as
# a TensorProto holds them in `tensor_content`, or else in whole fields. Each hash is the 128-bit
# XXH3, in hex.

struct WeightTable {
  # The checkpoint and the assets beside a model, one by one.

  tensors @0 :List(Tensor);
  # Absent if no checkpoint was read.

  assets @1 :List(Asset);

  unread @2 :Text;
  # Why the checkpoint's files could not be read, for a person.

  missing @3 :Bool;
  # The reason is that one of them is absent.

  wholeVariablesDigest @4 :Text;
  wholeAssetsDigest @5 :Text;
  # What `variablesDigest` and `assetsDigest` would be without this table. If `hasWholeDigests`
  # says so, send them too: the results that rest on those digests then go on counting.

  struct Tensor {
    key @0 :Text;
    type @1 :Int32;
    # TensorFlow's DataType.
    shape @2 :List(Int64);
    bytes @3 :UInt64;
    digest @4 :Text;
  }

  struct Asset {
    name @0 :Text;
    # The file's path inside assets/.
    digest @1 :Text;
  }
}

struct Weight {
  name @0 :Text;
  # Its node's, if one node holds it and nothing else. Otherwise its key.

  dtype @1 :Text;
  shape @2 :List(Int64);

  bytes @3 :UInt64;
  # Of its elements.

  digest @4 :Text;

  signatures @5 :List(Text);
  # The keys of those that read it, sorted.

  key @6 :Text;
  # In the checkpoint. A Const has none.
}
