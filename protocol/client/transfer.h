// Moves files to and from the daemon in chunks, a few in flight at a time.
#pragma once

#include "protocol/client/client.h"
#include "protocol/client/connection.h"
#include "protocol/client/input_file.h"

namespace phasor::client {

/// Reads all of `input`, and makes `file` stand for it.
void Upload(Connection& connection, InputFile& input, rpc::File::Builder file);

void Download(Connection& connection, rpc::Bytes::Reader bytes, const ByteSink& sink);

}  // namespace phasor::client
