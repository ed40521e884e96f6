// Moves files and long lists to and from the daemon in chunks, a few in flight at a time.
#pragma once

#include "protocol/client/client.h"
#include "protocol/client/connection.h"
#include "protocol/client/input_file.h"
#include "protocol/client/json/reflection.h"

namespace phasor::client {

/// Sends all of `input`, and sets `file` to refer to it.
void Upload(Connection& connection, InputFile& input, rpc::File::Builder file);

void Download(Connection& connection, rpc::Bytes::Reader bytes, const ByteSink& sink);

/// Passes on the names in the message, which may be none, and then each further piece.
void ReadNames(Connection& connection, rpc::Names::Reader names, const PieceSink& sink);

}  // namespace phasor::client
