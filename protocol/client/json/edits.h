// Signatures and edit lines, from the JSON that users write to typed messages.
#pragma once

#include <capnp/orphan.h>

#include "protocol/client/json/place.h"
#include "protocol/edit.capnp.h"

namespace phasor::client {

void ReadSignature(const Place& object, rpc::Signature::Builder signature);

/// `line` is one edit or a list of them.
capnp::Orphan<capnp::List<rpc::Edit>> ReadEdits(const Place& line, capnp::Orphanage orphanage);

}  // namespace phasor::client
