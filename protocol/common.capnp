@0xd612fda4dae61738;
# What every part of Phasor's protocol shares: refusals, signatures and long byte strings.
# Start reading at phasor.capnp.

$import "/capnp/c++.capnp".namespace("phasor::rpc");

# ---------------------------------------------------------------------------------------------
# Any answer turns into the JSON that `phasor --json` prints by reflection alone. Field names go
# from camelCase to snake_case. An absent list is `[]`, and any other absent pointer is left out,
# as are capabilities. These annotations state the exceptions.

annotation keyed @0xd4c46224a7d8dae1 (field, param) :Void;
# This list of structs is an object. Each entry's first field is the key, and its second the
# value, unless the entry has a `refusal`, which then stands in the value's place. On Names, keys
# and values take turns.

annotation nullable @0xc3a3d8221608db7e (field, param) :Void;
# Absent is `null`.

annotation flatten @0xc25a0254af30c47f (field, param) :Void;
# This struct's members belong to the object that holds it.

annotation jsonText @0x80a86d9e29f2c18a (field, param) :Void;
# This text is JSON already.

struct Refusal {
  # Why a request was not carried out. It changed nothing, unless `error` is "storage": then it may
  # or may not have landed. Every method that can be refused returns one as `refusal`, and its
  # other results then mean nothing. An exception means a broken connection or a faulty message.

  error @0 :Text;
  # The kind, such as "unknown-node". Later releases may add kinds.

  message @1 :Text;
  # The cause and the cure, for a person.
}

struct Message {
  # One of TensorFlow's protocol buffers. The field that holds it says which.

  union {
    bytes @0 :Data;
    json @1 :Text;
    # Protobuf's JSON form.
  }
}

struct Signature {
  # The roles that tensors play. Lists are in signature order.

  inputs @0 :List(NamedTensors) $keyed;
  outputs @1 :List(NamedTensors) $keyed;
  replacements @2 :List(Replacement);
  tableInitializers @3 :List(Text);
  captures @4 :List(Text);
  digests @5 :List(Digest) $keyed;

  functionGraph @6 :Bool;
  # Marks a TF2 trace.

  struct NamedTensors {
    name @0 :Text;
    tensors @1 :List(Text);
    # A sparse or ragged value has several. An output may be a node.
  }

  struct Replacement {
    tensor @0 :Text;
    needs @1 :List(Text);
    analyzer @2 :Text;
    # What is computed, with its parameters. Absent or empty stands for the tensor's name.
  }

  struct Digest {
    # Stands for contents that the graph does not hold.
    tensor @0 :Text;
    digest @1 :Text;
  }
}

struct File {
  # Bytes on their way to the daemon.

  union {
    bytes @0 :Data;
    # For a file of up to one chunk.

    upload @1 :Upload;
    # Every write must have returned. The call that takes an upload uses it up.
  }
}

const chunkBytes :UInt32 = 524288;
# The fastest size for a write to an Upload. Keep about four in flight.

const maxFileBytes :UInt64 = 2147483647;
# Protocol buffers cannot be longer.

interface Upload {
  # Collects a file in the daemon's memory, until it is used or released.

  write @0 (chunk :Data) -> (refusal :Refusal);
  # Appends. Past 2 GiB it is `too-large`, and so is whatever is then given this upload.
}

struct Bytes {
  # Bytes on their way to the client.

  size @0 :UInt64;
  # Of the whole.

  chunk @1 :Data;

  rest @2 :Download;
  # Absent if `chunk` is all.
}

interface Download {
  read @0 () -> (chunk :Data);
  # The next piece, or none after the last. Calls may overlap, and are answered in order.
}

struct Names {
  # A list that may be too long for one message. Its JSON is one array.

  names @0 :List(Text);

  rest @1 :MoreNames;
  # Absent if `names` is all.
}

interface MoreNames {
  read @0 () -> (names :List(Text));
  # The next names, or none after the last. Calls may overlap, and are answered in order.

  readJoined @1 () -> (text :Data, sizes :List(UInt32));
  # The same, and quicker: the names end to end, and the bytes of each.
}

struct AnswerPieces {
  # The answers for a list of targets, in the order asked, when together or alone they may be too
  # long for one message. They all show one revision, however slowly they are read, and reading
  # them holds up no edit.

  pieces @0 :List(Piece);

  rest @1 :MoreAnswerPieces;
  # Absent if `pieces` is all.

  struct Piece {
    json @0 :Data;
    # The JSON of the target's value, or a part of it that ends between two characters.

    continues @1 :Bool;
    # The next piece belongs to the same target.

    refusal @2 :Refusal;
    # The target has no answer.
  }
}

interface MoreAnswerPieces {
  read @0 () -> (refusal :Refusal, pieces :List(AnswerPieces.Piece));
  # The next pieces, or none after the last. Calls may overlap, and are answered in order.
}
