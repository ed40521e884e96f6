@0xd62309e2dacf717a;
# Edits, and the stream that carries them.

$import "/capnp/c++.capnp".namespace("phasor::rpc");

using Common = import "common.capnp";
using Common.Message;
using Common.Refusal;
using Common.Signature;

struct Node {
  # A NodeDef. Missing attributes, input counts and types are not checked.

  name @0 :Text;
  op @1 :Text;

  inputs @2 :List(Text);
  # `node`, `node:port` or `^node`.

  device @3 :Text;
  attrs @4 :List(Attr);

  rest @5 :Message;
  # Optional: a NodeDef that holds the other fields, such as debug information.

  struct Attr {
    name @0 :Text;
    value @1 :Message;
    # An AttrValue.
  }
}

struct Replace {
  # Marks replacements as replaced. Doing so again with the same value, or none, changes nothing.

  targets @0 :List(Text);

  value @1 :Text;
  # Optional JSON: a number, string, boolean or nested list. Another value than before makes the
  # replacements downstream stale. 1, 1.0 and 1.00 are one value.

  key @2 :Text;
  # Optional: the job's key. If it has changed while the job ran, this is a `conflict`.

  force @3 :Bool;
  # Accept a replacement that is still blocked, which is otherwise `not-ready`.
}

struct Retraction {
  # Entries to take out of a signature: inputs and outputs by name, the others by tensor or node.

  inputs @0 :List(Text);
  outputs @1 :List(Text);
  replacements @2 :List(Text);
  tableInitializers @3 :List(Text);
  captures @4 :List(Text);
  digests @5 :List(Text);
  functionGraph @6 :Bool;
}

struct Edit {
  union {
    put @0 :Node;
    # Adds a node, or overwrites the one of that name.

    putNodeDef @1 :Message;
    # The same, from a whole NodeDef.

    remove @2 :Text;
    # `in-use` while a node or the signature names it.

    connect :group {
      source @3 :Text;
      # A tensor, or `^node` to add a control input.

      target @4 :Text;

      slot @5 :Int32 = -1;
      # The data input to set. -1 appends one.
    }

    disconnect :group {
      source @6 :Text;
      # `^node` removes a control input, and a tensor every data input from it.

      target @7 :Text;
    }

    declare @8 :Signature;
    # Adds or overwrites these entries. A false `functionGraph` leaves it as it is; retract it.

    retract @9 :Retraction;

    putFunction @10 :Message;
    # A FunctionDef.

    removeFunction @11 :Text;
    replace @12 :Replace;

    reset @13 :Text;
    # Forgets this replacement and those downstream.

    expectRevision @14 :UInt64;
    # Refuses the line as a `conflict` unless the graph is at this revision.
  }
}

struct Line {
  # Applied whole or not at all, as one revision. Inside it, order does not matter for references.

  number @0 :UInt64;
  # Chosen by the client: from 1, and rising along the stream.

  edits @1 :List(Edit);
}

struct LineAnswer {
  line @0 :UInt64;

  revision @1 :UInt64;
  # The graph's, after this line.

  refusal @2 :Refusal $Common.flatten;
}

interface EditStream {
  send @0 (lines :List(Line)) -> (refusal :Refusal, answers :List(LineAnswer),
                                  revisionBefore :UInt64);
  # Applies the lines in order, and returns once they are durable. Send about a thousand a call and
  # keep a few calls in flight: they are answered in order, and share disk syncs.
  #
  # Unless the stream keeps going, a refused line is the last that is answered or applied, and
  # later calls return no answers. `refusal` concerns the whole call (`storage`, `unknown-graph`),
  # and always ends the stream: later calls get it too.
  #
  # Not safe to retry blindly. Ask Graph.landed where to go on.
}
